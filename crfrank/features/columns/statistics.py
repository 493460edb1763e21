"""What scaling and selection need to know about each column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from crfrank.features.matrices import LARGEST_INPUT, flat_rows
from crfrank.learn.products import Matrix
from crfrank.runtime.compiling import kernel

_SAMPLED_ROWS, _FEWEST_VALUES = 1024, 15  # from which outliers are told
_TAIL, _FENCE = 0.05, 3.0
_DOUBTFUL_DEVIATIONS = 3.5  # a column whose values all lie nearer to its mean has no outlier


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """Arrays have an entry per column and describe its non-zero values."""

    total_rows: int
    total_weight: float
    rows: np.ndarray
    weight: np.ndarray
    missing_weight: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray  # the weighted sum of squared distances from the mean
    low: np.ndarray
    high: np.ndarray
    fences: np.ndarray  # (columns, 2): values beyond these, zero too, are outliers
    outlying: np.ndarray  # (columns, 2): the weight of the rows beyond each

    @classmethod
    def of(cls, values: Matrix, weights: np.ndarray, robust: bool = True) -> "ColumnStatistics":
        """If `robust`, outliers are clipped to the range of the other values."""
        bounds = np.tile([-LARGEST_INPUT, LARGEST_INPUT], (values.shape[1], 1))
        statistics = cls._within(values, weights, bounds)
        if not robust or not len(doubtful := statistics._may_have_outliers()):
            return statistics
        bounds[doubtful] = _fences(values[:: 1 + len(weights) // _SAMPLED_ROWS][:, doubtful])
        fenced = cls._within(values, weights, bounds)
        if np.array_equal((fenced.low, fenced.high), (statistics.low, statistics.high)):
            clipped = statistics
        else:
            clipped = cls._within(values, weights, np.column_stack([fenced.low, fenced.high]))
        # A few zeros that are outliers, as among years, stand for missing values.
        stray = (clipped.share >= 1 - _TAIL) & ((bounds[:, 0] > 0) | (bounds[:, 1] < 0))
        missing = np.where(stray, clipped.total_weight - clipped.weight, clipped.missing_weight)
        zeros = np.where(stray, missing - clipped.missing_weight, 0)
        outlying = fenced.outlying + zeros[:, None] * (bounds * [1, -1] > 0)
        return replace(clipped, missing_weight=missing, fences=bounds, outlying=outlying)

    @classmethod
    def _within(cls, values: Matrix, weights: np.ndarray, bounds: np.ndarray) -> "ColumnStatistics":
        """Of the values clipped to `bounds`, but for the range, which is that of those inside."""
        sums = np.zeros((values.shape[1], 10))
        sums[:, 6:8] = bounds[:, ::-1]
        _add_columns(*flat_rows(values), np.require(weights, np.float64, ["C", "W"]), bounds, sums)
        rows, weight, missing, first, distances, squares, low, high = sums.T[:8]
        shift = distances / np.where(weight > 0, weight, 1)
        scatter = np.maximum(squares - shift * distances, 0)
        totals = len(weights), weights.sum()
        return cls(
            *totals, rows, weight, missing, first + shift, scatter, low, high, bounds, sums[:, 8:]
        )

    def _may_have_outliers(self) -> np.ndarray:
        reach = _DOUBTFUL_DEVIATIONS * np.sqrt(self.scatter / np.maximum(self.weight, 1e-300))
        has_far_value = np.maximum(self.high - self.mean, self.mean - self.low) > reach
        has_few_zeros = (self.rows < self.total_rows) & (self.share >= 1 - _TAIL)
        return np.flatnonzero((self.scatter > 0) & (has_far_value | has_few_zeros))

    @classmethod
    def merged(
        cls, parts: Sequence["ColumnStatistics"], places: Sequence[np.ndarray], width: int
    ) -> "ColumnStatistics":
        """Those of several shards together. `places` say where each one's columns belong."""
        rows, weight, missing, mean, scatter = np.zeros((5, width))
        low, high = np.full(width, LARGEST_INPUT), np.full(width, -LARGEST_INPUT)
        fences = np.tile([-LARGEST_INPUT, LARGEST_INPUT], (width, 1))
        outlying = np.zeros((width, 2))
        for part, at in zip(parts, places, strict=True):
            fences[at] = np.where(part.outlying > outlying[at], part.fences, fences[at])
            outlying[at] += part.outlying
            gap, together = part.mean - mean[at], weight[at] + part.weight
            share = part.weight / np.where(together > 0, together, 1)
            scatter[at] += part.scatter + gap**2 * weight[at] * share
            mean[at] += gap * share
            weight[at] = together
            rows[at] += part.rows
            missing[at] += part.missing_weight
            low[at], high[at] = np.minimum(low[at], part.low), np.maximum(high[at], part.high)
        totals = sum(part.total_rows for part in parts), sum(part.total_weight for part in parts)
        return cls(*totals, rows, weight, missing, mean, scatter, low, high, fences, outlying)

    def __getitem__(self, columns: np.ndarray) -> "ColumnStatistics":
        arrays = self.rows, self.weight, self.missing_weight, self.mean, self.scatter
        chosen = (
            array[columns] for array in (*arrays, self.low, self.high, self.fences, self.outlying)
        )
        return ColumnStatistics(self.total_rows, self.total_weight, *chosen)

    @property
    def share(self) -> np.ndarray:
        """How many of the values that are not missing are non-zero, by weight."""
        known = np.maximum(self.total_weight - self.missing_weight, self.weight)
        return self.weight / np.where(known > 0, known, 1)

    @property
    def is_measurement(self) -> np.ndarray:
        """Which columns vary, and are mostly not zero. The others are indicators or counts."""
        return (self.scatter > 0) & (self.share > 0.5)


