"""What scaling and selection need to know about each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crfrank.learn.products import Matrix
from crfrank.learn.scaling import column_sums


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
        """Which columns vary, and are mostly not zero. The others say that something is there."""
        return (self.scatter > 0) & (self.share > 0.5)
