"""A confidence interval for the difference between two systems on the same rows."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crfrank.scoring.metrics import number_distinct

FEWEST_UNITS = 10  # groups or rows; resampling fewer gives far too narrow an interval
_MOST_DRAWS_AT_ONCE = 1_000_000


class Difference(NamedTuple):
    """A mean difference and its 95% interval, if there were enough groups for one."""

    mean: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"{self.mean:+z.3f}"
        return f"{self.mean:+z.3f} [{self.low:+z.3f}, {self.high:+z.3f}]"


def paired_bootstrap(
    scores: ArrayLike,
    reference: ArrayLike,
    groups: Sequence[Hashable] | None = None,
    seed: int = 0,
    samples: int = 2000,
) -> Difference:
    """The mean of `scores - reference` over rows, resampling whole groups where there are any."""
    gaps = np.asarray(scores, float) - np.asarray(reference, float)
    unit_of_row = np.arange(len(gaps)) if groups is None else number_distinct(groups)[1]
    units = np.column_stack([np.bincount(unit_of_row, gaps), np.bincount(unit_of_row)])
    if len(units) < FEWEST_UNITS:
        return Difference(float(gaps.mean()))
    # Most units are alike, so draw how often each kind comes up instead of drawing every unit.
    kinds, counts = np.unique(units, axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    chances = counts / len(units)
    batches = np.array_split(np.arange(samples), 1 + samples * len(kinds) // _MOST_DRAWS_AT_ONCE)
    totals = np.vstack([random.multinomial(len(units), chances, len(b)) @ kinds for b in batches])
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975])
    return Difference(float(gaps.mean()), float(low), float(high))
