"""A matrix of features × columns that holds only the weights that can matter.

Frequent features have a *full* row of weights, which products read in vector registers. The other
features, the *tail*, have weights for a few columns each, listed as in a CSR matrix.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from crfrank.runtime.state import State, checked_array, expect

LARGEST_WEIGHT = 1e15


@dataclass(frozen=True, eq=False)
class Layout:
    """Which weights exist. Their flat vector holds the full rows, then the tail."""

    columns: int
    full: np.ndarray  # int64, rising: the features with a full row
    starts: np.ndarray  # int64 (features + 1,): where each feature's weights begin in the tail
    indices: np.ndarray  # int32 (tail,): the column of each

    @classmethod
    def dense(cls, features: int, columns: int) -> "Layout":
        no_tail = np.zeros(features + 1, np.int64), np.empty(0, np.int32)
        return cls(columns, np.arange(features), *no_tail)

    @property
    def features(self) -> int:
        return len(self.starts) - 1

    @property
    def is_dense(self) -> bool:
        return len(self.full) == self.features

    @property
    def size(self) -> int:
        return len(self.full) * self.columns + len(self.indices)

    @cached_property
    def row_of_feature(self) -> np.ndarray:
        """Each feature's place among the full rows, or -1."""
        rows = np.full(self.features, -1, np.int32)
        rows[self.full] = np.arange(len(self.full))
        return rows

    def parts(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the full rows and of the tail, in a vector that begins with the weights."""
        border = len(self.full) * self.columns
        return vector[:border].reshape(len(self.full), self.columns), vector[border : self.size]

    def outer(self, per_feature: np.ndarray, per_column: np.ndarray) -> np.ndarray:
        """For each weight, its feature's number times its column's. Absent columns count as 0."""
        per_feature = per_feature.astype(np.float32, copy=False)
        factors = np.zeros(self.columns, np.float32)
        factors[: len(per_column)] = per_column
        products = np.empty(self.size, np.float32)
        rows, tail = self.parts(products)
        np.multiply(per_feature[self.full, None], factors, out=rows)
        np.multiply(np.repeat(per_feature, np.diff(self.starts)), factors[self.indices], out=tail)
        return products


@dataclass(frozen=True, eq=False)
class Weights:
    layout: Layout
    values: np.ndarray  # float32 (layout.size,)

    @classmethod
    def from_dense(cls, matrix: np.ndarray) -> "Weights":
        return cls(Layout.dense(*matrix.shape), np.ascontiguousarray(matrix, np.float32).ravel())

    @classmethod
    def from_sparse(cls, matrix: sparse.csr_array) -> "Weights":
        """In the layout that takes least room: a tail weight takes twice that of a full row's."""
        lengths, columns = np.diff(matrix.indptr), matrix.shape[1]
        is_full = 2 * lengths >= columns
        in_tail = np.repeat(~is_full, lengths)
        full, starts = np.flatnonzero(is_full), np.append(0, np.cumsum(lengths * ~is_full))
        layout = Layout(columns, full, starts, matrix.indices[in_tail].astype(np.int32))
        values = matrix[full].toarray().ravel(), matrix.data[in_tail]
        return cls(layout, np.concatenate(values, dtype=np.float32))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The weights that are not zero."""
        layout = self.layout
        rows, tail = layout.parts(self.values)
        shape, of_full = (layout.features, layout.columns), sparse.coo_array(rows)
        full = sparse.csr_array((of_full.data, (layout.full[of_full.row], of_full.col)), shape)
        return full + sparse.csr_array((tail, layout.indices, layout.starts), shape)

    def scaled(self, per_feature: np.ndarray) -> "Weights":
        factors = self.layout.outer(per_feature, np.ones(self.layout.columns))
        return Weights(self.layout, self.values * factors)

    def with_columns(self, columns: int) -> "Weights":
        """The same weights with columns of zeros added at the end, or such columns dropped."""
        layout = replace(self.layout, columns=columns)
        weights = Weights(layout, np.zeros(layout.size, np.float32))
        rows, tail = layout.parts(weights.values)
        own_rows, own_tail = self.layout.parts(self.values)
        rows[:, : self.layout.columns], tail[:] = own_rows[:, :columns], own_tail
        return weights

    def in_layout(self, layout: Layout) -> np.ndarray:
        """The values of that layout's weights, for the same features and no fewer columns."""
        if layout.starts is self.layout.starts:
            return self.with_columns(layout.columns).values
        matrix = self.with_columns(layout.columns).matrix
        features = np.repeat(np.arange(layout.features), np.diff(layout.starts))
        tail = matrix[features, layout.indices] if len(features) else ()
        return np.concatenate([matrix[layout.full].toarray().ravel(), tail], dtype=np.float32)

    def to_state(self) -> State:
        layout = self.layout
        return {
            "values": self.values,
            "full": layout.full,
            "lengths": np.diff(layout.starts).astype(_index_type(layout.columns)),
            "columns": layout.indices.astype(_index_type(layout.columns)),
        }

    @classmethod
    def from_state(cls, state: State, features: int, columns: int) -> "Weights":
        full = checked_array(state, "full", np.int64, (None,), below=features)
        index_type = _index_type(columns)
        lengths = checked_array(state, "lengths", index_type, (features,)).astype(np.int64)
        expect((np.diff(full) > 0).all() and not lengths[full].any(), "layout of weights")
        indices = checked_array(state, "columns", index_type, (lengths.sum(),), below=columns)
        layout = Layout(columns, full, np.append(0, np.cumsum(lengths)), indices.astype(np.int32))
        values = checked_array(state, "values", np.float32, (layout.size,))
        expect(max(values.max(initial=0), -values.min(initial=0)) < LARGEST_WEIGHT, "weights")
        return cls(layout, values)


def _index_type(columns: int) -> np.dtype:
    return np.min_scalar_type(columns)
