"""Single passes over a matrix: measuring its columns, and writing it out scaled."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.forest.compiling import kernel
from crfrank.learn.products import Matrix

_LARGEST_INPUT = 1e100  # sums of its square are still finite
_LARGEST_OUTPUT = 1e15  # products of two are still finite in float32
_NO_INDICES = np.empty(0, np.int32)


class ColumnMap(NamedTuple):
    """What becomes of each value. Arrays are float64, one entry per output column."""

    factors: np.ndarray  # a value becomes (value - centre) * factor
    centres: np.ndarray  # for the leading columns only, which every row then has
    fills: np.ndarray  # what stands in for NaN
    centred_length: float  # what centred columns add to a row's squared length
    normalise: bool  # whether to divide each row by its length


def column_sums(values: Matrix, weights: np.ndarray) -> np.ndarray:
    """Six figures per column, about its non-zero values.

    They are: rows, their weight, the weight of missing values, the first value, and the weighted
    sum and sum of squares of the distances from that value, which cancel less than raw sums do.
    """
    sums = np.zeros((values.shape[1], 6))
    _add_columns(*_flat(values), weights, sums)
    return sums.T


def map_columns(values: Matrix, lookup: np.ndarray, columns: ColumnMap, dense: bool) -> Matrix:
    """The float32 matrix with input column `i` scaled into `lookup[i]`, unless that is -1."""
    ends, indices, data = _flat(values)
    rows, width = values.shape[0], len(columns.factors)
    if dense:
        size = rows * width
    else:
        entries = len(data) if len(indices) else np.count_nonzero(data)
        size = entries + rows * len(columns.centres)
    out_ends = np.zeros(rows + 1, np.int64)
    out_indices = _NO_INDICES if dense else np.empty(size, np.int32)
    out = np.zeros(size, np.float32)
    _map_rows(ends, indices, data, lookup, *columns, dense, out_ends, out_indices, out)
    if dense:
        return out.reshape(rows, width)
    size = out_ends[-1]
    return csr_rows(out[:size], out_indices[:size], out_ends, width)


def csr_rows(
    data: np.ndarray, indices: np.ndarray, ends: np.ndarray, width: int
) -> sparse.csr_array:
    """A CSR matrix with int32 indices."""
    if len(data) > np.iinfo(np.int32).max:
        raise MemoryError("the matrix has more than 2**31 non-zero values")
    parts = data, indices.astype(np.int32, copy=False), ends.astype(np.int32, copy=False)
    return sparse.csr_array(parts, shape=(len(ends) - 1, width))


def _flat(values: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row ends, column indices (none, if dense) and values, in the types the kernels take."""
    if isinstance(values, np.ndarray):
        ends = np.arange(len(values) + 1, dtype=np.int64) * values.shape[1]
        indices, data = _NO_INDICES, values
    else:
        ends = values.indptr.astype(np.int64)
        indices, data = np.ascontiguousarray(values.indices, np.int32), values.data
    narrow = data.dtype == np.float32 or data.dtype.itemsize < 4
    return ends, indices, np.ascontiguousarray(data, np.float32 if narrow else np.float64).ravel()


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
                value = min(max(value, -_LARGEST_INPUT), _LARGEST_INPUT)
                if sums[column, 0] == 0:
                    sums[column, 3] = value
                distance = value - sums[column, 3]
                sums[column, 0] += 1
                sums[column, 1] += weight
                sums[column, 4] += weight * distance
                sums[column, 5] += weight * distance * distance


@kernel
def _map_rows(
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    lookup: np.ndarray,
    factors: np.ndarray,
    centres: np.ndarray,
    fills: np.ndarray,
    centred_length: float,
    normalise: bool,
    dense: bool,
    out_ends: np.ndarray,
    out_indices: np.ndarray,
    out: np.ndarray,
) -> None:
    centred = len(centres)
    for row in range(len(ends) - 1):
        start = out_ends[row]
        for column in range(centred):
            out[start + column] = -centres[column] * factors[column]
            if not dense:
                out_indices[start + column] = column
        end = start + (len(factors) if dense else centred)
        length = centred_length
        for entry in range(ends[row], ends[row + 1]):
            value: float = np.float64(data[entry])
            source = indices[entry] if len(indices) else entry - ends[row]
            if value == 0 or source >= len(lookup) or lookup[source] < 0:
                continue
            target = lookup[source]
            if value != value:
                value = fills[target]
            value = min(max(value, -_LARGEST_INPUT), _LARGEST_INPUT)
            if target < centred:
                value -= centres[target]
            value = min(max(value * factors[target], -_LARGEST_OUTPUT), _LARGEST_OUTPUT)
            if target >= centred:
                length += value * value
            if dense or target < centred:
                out[start + target] = value
            else:
                out[end] = value
                out_indices[end] = target
                end += 1
        if normalise and length > 0:
            shrink = 1 / np.sqrt(length)
            for entry in range(start, end):
                out[entry] *= shrink
        out_ends[row + 1] = end
