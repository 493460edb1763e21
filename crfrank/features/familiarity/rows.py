"""A row's familiarity: the share of training rows that the model knows no better.

Each aspect of a row gets a score, higher for the better known: its words, its categories, its
measurements and its encoder's vector. The scores of some training rows, taken as if they had been
held out, turn a score into a share. A row is as familiar as its least familiar aspect.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crfrank.features.columns.statistics import ColumnStatistics
from crfrank.features.familiarity.numbers import Cloud
from crfrank.features.familiarity.terms import KnownTerms, Terms, column_terms, text_terms
from crfrank.features.matrices import LARGEST_INPUT
from crfrank.features.vectoriser import Vectoriser
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import blas_on_one_thread
from crfrank.scoring.copies import with_copies
from crfrank.scoring.metrics import number_distinct

_ASPECTS = ("words", "categories", "numbers", "vectors")
_ABSENT = np.float32(-1e30)  # the score of a row that lacks an aspect, as where its text is empty

# Of the rows that it learns from:
_MOST_CHARACTERS, _MOST_DENSE, _MOST_SPARSE = 20_000_000, 2_000_000, 500_000
_FEWEST_ROWS, _REFERENCE_ROWS = 200, 2000
_FEWEST_GROUPS = 20  # with fewer, holding one out would forget too much
_BATCH_VALUES = 1_000_000

# A row is plainly foreign only if it is both rarer than this, and well beyond the usual.
_RARE = 0.01
_KNOWN_SHARE = 0.85  # of the median score of terms
_SMALL_VOCABULARY = 300  # halves that share: a few known words say little about all others
_FAR = 1.5  # times the distance of the rare rows
_ENCODER_DOUBT = 0.1  # an encoder vouches for unknown words, if their vector is more familiar


class Familiarities(NamedTuple):
    values: np.ndarray  # from 0 to 1
    is_foreign: np.ndarray  # the rows that are empty or plainly foreign


@dataclass(frozen=True, eq=False)
class Familiarity:
    words: KnownTerms | None
    categories: KnownTerms | None
    measured: np.ndarray  # int64: the model's columns that hold measurements
    numbers: Cloud | None
    vectors: Cloud | None
    # float32 and sorted: by aspect the held-out scores, and under "row" each row's lowest share.
    references: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        vectoriser: Vectoriser,
        rows: Instances,
        groups: Sequence[Hashable] | None = None,
        phrases: Sequence[str] = (),
    ) -> Self | None:
        """None if the rows are too few, or empty. The words of `phrases` count as known too."""
        if len(rows) < 2:
            return None
        rows, group_of_row = _sample(rows, groups)
        if not group_of_row.any():
            return None
        random = np.random.default_rng(0)
        shuffled = np.argsort(random.permutation(len(rows))[group_of_row], kind="stable")
        words = categories = numbers = vectors = None
        scores, measured, bounds = {}, *_measured_columns(vectoriser, rows)
        judged, others = shuffled, shuffled[:0]
        if len(measured) or vectoriser.vectors:  # distances need rows that are really held out
            judged, others = (half[:_REFERENCE_ROWS] for half in np.array_split(shuffled, 2))
        elif len(rows) > _REFERENCE_ROWS:
            judged = random.choice(len(rows), _REFERENCE_ROWS, replace=False)
        if vectoriser.text and rows.texts is not None:
            terms = Terms.joined(list(text_terms([*rows.texts, *phrases])))
            of_phrases = np.full(len(phrases), len(rows))
            words, held_out = KnownTerms.fit(terms, np.append(group_of_row, of_phrases))
            scores["words"] = held_out[judged]
        if len(measured) < len(vectoriser.columns.positions):
            categories, held_out = KnownTerms.fit(_categories(vectoriser, rows), group_of_row)
            scores["categories"] = held_out[judged]
        if len(measured):
            numbers = Cloud.fit(_measurements(vectoriser, measured, rows[others]), bounds)
            scores["numbers"] = _nearness(
                numbers, _measurements(vectoriser, measured, rows[judged])
            )
        if vectoriser.vectors:
            own, held = (_vectors(vectoriser, rows[part]) for part in (others, judged))
            vectors = Cloud.fit(own, np.array([own.min(axis=0), own.max(axis=0)]))
            scores["vectors"] = _nearness(vectors, held)
        if all(np.isnan(own).all() for own in scores.values()):
            return None
        references = {aspect: np.sort(_comparable(own)) for aspect, own in scores.items()}
        fitted = cls(words, categories, measured, numbers, vectors, references)
        lowest = np.sort(fitted._lowest_share(scores)).astype(np.float32)
        return replace(fitted, references=references | {"row": lowest})

    def judge(self, vectoriser: Vectoriser, rows: Instances) -> Familiarities:
        if not len(rows):
            return Familiarities(np.empty(0), np.empty(0, bool))
        step = max(_BATCH_VALUES * len(rows) // max(rows.values.size, 1), 1)
        step = min(step, 1 + _BATCH_VALUES // max(len(self.measured), 1))
        batches = (
            [rows]
            if len(rows) <= step
            else (rows[at : at + step] for at in range(0, len(rows), step))
        )
        judged = [self._judge_batch(vectoriser, batch) for batch in batches]
        return Familiarities(*map(np.concatenate, zip(*judged, strict=True)))

    def _judge_batch(self, vectoriser: Vectoriser, rows: Instances) -> Familiarities:
        scores, verdicts = {}, {}
        if self.words:
            texts = rows.texts or [""] * len(rows)
            scores["words"] = np.concatenate(list(map(self.words.scores, text_terms(texts))))
            verdicts["words"] = self._is_unknown("words", self.words, scores["words"])
        if self.categories:
            scores["categories"] = own = self.categories.scores(_categories(vectoriser, rows))
            # Beside a text, a new category is routine: a new customer, or a new month.
            decides = np.isnan(scores.get("words", np.nan))
            verdicts["categories"] = decides & self._is_unknown("categories", self.categories, own)
        for aspect, cloud in (("numbers", self.numbers), ("vectors", self.vectors)):
            if cloud:
                is_vector = aspect == "vectors"
                values = (
                    _vectors(vectoriser, rows)
                    if is_vector
                    else _measurements(vectoriser, self.measured, rows)
                )
                scores[aspect] = own = _nearness(cloud, values)
                verdicts[aspect] = self._is_far(aspect, cloud, values, own)
        if self.vectors:
            verdicts["words"] &= self._share("vectors", scores["vectors"]) <= _ENCODER_DOUBT
        is_empty = np.all([np.isnan(scores[a]) for a in scores if a != "vectors"], axis=0)
        if self.categories and not (self.words or self.numbers):
            # A row of zeros is a case like any other, where training had it.
            is_empty &= self._share("categories", scores["categories"]) <= _RARE
        values = self._share("row", self._lowest_share(scores))
        return Familiarities(values, np.any([is_empty, *verdicts.values()], axis=0))

    def _is_unknown(self, aspect: str, terms: KnownTerms, scores: np.ndarray) -> np.ndarray:
        usual = self._present(aspect)
        share = _KNOWN_SHARE * terms.singles / (terms.singles + _SMALL_VOCABULARY)
        limit = min(self._rare_score(aspect), share * usual[len(usual) // 2])
        has_no_other = self.references.keys() <= {aspect, "vectors", "row"}
        return (scores < limit) | ((scores == 0) & has_no_other)

    def _is_far(
        self, aspect: str, cloud: Cloud, values: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """One column in another unit adds little distance, since tails are compressed."""
        rare = self._rare_score(aspect)
        has_wild_value = (scores < rare) & cloud.is_outside(values, margin=1)
        return has_wild_value | ((scores < _FAR * rare) & cloud.is_outside(values))

    def _rare_score(self, aspect: str) -> float:
        usual = self._present(aspect)
        return float(usual[int(_RARE * len(usual))])

    def _present(self, aspect: str) -> np.ndarray:
        """The held-out scores of the rows that have this aspect at all."""
        present = self.references[aspect][self.references[aspect] > _ABSENT]
        return present if len(present) else np.zeros(1)

    def _share(self, aspect: str, scores: np.ndarray) -> np.ndarray:
        reference = self.references[aspect]
        return np.searchsorted(reference, _comparable(scores), "right") / len(reference)

    def _lowest_share(self, scores: dict[str, np.ndarray]) -> np.ndarray:
        return np.min([self._share(aspect, own) for aspect, own in scores.items()], axis=0)

    def to_state(self) -> State:
        parts = {name: getattr(self, name) for name in _ASPECTS}
        states = {name: part and part.to_state() for name, part in parts.items()}
        return states | {"measured": self.measured, "references": self.references}

    @classmethod
    def from_state(cls, state: State, vectoriser: Vectoriser) -> Self:
        measured = checked_array(
            state, "measured", np.int64, (None,), len(vectoriser.columns.positions)
        )
        words, categories = (state[a] and KnownTerms.from_state(state[a]) for a in _ASPECTS[:2])
        numbers = state["numbers"] and Cloud.from_state(state["numbers"], len(measured))
        width = len(vectoriser.vectors or ())
        vectors = state["vectors"] and Cloud.from_state(state["vectors"], width)
        aspects = [aspect for aspect in _ASPECTS if state[aspect]]
        references = {
            aspect: checked_array(state["references"], aspect, np.float32, (None,))
            for aspect in [*aspects, "row"]
        }
        expect(aspects and all(map(len, references.values())), "familiarity")
        expect(not vectors or (words and width), "familiarity of vectors")
        return cls(words, categories, measured, numbers, vectors, references)


def _comparable(scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores), _ABSENT, scores).astype(np.float32)


def _sample(rows: Instances, groups: Sequence[Hashable] | None) -> tuple[Instances, np.ndarray]:
    """As many rows as are worth their time, and the number of each one's group."""
    characters = sum(map(len, rows.texts or ()))
    most_values = _MOST_SPARSE if sparse.issparse(rows.values) else _MOST_DENSE
    excess = max(characters / _MOST_CHARACTERS, rows.values.size / most_values)
    if excess > 1 and (size := max(int(len(rows) / excess), _FEWEST_ROWS)) < len(rows):
        chosen = np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))
        rows, groups = rows[chosen], groups and [groups[row] for row in chosen.tolist()]
    if groups and len(set(groups)) >= _FEWEST_GROUPS:
        return rows, number_distinct(groups)[1]
    if rows.texts is None:
        return rows, _equal_rows(rows)
    return rows, number_distinct(with_copies(rows) or range(len(rows)))[1]


