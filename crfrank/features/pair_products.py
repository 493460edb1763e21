"""Products of two features of a row. Rows must have sorted indices.

Pairs are listed like a CSR matrix: feature i has the later, sorted partners
`partners[starts[i]:starts[i + 1]]`, and a pair's number is its place in `partners`.
"""

import numpy as np
from scipy import sparse

from crfrank.features.matrices import csr_rows
from crfrank.runtime.compiling import kernel


def pairs_per_row(rows: sparse.csr_array) -> np.ndarray:
    lengths = np.diff(rows.indptr).astype(np.int64)
    return lengths * (lengths - 1) // 2


def with_pairs(
    rows: sparse.csr_array, starts: np.ndarray, partners: np.ndarray
) -> sparse.csr_array:
    """The rows, each followed by its products for the listed pairs."""
    room = rows.nnz + np.minimum(pairs_per_row(rows), len(partners)).sum()
    ends = np.zeros(rows.shape[0] + 1, np.int64)
    indices, data = np.empty(room, np.int32), np.empty(room, np.float32)
    _expand(rows.indptr, rows.indices, rows.data, starts, partners, ends, indices, data)
    return csr_rows(data[: ends[-1]], indices[: ends[-1]], ends, rows.shape[1] + len(partners))


def weighted_sums(
    rows: sparse.csr_array, starts: np.ndarray, partners: np.ndarray, amounts: np.ndarray
) -> np.ndarray:
    """`with_pairs(rows).T @ amounts`, without expanding. Every pair in the rows must be listed."""
    sums = np.empty((rows.shape[1] + len(partners), amounts.shape[1]), np.float32)
    sums[: rows.shape[1]] = rows.T @ amounts
    columns = rows.tocsc()
    _sum_pairs(
        (rows.indptr, rows.indices, rows.data),
        (columns.indptr, columns.indices, columns.data),
        starts,
        partners,
        np.ascontiguousarray(amounts, np.float64),
        sums[rows.shape[1] :],
    )
    return sums


@kernel
def _expand(
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    starts: np.ndarray,
    partners: np.ndarray,
    out_ends: np.ndarray,
    out_indices: np.ndarray,
    out: np.ndarray,
) -> None:
    width, end = len(starts) - 1, 0
    for row in range(len(ends) - 1):
        for entry in range(ends[row], ends[row + 1]):
            out_indices[end], out[end] = indices[entry], data[entry]
            end += 1
        for first in range(ends[row], ends[row + 1]):
            pair, stop = starts[indices[first]], starts[indices[first] + 1]
            for second in range(first + 1, ends[row + 1]):
                if pair == stop:
                    break
                # Partners are distinct and sorted, so the wanted one is at most this far ahead.
                high = min(stop, pair + indices[second] - partners[pair])
                while pair < high:
                    middle = (pair + high) >> 1
                    if partners[middle] < indices[second]:
                        pair = middle + 1
                    else:
                        high = middle
                if pair < stop and partners[pair] == indices[second]:
                    out_indices[end], out[end] = width + pair, data[first] * data[second]
                    end += 1
                    pair += 1
        out_ends[row + 1] = end


@kernel
def _sum_pairs(
    by_row: tuple[np.ndarray, ...],
    by_column: tuple[np.ndarray, ...],
    starts: np.ndarray,
    partners: np.ndarray,
    amounts: np.ndarray,
    out: np.ndarray,
) -> None:
    ends, indices, data = by_row
    column_ends, rows, column_data = by_column
    sums = np.zeros((len(starts) - 1, amounts.shape[1]))
    for feature in range(len(starts) - 1):
        for first in range(column_ends[feature], column_ends[feature + 1]):
            row = rows[first]
            for second in range(ends[row + 1] - 1, ends[row] - 1, -1):
                partner = indices[second]
                if partner <= feature:
                    break
                product = np.float64(column_data[first]) * data[second]
                for column in range(amounts.shape[1]):
                    sums[partner, column] += product * amounts[row, column]
        for pair in range(starts[feature], starts[feature + 1]):
            for column in range(amounts.shape[1]):
                out[pair, column] = sums[partners[pair], column]
                sums[partners[pair], column] = 0
