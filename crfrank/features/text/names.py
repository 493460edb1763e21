"""How well each label's name and description fit a text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crfrank.encoder.vectors import unit
from crfrank.features.matrices import csr_rows
from crfrank.features.text.counting import count_terms
from crfrank.features.text.ngrams import ngrams
from crfrank.features.text.strings import Strings
from crfrank.features.text.terms import TextFeatures, TextRows, Tokens
from crfrank.features.text.vocabulary import Vocabulary
from crfrank.learn.products import Entries
from crfrank.runtime.compiling import kernel
from crfrank.runtime.state import State, checked_array, checked_strings, expect
from crfrank.runtime.workers import Workers, blas_on_one_thread, even_tasks

# A share of the name's words, all of them, a share of the description's, and an encoder's cosine.
KINDS = ("name", "name", "description", "meaning")

_WORD_BREAK = re.compile(
    r"[\s_!-&(-/:-@\[-`{-~→]+|(?<=[a-zà-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
)
_URI = re.compile(r"^<?\w+://\S*[/#]")
_SIMILAR, _SAME = 0.4, 0.55  # Dice coefficients of two words' trigrams
_LEAST_MATCH = 0.05
_NEAREST = 10  # labels that get a cosine


class LabelText(NamedTuple):
    name: str  # as words; empty for a code such as `p3056`
    description: str = ""

    @classmethod
    def of(cls, path: Sequence[str], description: str | None) -> Self:
        """`card_arrival`, `FoodSafety` and the steps of a path are words."""
        pieces = (piece for step in path for piece in _WORD_BREAK.split(_URI.sub("", step)))
        words = (piece.lower() for piece in pieces if _is_word(piece))
        return cls(" ".join(dict.fromkeys(words)), description or "")

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def _is_word(piece: str) -> bool:
    return not any(map(str.isdigit, piece)) and (len(piece) > 1 or not piece.isascii())


def without_shared_words(labels: Sequence[LabelText]) -> list[LabelText]:
    """A word in every name, as in `label_1` and `label_2`, says nothing."""
    counts = Counter(word for label in labels for word in label.name.split())
    shared = {word for word, count in counts.items() if count == len(labels) > 1}
    return [
        label._replace(name=" ".join(word for word in label.name.split() if word not in shared))
        for label in labels
    ]


@dataclass(frozen=True, eq=False)
class NameMatcher:
    """Its matrix has a column for each of the `KINDS` and each label, the kinds apart."""

    labels: Sequence[LabelText]
    idf: np.ndarray  # float32: in the training texts, of each word of the names and descriptions
    vectors: np.ndarray | None = None  # float32 (labels, width): an encoder's; zeros without words

    @classmethod
    def fit(
        cls, labels: Sequence[LabelText], terms: TextFeatures, vectors: np.ndarray | None
    ) -> Self:
        idf = terms.word_idf(_tokens(labels).words)[1:]
        return cls(labels, idf.astype(np.float32), vectors)

    @property
    def width(self) -> int:
        return len(KINDS) * len(self.labels)

    def describe(self, kind: int, label: int) -> str:
        """A match, named like a feature."""
        own = self.labels[label]
        return f"{KINDS[kind]} matches:{own.name or own.description}"

    def transform(
        self, rows: TextRows, vectors: np.ndarray | None, workers: Workers
    ) -> sparse.csr_array:
        """`vectors` are those of the rows, if the labels have any."""
        similar = self._similar_words(rows.words, workers)
        weights, sizes = self._weights

        def match(part: slice) -> sparse.csr_array:
            words = Entries.of(rows.matrix.words, part)
            values, columns, ends = _match_rows(words, similar, weights, sizes)
            return csr_rows(values, columns, ends, self.width)

        parts = workers.run(match, even_tasks(rows.matrix.shape[0], 200 * rows.matrix.size))
        matches = sparse.vstack(parts, "csr") if len(parts) > 1 else parts[0]
        return (
            matches if vectors is None or self.vectors is None else matches + self._cosines(vectors)
        )

    def _similar_words(self, words: Strings, workers: Workers) -> Entries:
        """(words, the labels' words): the Dice coefficients of their trigrams, if high."""
        known, having, counts = self._trigrams
        spelled, firsts = ngrams(words, [3], whole=True)
        values, columns, ends = _similar(known.find(spelled), firsts, having, counts)
        return Entries(ends, columns, values)

    def _cosines(self, vectors: np.ndarray) -> sparse.csr_array:
        """How much nearer the nearest labels are than the next."""
        assert self.vectors is not None
        named = np.flatnonzero(self.vectors.any(axis=1))
        most, parts = min(_NEAREST + 1, len(named)), []
        for rows in even_tasks(len(vectors), 0, fewest=len(vectors) * len(named) // 2**22):
            with blas_on_one_thread():
                cosines = unit(vectors[rows]) @ self.vectors[named].T
            nearest = np.argpartition(-cosines, most - 1, axis=1)[:, :most]
            own = np.take_along_axis(cosines, nearest, axis=1)
            columns = named[nearest] + (self.width - len(self.labels))
            ends = np.arange(len(own) + 1) * most
            parts.append(csr_rows((own - own[:, -1:]).ravel(), columns.ravel(), ends, self.width))
        return sparse.vstack(parts, "csr")

    @cached_property
    def _words(self) -> Tokens:
        return _tokens(self.labels)

    @cached_property
    def _trigrams(self) -> tuple[Vocabulary, Entries, np.ndarray]:
        """Those of the labels' words, the words that have each, and how many each word has."""
        spelled, firsts = ngrams(self._words.words.chosen(slice(1, None)), [3], whole=True)
        known = Vocabulary(spelled)
        by_word = csr_rows(np.ones(spelled.size, "f4"), known.numbers, firsts, known.strings.size)
        by_trigram = by_word.T.tocsr()
        by_trigram.sum_duplicates()
        return known, Entries.of(by_trigram), np.diff(firsts)

    @cached_property
    def _weights(self) -> tuple[Entries, np.ndarray]:
        """(words, the names and then the descriptions), and how many words each name has.

        A word counts by how rare it is among the labels and in the texts. Each column has length 1.
        """
        tokens, labels = self._words, len(self.labels)
        has = count_terms(tokens.numbers - 1, tokens.bounds, len(self.idf), Workers(1)).sign()
        parts = []
        for own in (has[:labels], has[labels:]):
            rarity = np.log((1 + labels) / (1 + own.sum(axis=0))) * self.idf
            weighted = own * rarity
            lengths = np.sqrt((weighted * weighted).sum(axis=1))
            parts.append(weighted / np.maximum(lengths, 1e-9)[:, None])
        by_word = sparse.csr_array(sparse.vstack(parts).T)
        return Entries.of(by_word), np.diff(has.indptr[: labels + 1]).astype(np.int64)

    def to_state(self) -> State:
        names, descriptions = zip(*self.labels, strict=True)
        return {
            "names": list(names),
            "descriptions": list(descriptions),
            "idf": self.idf,
            "vectors": self.vectors,
        }

    @classmethod
    def from_state(cls, state: State, width: int | None) -> Self:
        """`width` is that of the encoder's vectors."""
        names = checked_strings(state, "names")
        labels = list(map(LabelText, names, checked_strings(state, "descriptions", len(names))))
        idf = checked_array(state, "idf", np.float32, (_tokens(labels).words.size - 1,))
        expect(len(labels) and (np.abs(idf) < 1000).all(), "names")
        vectors = state["vectors"]
        if vectors is not None:
            vectors = checked_array(state, "vectors", np.float32, (len(labels), width or 0))
            expect(0 < np.abs(vectors).max() < 2, "vectors of names")
        return cls(labels, idf, vectors)


def _tokens(labels: Sequence[LabelText]) -> Tokens:
    names, descriptions = zip(*labels, strict=True)
    return Tokens.of([*names, *descriptions], Workers(1))


@kernel
def _similar(
    trigrams: np.ndarray, firsts: np.ndarray, having: Entries, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shared, touched = np.zeros(len(counts), np.int32), np.empty(len(counts) + 1, np.int32)
    values, columns, ends = [np.float32(0)][:0], [np.int32(0)][:0], np.zeros(len(firsts), np.int64)
    for word in range(len(firsts) - 1):
        found, own = 0, firsts[word + 1] - firsts[word]
        for trigram in trigrams[firsts[word] : firsts[word + 1]]:
            if trigram >= 0:
                for other in having.indices[having.starts[trigram] : having.starts[trigram + 1]]:
                    touched[found] = other
                    found += shared[other] == 0
                    shared[other] += 1
        for other in touched[:found]:
            dice = 2 * min(shared[other], counts[other]) / (own + counts[other])
            if dice >= _SIMILAR:
                values.append(np.float32(dice))
                columns.append(other)
            shared[other] = 0
        ends[word + 1] = len(values)
    return np.array(values), np.array(columns), ends


@kernel
def _match_rows(
    rows: Entries, similar: Entries, weights: Entries, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word of a label counts once, by the most similar word of the row."""
    labels, n_words = len(sizes), len(weights.starts) - 1
    best, words = np.zeros(n_words, np.float32), np.empty(n_words + 1, np.int32)
    totals, same = np.zeros(2 * labels, np.float32), np.zeros(2 * labels, np.int32)
    texts = np.empty(2 * labels + 1, np.int32)
    values, columns, ends = (
        [np.float32(0)][:0],
        [np.int32(0)][:0],
        np.zeros(len(rows.starts), np.int64),
    )
    for row in range(len(rows.starts) - 1):
        n_found = n_texts = 0
        for own in rows.indices[rows.starts[row] : rows.starts[row + 1]]:
            for entry in range(similar.starts[own], similar.starts[own + 1]):
                word = words[n_found] = similar.indices[entry]
                n_found += best[word] == 0
                best[word] = max(best[word], similar.values[entry])
        for word in words[:n_found]:
            for entry in range(weights.starts[word], weights.starts[word + 1]):
                text = texts[n_texts] = weights.indices[entry]
                n_texts += totals[text] == 0
                totals[text] += weights.values[entry] * best[word] + 1e-9
                same[text] += best[word] > _SAME
            best[word] = 0
        for text in texts[:n_texts]:
            if totals[text] > _LEAST_MATCH:
                values.append(totals[text])
                columns.append(np.int32(text if text < labels else labels + text))
            if text < labels and same[text] == sizes[text]:
                values.append(np.float32(1))
                columns.append(np.int32(labels + text))
            totals[text] = same[text] = 0
        ends[row + 1] = len(values)
    return np.array(values), np.array(columns), ends