def _equal_rows(rows: Instances) -> np.ndarray:
    """A number that equal rows share, unless most are equal by chance.

    This is rougher than `with_copies`, which would take as long as a fit on sparse rows does.
    """
    with np.errstate(all="ignore"), blas_on_one_thread():
        sums = rows.values @ np.random.default_rng(0).random(rows.shape[1])
    kinds, numbers = np.unique(sums, return_inverse=True, equal_nan=False)
    return numbers if 4 * len(kinds) > len(rows) else np.arange(len(rows))


def _sources(vectoriser: Vectoriser, rows: Instances) -> np.ndarray:
    """For each column of the rows, the model's column or -1."""
    lookup = vectoriser.columns.lookup(rows)[: rows.shape[1]]
    return np.pad(lookup, (0, rows.shape[1] - len(lookup)), constant_values=-1)


def _measured_columns(vectoriser: Vectoriser, rows: Instances) -> tuple[np.ndarray, np.ndarray]:
    """The model's columns that hold measurements, and their lowest and highest values."""
    if not len(vectoriser.columns.positions):
        return np.empty(0, np.int64), np.empty((2, 0))
    statistics = ColumnStatistics.of(rows.values, np.ones(len(rows)), robust=False)
    columns = _sources(vectoriser, rows)
    chosen = np.flatnonzero(statistics.is_measurement & (columns >= 0))
    own = statistics[chosen]
    low, high = own.low, own.high
    has_zeros = own.share < 1
    bounds = np.where(has_zeros, [np.minimum(low, 0), np.maximum(high, 0)], [low, high])
    return columns[chosen].astype(np.int64), bounds


