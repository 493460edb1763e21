"""What scaling and selection need to know about each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crfrank.features.matrices import LARGEST_INPUT, flat_rows
from crfrank.learn.products import Matrix
from crfrank.runtime.compiling import kernel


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

    @classmethod
    def of(cls, values: Matrix, weights: np.ndarray) -> "ColumnStatistics":
        rows, weight, missing, first, distances, squares = column_sums(values, weights)
        shift = distances / np.where(weight > 0, weight, 1)
        scatter = np.maximum(squares - shift * distances, 0)
        return cls(len(weights), weights.sum(), rows, weight, missing, first + shift, scatter)

    @classmethod
    def merged(
        cls, parts: Sequence["ColumnStatistics"], places: Sequence[np.ndarray], width: int
    ) -> "ColumnStatistics":
        """Those of several shards together. `places` say where each one's columns belong."""
        rows, weight, missing, mean, scatter = np.zeros((5, width))
        for part, at in zip(parts, places, strict=True):
            gap, together = part.mean - mean[at], weight[at] + part.weight
            share = part.weight / np.where(together > 0, together, 1)
            scatter[at] += part.scatter + gap**2 * weight[at] * share
            mean[at] += gap * share
            weight[at] = together
            rows[at] += part.rows
            missing[at] += part.missing_weight
        total_rows = sum(part.total_rows for part in parts)
        total_weight = sum(part.total_weight for part in parts)
        return cls(total_rows, total_weight, rows, weight, missing, mean, scatter)

    def __getitem__(self, columns: np.ndarray) -> "ColumnStatistics":
        arrays = self.rows, self.weight, self.missing_weight, self.mean, self.scatter
        return ColumnStatistics(self.total_rows, self.total_weight, *(a[columns] for a in arrays))

    @property
    def share(self) -> np.ndarray:
        """How many of the values that are not missing are non-zero, by weight."""
        return self.weight / np.maximum(self.total_weight - self.missing_weight, self.weight)

    @property
    def is_measurement(self) -> np.ndarray:
        """Which columns vary, and are mostly not zero. The others are indicators or counts."""
        return (self.scatter > 0) & (self.share > 0.5)


def column_sums(values: Matrix, weights: np.ndarray) -> np.ndarray:
    """Six figures per column, about its non-zero values.

    They are: rows, their weight, the weight of missing values, the first value, and the weighted
    sum and sum of squares of the distances from that value, which cancel less than raw sums do.
    """
    sums = np.zeros((values.shape[1], 6))
    _add_columns(*flat_rows(values), weights, sums)
    return sums.T


@kernel
def _add_columns(
    ends: np.ndarray, indices: np.ndarray, data: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(ends) - 1):
        weight = weights[row]
        for entry in range(ends[row], ends[row + 1]):
            value: float = np.float64(data[entry])
            column = indices[entry] if len(indices) else entry - ends[row]
            if value != value:
                sums[column, 2] += weight
            elif value != 0:
                value = min(max(value, -LARGEST_INPUT), LARGEST_INPUT)
                if sums[column, 0] == 0:
                    sums[column, 3] = value
                distance = value - sums[column, 3]
                sums[column, 0] += 1
                sums[column, 1] += weight
                sums[column, 4] += weight * distance
                sums[column, 5] += weight * distance * distance
