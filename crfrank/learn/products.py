"""The two matrix products of training, in float32 on all cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import aligned_zeros, count_lanes, filled, load, store
from crfrank.runtime.workers import Workers, count_pieces, cut

Matrix: TypeAlias = np.ndarray | sparse.csr_array  # float32; if dense, in C order

STRIP = 8  # a width that is a multiple of this runs wholly in vector registers
_SLAB = 1_000_000  # residuals that stay in the cache together


def padded(width: int) -> int:
    """Wide rows fill whole cache lines; the narrowest gain nothing from padding."""
    step = 1 if width <= 2 else STRIP if width <= 48 else 2 * STRIP
    return -(-width // step) * step


def times(matrix: Matrix, weights: np.ndarray) -> np.ndarray:
    """`matrix @ weights`, on the calling thread."""
    product = np.empty((matrix.shape[0], weights.shape[1]), np.float32)
    _LeftFactor(matrix).multiply(slice(0, len(product)), weights, product)
    return product


class Design:
    """A training matrix, laid out for repeated products with it and with its transpose."""

    def __init__(self, matrix: Matrix, workers: Workers) -> None:
        self.matrix, self.workers = matrix, workers
        self.shape = matrix.shape
        self.rows = _LeftFactor(matrix)
        self._slabs: dict[int, list[tuple[slice, _LeftFactor]]] = {}

    def times(self, weights: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        product = aligned_zeros(self.shape[0], weights.shape[1]) if out is None else out
        self._multiply(self.rows, weights, product)
        return product

    def transposed_times(self, residuals: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        product = aligned_zeros(self.shape[1], residuals.shape[1]) if out is None else out
        for rows, columns in self._transposed(residuals.shape[1]):
            self._multiply(columns, residuals[rows], product, adding=rows.start > 0)
        return product

    def count_entries(self) -> int:
        """How many values are not zero."""
        values = self.rows.values if self.rows.dense is None else self.rows.dense
        return int(np.count_nonzero(values != 0))

    def column_moments(self, row_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of each column, and of its squares."""
        if self.rows.dense is not None:
            squares = np.einsum("r,rc,rc->c", row_weights, self.matrix, self.matrix)
            return np.einsum("r,rc->c", row_weights, self.matrix), squares
        rows, sums = self.rows, np.zeros((self.shape[1], 2))
        _add_moments(rows.starts, rows.indices, rows.values, row_weights, sums)
        return sums[:, 0], sums[:, 1]

    def _transposed(self, width: int) -> list[tuple[slice, "_LeftFactor"]]:
        """A copy by columns, in which each output has one writer whatever the number of threads.

        It reads the residuals in no order, so a tall matrix goes in slabs that fit the cache.
        """
        rows, features = self.shape
        if self.rows.dense is not None:
            return [(slice(0, rows), _LeftFactor(self.matrix.T))]
        height = _SLAB // width
        if rows < 4 * height or self.rows.size / rows * height < 4 * features:
            height = rows
        if height not in self._slabs:
            slabs = [slice(start, start + height) for start in range(0, rows, height)]
            parts = [self.matrix[slab] for slab in slabs] if height < rows else [self.matrix]
            columns = self.workers.run(lambda part: _LeftFactor(sparse.csr_array(part.T)), parts)
            self._slabs[height] = list(zip(slabs, columns, strict=True))
        return self._slabs[height]

    def _multiply(
        self, left: "_LeftFactor", right: np.ndarray, out: np.ndarray, adding: bool = False
    ) -> None:
        with blas_on_one_thread(left.dense is not None):
            self.workers.run(
                lambda rows: left.multiply(rows, right, out[rows], adding), left.tasks(out.shape[1])
            )


class _LeftFactor:
    """The left side of a product, with the index widths that the kernel is compiled for."""

    def __init__(self, matrix: Any) -> None:
        self.shape, self.size = matrix.shape, matrix.size
        self.dense = matrix if isinstance(matrix, np.ndarray) else None
        self._tasks: dict[int, list[slice]] = {}
        if self.dense is None:
            self.starts = matrix.indptr.astype(np.int64, copy=False)
            self.indices = np.require(matrix.indices, np.int32, ["C", "W"])
            self.values = np.require(matrix.data, np.float32, ["C", "W"])

    def work(self, width: int) -> int:
        """The cost of a product, in sparse multiply-adds."""
        return self.size * max(width, STRIP) // (1 if self.dense is None else 4)

    def tasks(self, width: int) -> list[slice]:
        if width not in self._tasks:
            self._tasks[width] = self._cut(self.work(width))
        return self._tasks[width]

    def _cut(self, work: int) -> list[slice]:
        if self.dense is not None:
            return cut(self.shape[0], work, 32)
        cost = self.starts + 4 * np.arange(len(self.starts))
        edges = np.searchsorted(cost, np.linspace(0, cost[-1], count_pieces(work) + 1))
        return [slice(start, stop) for start, stop in pairwise(edges.tolist())]

    def multiply(
        self, rows: slice, right: np.ndarray, out: np.ndarray, adding: bool = False
    ) -> None:
        if len(right) != self.shape[1] or out.shape != (rows.stop - rows.start, right.shape[1]):
            raise ValueError(f"cannot multiply {self.shape} by {right.shape} into {out.shape}")
        right = np.ascontiguousarray(right, np.float32)
        if self.dense is not None:
            np.matmul(self.dense[rows], right, out=out)
        else:
            starts = self.starts[rows.start : rows.stop + 1]
            _sparse_times(starts, self.indices, self.values, right, out, adding)


@kernel
def _sparse_times(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    adding: bool,
) -> None:
    width = right.shape[1]
    for row in range(len(out)):
        entries = np.uint64(starts[row]), np.uint64(starts[row + 1]), indices, values
        column = 0
        while column + 64 <= width:
            column = _strip(entries, right, out, row, column, adding, filled(64, 0))
        if column + 32 <= width:
            column = _strip(entries, right, out, row, column, adding, filled(32, 0))
        if column + 16 <= width:
            column = _strip(entries, right, out, row, column, adding, filled(16, 0))
        if column + 8 <= width:
            column = _strip(entries, right, out, row, column, adding, filled(8, 0))
        while column < width:
            column = _strip(entries, right, out, row, column, adding, filled(1, 0))


@inlined
def _strip(
    entries: Any,
    right: np.ndarray,
    out: np.ndarray,
    row: int,
    column: int,
    adding: bool,
    zero: Any,
) -> int:
    """Some adjacent columns of one row of the product. Returns the column after them."""
    start, stop, indices, values = entries
    width = right.shape[1]
    total = load(out, row * width + column, zero) if adding else zero
    for entry in range(start, stop):
        total += values[entry] * load(right, indices[entry] * width + column, zero)
    store(out, row * width + column, total)
    return column + count_lanes(zero)


@kernel
def _add_moments(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(weights)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column, weighted = np.uint32(indices[entry]), weights[row] * values[entry]
            sums[column, 0] += weighted
            sums[column, 1] += weighted * values[entry]


_blas_lock = Lock()
_blas_users: list[Any] = []


@contextmanager
def blas_on_one_thread(needed: bool = True) -> Iterator[None]:
    """Keep BLAS from starting threads beside ours. The setting is global, so fits share it."""
    if not needed:
        yield
        return
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _libraries().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_users.pop()
            if not _blas_users:
                limit.restore_original_limits()


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
