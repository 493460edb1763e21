"""Texts as words, their first letters, and pairs of neighbouring words, weighted by tf-idf.

Each kind of term is numbered in the order of first appearance, however the texts are divided among
threads or shards. Word 0 is the edge of a text, and stem 0 is that of all short words. Both are
empty strings, and neither is a feature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import call
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.text.strings import Batch, Strings, batches, even_runs
from crfrank.features.text.tf_idf import Frequencies, TfIdfRows, stacked
from crfrank.features.text.tokens import tokenise
from crfrank.features.text.vocabulary import UNKNOWN, Vocabulary, distinct_pairs, distinct_strings
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import Workers

_STEM_LETTERS = 4
_FEWEST_ROWS = 2  # of a stem or bigram that becomes a feature
_TOKENS_PER_TASK = 100_000
_LARGEST_IDF = 1000  # above the logarithm of any float


class Occurrences(NamedTuple):
    """Where the terms of a `TermCounts` stand in its texts."""

    words: np.ndarray  # int32, per token
    bigrams: np.ndarray  # int32, per token: the one that starts there
    stem_of_word: np.ndarray  # int32, per distinct word
    bounds: np.ndarray  # int64: the edge before each text, and after the last


@dataclass(frozen=True, eq=False)
class TermCounts:
    """The terms of some texts, and how many have each. Those of several shards can be merged."""

    words: Strings
    stems: Strings
    bigrams: np.ndarray  # int32, (bigrams, 2): numbers of words
    word_totals: Frequencies
    stem_totals: Frequencies
    bigram_totals: Frequencies
    total_weight: float

    @classmethod
    def of(
        cls, texts: Sequence[str], weights: np.ndarray, workers: Workers
    ) -> tuple["TermCounts", Occurrences]:
        words, tokens = _numbered_tokens(texts, workers)
        bounds, weights = np.flatnonzero(tokens == 0), np.array(weights, np.float64)
        if weights.shape != (len(bounds) - 1,):
            raise ValueError(f"{len(bounds) - 1} texts have {weights.size} weights")

        def count_bigrams() -> tuple[np.ndarray, np.ndarray, Frequencies]:
            bigrams, numbers = distinct_pairs(tokens[:-1], tokens[1:], words.size)
            return bigrams, numbers, Frequencies.of(numbers, bounds, weights, len(bigrams))

        def count_stems() -> tuple[Strings, np.ndarray, Frequencies]:
            stems, numbers = distinct_strings(_stems(words))
            return stems, numbers, Frequencies.of(numbers[tokens], bounds, weights, stems.size)

        def count_words() -> Frequencies:
            return Frequencies.of(tokens, bounds, weights, words.size)

        counted: list = workers.run(call, [count_bigrams, count_stems, count_words])
        (bigrams, at_token, bigram_totals), (stems, of_word, stem_totals), word_totals = counted
        terms = cls(words, stems, bigrams, word_totals, stem_totals, bigram_totals, weights.sum())
        return terms, Occurrences(tokens, at_token, of_word, bounds)

    @classmethod
    def merged(cls, parts: Sequence["TermCounts"]) -> "TermCounts":
        words, word_numbers = _united([part.words for part in parts])
        stems, stem_numbers = _united([part.stems for part in parts])
        renumbered = [own[part.bigrams] for part, own in zip(parts, word_numbers, strict=True)]
        firsts, seconds = np.concatenate(renumbered).T.copy()
        bigrams, bigram_numbers = distinct_pairs(firsts, seconds, words.size)
        return cls(
            words,
            stems,
            bigrams,
            Frequencies.merged([part.word_totals for part in parts], np.concatenate(word_numbers)),
            Frequencies.merged([part.stem_totals for part in parts], np.concatenate(stem_numbers)),
            Frequencies.merged([part.bigram_totals for part in parts], bigram_numbers),
            sum(part.total_weight for part in parts),
        )

    @cached_property
    def kept_stems(self) -> np.ndarray:
        """The numbers of those that become features. All words do."""
        return 1 + np.flatnonzero(self.stem_totals.rows[1:] >= _FEWEST_ROWS)

    @cached_property
    def kept_bigrams(self) -> np.ndarray:
        return np.flatnonzero(self.bigram_totals.rows >= _FEWEST_ROWS)


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """The columns are the words, the stems, then the bigrams."""

    words: Strings
    stems: Strings
    bigrams: np.ndarray  # int32, (bigrams, 2): numbers of words
    idf: np.ndarray  # float32, per column

    @classmethod
    def fit(
        cls, texts: Sequence[str], weights: np.ndarray, workers: Workers
    ) -> tuple["TextFeatures", sparse.csr_array]:
        """The features of these texts, and their matrix."""
        terms, found = TermCounts.of(texts, weights, workers)
        features = cls.from_counts(terms)
        stem_of_word = _places(terms.kept_stems, terms.stems.size)[found.stem_of_word]
        bigram_places = _places(terms.kept_bigrams, len(terms.bigrams))

        def weigh(run: tuple[int, int]) -> TfIdfRows:
            bounds = found.bounds[run[0] : run[1] + 1]
            tokens = slice(bounds[0], bounds[-1])
            words = found.words[tokens]
            stems, bigrams = stem_of_word.take(words), bigram_places.take(found.bigrams[tokens])
            return features._rows(words - 1, stems, bigrams, bounds - bounds[0])

        runs = even_runs(found.bounds, _TOKENS_PER_TASK)
        return features, stacked(workers.run(weigh, runs), len(features))

    @classmethod
    def from_counts(cls, terms: TermCounts) -> "TextFeatures":
        stems, bigrams = terms.kept_stems, terms.kept_bigrams
        weight = np.concatenate(
            [
                terms.word_totals.weight[1:],
                terms.stem_totals.weight[stems],
                terms.bigram_totals.weight[bigrams],
            ]
        )
        idf = 1 + np.log((1 + terms.total_weight) / (1 + weight))
        return cls(
            terms.words,
            terms.stems.chosen(np.append(0, stems)),
            terms.bigrams.take(bigrams, axis=0),
            idf.astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.idf)

    def feature_names(self) -> list[str]:
        words = ["<>", *self.words.to_list()[1:]]
        stems = [f"{stem}*" for stem in self.stems.to_list()[1:]]
        bigrams = [f"{words[first]} {words[second]}" for first, second in self.bigrams.tolist()]
        return [f"text:{term}" for term in words[1:] + stems + bigrams]

    def transform(self, texts: Sequence[str], workers: Workers) -> sparse.csr_array:
        known_words, known_stems, known_bigrams = self._vocabularies

        def weigh(batch: Batch) -> TfIdfRows:
            tokens = tokenise(batch())
            words, stems = known_words.find(tokens), known_stems.find(_stems(tokens))
            bigrams = known_bigrams.find(_pairs(words, step=1))
            return self._rows(words - 1, stems - 1, bigrams, (words == 0).nonzero()[0])

        return stacked(workers.run(weigh, batches(texts)), len(self))

    def count_known(self, texts: Sequence[str], workers: Workers) -> tuple[int, int]:
        """How many tokens the model knows, and how many there are."""
        known_words = self._vocabularies[0]

        def count(batch: Batch) -> tuple[int, int]:
            words = known_words.find(tokenise(batch()))
            return int(np.count_nonzero(words > 0)), int(np.count_nonzero(words))

        known, tokens = zip(*workers.run(count, batches(texts)), strict=True)
        return sum(known), sum(tokens)

    def _rows(
        self, words: np.ndarray, stems: np.ndarray, bigrams: np.ndarray, bounds: np.ndarray
    ) -> TfIdfRows:
        """From each token's places among the columns of their kind, which are negative for none."""
        first_columns = 0, self.words.size - 1, len(self) - len(self.bigrams)
        return TfIdfRows.of((words, stems, bigrams), first_columns, bounds, self.idf)

    @cached_property
    def _vocabularies(self) -> tuple[Vocabulary, Vocabulary, Vocabulary]:
        bigrams = _pairs(self.bigrams.ravel(), step=2)
        return Vocabulary(self.words), Vocabulary(self.stems), Vocabulary(bigrams)

    def to_state(self) -> State:
        levels, idf = np.unique(self.idf, return_inverse=True)  # terms of one frequency share it
        return {
            "words": self.words.to_lines(),
            "stems": self.stems.to_lines(),
            "bigrams": self.bigrams.astype(np.min_scalar_type(self.words.size)),
            "idf_levels": levels,
            "idf": idf.astype(np.min_scalar_type(len(levels))),
        }

    @classmethod
    def from_state(cls, state: State) -> "TextFeatures":
        words, stems = _checked_lines(state, "words"), _checked_lines(state, "stems")
        bigrams = _checked_numbers(state, "bigrams", (None, 2), below=words.size)
        levels = checked_array(state, "idf_levels", np.float32, (None,))
        expect(((levels > 0) & (levels < _LARGEST_IDF)).all(), "idf")
        sizes = [words.size, stems.size, len(bigrams)]
        idf = levels[_checked_numbers(state, "idf", (sum(sizes) - 2,), below=len(levels))]
        features = cls(words, stems, bigrams, idf)
        expect([known.strings.size for known in features._vocabularies] == sizes, "repeated terms")
        return features


