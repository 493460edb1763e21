"""Document frequencies and tf-idf rows, from the number of the term at each token.

Text `i` has the tokens from `bounds[i]` to `bounds[i + 1]`. The loops compute where they might
branch, since the processor cannot guess which terms are new. They index with unsigned numbers,
which numba need not test for wrapping around.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.matrices import csr_rows
from crfrank.runtime.compiling import inlined, kernel

_MULTIPLIER = 0x9E3779B1  # 2**32 over the golden ratio
_SLOTS_PER_TERM = 8
_FREE = 2**32 - 1
_SUBLINEAR = np.append(0, 1 + np.log(np.arange(1, 64)))  # the term frequency of small counts


class Frequencies(NamedTuple):
    rows: np.ndarray  # int32, per term: how many texts have it
    weight: np.ndarray  # float64, per term: the weight of those texts

    @classmethod
    def of(
        cls, terms: np.ndarray, bounds: np.ndarray, weights: np.ndarray, n_terms: int
    ) -> "Frequencies":
        totals = cls(np.zeros(n_terms, np.int32), np.zeros(n_terms))
        _count_texts(terms, bounds, weights, np.full(n_terms, -1, np.int32), *totals)
        return totals

    @classmethod
    def merged(cls, parts: Sequence["Frequencies"], numbers: np.ndarray) -> "Frequencies":
        """`numbers` has the common number of each term of each part."""
        rows, weight = (np.bincount(numbers, np.concatenate(x)) for x in zip(*parts, strict=True))
        return cls(rows.astype(np.int32), weight)


class TfIdfRows(NamedTuple):
    """Part of a CSR matrix. A row's columns are not sorted."""

    values: np.ndarray  # float32
    columns: np.ndarray  # int32
    sizes: np.ndarray  # int64, per row

    @classmethod
    def of(
        cls,
        terms: tuple[np.ndarray, ...],
        first_columns: tuple[int, ...],
        bounds: np.ndarray,
        idf: np.ndarray,
    ) -> "TfIdfRows":
        """Rows of unit length. Term `t` of kind `k` is column `first_columns[k] + t`, if t >= 0."""
        most, longest = len(terms) * len(terms[0]), (bounds[1:] - bounds[:-1]).max(initial=0)
        widest = min(len(terms) * int(longest), len(idf))
        rows = cls(np.empty(most, np.float32), np.empty(most, np.int32), np.empty_like(bounds[1:]))
        slots = np.empty(_SLOTS_PER_TERM << widest.bit_length(), np.uint32)
        counts = np.empty(widest + 1, np.uint32)
        size = _fill_rows(terms, first_columns, bounds, idf, slots, counts, rows)
        return cls(rows.values[:size], rows.columns[:size], rows.sizes)


def stacked(parts: Sequence[TfIdfRows], width: int) -> sparse.csr_array:
    values, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
    ends = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=ends[1:])
    return csr_rows(values, columns, ends, width)


@kernel
def _count_texts(
    terms: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    last_text: np.ndarray,  # scratch, per term
    rows: np.ndarray,
    weight: np.ndarray,
) -> None:
    for text in range(len(weights)):
        for token in range(bounds[text], bounds[text + 1]):
            term = np.uint32(terms[np.uint64(token)])
            is_new = min(text - last_text[term], 1)
            last_text[term] = text
            rows[term] += is_new
            weight[term] += is_new * weights[text]


@kernel
def _fill_rows(
    terms: tuple[np.ndarray, ...],
    first_columns: tuple[int, ...],
    bounds: np.ndarray,
    idf: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    rows: TfIdfRows,
) -> np.uint32:
    values, columns, sizes = rows
    start = np.uint32(0)
    for text in range(len(sizes)):
        end = start
        for kind in range(len(terms)):
            for term in terms[kind][bounds[text] : bounds[text + 1]]:
                columns[end] = first_columns[kind] + term
                end = np.uint32(end + (term >= 0))
        row = columns[start:end]
        size = _count_repeats(row, slots, counts)
        squares = 0.0
        for entry in range(size):
            count = counts[entry]
            tf = _SUBLINEAR[count] if count < len(_SUBLINEAR) else 1 + np.log(count)
            values[start + entry] = value = tf * idf[np.uint32(row[entry])]
            squares += value * value
        shrink = np.float32(1 / np.sqrt(squares))
        for entry in range(size):
            values[start + entry] *= shrink
        sizes[text] = size
        start = np.uint32(start + size)
    return start


@inlined
def _count_repeats(row: np.ndarray, slots: np.ndarray, counts: np.ndarray) -> np.uint32:
    """Move the distinct columns to the front of `row`, count each, and return how many there are.

    `slots` has room for a hash table of places in `row`.
    """
    size, mask = np.uint32(0), 1
    while mask < min(_SLOTS_PER_TERM * len(row), len(slots) - 1):
        mask += mask + 1
    slots[: mask + 1] = _FREE
    for column in row:
        row[size], counts[size] = column, 0
        slot = np.uint32(column * _MULTIPLIER >> 16 & mask)
        while (slots[slot] < size) & (row[min(slots[slot], size)] != column):
            slot = np.uint32((slot + 1) & mask)
        slots[slot] = place = min(slots[slot], size)
        counts[place] += 1
        size = np.uint32(size + (place == size))
    return size
