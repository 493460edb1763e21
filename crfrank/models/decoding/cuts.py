"""Cuts on the labels' probabilities, and choosing one for each label for F1 or a precision."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy
from scipy import sparse

from crfrank.errors import Notice
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.strings import listing
from crfrank.scoring.ranking import highest_columns

F1_METRICS = ("micro_f1", "macro_f1")
NEVER = 2.0  # a cut that no probability passes

_LOWEST_CUT = 0.005  # so a row has at most 200 candidates for each label that it expects
_SHARED_CUTS = np.geomspace(_LOWEST_CUT, 0.7, 45)
_PRIOR_ROWS = 30  # a label with so many held-out rows has a cut halfway to the shared one
_CONFIDENCE = 0.9  # that a label's precision is no lower than required


@dataclass(frozen=True, eq=False)
class Cuts:
    """Takes the labels whose probability exceeds their cut, within bounds on how many."""

    values: np.ndarray | float  # float64 (labels,), or one cut for all
    fewest: int
    most: int

    @classmethod
    def like(cls, sets: Iterable[Collection[object]], cut: float = 0.5) -> Self:
        """No fewer and no more labels than these sets have."""
        sizes = set(map(len, sets))
        return cls(cut, min(sizes), max(sizes))

    def choose(self, probabilities: np.ndarray) -> list[tuple[int, ...]]:
        """Each row's chosen columns, first those that exceed their cut by the largest factor."""
        return self._highest(probabilities / self.values, 1)

    def choose_by_log_odds(self, log_odds: np.ndarray) -> list[tuple[int, ...]]:
        """As `choose`. Log odds keep their order where probabilities would all round to 1."""
        if isinstance(self.values, float):
            return self._highest(log_odds, scipy.special.logit(self.values))
        return self.choose(scipy.special.expit(log_odds))

    def counts(self, is_above: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(is_above.sum(axis=1), self.fewest), self.most)

    def _highest(self, scores: np.ndarray, threshold: float) -> list[tuple[int, ...]]:
        counts = self.counts(scores > threshold).tolist()
        rows = highest_columns(scores, max(counts, default=0)).tolist()
        return [tuple(row[:count]) for row, count in zip(rows, counts, strict=True)]

    def by_label(self, labels: Sequence[str]) -> dict[str, float | None] | None:
        """Unless all have one cut. None stands for a label that is never given."""
        if isinstance(self.values, float):
            return None
        values = self.values.tolist()
        return {name: cut if cut < 1 else None for name, cut in zip(labels, values, strict=True)}

    def to_state(self) -> State:
        return vars(self)

    @classmethod
    def from_state(cls, state: State, labels: int) -> Self:
        values, fewest, most = state["values"], state["fewest"], state["most"]
        if not isinstance(values, float):
            values = checked_array(state, "values", np.float64, (labels,))
        expect(np.min(values) > 0 and np.max(values) <= NEVER, "cuts")
        expect(type(fewest) is type(most) is int and 0 <= fewest <= most <= labels, "set sizes")
        return cls(values, fewest, most)


def candidates_of(probabilities: np.ndarray) -> sparse.csr_array:
    """The probabilities that some cut could let through."""
    rows, columns = np.nonzero(probabilities > _LOWEST_CUT)
    return sparse.csr_array((probabilities[rows, columns], (rows, columns)), probabilities.shape)


