"""How well the terms of a row are known: its words and their pairs, or its categories.

A term that `n` training rows have is known to the degree `n / (n + 1)`. A row's score is halfway
between the mean of its words, in which rare ones weigh more, and the mean of its pairs. Terms are
kept as 32-bit hashes, of which 0 stands for none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from crfrank.features.text.strings import Strings, batches
from crfrank.features.text.tokens import tokenise
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.state import State, checked_array, expect

_LETTERS = 7  # of a word that count, so that the endings of long words do not
_MOST_KEPT = 100_000  # terms; past this, the rarest pairs of words are forgotten
_MOST_COUNTED = 255
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Terms(NamedTuple):
    """Row `i` has `hashes[bounds[i] : bounds[i + 1]]`. Pairs are odd, and the others even."""

    hashes: np.ndarray  # uint32
    bounds: np.ndarray  # int64

    @classmethod
    def joined(cls, parts: Sequence["Terms"]) -> "Terms":
        sizes = np.concatenate([np.diff(part.bounds) for part in parts])
        return cls(np.concatenate([part.hashes for part in parts]), np.append(0, sizes.cumsum()))


def text_terms(texts: Sequence[str]) -> Iterator[Terms]:
    """The terms of one batch of texts after another."""
    for batch in batches(texts):
        strings = batch()
        tokens = tokenise(strings)
        room = 2 * int((tokens.stops - tokens.starts).sum())
        terms = Terms(np.empty(room, np.uint32), np.zeros(strings.size + 1, np.int64))
        _hash_tokens(tokens, terms)
        yield Terms(terms.hashes[: terms.bounds[-1]].copy(), terms.bounds)


def column_terms(columns: np.ndarray, bounds: np.ndarray) -> Terms:
    """From the number of each value's column, or -1 where the model lacks it."""
    return Terms((2 * columns + 2).astype(np.uint32), bounds.astype(np.int64))


@dataclass(frozen=True, eq=False)
class KnownTerms:
    hashes: np.ndarray  # uint32
    counts: np.ndarray  # uint8: how many groups of training rows have each

    @classmethod
    def fit(cls, terms: Terms, group_of_row: np.ndarray) -> tuple[Self, np.ndarray]:
        """The counts, and each row's score as if its group had been held out."""
        size = len(terms.hashes) // 6  # a guess at how many are distinct
        order = np.argsort(group_of_row, kind="stable")
        while not _count(terms, order, group_of_row, table := _empty_table(size)):
            size = 4 * size + 1
        hashes, counts = table[table[:, 0] != 0, :2].T
        fewest = 1  # rows of a pair that is kept
        while (kept := (counts >= fewest) | (hashes % 2 == 0)).sum() > _MOST_KEPT and fewest < 4:
            fewest += 1
        counts = np.minimum(counts[kept], _MOST_COUNTED).astype(np.uint8)
        known = cls(hashes[kept], counts)
        return known, known._scores(terms, 1, fewest)

    @cached_property
    def singles(self) -> int:
        """How many of the terms are no pairs."""
        return int(np.count_nonzero(self.hashes % 2 == 0))

    def scores(self, terms: Terms) -> np.ndarray:
        """From 0 to 1, and NaN for a row without terms."""
        return self._scores(terms, 0, 0)

    def _scores(self, terms: Terms, left_out: int, fewest: int) -> np.ndarray:
        counts = np.maximum(np.arange(_MOST_COUNTED + 1) - left_out, 0)
        degrees = np.array([counts, counts * (counts >= fewest)]) / (counts + 1)
        weights = 1 + np.log(len(counts) / (counts + 1))
        scores = np.empty(len(terms.bounds) - 1, np.float32)
        _score(terms, self._table, degrees, weights, scores)
        return scores

    @cached_property
    def _table(self) -> np.ndarray:
        table = _empty_table(len(self.hashes))
        _fill(self.hashes, self.counts, table)
        return table

    def to_state(self) -> State:
        return {"hashes": self.hashes, "counts": self.counts}

    @classmethod
    def from_state(cls, state: State) -> Self:
        hashes = checked_array(state, "hashes", np.uint32, (None,))
        expect(hashes.all(), "hashes")
        return cls(hashes, checked_array(state, "counts", np.uint8, hashes.shape))


