"""Texts as words, their character n-grams, and pairs of neighbouring words, weighted by tf-idf.

Each kind of term is numbered in the order of first appearance, however the texts are divided among
threads or shards. Word 0 is the edge of a text: an empty string, and no feature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.matrices import csr_rows
from crfrank.features.text.counting import Frequencies, count_terms
from crfrank.features.text.ngrams import ngrams, written
from crfrank.features.text.strings import Strings, batches
from crfrank.features.text.tokens import tokenise
from crfrank.features.text.vocabulary import (
    UNKNOWN,
    KnownPairs,
    Vocabulary,
    distinct_pairs,
    distinct_strings,
)
from crfrank.features.text.weighting import normalise_rows, spell_words
from crfrank.learn.factored import Factored
from crfrank.learn.products import Entries
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import Workers

_NGRAM_WEIGHT, _BIGRAM_WEIGHT = 0.5, 0.6  # beside that of a word
_FEWEST_ROWS = 2  # of a bigram that becomes a feature
_LARGEST_IDF = 1000  # above the logarithm of any float
_IDF_STEP = 1 / 32  # that of n-grams is rounded to it, so that a model file has few levels


class TextSettings(NamedTuple):
    """How texts are tokenised and weighted. A model keeps those that it was trained with."""

    ngram_lengths: tuple[int, ...] = (3, 4)
    all_marks: bool = True  # whether the combining marks of every script stay in their word
    # Whether repeats and a text's length are counted word by word, with the unknown words. If not,
    # they are counted over the known features.
    by_word: bool = True
    codes_too: bool = False  # whether words that are half digits or more have n-grams

    def ngrams_of(self, words: Strings) -> tuple[Strings, np.ndarray]:
        return ngrams(words, self.ngram_lengths, codes_too=self.codes_too)


class Tokens(NamedTuple):
    """Some texts, with the edge before each and after the last."""

    words: Strings  # distinct
    numbers: np.ndarray  # int32, per token: its place among the words
    bounds: np.ndarray  # int64: the places of the edges among the tokens

    @classmethod
    def of(cls, texts: Sequence[str], workers: Workers, all_marks: bool = True) -> "Tokens":
        parts = workers.run(
            lambda batch: distinct_strings(tokenise(batch(), all_marks)), batches(texts)
        )
        words, tokens = parts[0]
        if len(parts) > 1:
            words, numbers = _united([own_words for own_words, _ in parts])
            # A batch's first edge is the last one of the batch before.
            own = workers.run(lambda at: numbers[at].take(parts[at][1][1:]), range(len(parts)))
            tokens = np.concatenate([np.zeros(1, np.int32), *own])
        return cls(words, tokens, (tokens == 0).nonzero()[0])


class TextRows(NamedTuple):
    matrix: Factored
    words: Strings  # those of `matrix.words`, known or not


@dataclass(frozen=True, eq=False)
class TermCounts:
    """The terms of some texts, and how many have each. Those of several shards can be merged."""

    words: Strings
    bigrams: np.ndarray  # int32, (bigrams, 2): numbers of words
    word_totals: Frequencies
    bigram_totals: Frequencies
    total_weight: float

    @classmethod
    def of(cls, tokens: Tokens, weights: np.ndarray) -> tuple["TermCounts", np.ndarray]:
        """The counts, and the number of the bigram that starts at each token."""
        (words, numbers, bounds), weights = tokens, np.array(weights, np.float64)
        if weights.shape != (len(bounds) - 1,):
            raise ValueError(f"{len(bounds) - 1} texts have {weights.size} weights")
        bigrams, at_token = distinct_pairs(numbers[:-1], numbers[1:], words.size)
        word_totals = Frequencies.of(numbers, bounds, weights, words.size)
        bigram_totals = Frequencies.of(at_token, bounds, weights, len(bigrams))
        return cls(words, bigrams, word_totals, bigram_totals, weights.sum()), at_token

    @classmethod
    def merged(cls, parts: Sequence["TermCounts"]) -> "TermCounts":
        words, word_numbers = _united([part.words for part in parts])
        renumbered = [own[part.bigrams] for part, own in zip(parts, word_numbers, strict=True)]
        firsts, seconds = np.concatenate(renumbered).T.copy()
        bigrams, bigram_numbers = distinct_pairs(firsts, seconds, words.size)
        return cls(
            words,
            bigrams,
            Frequencies.merged([part.word_totals for part in parts], np.concatenate(word_numbers)),
            Frequencies.merged([part.bigram_totals for part in parts], bigram_numbers),
            sum(part.total_weight for part in parts),
        )

    @cached_property
    def kept_bigrams(self) -> np.ndarray:
        """The numbers of those that become features. All words and n-grams do."""
        return np.flatnonzero(self.bigram_totals.rows >= _FEWEST_ROWS)


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """The columns are the words, the n-grams, then the bigrams."""

    words: Strings
    ngrams: Strings
    bigrams: np.ndarray  # int32, (bigrams, 2): numbers of words
    idf: np.ndarray  # float32, per column, times the weight of its kind
    unknown_idf: float  # of a word that no training row has
    settings: TextSettings

    @classmethod
    def fit(
        cls, texts: Sequence[str], weights: np.ndarray, workers: Workers, settings: TextSettings
    ) -> tuple["TextFeatures", TextRows]:
        """The features of these texts, and their rows. A text of weight 0 only adds its terms."""
        tokens = Tokens.of(texts, workers)
        terms, at_token = TermCounts.of(tokens, weights)
        features, spelled = cls._from_counts(terms, settings)
        bigrams = _places(terms.kept_bigrams, len(terms.bigrams)).take(at_token)
        own = np.arange(tokens.words.size, dtype=np.int32)
        return features, features._rows(tokens, own, spelled, bigrams, workers)

    @classmethod
    def from_counts(cls, terms: TermCounts, settings: TextSettings) -> "TextFeatures":
        return cls._from_counts(terms, settings)[0]

    @classmethod
    def _from_counts(
        cls, terms: TermCounts, settings: TextSettings
    ) -> tuple["TextFeatures", tuple[np.ndarray, np.ndarray]]:
        """Also the numbers of the words' n-grams, and where each word's begin."""
        spelled, firsts = settings.ngrams_of(terms.words)
        distinct, numbers = distinct_strings(spelled)
        total, of_words = terms.total_weight, terms.word_totals.weight

        def idf(weight: np.ndarray) -> np.ndarray:
            return 1 + np.log((1 + total) / (1 + weight))

        # An n-gram is in as many texts as if its words were independent.
        log_absent = np.log1p(-of_words / (1 + total)).repeat(np.diff(firsts))
        of_ngrams = np.minimum(
            -(1 + total) * np.expm1(np.bincount(numbers, log_absent, distinct.size)), total
        )
        columns = (
            idf(of_words[1:]),
            _NGRAM_WEIGHT * _IDF_STEP * np.round(idf(of_ngrams) / _IDF_STEP),
            _BIGRAM_WEIGHT * idf(terms.bigram_totals.weight[terms.kept_bigrams]),
        )
        bigrams, unknown = terms.bigrams.take(terms.kept_bigrams, axis=0), float(idf(np.array(0)))
        features = cls(
            terms.words, distinct, bigrams, np.concatenate(columns, dtype="f4"), unknown, settings
        )
        return features, (numbers, firsts)

    def __len__(self) -> int:
        return len(self.idf)

    def feature_names(self) -> list[str]:
        words = ["<>", *self.words.to_list()[1:]]
        bigrams = [f"{words[first]} {words[second]}" for first, second in self.bigrams.tolist()]
        return [
            f"text:{term}" for term in (*words[1:], *map(written, self.ngrams.to_list()), *bigrams)
        ]

    def transform(self, texts: Sequence[str], workers: Workers) -> TextRows:
        known_words, _, known_bigrams = self._vocabularies
        tokens = Tokens.of(texts, workers, self.settings.all_marks)
        words = known_words.find(tokens.words)
        bigrams = known_bigrams.find_neighbours(words.take(tokens.numbers))
        return self._rows(tokens, words, self._known_ngrams(tokens.words), bigrams, workers)

    def spellings(self) -> sparse.csr_array:
        """(words, columns): what each known word adds to a row, before the row is scaled."""
        own = np.arange(self.words.size, dtype=np.int32)
        return self._spellings(own, self._known_ngrams(self.words))[0]

    def word_idf(self, words: Strings) -> np.ndarray:
        numbers = self._vocabularies[0].find(words)
        return np.append([self.unknown_idf] * 2, self.idf[: self.words.size - 1])[numbers + 1]

    def count_known(self, texts: Sequence[str], workers: Workers) -> tuple[int, int]:
        """How many tokens the model knows, and how many there are."""
        tokens = Tokens.of(texts, workers, self.settings.all_marks)
        words = self._vocabularies[0].find(tokens.words).take(tokens.numbers)
        return int(np.count_nonzero(words > 0)), int(np.count_nonzero(words))

    def _known_ngrams(self, words: Strings) -> tuple[np.ndarray, np.ndarray]:
        spelled, firsts = self.settings.ngrams_of(words)
        return self._vocabularies[1].find(spelled), firsts

    def _rows(
        self,
        tokens: Tokens,
        words: np.ndarray,
        spelled: tuple[np.ndarray, np.ndarray],
        bigrams: np.ndarray,
        workers: Workers,
    ) -> TextRows:
        """From the model's numbers of the words, their n-grams, and each token's bigram."""
        spellings, squares = self._spellings(words, spelled)
        first_bigram = len(self) - len(self.bigrams)
        in_columns = np.where(bigrams < 0, bigrams, bigrams + first_bigram)
        pairs = count_terms(in_columns, tokens.bounds, len(self), workers)
        counts = count_terms(tokens.numbers - 1, tokens.bounds, len(words) - 1, workers)
        matrix = Factored(pairs, counts, spellings)
        if not self.settings.by_word:
            matrix.spellings.data[:] = 1
            matrix = Factored(
                matrix.expanded(), counts, sparse.csr_array(matrix.spellings.shape, dtype="f4")
            )
            squares[:] = 0
        direct, by_word = Entries.of(matrix.direct), Entries.of(counts)
        normalise_rows(direct, self.idf, by_word, squares)
        return TextRows(matrix, tokens.words.chosen(slice(1, None)))

    def _spellings(
        self, words: np.ndarray, spelled: tuple[np.ndarray, np.ndarray]
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Each word's columns with their idf, and its squared length with what is unknown."""
        (numbers, firsts), most = spelled, len(words) + len(spelled[0])
        entries = Entries.room(len(words), most)
        squares = np.empty(len(words) - 1, np.float32)
        unknown = self.unknown_idf, _NGRAM_WEIGHT * self.unknown_idf
        spell_words(
            words, numbers, firsts, self.words.size - 1, self.idf, unknown, entries, squares
        )
        ends, columns, idf = entries
        return csr_rows(idf[: ends[-1]], columns[: ends[-1]], ends, len(self)), squares

    @cached_property
    def _vocabularies(self) -> tuple[Vocabulary, Vocabulary, KnownPairs]:
        return Vocabulary(self.words), Vocabulary(self.ngrams), KnownPairs(self.bigrams)

    def to_state(self) -> State:
        levels, idf = np.unique(self.idf, return_inverse=True)  # terms of one frequency share it
        return {
            "words": self.words.to_lines(),
            "ngrams": self.ngrams.to_lines(),
            "bigrams": self.bigrams.astype(np.min_scalar_type(self.words.size)),
            "idf_levels": levels,
            "idf": idf.astype(np.min_scalar_type(len(levels))),
            "unknown_idf": self.unknown_idf,
            "settings": self.settings._asdict(),
        }

    @classmethod
    def from_state(cls, state: State) -> "TextFeatures":
        words, spelled = (
            Strings.from_lines(checked_array(state, key, np.uint8, (None,)))
            for key in ("words", "ngrams")
        )
        expect(words.size and words.stops[0] == 0, "words")
        bigrams = _checked_numbers(state, "bigrams", (None, 2), below=words.size)
        levels, unknown_idf = (
            checked_array(state, "idf_levels", np.float32, (None,)),
            float(state["unknown_idf"]),
        )
        expect(
            ((levels > 0) & (levels < _LARGEST_IDF)).all() and 0 <= unknown_idf < _LARGEST_IDF,
            "idf",
        )
        sizes = [words.size, spelled.size, len(bigrams)]
        idf = levels[_checked_numbers(state, "idf", (sum(sizes) - 1,), below=len(levels))]
        lengths, *switches = TextSettings(**state["settings"])
        expect(len(lengths) < 10 and all(type(n) is int and 2 < n < 10 for n in lengths), "n-grams")
        settings = TextSettings(tuple(lengths), *map(bool, switches))
        features = cls(words, spelled, bigrams, idf, unknown_idf, settings)
        expect([known.size for known in features._vocabularies] == sizes, "repeated terms")
        return features


def _united(parts: Sequence[Strings]) -> tuple[Strings, list[np.ndarray]]:
    """The distinct strings of all parts, and for each part the numbers of its own."""
    strings, numbers = distinct_strings(Strings.joined(parts))
    return strings, np.split(numbers, np.cumsum([part.size for part in parts[:-1]], dtype=int))


def _places(kept: np.ndarray, n_terms: int) -> np.ndarray:
    """Each term's place among those kept."""
    places = np.full(n_terms, UNKNOWN, np.int32)
    places[kept] = np.arange(len(kept))
    return places


def _checked_numbers(
    state: State, key: str, shape: tuple[int | None, ...], below: int
) -> np.ndarray:
    return checked_array(state, key, np.min_scalar_type(below), shape, below).astype(np.int32)
