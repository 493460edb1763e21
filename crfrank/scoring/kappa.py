"""Cohen's kappa from a table of counts, and intervals from resampling its rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crfrank.scoring.bootstrap import FEWEST_UNITS
from crfrank.scoring.metrics import indicator

Interval = tuple[float, float]
Statistic = Callable[[np.ndarray], np.ndarray]  # from (samples, kinds) counts, one value a sample

_SAMPLES, _MOST_DRAWS_AT_ONCE = 2000, 1_000_000


class Estimate(NamedTuple):
    value: float | None  # None where it is undefined
    interval: Interval | None  # of 95%; None with too few rows


def kappa_of(first: np.ndarray, second: np.ndarray) -> Statistic:
    """Kappa, for kinds of rows that two raters put into these numbered categories.

    It is NaN if both use one and the same category throughout.
    """
    width = int(max(first.max(), second.max())) + 1
    margins = [indicator(own[:, None].tolist(), width) for own in (first, second)]

    def kappa(counts: np.ndarray) -> np.ndarray:
        rows = counts.sum(axis=1)
        observed = counts @ (first == second) / rows
        chance = ((counts @ margins[0]) * (counts @ margins[1])).sum(axis=1) / rows**2
        with np.errstate(invalid="ignore"):
            return (observed - chance) / (1 - chance)

    return kappa


def mean_of(scores: np.ndarray) -> Statistic:
    return lambda counts: counts @ scores / counts.sum(axis=1)


def estimate(statistic: Statistic, counts: np.ndarray, seed: int = 0) -> Estimate:
    """The statistic of these counts of each kind of row, with its percentile bootstrap interval."""
    value, rows = float(statistic(counts[None])[0]), int(counts.sum())
    if np.isnan(value) or rows < FEWEST_UNITS:
        return Estimate(None if np.isnan(value) else value, None)
    random = np.random.default_rng(seed)
    batches = np.array_split(np.arange(_SAMPLES), 1 + _SAMPLES * len(counts) // _MOST_DRAWS_AT_ONCE)
    drawn = [statistic(random.multinomial(rows, counts / rows, len(batch))) for batch in batches]
    low, high = np.nanquantile(np.concatenate(drawn), [0.025, 0.975]).tolist()
    return Estimate(value, (low, high))
