"""The two matrix products of a training step, against what this machine can do at best."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from numba import njit
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.measure import Seconds, timed
from benchmarks.problems import load
from benchmarks.sections import Settings
from crfrank.learn.products import Design
from crfrank.learn.weights import Layout
from crfrank.reports.tables import Table

COLUMNS = 64  # of weights
FLOAT_BYTES = 4


def products(settings: Settings) -> Iterator[Table]:
    with threadpool_limits(1):
        yield _on_one_core(settings)


def _on_one_core(settings: Settings) -> Table:
    rows = []
    for name in settings.among(("tmc2007-500", "bibtex", "goemotions", "dense-768")):
        x = load(name).x.astype(np.float32)
        matrix = sparse.csr_array(x) if sparse.issparse(x) else x
        design, everything = Design(matrix, Layout.dense(x.shape[1], COLUMNS)), slice(0, x.shape[0])
        weights = np.ones(design.layout.size, np.float32)
        by_row = np.ones((x.shape[0], COLUMNS), np.float32)
        for product, call in [
            ("X·W", partial(design.multiply, everything, weights, by_row)),
            ("Xᵀ·R", partial(design.add_transposed, everything, by_row, np.zeros_like(weights))),
        ]:
            call()
            seconds, _ = timed(call, 0.2, most=50)
            operations = 2 * x.size * COLUMNS
            floors = {"arithmetic": operations / _peak_operations()}
            if sparse.issparse(x):  # each stored value is paired with one row of weights
                floors["loads"] = x.size * COLUMNS * FLOAT_BYTES / _peak_bytes(weights.nbytes)
            limit = max(floors, key=floors.get)
            rates = [Seconds(1000 * seconds), Seconds(operations / seconds / 1e9)]
            rows.append([name, product, *rates, limit, round(100 * floors[limit] / seconds)])
    return Table(
        f"Matrix products with {COLUMNS} columns of weights",
        ["Set", "Product", "ms", "GFLOP/s", "Limited by", "% of the limit"],
        rows,
        f"Measured limits on one core: {_peak_operations() / 1e9:.0f} GFLOP/s, and loads at "
        f"{_peak_bytes(2**17) / 1e9:.0f} GB/s from 128 kB, {_peak_bytes(2**22) / 1e9:.0f} GB/s "
        f"from 4 MB and {_peak_bytes(2**28) / 1e9:.0f} GB/s from 256 MB.",
    )


@cache
def _peak_operations() -> float:
    """Per second, in a large float32 product by BLAS."""
    square = np.ones((2048, 2048), np.float32)
    return 2 * len(square) ** 3 / timed(lambda: square @ square)[0]


@cache
def _peak_bytes(size: int) -> float:
    """Per second, when one core reads `size` bytes again and again."""
    buffer, passes = np.ones(size // 8, np.uint64), max(2**30 // size, 1)
    _read(buffer, 1)
    return passes * size / timed(lambda: _read(buffer, passes), 0.1)[0]


@njit(nogil=True)
def _read(buffer: np.ndarray, passes: int) -> int:
    total = np.uint64(0)
    for _ in range(passes):
        for place in range(len(buffer)):
            total += buffer[place]
        buffer[0] = total  # or the compiler would make one pass serve for all
    return total
