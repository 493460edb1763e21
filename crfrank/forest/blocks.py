"""Moving rows into and out of blocks, in which each node holds one number per row."""

from typing import Any

import numpy as np

from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import filled, load, store, transposed

BLOCK = 32
TILE = 8


@kernel
def new_block(last: int) -> np.ndarray:
    """Zeros for the nodes up to `last`, each starting on a cache line."""
    spare = np.zeros((last + 2) * BLOCK, np.float32)
    start = (64 - np.int64(spare.ctypes.data) % 64) // spare.itemsize
    return spare[start : start + (last + 1) * BLOCK].reshape((last + 1, BLOCK))


@inlined
def get(block: np.ndarray, node: Any) -> Any:
    return load(block, node * BLOCK, filled(BLOCK, 0))


@inlined
def put(block: np.ndarray, node: Any, lanes: Any) -> None:
    store(block, node * BLOCK, lanes)


@inlined
def gather_rows(rows: np.ndarray, first: int, block: np.ndarray) -> None:
    """`block[column, lane] = rows[first + lane, column]`. Spare lanes repeat the last row."""
    height, width = rows.shape
    tiled = width - width % TILE if first + BLOCK <= height else 0
    for lane in range(0, BLOCK, TILE):
        for column in range(0, tiled, TILE):
            transposed(rows, (first + lane) * width + column, block, column * BLOCK + lane)
    for lane in range(BLOCK):
        row = rows[min(first + lane, height - 1)]
        for column in range(tiled, width):
            block[column, lane] = row[column]


@inlined
def scatter_rows(block: np.ndarray, first: int, rows: np.ndarray) -> None:
    """`rows[first + lane, column] = block[column, lane]`, for the rows that exist."""
    height, width = rows.shape
    tiled = width - width % TILE if first + BLOCK <= height else 0
    for lane in range(0, BLOCK, TILE):
        for column in range(0, tiled, TILE):
            transposed(block, column * BLOCK + lane, rows, (first + lane) * width + column)
    for lane in range(min(BLOCK, height - first)):
        for column in range(tiled, width):
            rows[first + lane, column] = block[column, lane]
