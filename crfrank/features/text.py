"""Texts as words, their first letters, and pairs of neighbouring words, weighted by tf-idf."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count, repeat

import numpy as np
from scipy import sparse

from crfrank.features.matrices import csr_rows
from crfrank.features.scaling import ColumnMap, map_columns
from crfrank.features.tokens import EDGE, Tokens
from crfrank.runtime.state import State, checked_array, checked_strings, expect

_STEM_LETTERS = 4
_STEM_MARK = "*"  # no word ends in it
_UNKNOWN = -1
_BITS = 32  # a bigram's code is `first << _BITS | second`
_FEWEST_ROWS = 2  # of a stem or bigram that becomes a feature
_MOST_WEIGHTS = 15_000_000  # of stems and bigrams: a fit holds a dozen numbers for each


@dataclass(frozen=True, eq=False)
class TermCounts:
    """The terms of some texts: unigrams, then bigrams. Those of several shards can be merged."""

    unigrams: list[str]  # the edge, then words and stems
    bigrams: np.ndarray  # int64 codes, sorted
    rows: np.ndarray  # per term: how many texts have it
    weight: np.ndarray  # per term: the weight of those texts
    total_weight: float

    @classmethod
    def of(cls, texts: Sequence[str], weights: np.ndarray) -> tuple["TermCounts", sparse.csr_array]:
        """The totals, and how often each text has each term."""
        tokens = Tokens(texts)
        unigrams = list(dict.fromkeys(chain(tokens.words, filter(None, map(_stem, tokens.words)))))
        bigrams, places = np.unique(_bigram_codes(tokens.sequence), return_inverse=True)
        numbers = dict(zip(unigrams, count()))
        counts = _counted(tokens, numbers, len(unigrams) + places, len(unigrams) + len(bigrams))
        row_weights = np.repeat(weights, np.diff(counts.indptr))
        totals = (np.bincount(counts.indices, by, counts.shape[1]) for by in (None, row_weights))
        return cls(unigrams, bigrams, next(totals), next(totals), weights.sum()), counts

    @classmethod
    def merged(cls, parts: Sequence["TermCounts"]) -> "TermCounts":
        # In the order that `of` would give: all words before all stems.
        distinct = dict.fromkeys(chain.from_iterable(part.unigrams for part in parts))
        numbers = dict(zip(sorted(distinct, key=_is_stem), count()))
        unigrams = [_looked_up(part.unigrams, numbers) for part in parts]
        codes = [
            own[part.bigrams >> _BITS] << _BITS | own[part.bigrams % 2**_BITS]
            for part, own in zip(parts, unigrams, strict=True)
        ]
        bigrams = np.unique(np.concatenate(codes))
        rows, weight = np.zeros((2, len(numbers) + len(bigrams)))
        for part, own, pairs in zip(parts, unigrams, codes, strict=True):
            places = np.concatenate([own, len(numbers) + np.searchsorted(bigrams, pairs)])
            rows[places] += part.rows
            weight[places] += part.weight
        return cls(list(numbers), bigrams, rows, weight, sum(part.total_weight for part in parts))

    def kept(self, n_labels: int) -> np.ndarray:
        """Which terms become features: all words, and as many other terms as memory allows."""
        words = len(self.unigrams) - sum(map(_is_stem, self.unigrams))
        falling, most = -np.sort(-self.rows[words:]), _MOST_WEIGHTS // n_labels
        fewest = max(_FEWEST_ROWS, falling[most] + 1 if most < len(falling) else 0)
        return (self.rows >= fewest) | (np.arange(len(self.rows)) < words)


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """The columns are the terms, as in `TermCounts`, but for the edge."""

    unigrams: list[str]
    bigrams: np.ndarray
    idf: np.ndarray  # float64, per column

    @classmethod
    def fit(
        cls, texts: Sequence[str], weights: np.ndarray, n_labels: int
    ) -> tuple["TextFeatures", sparse.csr_array]:
        """The features of these texts, and their matrix."""
        terms, counts = TermCounts.of(texts, weights)
        features, kept = cls.from_counts(terms, n_labels), terms.kept(n_labels)
        return features, features._weighted(counts, np.where(kept, np.cumsum(kept) - 2, _UNKNOWN))

    @classmethod
    def from_counts(cls, terms: TermCounts, n_labels: int) -> "TextFeatures":
        kept = terms.kept(n_labels)
        idf = 1 + np.log((1 + terms.total_weight) / (1 + terms.weight[kept]))
        unigrams = list(compress(terms.unigrams, kept))
        return cls(unigrams, terms.bigrams[kept[len(terms.unigrams) :]], idf[1:])

    def __len__(self) -> int:
        return len(self.idf)

    def feature_names(self) -> list[str]:
        pairs = (divmod(code, 2**_BITS) for code in self.bigrams.tolist())
        bigrams = [f"{self.unigrams[first]} {self.unigrams[second]}" for first, second in pairs]
        return [f"text:{term}" for term in self.unigrams[1:] + bigrams]

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        tokens = Tokens(texts)
        # A pair with an unknown word gets a negative code, which no bigram has.
        codes = _bigram_codes(_looked_up(tokens.words, self._numbers)[tokens.sequence])
        order = codes.argsort()  # searching in order stays in the cache
        places = np.empty_like(order)
        places[order] = self.bigrams.searchsorted(codes[order])
        found = self._padded_bigrams[places] == codes
        terms = np.where(found, len(self.unigrams) + places, _UNKNOWN)
        return self._weighted(_counted(tokens, self._numbers, terms, len(self) + 1), self._columns)

    def count_known(self, texts: Sequence[str]) -> tuple[int, int]:
        """How many tokens the model knows, and how many there are."""
        tokens = Tokens(texts)
        words = _looked_up(tokens.words, self._numbers)[tokens.sequence]
        return int((words > 0).sum()), int((words != 0).sum())

    def _weighted(self, counts: sparse.csr_array, lookup: np.ndarray) -> sparse.csr_array:
        counts.data = 1 + np.log(counts.data)
        scaling = ColumnMap(self.idf, np.empty(0), self.idf, 0.0, True)
        return map_columns(counts, lookup.astype(np.int32, copy=False), scaling, dense=False)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.unigrams, count()))

    @cached_property
    def _padded_bigrams(self) -> np.ndarray:
        return np.append(self.bigrams, np.iinfo(np.int64).max)

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.arange(-1, len(self), dtype=np.int32)

    def to_state(self) -> State:
        return {"unigrams": self.unigrams, "bigrams": self.bigrams, "idf": self.idf}

    @classmethod
    def from_state(cls, state: State) -> "TextFeatures":
        unigrams = checked_strings(state, "unigrams")
        expect(unigrams[:1] == [EDGE], "words")
        bigrams = checked_array(state, "bigrams", np.int64, (None,), below=len(unigrams) << _BITS)
        expect((np.diff(bigrams) > 0).all(), "order of bigrams")
        expect((bigrams % 2**_BITS < len(unigrams)).all(), "bigrams")
        shape = (len(unigrams) - 1 + len(bigrams),)
        return cls(unigrams, bigrams, checked_array(state, "idf", np.float64, shape))


def _counted(
    tokens: Tokens, numbers: Mapping[str, int], bigrams: np.ndarray, width: int
) -> sparse.csr_array:
    """How often each text has each term. `bigrams` has the term that starts at each token."""
    starts = tokens.sequence[:-1]
    words = _looked_up(tokens.words, numbers)[starts]
    stems = _looked_up(map(_stem, tokens.words), numbers)[starts]
    terms = np.column_stack([words, stems, bigrams])
    rows = np.cumsum(starts == 0) - 1
    cells, counts = np.unique((terms + (rows << _BITS)[:, None])[terms > 0], return_counts=True)
    ends = cells.searchsorted(np.arange(tokens.n_texts + 1) << _BITS)
    return csr_rows(counts.astype(np.float32), cells & (2**_BITS - 1), ends, width)


def _stem(word: str) -> str:
    return word[:_STEM_LETTERS] + _STEM_MARK if len(word) >= _STEM_LETTERS else ""


def _is_stem(unigram: str) -> bool:
    return len(unigram) > 1 and unigram.endswith(_STEM_MARK)


def _looked_up(unigrams: Iterable[str], numbers: Mapping[str, int]) -> np.ndarray:
    return np.fromiter(map(numbers.get, unigrams, repeat(_UNKNOWN)), np.int64)


def _bigram_codes(sequence: np.ndarray) -> np.ndarray:
    return sequence[:-1] << _BITS | sequence[1:]
