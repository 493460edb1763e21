"""How many texts have each term, and how often each text has it, from the term at each token.

Text `i` has the tokens from `bounds[i]` to `bounds[i + 1]`. The loops compute where they might
branch, since the processor cannot guess which terms are new. They index with unsigned numbers,
which numba need not test for wrapping around.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.matrices import csr_rows
from crfrank.features.text.strings import even_runs
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.workers import Workers

_MULTIPLIER = 0x9E3779B1  # 2**32 over the golden ratio
_SLOTS_PER_TERM = 8
_FREE = 2**32 - 1
_TOKENS_PER_TASK = 100_000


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


def count_terms(
    terms: np.ndarray, bounds: np.ndarray, n_terms: int, workers: Workers
) -> sparse.csr_array:
    """float32 (texts, terms), without negative terms. A row's columns are not sorted."""

    def count(run: tuple[int, int]) -> tuple[np.ndarray, ...]:
        own = bounds[run[0] : run[1] + 1]
        widest = int((own[1:] - own[:-1]).max(initial=0))
        columns, counts = np.empty((2, own[-1] - own[0] + 1), np.int32)
        sizes, slots = (
            np.empty_like(own[1:]),
            np.empty(_SLOTS_PER_TERM << widest.bit_length(), np.uint32),
        )
        size = _count_rows(terms, own, slots, columns, counts, sizes)
        return counts[:size].astype(np.float32), columns[:size], sizes

    parts = workers.run(count, even_runs(bounds, _TOKENS_PER_TASK))
    counts, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
    return csr_rows(counts, columns, np.append(0, sizes.cumsum()), n_terms)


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
def _count_rows(
    terms: np.ndarray,
    bounds: np.ndarray,
    slots: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
) -> np.uint32:
    start = np.uint32(0)
    for text in range(len(sizes)):
        end = start
        for term in terms[bounds[text] : bounds[text + 1]]:
            columns[end] = term
            end = np.uint32(end + (term >= 0))
        sizes[text] = size = _count_repeats(columns[start:end], slots, counts[start:])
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