def _fences(sample: Matrix) -> np.ndarray:
    """(columns, 2): outliers lie beyond the middle nine tenths by `_FENCE` times their range."""
    by_column = sparse.csc_array(sample, dtype=np.float64)
    by_column.data[~np.isfinite(by_column.data)] = 0
    by_column.eliminate_zeros()
    counts = np.diff(by_column.indptr)
    enough = np.flatnonzero(counts >= _FEWEST_VALUES)
    # A row for each column, padded at its end, sorts far quicker than pairs of column and value.
    values = np.full((len(enough), counts.max()), np.inf)
    values[np.arange(counts.max()) < counts[enough, None]] = by_column[:, enough].data
    values.sort(axis=1)
    rows, skipped = np.arange(len(enough)), np.ceil(_TAIL * counts[enough]).astype(np.intp)
    low, high = values[rows, skipped], values[rows, counts[enough] - 1 - skipped]
    margin = _FENCE * np.where(high > low, high - low, np.abs(high))
    fences = np.tile([-LARGEST_INPUT, LARGEST_INPUT], (len(counts), 1))
    fences[enough] = np.column_stack([low - margin, high + margin])
    return np.clip(fences, -LARGEST_INPUT, LARGEST_INPUT)


@kernel
def _add_columns(
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Ten figures per column, about its non-zero values.

    They are: rows, their weight, the weight of missing values, the first value, the weighted sum
    and sum of squares of the distances from that value (which cancel less than raw sums do), the
    lowest and highest value within the bounds, and the weight of the values below and above them.
    """
    for row in range(len(ends) - 1):
        weight = weights[row]
        for entry in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            given: float = np.float64(data[entry])
            column = np.uint32(indices[entry] if len(indices) else entry - np.uint64(ends[row]))
            if given != given:
                sums[column, 2] += weight
            elif given != 0:
                value = min(max(given, bounds[column, 0]), bounds[column, 1])
                if sums[column, 0] == 0:
                    sums[column, 3] = value
                distance = value - sums[column, 3]
                sums[column, 0] += 1
                sums[column, 1] += weight
                sums[column, 4] += weight * distance
                sums[column, 5] += weight * distance * distance
                if value == given or abs(value) == LARGEST_INPUT:
                    sums[column, 6] = min(sums[column, 6], value)
                    sums[column, 7] = max(sums[column, 7], value)
                else:
                    sums[column, 8 + (given > value)] += weight
