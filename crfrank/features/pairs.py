"""Degree 2: the product of every two features that share a training row.

Pairs are listed like a CSR matrix: feature i has the later, sorted partners
`partners[starts[i]:starts[i + 1]]`, and a pair's number is its place in `partners`.
The kernels need rows with sorted indices.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from crfrank.errors import Notice
from crfrank.features.matrices import csr_rows
from crfrank.learn.products import Matrix
from crfrank.learn.weights import Weights
from crfrank.runtime import limits
from crfrank.runtime.compiling import kernel
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import even_tasks

_MOST_GRAM_ROWS = 6_000
_DENSE_SHARE = 0.03  # of non-zero values, past which BLAS multiplies faster than sparse code


@dataclass(frozen=True, eq=False)
class Pairs:
    starts: np.ndarray  # int64, per feature and one more: where its partners begin
    partners: np.ndarray  # int32: the later feature of each pair

    @classmethod
    def frequent(cls, counts: sparse.csr_array, most: int) -> "Pairs":
        """The pairs in `count_pairs`; if they are more than `most`, those in the most rows."""
        limits.FEATURE_PAIRS.check(counts.nnz)
        if counts.nnz > most:
            too_rare = np.partition(counts.data, -most - 1)[-most - 1]
            fewest = min(too_rare + 1, counts.data.max())
            if fewest > counts.data.min():
                message = f"degree 2 keeps only the feature pairs in {fewest:.0f} rows or more"
                warnings.warn(f"{message}: all would take too much memory", Notice, stacklevel=2)
                counts = counts >= fewest
        counts.sort_indices()
        return cls(counts.indptr.astype(np.int64), counts.indices.astype(np.int32))

    def __len__(self) -> int:
        return len(self.partners)

    def expand(self, rows: sparse.csr_array) -> sparse.csr_array:
        """The rows, each followed by its products for these pairs."""
        room = rows.nnz + np.minimum(pairs_per_row(rows), len(self)).sum()
        ends = np.zeros(rows.shape[0] + 1, np.int64)
        indices, data = np.empty(room, np.int32), np.empty(room, np.float32)
        parts = rows.indptr, rows.indices, rows.data
        _expand(*parts, self.starts, self.partners, ends, indices, data)
        return csr_rows(data[: ends[-1]], indices[: ends[-1]], ends, rows.shape[1] + len(self))

    def names(self, features: Sequence[str]) -> list[str]:
        firsts = np.repeat(np.arange(len(features)), np.diff(self.starts))
        pairs = zip(firsts.tolist(), self.partners.tolist(), strict=True)
        return [f"{features[first]} & {features[second]}" for first, second in pairs]

    def to_state(self) -> State:
        return {"starts": self.starts, "partners": self.partners}

    @classmethod
    def from_state(cls, state: State, width: int) -> "Pairs":
        partners = checked_array(state, "partners", np.int32, (None,), below=width)
        starts = checked_array(state, "starts", np.int64, (width + 1,), below=len(partners) + 1)
        expect(starts[0] == 0 and starts[-1] == len(partners), "pairs")
        firsts = np.repeat(np.arange(width), np.diff(starts))
        expect((np.diff(firsts * width + partners) > 0).all(), "order of pairs")
        return cls(starts, partners)


class GramFactor:
    """A short matrix whose rows have the same dot products as the expanded rows.

    With K = L Lᵀ, an l2-penalised linear model on L has the same optimum as on the expansion.
    """

    def __init__(self, rows: sparse.csr_array, pairs: Pairs) -> None:
        gram = _dot_products(rows)
        gram += (gram**2 - _dot_products(rows.astype(np.float64).power(2))) / 2
        # Pivoting leaves out rows that others span, such as duplicates.
        tolerance = 1e-10 * gram.diagonal().max()
        factor, pivots, rank, _ = scipy.linalg.lapack.dpstrf(
            gram.T, tolerance, lower=1, overwrite_a=1
        )
        factor, order = np.tril(factor[:, :rank]), pivots - 1
        self.matrix = np.ascontiguousarray(factor[np.argsort(order)], np.float32)
        self._triangle, self._basis, self._pairs = factor[:rank], rows[order[:rank]], pairs

    @staticmethod
    def is_cheaper(rows: sparse.csr_array) -> bool:
        """Whether the factor is smaller work than the expansion."""
        count = rows.shape[0]
        return count <= _MOST_GRAM_ROWS and pairs_per_row(rows).sum() > count**2 / 2

    def to_feature_weights(self, weights: Weights) -> Weights:
        of_factor = weights.layout.parts(weights.values)[0]
        amounts = scipy.linalg.solve_triangular(self._triangle, of_factor, trans="T", lower=True)
        pairs = self._pairs
        return Weights.from_dense(weighted_sums(self._basis, pairs.starts, pairs.partners, amounts))


def sorted_rows(matrix: Matrix) -> sparse.csr_array:
    """The matrix as pairs are taken from it. A sparse one is sorted in place."""
    rows = sparse.csr_array(matrix)
    rows.sort_indices()
    return rows


def count_pairs(rows: sparse.csr_array) -> sparse.csr_array:
    """For each feature and each later one, how many rows have both. Those of shards add up."""
    width = rows.shape[1]
    limits.FEATURE_PAIRS.check(min(pairs_per_row(rows).sum(), width * (width - 1) // 2))
    present = sparse.csr_array((np.ones_like(rows.data), rows.indices, rows.indptr), rows.shape)
    if _quicker_dense(rows) and width <= _MOST_GRAM_ROWS:
        dense = present.toarray()
        return sparse.csr_array(np.triu(dense.T @ dense, 1))
    # A band of features at a time, because the whole product holds each pair twice.
    columns = present.T.tocsr()
    bands = [
        sparse.triu(columns[band] @ present, band.start + 1, "csr")
        for band in even_tasks(width, 100 * pairs_per_row(rows).sum())
    ]
    return sparse.vstack(bands, "csr")


def _quicker_dense(rows: sparse.csr_array) -> bool:
    return rows.nnz > _DENSE_SHARE * rows.shape[0] * rows.shape[1]


def _dot_products(rows: sparse.csr_array) -> np.ndarray:
    precise = rows.astype(np.float64)
    if _quicker_dense(rows):
        dense = precise.toarray()
        return dense @ dense.T
    return (precise @ precise.T).toarray()


def pairs_per_row(rows: sparse.csr_array) -> np.ndarray:
    lengths = np.diff(rows.indptr).astype(np.int64)
    return lengths * (lengths - 1) // 2


def weighted_sums(
    rows: sparse.csr_array, starts: np.ndarray, partners: np.ndarray, amounts: np.ndarray
) -> np.ndarray:
    """`expand(rows).T @ amounts`, without expanding. Every pair in the rows must be listed."""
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