def _empty_table(terms: int) -> np.ndarray:
    """Slots for linear probing, each with a hash, its count and the last group that had it."""
    return np.zeros((2 << terms.bit_length(), 3), np.uint32)


@inlined
def _mixed(hashed: np.uint64, code: int) -> np.uint64:
    return (hashed ^ hashed >> np.uint64(29) ^ np.uint64(code)) * _MULTIPLIER


@inlined
def _slot(table: np.ndarray, term: np.uint32) -> np.uint64:
    """The one that has the term, or else a free one."""
    mask = np.uint64(len(table) - 1)
    slot = np.uint64(term) * _MULTIPLIER >> np.uint64(32) & mask
    while table[slot, 0] != term and table[slot, 0] != 0:
        slot = slot + np.uint64(1) & mask
    return slot


@inlined
def _is_unspaced(code: int) -> bool:
    """Thai, Lao, Tibetan, Burmese and Khmer, whose tokens may be whole phrases."""
    return 0x0E00 <= code < 0x10A0 or 0x1780 <= code < 0x1800


@kernel
def _hash_tokens(tokens: Strings, terms: Terms) -> None:
    """Each word, and its pair with the one before. All digits are alike."""
    codes, hashes = tokens.codes, terms.hashes
    size = row = 0
    previous = np.uint64(0)
    for token in range(1, len(tokens.starts)):
        start, stop = np.int64(tokens.starts[token]).item(), np.int64(tokens.stops[token]).item()
        if start == stop:  # the edge
            row += 1
            terms.bounds[row], previous = size, np.uint64(0)
            continue
        # Without spaces, every two neighbouring characters stand in for a word.
        is_cut = _is_unspaced(codes[start])
        for first in range(start, max(stop - 1, start + 1) if is_cut else start + 1):
            word = _MULTIPLIER
            for place in range(first, min(stop, first + (2 if is_cut else _LETTERS))):
                word = _mixed(word, 48 if 48 <= codes[place] < 58 else np.int64(codes[place]))
            hashes[size] = np.uint32(word >> np.uint64(32)) & ~np.uint32(1)
            size += 1
            if previous:
                hashes[size] = np.uint32(
                    (previous * _MULTIPLIER + word) * _MULTIPLIER >> np.uint64(32)
                ) | np.uint32(1)
                size += 1
            previous = word ^ word >> np.uint64(32)


@kernel
def _count(terms: Terms, order: np.ndarray, group_of_row: np.ndarray, table: np.ndarray) -> bool:
    """Count the groups that have each term. False if the table gets too full."""
    free = len(table) * 3 // 4
    for row in order:
        group = np.uint32(group_of_row[row] + 1)
        for place in range(terms.bounds[row], terms.bounds[row + 1]):
            term = terms.hashes[place]
            if term:
                slot = _slot(table, term)
                free -= table[slot, 0] == 0
                if free < 0:
                    return False
                table[slot, 1] += table[slot, 2] != group
                table[slot, 0], table[slot, 2] = term, group
    return True


@kernel
def _fill(hashes: np.ndarray, counts: np.ndarray, table: np.ndarray) -> None:
    for place in range(len(hashes)):
        slot = _slot(table, hashes[place])
        table[slot, 0], table[slot, 1] = hashes[place], counts[place]


@kernel
def _score(
    terms: Terms, table: np.ndarray, degrees: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> None:
    """`degrees[is a pair, count]` is how well a term is known; `weights[count]` its idf."""
    for row in range(len(scores)):
        words = word_weight = pairs = pair_weight = 0.0
        for place in range(terms.bounds[row], terms.bounds[row + 1]):
            term = terms.hashes[place]
            is_pair, count = term & 1, table[_slot(table, term), 1]
            degree, weight = degrees[is_pair, count], weights[count]
            if is_pair:
                pairs, pair_weight = pairs + degree, pair_weight + 1
            else:
                words, word_weight = words + degree * weight, word_weight + weight
        score = words / word_weight
        scores[row] = (score + pairs / pair_weight) / 2 if pair_weight else score
