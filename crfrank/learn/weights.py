"""A matrix of features × columns that holds only the weights that can matter.

Frequent features have a *full* row of weights, which products read in vector registers. The other
features, the *tail*, have weights for a few columns each, listed as in a CSR matrix.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.runtime.compiling import kernel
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
        per_feature = np.require(per_feature, np.float32, ["C", "W"])
        factors = np.zeros(self.columns, np.float32)
        factors[: len(per_column)] = per_column
        products = np.empty(self.size, np.float32)
        _outer(per_feature, factors, self.full, self.starts, self.indices, products)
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
        values, own = np.zeros(layout.size, np.float32), self.layout
        if own.features != layout.features or own.columns > layout.columns:
            raise ValueError(f"weights of {own.features} features do not fit this layout")
        source, target = _Stored.of(own, self.values), _Stored.of(layout, values)
        _copy_weights(source, target, np.zeros(layout.columns, np.float32))
        return values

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


@kernel
def _outer(
    per_feature: np.ndarray,
    per_column: np.ndarray,
    full: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    products: np.ndarray,
) -> None:
    width, tail = len(per_column), products[len(full) * len(per_column) :]
    for row, feature in enumerate(full):
        own = products[row * width : (row + 1) * width]
        for column in range(np.uint64(width)):
            own[column] = per_feature[feature] * per_column[column]
    for feature in range(len(starts) - 1):
        for place in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
            tail[place] = per_feature[feature] * per_column[np.uint32(columns[place])]


class _Stored(NamedTuple):
    row_of_feature: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    full: np.ndarray
    tail: np.ndarray

    @classmethod
    def of(cls, layout: Layout, values: np.ndarray) -> "_Stored":
        return cls(layout.row_of_feature, layout.starts, layout.indices, *layout.parts(values))


@kernel
def _copy_weights(source: _Stored, target: _Stored, zeros: np.ndarray) -> None:
    """One feature after another is spread out as a full row, and picked from there."""
    for feature, row in enumerate(source.row_of_feature):
        places, spread = range(source.starts[feature], source.starts[feature + 1]), zeros
        if target.row_of_feature[feature] >= 0:
            spread = target.full[target.row_of_feature[feature]]
        for column in range(source.full.shape[1] * (row >= 0)):
            spread[column] = source.full[row, column]
        for place in places:
            spread[source.columns[place]] = source.tail[place]
        for place in range(target.starts[feature], target.starts[feature + 1]):
            target.tail[place] = spread[target.columns[place]]
        for column in range(source.full.shape[1] * (row >= 0)):
            zeros[column] = 0
        for place in places:
            zeros[source.columns[place]] = 0
