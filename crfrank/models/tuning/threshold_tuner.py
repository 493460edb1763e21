"""One-vs-all's score on held-out rows, and its best threshold or cuts there."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special

from crfrank.models.decoding.cuts import F1_METRICS, Cuts, candidates_of
from crfrank.models.learner import label_matrix
from crfrank.models.tuning.held_out import Trial
from crfrank.models.tuning.tuner import Tuner
from crfrank.scoring.ranking import highest_columns

_THRESHOLDS = (np.arange(-40, 21) / 10).tolist()  # log odds: probabilities from .02 to .88


class ThresholdTuner(Tuner):
    def __init__(self, given: Cuts, *arguments: Any) -> None:
        """The other arguments are a `Tuner`'s."""
        super().__init__(*arguments)
        self.given = given

    def _score(self, trial: Trial) -> float:
        if self.goal.metric in F1_METRICS:
            return self._held_out_labels(trial).best_f1(self.goal.metric)[0]
        return self._best_threshold(trial)[0]

    def _decoding(self, trial: Trial) -> Cuts:
        if self.goal.precision or self.goal.metric in F1_METRICS:
            return self._cuts(trial, (self.given.fewest, self.given.most))
        return self._best_threshold(trial)[1]

    def _best_threshold(self, trial: Trial) -> tuple[float, Cuts]:
        held, batches = self._map(trial, lambda scores, _: BestLabels.of(scores, self.given.most))
        best = BestLabels(*map(np.concatenate, zip(*batches, strict=True)))
        gold = label_matrix([self.rows.gold[row] for row in held.tolist()], self.labels)
        return best_threshold(best, gold, self.rows.weights[held], self.given, self.goal.metric)

    def _candidates(self, scores: np.ndarray, offsets: np.ndarray) -> sparse.csr_array:
        return candidates_of(special.expit(scores))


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