def _numbered_tokens(texts: Sequence[str], workers: Workers) -> tuple[Strings, np.ndarray]:
    """The distinct words, and each token's number among them, with the edge around each text."""
    parts = workers.run(lambda batch: distinct_strings(tokenise(batch())), batches(texts))
    words, numbers = _united([own_words for own_words, _ in parts])
    # A batch's first edge is the last one of the batch before.
    tokens = workers.run(lambda part: numbers[part].take(parts[part][1][1:]), range(len(parts)))
    return words, np.concatenate([np.zeros(1, np.int32), *tokens])


def _united(parts: Sequence[Strings]) -> tuple[Strings, list[np.ndarray]]:
    """The distinct strings of all parts, and for each part the numbers of its own."""
    strings, numbers = distinct_strings(Strings.joined(parts))
    return strings, np.split(numbers, np.cumsum([part.size for part in parts[:-1]], dtype=int))


def _stems(words: Strings) -> Strings:
    has_stem = words.stops - words.starts >= _STEM_LETTERS
    return Strings(words.codes, words.starts, words.starts + has_stem * np.uint32(_STEM_LETTERS))


def _pairs(numbers: np.ndarray, step: int) -> Strings:
    """Neighbouring numbers as strings of length two, so that a `Vocabulary` can hold them."""
    starts = np.arange(0, len(numbers) - 1, step, dtype=np.uint32)
    return Strings(numbers.view(np.uint32), starts, starts + 2)


def _places(kept: np.ndarray, n_terms: int) -> np.ndarray:
    """Each term's place among those kept."""
    places = np.full(n_terms, UNKNOWN, np.int32)
    places[kept] = np.arange(len(kept))
    return places


def _checked_lines(state: State, key: str) -> Strings:
    strings = Strings.from_lines(checked_array(state, key, np.uint8, (None,)))
    expect(strings.size and strings.stops[0] == 0, key)
    return strings


def _checked_numbers(
    state: State, key: str, shape: tuple[int | None, ...], below: int
) -> np.ndarray:
    return checked_array(state, key, np.min_scalar_type(below), shape, below).astype(np.int32)
