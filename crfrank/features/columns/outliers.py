"""A feature for each side on which a measurement has several outliers.

Scaling clips them, so that they cannot bend the column's weight. They may still be what defines a
rare class, as with a dead battery, or a code such as 999. The weight of this feature says which.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crfrank.features.columns.statistics import ColumnStatistics
from crfrank.learn.products import Matrix
from crfrank.runtime.state import State, checked_array, expect

_FEWEST_ROWS = 2.5


class Outliers(NamedTuple):
    columns: np.ndarray  # int64: the model's column that each feature looks at
    signs: np.ndarray  # float64: -1 below the fence, 1 above
    fences: np.ndarray  # float64

    @classmethod
    def fit(cls, statistics: ColumnStatistics) -> Self:
        one_row = min(statistics.total_weight / max(statistics.total_rows, 1), 1)
        has_several = statistics.outlying > _FEWEST_ROWS * one_row
        columns, sides = np.nonzero(has_several & statistics.is_measurement[:, None])
        return cls(columns, 2.0 * sides - 1, statistics.fences[columns, sides])

    def names(self, of_columns: Sequence[str]) -> list[str]:
        each = zip(*(part.tolist() for part in self), strict=True)
        return [
            f"{of_columns[column]}:{'above' if sign > 0 else 'below'} {fence:.4g}"
            for column, sign, fence in each
        ]

    def beside(self, scaled: Matrix, values: Matrix, lookup: np.ndarray) -> Matrix:
        """`lookup` has the model's column for each one of the `values`, or -1."""
        if not len(self.columns):
            return scaled
        sources, features = np.nonzero(lookup[: values.shape[1], None] == self.columns)
        own, given = np.zeros((values.shape[0], len(self.columns))), values[:, sources]
        own[:, features] = given if isinstance(given, np.ndarray) else given.toarray()
        flags = (self.signs * own > self.signs * self.fences).astype(np.float32)
        if isinstance(scaled, np.ndarray):
            return np.hstack([scaled, flags])
        return sparse.hstack([scaled, sparse.csr_array(flags)], "csr")

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        columns = checked_array(state, "columns", np.int64, (None,), below=width)
        signs, fences = (
            checked_array(state, key, np.float64, columns.shape) for key in cls._fields[1:]
        )
        expect(len(columns) <= 2 * width, "outliers")
        return cls(columns, signs, fences)