def _measurements(vectoriser: Vectoriser, measured: np.ndarray, rows: Instances) -> np.ndarray:
    places = np.full(len(vectoriser.columns.positions) + 1, -1)
    places[measured] = np.arange(len(measured))
    place_of_source = places[_sources(vectoriser, rows)]
    given = rows.values[:, np.flatnonzero(place_of_source >= 0)]
    values = np.zeros((len(rows), len(measured)))
    values[:, place_of_source[place_of_source >= 0]] = (
        given if isinstance(given, np.ndarray) else given.toarray()
    )
    return np.clip(values, -LARGEST_INPUT, LARGEST_INPUT, out=values)


def _categories(vectoriser: Vectoriser, rows: Instances) -> Terms:
    """The columns in which each row has a value, other than zero."""
    values = rows.values
    matrix = sparse.csr_array(np.abs(values) > 0 if isinstance(values, np.ndarray) else values)
    is_given = np.abs(matrix.data) > 0  # which NaN is not
    bounds = np.append(0, is_given.cumsum())[matrix.indptr]
    return column_terms(_sources(vectoriser, rows)[matrix.indices[is_given]], bounds)


def _vectors(vectoriser: Vectoriser, rows: Instances) -> np.ndarray:
    assert vectoriser.vectors and rows.texts is not None
    return vectoriser.vectors.transform(rows.texts).astype(np.float64)


def _nearness(cloud: Cloud, values: np.ndarray) -> np.ndarray:
    """The negative distance, or NaN for a row whose values are all missing."""
    return np.where(np.isnan(values).all(axis=1), np.nan, -cloud.distances(values))
