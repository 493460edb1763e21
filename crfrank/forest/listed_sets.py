"""The sums of `free_sets.py` for rows that list a few labels, while all others score 0.

Those others have only their intercept, so their power sums are taken once for all rows. A row then
exchanges the terms of the labels that it lists. Its time does not depend on how many labels exist.
"""

from typing import Any, NamedTuple

import numpy as np

from crfrank.forest.faint_labels import MARGIN, TERMS, add_powers
from crfrank.forest.polynomials import (
    STRANDS,
    Scratch,
    Sizes,
    replace_by_faint_flows,
    replace_by_flows,
)
from crfrank.runtime.compiling import kernel
from crfrank.runtime.lanes import aligned_empty, clamped_exp, filled, load, store

_SPARE = 3  # times the `MARGIN`, since a row's own scores may take much of the faint labels' mass
_LARGEST_INTERCEPT = 60


class Background(NamedTuple):
    """All labels under their intercepts alone."""

    sizes: Sizes
    intercepts: np.ndarray  # float32
    limit: np.float32  # of a faint u
    power_sums: np.ndarray  # float64 (TERMS,): of the faint labels' u / limit
    faint: np.ndarray  # float32: u, or 0 for a strong label
    strong: np.ndarray  # uint32: the labels that every row must list

    @classmethod
    def of(cls, sizes: np.ndarray, constants: np.ndarray) -> "Background | None":
        """None if the constants are extreme, or no label is faint."""
        if not np.abs(constants).max() < _LARGEST_INTERCEPT:
            return None
        intercepts = constants[: -len(sizes)].astype(np.float32)
        factors, enough = np.exp(intercepts), _SPARE * MARGIN * max(sizes[-1], 1)
        limit = factors.sum() / enough
        while 0 < (mass := factors[factors <= limit].sum()) < 0.9 * enough * limit:
            limit = mass / enough
        if not mass:
            return None
        limit = np.float32(limit)
        faint = factors * (factors <= limit)
        power_sums = np.cumprod(np.tile(faint / float(limit), (TERMS, 1)), 0, np.float64).sum(
            axis=1
        )
        of_sizes = Sizes(sizes, np.exp(constants[-len(sizes) :]), np.empty(0, np.float32))
        strong = np.flatnonzero(faint == 0).astype(np.uint32)
        return cls(of_sizes, intercepts, limit, power_sums, faint, strong)


class ListedSums:
    """Adds up the loss, and the flows of the constants, over one batch of rows after another."""

    def __init__(self, background: Background) -> None:
        self.background, self.loss = background, 0.0
        self._totals = np.zeros(len(background.faint) + len(background.sizes.sizes))
        self._series = np.zeros(TERMS)

    def add(self, rows: Any, golds: np.ndarray, weights: np.ndarray) -> bool:
        """Replace the scores of these CSR `rows` by their derivatives. False if out of range.

        Each row lists its gold labels first, of which it has `golds`, and has every strong one.
        """
        longest = -(-np.diff(rows.starts).max() // STRANDS) * STRANDS
        scratch = Scratch.of(longest, self.background.sizes.sizes[-1])
        own = (
            *aligned_empty(2, longest),
            np.empty(TERMS),
            np.empty(len(self.background.sizes.sizes)),
        )
        sums = self._totals, self._series
        self.loss += _sum_rows(self.background, rows, golds, weights, scratch, *own, *sums)
        return not np.isnan(self.loss)

    @property
    def totals(self) -> np.ndarray:
        shares, totals = self.background.faint / self.background.limit, self._totals.copy()
        totals[: len(shares)] += shares * np.polyval(self._series[::-1], shares)
        return totals


@kernel
def _sum_rows(
    background: Background,
    rows: Any,
    golds: np.ndarray,
    weights: np.ndarray,
    scratch: Scratch,
    all_factors: np.ndarray,
    all_usual: np.ndarray,
    usual_sums: np.ndarray,
    size_flows: np.ndarray,
    totals: np.ndarray,
    series: np.ndarray,
) -> float:
    """The `totals` get what the listed labels' flows differ by from those of the `series`."""
    sizes, limit, loss = background.sizes, background.limit, 0.0
    zero, power_sums = filled(STRANDS, 0), scratch.power_sums
    for row in range(len(weights)):
        labels = rows.indices[rows.starts[row] : rows.starts[row + 1]]
        scores = rows.values[rows.starts[row] : rows.starts[row + 1]]
        listed, weight = np.uint64(len(labels)), np.float32(weights[row])
        length = -(-len(labels) // STRANDS) * STRANDS
        factors, usual = all_factors[:length], all_usual[:length]
        for place in range(listed):
            factors[place] = background.intercepts[labels[place]] + scores[place]
            usual[place] = background.faint[labels[place]]
        gold_score = 0.0
        for place in range(golds[row]):
            gold_score += np.float64(background.intercepts[labels[place]]) + scores[place]
        for first in range(0, length, STRANDS):
            store(factors, first, clamped_exp(load(factors, first, zero)))
        for place in range(len(labels), length):
            factors[place] = usual[place] = 0
        add_powers(usual, limit, scratch.strong, usual_sums)
        count = add_powers(factors, limit, scratch.strong, power_sums)
        for term in range(TERMS):
            power_sums[term] += background.power_sums[term] - usual_sums[term]
        if power_sums[0] < MARGIN * sizes.sizes[-1]:
            return np.nan
        log_z = replace_by_flows(factors, limit, count, sizes, weight, scratch, size_flows)
        if np.isnan(log_z):
            return np.nan
        loss += weights[row] * (log_z - gold_score)
        replace_by_faint_flows(usual, limit, scratch.series, weight)
        for place in range(golds[row]):
            factors[place] -= weight
        for place in range(listed):
            scores[place] = factors[place]
            totals[labels[place]] += factors[place] - usual[place]
        for term in range(TERMS):
            series[term] += weight * scratch.series[term]
        for place in range(len(size_flows)):
            totals[len(background.faint) + place] += size_flows[place]
    return loss
