"""Choosing labels one by one: those that score above a threshold, within bounds on how many."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crfrank.runtime.state import State, expect
from crfrank.scoring.ranking import highest_columns

_THRESHOLDS = (np.arange(-40, 21) / 10).tolist()  # log odds: probabilities from .02 to .88


class Cutoff(NamedTuple):
    threshold: float
    fewest: int
    most: int

    @classmethod
    def like(cls, sets: Iterable[Collection[object]]) -> Self:
        """Positive scores, but no fewer and no more than these sets have."""
        sizes = set(map(len, sets))
        return cls(0.0, min(sizes), max(sizes))

    def counts(self, scores: np.ndarray) -> np.ndarray:
        above = (scores > self.threshold).sum(axis=1)
        return np.minimum(np.maximum(above, self.fewest), self.most)

    def choose(self, scores: np.ndarray) -> list[tuple[int, ...]]:
        """Each row's chosen columns, the highest first."""
        counts = self.counts(scores).tolist()
        rows = BestLabels.of(scores, max(counts, default=0)).columns.tolist()
        return [tuple(row[:count]) for row, count in zip(rows, counts, strict=True)]

    def to_state(self) -> State:
        return self._asdict()

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        cutoff = cls(float(state["threshold"]), state["fewest"], state["most"])
        expect(type(cutoff.fewest) is type(cutoff.most) is int, "set sizes")
        expect(0 <= cutoff.fewest <= cutoff.most <= columns, "set sizes")
        expect(np.isfinite(cutoff.threshold), "threshold")
        return cutoff


class BestLabels(NamedTuple):
    """Each row's highest scores, falling. Arrays are (rows, count)."""

    columns: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, count: int) -> Self:
        columns = highest_columns(scores, count)
        return cls(columns, np.take_along_axis(scores, columns, axis=1))


def best_cutoff(
    best: BestLabels,
    gold: sparse.csr_array,
    weights: np.ndarray,
    like: Cutoff,
    metric: str | None,
) -> tuple[float, Cutoff]:
    """The best mean Dice or equal that these log odds can reach, and the cutoff that does.

    Where training sets may be empty, it also tries taking at least one label.
    """
    rows = np.arange(len(weights))
    right = gold[rows[:, None], best.columns].toarray() > 0
    hits = np.pad(right.cumsum(axis=1), ((0, 0), (1, 0)))  # among the best 0, 1, 2... labels
    sizes = np.diff(gold.indptr)[:, None] + np.arange(like.most + 1)
    dice = np.where(sizes, 2 * hits / np.maximum(sizes, 1), 1)
    gains = dice if metric == "dice" else dice == 1
    trials = (
        (float(np.average(gains[rows, cutoff.counts(best.scores)], weights=weights)), cutoff)
        for threshold in sorted(_THRESHOLDS, key=lambda value: abs(value - like.threshold))
        for fewest in sorted({like.fewest, max(like.fewest, 1)})
        for cutoff in [Cutoff(threshold, fewest, like.most)]
    )
    return max(trials, key=lambda trial: trial[0])
