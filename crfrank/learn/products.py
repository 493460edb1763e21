"""The two products of training, in float32: X times the weights, and Xᵀ times the residuals."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from crfrank.learn.weights import Layout, Weights
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import count_lanes, filled, load, prefetch, store

Matrix: TypeAlias = np.ndarray | sparse.csr_array  # float32; if dense, in C order
STRIP = 8  # a width that is a multiple of this runs wholly in vector registers
_AHEAD = 8  # entries


def padded(width: int) -> int:
    """Wide rows fill whole cache lines; the narrowest gain nothing from padding."""
    step = 1 if width <= 2 else STRIP if width <= 48 else 2 * STRIP
    return -(-width // step) * step


def times(matrix: Matrix, weights: Weights, rows: slice | None = None) -> np.ndarray:
    """`matrix[rows] @ weights`, on the calling thread."""
    design = Design(matrix, weights.layout, rows)
    product = np.empty((len(design), weights.layout.columns), np.float32)
    design.multiply(slice(0, len(design)), weights.values, product)
    return product


class Entries(NamedTuple):
    """Rows of a CSR matrix, in the types that the kernels are compiled for."""

    starts: np.ndarray  # int64 (rows + 1,)
    indices: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def of(cls, matrix: sparse.csr_array, rows: slice) -> "Entries":
        return cls(
            matrix.indptr[rows.start : rows.stop + 1].astype(np.int64, copy=False),
            np.require(matrix.indices, np.int32, ["C", "W"]),
            np.require(matrix.data, np.float32, ["C", "W"]),
        )


class Design:
    """Some rows of a matrix, laid out for products with weights of one layout.

    Entries of features with a full row are kept apart from those of the tail, and each says
    where its weights are. Entries of features without weights are dropped.
    """

    def __init__(self, matrix: Matrix, layout: Layout, rows: slice | None = None) -> None:
        if matrix.shape[1] != layout.features:
            raise ValueError(f"cannot multiply {matrix.shape} by {layout.features} rows of weights")
        rows = rows or slice(0, matrix.shape[0])
        self.layout, self._height = layout, rows.stop - rows.start
        self._dense = self._tail = None
        if isinstance(matrix, np.ndarray):
            if layout.is_dense:
                self._dense = matrix[rows]
                return
            matrix, rows = sparse.csr_array(matrix[rows]), slice(0, self._height)
        self._head = Entries.of(matrix, rows)
        if not layout.is_dense:
            self._head, self._tail = _split(self._head, layout)

    def __len__(self) -> int:
        return self._height

    def multiply(self, rows: slice, weights: np.ndarray, out: np.ndarray) -> None:
        """`out = design[rows] @ weights`."""
        self._product(rows, weights, out, transposed=False)

    def add_transposed(self, rows: slice, residuals: np.ndarray, gradient: np.ndarray) -> None:
        """`gradient += design[rows].T @ residuals`, for the weights that exist."""
        self._product(rows, gradient, residuals, transposed=True)

    def _product(
        self, rows: slice, vector: np.ndarray, by_row: np.ndarray, transposed: bool
    ) -> None:
        layout = self.layout
        if by_row.shape != (rows.stop - rows.start, layout.columns) or len(vector) < layout.size:
            raise ValueError(f"cannot multiply {layout.size} weights and rows of {by_row.shape}")
        full, tail = layout.parts(vector)
        if self._dense is not None:
            if transposed:
                full += self._dense[rows].T @ by_row
            else:
                np.matmul(self._dense[rows], full, out=by_row)
            return
        bounds = slice(rows.start, rows.stop + 1)
        starts, indices, values = self._head
        _full_product(starts[bounds], indices, values, full, by_row, transposed)
        if self._tail is not None:
            starts, spans, values = self._tail
            _tail_product(starts[bounds], spans, values, layout.indices, tail, by_row, transposed)


def _split(entries: Entries, layout: Layout) -> tuple[Entries, tuple[np.ndarray, ...]]:
    """The head's indices are full rows; those of the tail are where a span begins and ends."""
    room, rows = entries.starts[-1] - entries.starts[0] + 1, len(entries.starts)
    head = Entries(np.zeros(rows, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    tail = np.zeros(rows, np.int64), np.empty((room, 2), np.uint32), np.empty(room, np.float32)
    _split_rows(*entries, layout.row_of_feature, layout.starts, *head, *tail)
    return head, tail


@kernel
def _split_rows(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    row_of_feature: np.ndarray,
    weight_starts: np.ndarray,
    head_starts: np.ndarray,
    head_rows: np.ndarray,
    head_values: np.ndarray,
    tail_starts: np.ndarray,
    tail_spans: np.ndarray,
    tail_values: np.ndarray,
) -> None:
    head = tail = np.uint64(0)
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # Written to both and kept in one, which spares a branch that cannot be predicted.
            feature = np.uint32(indices[entry])
            first, last = weight_starts[feature], weight_starts[feature + np.uint32(1)]
            head_rows[head], head_values[head] = row_of_feature[feature], values[entry]
            tail_spans[tail, 0], tail_spans[tail, 1], tail_values[tail] = first, last, values[entry]
            head += np.uint64(row_of_feature[feature] >= 0)
            tail += np.uint64(last > first)
        head_starts[row + 1], tail_starts[row + 1] = head, tail


@kernel
def _full_product(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    full: np.ndarray,
    by_row: np.ndarray,
    transposed: bool,
) -> None:
    width = full.shape[1]
    for row in range(len(by_row)):
        entries = np.uint64(starts[row]), np.uint64(starts[row + 1]), indices, values
        column = 0
        while column + 64 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(64, 0))
        if column + 48 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(48, 0))
        if column + 32 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(32, 0))
        if column + 16 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(16, 0))
        if column + 8 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(8, 0))
        while column < width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(1, 0))


@inlined
def _strip(
    entries: Any,
    full: np.ndarray,
    by_row: np.ndarray,
    row: int,
    column: int,
    transposed: bool,
    zero: Any,
) -> int:
    """Some adjacent columns of one row's product. Returns the column after them."""
    start, stop, indices, values = entries
    width = full.shape[1]
    if transposed:
        residuals = load(by_row, row * width + column, zero)
        for entry in range(start, stop):
            place = indices[entry] * width + column
            store(full, place, load(full, place, zero) + values[entry] * residuals)
    else:
        total = zero
        for entry in range(start, stop):
            total += values[entry] * load(full, indices[entry] * width + column, zero)
        store(by_row, row * width + column, total)
    return column + count_lanes(zero)


@kernel
def _tail_product(
    starts: np.ndarray,
    spans: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    tail: np.ndarray,
    by_row: np.ndarray,
    transposed: bool,
) -> None:
    last = np.uint64(max(starts[-1] - 1, 0))
    for row in range(len(by_row)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # The processor cannot look ahead by itself, since it misjudges where each span ends.
            ahead = spans[min(entry + np.uint64(_AHEAD), last), 0]
            prefetch(tail, ahead)
            prefetch(columns, ahead)
            value, span = (
                values[entry],
                range(np.uint64(spans[entry, 0]), np.uint64(spans[entry, 1])),
            )
            if transposed:
                for place in span:
                    tail[place] += value * by_row[row, np.uint32(columns[place])]
            else:
                for place in span:
                    by_row[row, np.uint32(columns[place])] += value * tail[place]