class HeldOutLabels:
    """Held-out rows' candidate labels, sorted by label and then by falling probability."""

    def __init__(
        self, candidates: sparse.csr_array, gold: sparse.csr_array, weights: np.ndarray
    ) -> None:
        """`candidates` and the 0/1 matrix `gold` are (rows, labels)."""
        entries, weights = sparse.coo_array(candidates), weights / weights.mean()
        order = np.lexsort((-entries.data, entries.col))
        rows, self.labels = entries.row[order], entries.col[order]
        self.probabilities = entries.data[order].astype(np.float64)
        self.weights = weights[rows]
        self.hits = self.weights * gold[rows, self.labels] if len(rows) else self.weights
        self.positives = weights @ gold  # per label, including those that are no candidates

    def best_f1(self, metric: str) -> tuple[float, np.ndarray]:
        """The best micro or macro F1, and each label's cut for it."""
        options = [np.full(len(self.positives), cut) for cut in _SHARED_CUTS]
        if metric == "macro_f1":
            # Calibrated probabilities are best cut at half of the best F1.
            # That is far steadier than the place at which a few rows happen to peak. The peak's
            # height is still too optimistic, so a little less than half is taken.
            trust = self.positives / (self.positives + _PRIOR_ROWS)
            own = np.maximum(0.4 * self._highest_f1s(), _LOWEST_CUT)
            options = [trust * own + (1 - trust) * shared for shared in options]
        scores = [self._f1(cuts, metric) for cuts in options]
        smoothed = np.convolve(np.pad(scores, 1, "edge"), [1 / 4, 1 / 2, 1 / 4], "valid")
        best = np.flatnonzero(smoothed == smoothed.max())
        return float(smoothed.max()), options[best[len(best) // 2]]

    def for_precision(self, precision: float, names: Sequence[str]) -> np.ndarray:
        """Each label's lowest cut above which the Clopper-Pearson bound reaches `precision`."""
        hits, given = self._running(self.hits), self._running(self.weights)
        places = np.flatnonzero((hits > precision * given) & self._ends_tie)
        misses = np.maximum(given - hits, 0)[places]
        places = places[
            scipy.special.betainc(hits[places], misses + 1, precision) <= 1 - _CONFIDENCE
        ]
        cuts = np.full(len(self.positives), NEVER)
        np.minimum.at(cuts, self.labels[places], self.probabilities[places] * (1 - 1e-6))
        if never := [names[label] for label in np.flatnonzero(cuts == NEVER).tolist()]:
            warnings.warn(
                f"too few held-out rows show a precision of {precision:g} for {len(never):,} of "
                f"{len(names):,} labels, so these are never given: {listing(never)}",
                Notice,
                stacklevel=2,
            )
        return cuts

    def _f1(self, cuts: np.ndarray, metric: str) -> float:
        passing = self.probabilities > cuts[self.labels]
        hits, given = (
            np.bincount(self.labels[passing], counts[passing], len(cuts))
            for counts in (self.hits, self.weights)
        )
        both = given + self.positives
        if not both.any():
            return 0.0
        if metric == "micro_f1":
            return float(2 * hits.sum() / both.sum())
        return float(np.mean(2 * hits[both > 0] / both[both > 0]))

    def _highest_f1s(self) -> np.ndarray:
        hits, given = self._running(self.hits), self._running(self.weights)
        f1s = 2 * hits / (given + self.positives[self.labels])
        highest = np.zeros(len(self.positives))
        np.maximum.at(highest, self.labels[self._ends_tie], f1s[self._ends_tie])
        return highest

    def _running(self, counts: np.ndarray) -> np.ndarray:
        """The sum up to each candidate, starting afresh with each label."""
        sums = np.append(0, np.cumsum(counts))
        return sums[1:] - sums[np.searchsorted(self.labels, self.labels)]

    @cached_property
    def _ends_tie(self) -> np.ndarray:
        """No cut can part candidates of one label and one probability."""
        changes = (np.diff(self.labels, append=-1), np.diff(self.probabilities, append=-1))
        return np.logical_or(*changes)


def choose_cuts(
    held_out: HeldOutLabels,
    metric: str | None,
    precision: float | None,
    names: Sequence[str],
    sizes: tuple[int, int],
) -> Cuts:
    """For `precision` if there is one, else for an F1 and sets between these two `sizes`."""
    if precision:
        return Cuts(held_out.for_precision(precision, names), 0, sizes[1])
    assert metric in F1_METRICS
    return Cuts(held_out.best_f1(metric)[1], *sizes)
