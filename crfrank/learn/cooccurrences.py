"""YᵀX: for each column of Y, the sum of its rows of X. The result is sparse, as both are."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.learn.factored import Factored
from crfrank.learn.products import Entries, Rows
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.workers import Workers, even_tasks

_ENTRY_COST = 20  # multiply-adds
_RUN = 2**18  # entries of the result that one call of the kernel has room for, beyond one column


class _Accumulator(NamedTuple):
    """A sparse vector that is being added up."""

    sums: np.ndarray  # float32
    is_touched: np.ndarray
    touched: np.ndarray  # uint32, one longer: the places, in the order of their first entries

    @classmethod
    def empty(cls, length: int) -> "_Accumulator":
        touched = np.empty(length + 1, np.uint32)
        return cls(np.zeros(length, np.float32), np.zeros(length, bool), touched)


def cooccurrences(by_column: sparse.csr_array, matrix: Rows, workers: Workers) -> sparse.csr_array:
    """`by_column @ matrix`, where `by_column` is Yᵀ in float32."""
    if by_column.shape[1] != matrix.shape[0]:
        raise ValueError(f"cannot multiply {by_column.shape} by {matrix.shape}")
    if isinstance(matrix, np.ndarray):
        return sparse.csr_array(by_column @ matrix)
    if not isinstance(matrix, Factored):
        matrix = Factored.without_words(matrix)
    # Frequent columns cost most, so tasks get equally many entries.
    tasks = even_tasks(by_column.nnz, _ENTRY_COST * by_column.nnz * matrix.size / matrix.shape[0])
    firsts = np.searchsorted(by_column.indptr, [part.start for part in tasks]).tolist()
    parts = workers.run(
        lambda ends: _runs(Entries.of(by_column, slice(*ends)), matrix),
        list(pairwise([*firsts, by_column.shape[0]])),
    )
    starts, indices, values = zip(*(run for part in parts for run in part), strict=True)
    lengths = np.concatenate([[0], *map(np.diff, starts)])
    bounds = lengths.cumsum().astype(sparse.get_index_dtype(maxval=lengths.sum()))
    entries = np.concatenate(values), np.concatenate(indices), bounds
    return sparse.csr_array(entries, (by_column.shape[0], matrix.shape[1]))


def _runs(columns: Entries, matrix: Factored) -> list[Entries]:
    """The result for these columns, some at a time, since its size is not known beforehand."""
    factors = [Entries.of(own) for own in (matrix.direct, matrix.words, matrix.spellings)]
    accumulators = [_Accumulator.empty(length) for length in matrix.spellings.shape]
    runs: list[Entries] = []
    while not runs or len(columns.starts) > 1:
        room = Entries.room(len(columns.starts), _RUN + matrix.shape[1])
        done = _add_up(columns, *factors, *accumulators, room)
        end = room.starts[done]
        runs.append(Entries(room.starts[: done + 1], room.indices[:end], room.values[:end]))
        columns = columns._replace(starts=columns.starts[done:])
    return runs


@kernel
def _add_up(
    columns: Entries,
    direct: Entries,
    words: Entries,
    spellings: Entries,
    of_words: _Accumulator,
    of_features: _Accumulator,
    result: Entries,
) -> int:
    """Returns how many of the columns the result had room for. Sums of zero are left out."""
    end = 0
    for column in range(len(columns.starts) - 1):
        if end + len(of_features.sums) > len(result.values):
            return column
        n_words = n_features = np.uint64(0)
        for entry in range(columns.starts[column], columns.starts[column + 1]):
            row, weight = np.uint32(columns.indices[entry]), columns.values[entry]
            n_features = _add_row(direct, row, weight, of_features, n_features)
            n_words = _add_row(words, row, weight, of_words, n_words)
        for word in of_words.touched[:n_words]:
            n_features = _add_row(spellings, word, _take(of_words, word), of_features, n_features)
        for feature in of_features.touched[:n_features]:
            total = _take(of_features, feature)
            result.indices[end], result.values[end] = feature, total
            end += total != 0
        result.starts[column + 1] = end
    return len(columns.starts) - 1


@inlined
def _add_row(
    matrix: Entries, row: np.uint32, weight: float, to: _Accumulator, touched: np.uint64
) -> np.uint64:
    """Returns how many places are touched now."""
    start, stop = matrix.starts[row], matrix.starts[row + np.uint32(1)]
    for entry in range(np.uint64(start), np.uint64(stop)):
        # Always written and seldom kept, which spares a branch that cannot be predicted.
        place = to.touched[touched] = np.uint32(matrix.indices[entry])
        touched += np.uint64(not to.is_touched[place])
        to.is_touched[place] = True
        to.sums[place] += weight * matrix.values[entry]
    return touched


@inlined
def _take(accumulator: _Accumulator, place: np.uint32) -> np.float32:
    total = accumulator.sums[place]
    accumulator.sums[place], accumulator.is_touched[place] = 0, False
    return total
