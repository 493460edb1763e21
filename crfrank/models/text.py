"""Texts as words and pairs of neighbouring words, weighted by tf-idf."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat

import numpy as np
from scipy import sparse

from crfrank.learn.scaling import ColumnMap, csr_rows, map_columns
from crfrank.models.archive import State, checked_array, checked_strings, expect

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces: each is a token
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff"  # \w leaves out combining vowels
_LETTERS = rf"[^\W{_IDEOGRAPHS}]"
# Anything else but space stands alone, which keeps punctuation and emoji.
_TOKEN = re.compile(rf"{_LETTERS}+(?:['{_MARKS}]{_LETTERS}+|[{_MARKS}])*|\S")
_MIN_PAIR_ROWS = 2


@dataclass(frozen=True, eq=False)
class TermCounts:
    """Every word of some texts, then every bigram. Those of several shards can be merged."""

    words: list[str]
    bigrams: np.ndarray  # int64, sorted: first word * len(words) + second word
    rows: np.ndarray  # per term: how many texts have it
    weight: np.ndarray  # per term: the weight of those texts
    total_weight: float

    @classmethod
    def of(cls, texts: Sequence[str], weights: np.ndarray) -> tuple["TermCounts", sparse.csr_array]:
        """The totals, and how often each text has each term."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        rows, words = _numbered(texts, lambda tokens: map(numbers.__getitem__, tokens))
        pair_rows, pairs = _neighbours(rows, words, len(numbers))
        bigrams, pair_columns = np.unique(pairs, return_inverse=True)
        counts = _counted(
            np.concatenate([rows, pair_rows]),
            np.concatenate([words, len(numbers) + pair_columns]),
            (len(texts), len(numbers) + len(bigrams)),
        )
        row_weights = np.repeat(weights, np.diff(counts.indptr))
        totals = (np.bincount(counts.indices, by, counts.shape[1]) for by in (None, row_weights))
        return cls(list(numbers), bigrams, next(totals), next(totals), weights.sum()), counts

    @classmethod
    def merged(cls, parts: Sequence["TermCounts"]) -> "TermCounts":
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        words = [np.fromiter(map(numbers.__getitem__, part.words), np.int64) for part in parts]
        codes = [
            own[part.bigrams // len(own)] * len(numbers) + own[part.bigrams % len(own)]
            for part, own in zip(parts, words, strict=True)
        ]
        bigrams = np.unique(np.concatenate(codes))
        rows, weight = np.zeros((2, len(numbers) + len(bigrams)))
        for part, own, pairs in zip(parts, words, codes, strict=True):
            places = np.concatenate([own, len(numbers) + np.searchsorted(bigrams, pairs)])
            rows[places] += part.rows
            weight[places] += part.weight
        return cls(list(numbers), bigrams, rows, weight, sum(part.total_weight for part in parts))

    @cached_property
    def kept(self) -> np.ndarray:
        """Which terms become features."""
        return (self.rows >= _MIN_PAIR_ROWS) | (np.arange(len(self.rows)) < len(self.words))


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """The columns are the words, then the bigrams."""

    words: list[str]
    bigrams: np.ndarray  # as in `TermCounts`
    idf: np.ndarray  # float64

    @classmethod
    def fit(
        cls, texts: Sequence[str], weights: np.ndarray
    ) -> tuple["TextFeatures", sparse.csr_array]:
        """The features of these texts, and their matrix."""
        terms, counts = TermCounts.of(texts, weights)
        features, kept = cls.from_counts(terms), terms.kept
        return features, features._weighted(counts, np.where(kept, np.cumsum(kept) - 1, -1))

    @classmethod
    def from_counts(cls, terms: TermCounts) -> "TextFeatures":
        idf = 1 + np.log((1 + terms.total_weight) / (1 + terms.weight[terms.kept]))
        return cls(terms.words, terms.bigrams[terms.kept[len(terms.words) :]], idf)

    def __len__(self) -> int:
        return len(self.idf)

    def feature_names(self) -> list[str]:
        pairs = (divmod(code, len(self.words)) for code in self.bigrams.tolist())
        bigrams = [f"{self.words[first]} {self.words[second]}" for first, second in pairs]
        return [f"text:{term}" for term in self.words + bigrams]

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        rows, words = self._known_words(texts)
        pair_rows, pairs = _neighbours(rows, words, len(self.words))
        places = np.searchsorted(self.bigrams, pairs)
        found = places < len(self.bigrams)
        found[found] = self.bigrams[places[found]] == pairs[found]
        counts = _counted(
            np.concatenate([rows[words >= 0], pair_rows[found]]),
            np.concatenate([words[words >= 0], len(self.words) + places[found]]),
            (len(texts), len(self)),
        )
        return self._weighted(counts, self._all_columns)

    def count_known(self, texts: Sequence[str]) -> tuple[int, int]:
        """How many tokens the model knows, and how many there are."""
        _, words = self._known_words(texts)
        return int((words >= 0).sum()), len(words)

    def _known_words(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return _numbered(texts, lambda tokens: map(self._numbers.get, tokens, repeat(-1)))

    def _weighted(self, counts: sparse.csr_array, lookup: np.ndarray) -> sparse.csr_array:
        counts.data = 1 + np.log(counts.data)
        scaling = ColumnMap(self.idf, np.empty(0), self.idf, 0.0, True)
        return map_columns(counts, lookup.astype(np.int32, copy=False), scaling, dense=False)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.words, count()))

    @cached_property
    def _all_columns(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int32)

    def to_state(self) -> State:
        return {"words": self.words, "bigrams": self.bigrams, "idf": self.idf}

    @classmethod
    def from_state(cls, state: State) -> "TextFeatures":
        words = checked_strings(state, "words")
        bigrams = checked_array(state, "bigrams", np.int64, (None,), below=len(words) ** 2)
        expect((np.diff(bigrams) > 0).all(), "order of bigrams")
        idf = checked_array(state, "idf", np.float64, (len(words) + len(bigrams),))
        return cls(words, bigrams, idf)


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))


def _numbered(
    texts: Sequence[str], number: Callable[[list[str]], Iterable[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the number of every token."""
    words: list[int] = []
    lengths = []
    for text in texts:
        tokens = tokenise(text)
        words.extend(number(tokens))
        lengths.append(len(tokens))
    return np.repeat(np.arange(len(texts)), lengths), np.array(words, np.int64)


def _neighbours(rows: np.ndarray, words: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the code of every two known words that follow each other."""
    joined = (rows[:-1] == rows[1:]) & (words[:-1] >= 0) & (words[1:] >= 0)
    return rows[1:][joined], (words[:-1] * size + words[1:])[joined]


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    height, width = shape
    cells, counts = np.unique(rows * width + columns, return_counts=True)
    ends = np.searchsorted(cells, np.arange(height + 1) * width)
    return csr_rows(counts.astype(np.float32), cells % max(width, 1), ends, width)
