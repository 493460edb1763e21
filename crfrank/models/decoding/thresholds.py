"""Choosing one cut for all labels on held-out rows, for Dice or exact match."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

from crfrank.models.decoding.cuts import Cuts
from crfrank.scoring.ranking import highest_columns

_THRESHOLDS = (np.arange(-40, 21) / 10).tolist()  # log odds: probabilities from .02 to .88


class BestLabels(NamedTuple):
    """Each row's highest scores, falling. Arrays are (rows, count)."""

    columns: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, count: int) -> Self:
        columns = highest_columns(scores, count)
        return cls(columns, np.take_along_axis(scores, columns, axis=1))


def best_threshold(
    best: BestLabels,
    gold: sparse.csr_array,
    weights: np.ndarray,
    like: Cuts,
    metric: str | None,
) -> tuple[float, Cuts]:
    """The best mean Dice or equal that these log odds can reach, and the cut that does.

    Where training sets may be empty, it also tries taking at least one label.
    """
    rows = np.arange(len(weights))
    right = gold[rows[:, None], best.columns].toarray() > 0
    hits = np.pad(right.cumsum(axis=1), ((0, 0), (1, 0)))  # among the best 0, 1, 2... labels
    sizes = np.diff(gold.indptr)[:, None] + np.arange(like.most + 1)
    dice = np.where(sizes, 2 * hits / np.maximum(sizes, 1), 1)
    gains = dice if metric == "dice" else dice == 1
    given = special.logit(like.values)
    trials = (
        (float(np.average(gains[rows, cuts.counts(best.scores > log_odds)], weights=weights)), cuts)
        for log_odds in sorted(_THRESHOLDS, key=lambda value: abs(value - given))
        for fewest in sorted({like.fewest, max(like.fewest, 1)})
        for cuts in [Cuts(float(special.expit(log_odds)), fewest, like.most)]
    )
    return max(trials, key=lambda trial: trial[0])
