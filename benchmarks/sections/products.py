"""The two matrix products of a training step, against what this machine can do at best."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from numba import njit
from scipy import sparse

from benchmarks.measure import CORES, Seconds, timed
from benchmarks.problems import load
from benchmarks.sections import Settings
from crfrank.learn.products import Design
from crfrank.reports.tables import Table
from crfrank.runtime.workers import Workers

COLUMNS = 64  # of weights
FLOAT_BYTES = 4


def products(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(("tmc2007-500", "bibtex", "goemotions", "dense-768")):
        x = load(name).x.astype(np.float32)
        weights, residuals = (np.ones((length, COLUMNS), np.float32) for length in x.shape[::-1])
        with Workers(CORES) as workers:
            design = Design(sparse.csr_array(x) if sparse.issparse(x) else x, workers)
            for product, call, operand in [
                ("X·W", design.times, weights),
                ("Xᵀ·R", design.transposed_times, residuals),
            ]:
                call(operand)
                seconds, _ = timed(partial(call, operand), 0.2, most=50)
                operations = 2 * x.size * COLUMNS
                floors = {"arithmetic": operations / _peak_operations()}
                if sparse.issparse(x):
                    # Each stored value is paired with one row of the smaller dense matrix at best.
                    held = min(weights.nbytes, residuals.nbytes)
                    floors["loads"] = x.size * COLUMNS * FLOAT_BYTES / _peak_bytes(held)
                limit = max(floors, key=floors.get)
                rates = [Seconds(1000 * seconds), Seconds(operations / seconds / 1e9)]
                rows.append([name, product, *rates, limit, round(100 * floors[limit] / seconds)])
    yield Table(
        f"Matrix products with {COLUMNS} columns of weights",
        ["Set", "Product", "ms", "GFLOP/s", "Limited by", "% of the limit"],
        rows,
        f"Measured limits on {CORES} cores: {_peak_operations() / 1e9:.0f} GFLOP/s, and loads at "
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
    """Per second, when every core reads `size` bytes of its own again and again."""
    buffers = [np.ones(size // 8, np.uint64) for _ in range(CORES)]
    passes = max(2**30 // size, 1)
    _read(buffers[0], 1)
    with ThreadPoolExecutor(CORES) as pool:
        seconds, _ = timed(lambda: list(pool.map(_read, buffers, [passes] * CORES)), 0.1)
    return CORES * passes * size / seconds


@njit(nogil=True)
def _read(buffer: np.ndarray, passes: int) -> int:
    total = np.uint64(0)
    for _ in range(passes):
        for place in range(len(buffer)):
            total += buffer[place]
        buffer[0] = total  # or the compiler would make one pass serve for all
    return total
