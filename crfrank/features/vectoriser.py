"""From instances to the matrix that learners multiply: float32, CSR or C-ordered dense."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.features.columns.columns import Columns
from crfrank.features.columns.statistics import ColumnStatistics
from crfrank.features.pairs import GramFactor, Pairs, count_pairs, pairs_per_row, sorted_rows
from crfrank.features.rbf import RbfFeatures
from crfrank.features.text.names import LabelText, NameMatcher
from crfrank.features.text.strings import Strings
from crfrank.features.text.terms import TermCounts, TextFeatures, TextRows, TextSettings
from crfrank.features.text.vectors import Encoded, TextVectors
from crfrank.learn.products import Matrix, Rows, expanded
from crfrank.learn.weights import Weights
from crfrank.rows.instances import Instances
from crfrank.runtime import limits
from crfrank.runtime.state import State, expect
from crfrank.runtime.workers import Workers, blas_on_one_thread

_PAIRS_PER_BATCH = 4_000_000
# Pairs times labels. A fit holds about 15 numbers for each, unless it uses the Gram matrix.
_PAIR_WEIGHTS, _GRAM_PAIR_WEIGHTS = 15_000_000, 100_000_000
_KERNEL_BATCH_ROWS = 8192
_FEWEST_KERNEL_ROWS, _KERNEL_TRIAL_SCORES = 100, 2_000_000  # for tuning to try a kernel
_LEAST_RANGE = 1e-6
# How large the kernel's inputs and its components are in training, which sets their penalties.
_INPUT_FACTOR, _COMPONENT_FACTOR = np.float32(0.5), np.float32(1.5)


@dataclass(frozen=True, eq=False)
class TrainingMatrix:
    """What a learner fits. Its columns are the features, or what `to_feature_weights` undoes."""

    matrix: Rows
    to_feature_weights: Callable[[Weights], Weights] = lambda weights: weights
    matches: sparse.csr_array | None = None


class FeatureRows(NamedTuple):
    matrix: Rows
    matches: sparse.csr_array | None = None  # from the `NameMatcher`, if there is one
    words: Strings | None = None  # those of a `Factored` matrix


class Vectoriser:
    """The features are the numeric columns, then the text's terms, then its vector.

    After these come their pairs, or the similarities of a kernel.
    """

    columns: Columns
    text: TextFeatures | None = None
    vectors: TextVectors | None = None
    pairs: Pairs | None = None
    kernel: RbfFeatures | None = None
    names: NameMatcher | None = None  # its matches are no features: all labels share their weights
    fine_tune = False  # whether the encoder is going to be fine-tuned

    def __init__(
        self,
        scale: bool = True,
        degree: int = 1,
        select: Mapping[str, int] | None = None,
        select_min_count: int = 5,
        encoder: str | None = None,
        n_labels: int = 1,
        n_jobs: int | None = 1,
    ) -> None:
        self.scale, self.degree, self.n_labels = scale, degree, n_labels
        self.encoder, self.n_jobs = encoder, n_jobs
        self.select, self.select_min_count = select, select_min_count

    def fit(
        self,
        instances: Instances,
        weights: np.ndarray,
        gram: bool = True,
        labels: Sequence[LabelText] = (),
        examples: Sequence[str] = (),
    ) -> TrainingMatrix:
        """Learn the features from rows of positive weight.

        Pass `gram=False` if the learner needs the features themselves, as an L1 penalty does.
        Texts are matched with the `labels`. `examples` are further texts, whose rows come last;
        they have no values, and change no frequency.
        """
        limits.FEATURE_INDEX.check(instances.shape[1] - 1)
        statistics = ColumnStatistics.of(instances.values, weights, robust=self.scale)
        self.fit_totals(statistics, instances.names, None)
        texts = None if instances.texts is None else [*instances.texts, *examples]
        rows, encoded = FeatureRows(self.columns.transform(instances)), None
        if self.encoder:
            with_examples = np.append(weights, np.ones(len(examples)))
            self.vectors, encoded = TextVectors.fit(
                self.encoder, texts, with_examples, self.fine_tune
            )
        if texts is not None:
            with Workers(self.n_jobs) as workers:
                self.text, terms = TextFeatures.fit(
                    texts, np.pad(weights, (0, len(examples))), workers, self._text_settings
                )
                self.fit_names(labels)
                rows = self._joined(rows.matrix, terms, encoded, workers)
        if self.degree == 1:
            return TrainingMatrix(rows.matrix, matches=rows.matches)
        return replace(
            self._with_pairs(sorted_rows(expanded(rows.matrix)), gram), matches=rows.matches
        )

    @property
    def _text_settings(self) -> TextSettings:
        """With n-grams, a text would have twenty times the pairs."""
        return TextSettings() if self.degree == 1 else TextSettings(ngram_lengths=())

    def fit_names(self, labels: Sequence[LabelText]) -> None:
        """Once the text's features are known. Fine-tuning would change what names mean."""
        self.names, texts = None, list(map(str, labels))
        if self.text and any(texts) and not self.fine_tune:
            meanings = self.vectors and self.vectors.encode(texts).meanings
            if meanings is not None:
                meanings = meanings * np.array(list(map(bool, texts)))[:, None]
            self.names = NameMatcher.fit(labels, self.text, meanings)

    def _with_pairs(self, rows: sparse.csr_array, gram: bool) -> TrainingMatrix:
        entries = pairs_per_row(rows).sum()
        factored = gram and GramFactor.is_cheaper(rows)
        limits.FEATURE_PAIRS.check(0 if factored else entries)
        counts = count_pairs(rows)
        too_many = entries > limits.FEATURE_PAIRS.most
        if factored and (too_many or counts.nnz * self.n_labels <= _GRAM_PAIR_WEIGHTS):
            limits.check_weights(counts.nnz * self.n_labels)
            self.pairs = Pairs.frequent(counts, counts.nnz)
            factor = GramFactor(rows, self.pairs)
            return TrainingMatrix(factor.matrix, factor.to_feature_weights)
        return TrainingMatrix(self.fit_pairs(counts).expand(rows))

    def kernel_may_pay(self, matrix: Rows) -> bool:
        """Whether the rows are dense columns alone, and neither too few nor too slow to fit."""
        rows = matrix.shape[0]
        return bool(
            isinstance(matrix, np.ndarray)
            and self.width == len(self.columns)
            and _FEWEST_KERNEL_ROWS <= rows <= _KERNEL_TRIAL_SCORES / max(self.n_labels, 40)
            and np.ptp(matrix, axis=0).max() > _LEAST_RANGE
        )

    def with_kernel(
        self, training: TrainingMatrix, seed: int | None
    ) -> tuple["Vectoriser", TrainingMatrix]:
        """A copy with a kernel on the columns and the text's vector, from what `fit` gave."""
        matrix = expanded(training.matrix)
        numeric = np.r_[: len(self.columns), self.width - len(self.vectors or ()) : self.width]
        extended = copy(self)
        kernel = extended.kernel = RbfFeatures.fit(matrix, numeric, seed)
        factors = np.ones(self.width, np.float32)
        factors[kernel.inputs] = _INPUT_FACTOR
        basis = _COMPONENT_FACTOR * kernel.basis()

        def to_feature_weights(weights: Weights) -> Weights:
            linear = weights.matrix[: self.width] * factors[:, None]
            with blas_on_one_thread():
                of_centres = sparse.csr_array(basis @ weights.matrix[self.width :].toarray())
            return Weights.from_sparse(sparse.vstack([linear, of_centres], "csr"))

        components = kernel.transform(matrix, self.n_jobs, basis)
        return extended, TrainingMatrix(
            _beside(matrix * factors, components), to_feature_weights, training.matches
        )

    def fit_pairs(self, counts: sparse.csr_array) -> Pairs:
        """Learn the pairs to expand rows with, from `count_pairs`."""
        self.pairs = Pairs.frequent(counts, _PAIR_WEIGHTS // self.n_labels)
        return self.pairs

    def fit_totals(
        self, statistics: ColumnStatistics, names: Sequence[str] | None, terms: TermCounts | None
    ) -> None:
        """Learn the features, but for pairs, from totals over rows that lie elsewhere."""
        self.columns = Columns.fit(
            statistics, names, self.scale, self.select, self.select_min_count
        )
        self.text = None if terms is None else TextFeatures.from_counts(terms, self._text_settings)
        self.pairs = None

    @property
    def width(self) -> int:
        """The number of features."""
        return sum(len(part) for part in self._parts.values() if part is not None)

    @property
    def encoder_features(self) -> slice:
        """Unless a kernel's similarities mix them with the others."""
        if self.vectors is None or self.kernel:
            return slice(0)
        return slice(self.width - len(self.vectors), self.width)

    def feature_names(self) -> list[str]:
        singles = (part for part in (self.columns, self.text, self.vectors) if part is not None)
        names = [name for part in singles for name in part.feature_names()]
        if self.kernel:
            return names + self.kernel.feature_names()
        return names + (self.pairs.names(names) if self.pairs else [])

    def transform(self, instances: Instances) -> Matrix:
        return expanded(self.rows(instances).matrix)

    def rows(self, instances: Instances) -> FeatureRows:
        """As `transform`, but texts stay factored where they can, and come with their matches."""
        return self._derived(self._singles(instances, self.n_jobs), self.n_jobs)

    def batches(self, instances: Instances, n_jobs: int | None = 1) -> Iterator[FeatureRows]:
        """`rows`, in runs whose pairs or similarities fit in little memory."""
        rows = self._singles(instances, n_jobs)
        if self.kernel is None and self.pairs is None:
            yield rows
            return
        matrix, matches = expanded(rows.matrix), rows.matches
        if self.kernel:
            batch_of_row = np.arange(len(instances)) // _KERNEL_BATCH_ROWS
        else:
            matrix = sorted_rows(matrix)
            batch_of_row = np.cumsum(pairs_per_row(matrix)) // _PAIRS_PER_BATCH
        for start, end in pairwise([0, *np.flatnonzero(np.diff(batch_of_row)) + 1, len(instances)]):
            own = FeatureRows(matrix[start:end], None if matches is None else matches[start:end])
            yield self._derived(own, n_jobs)

    def _derived(self, rows: FeatureRows, n_jobs: int | None) -> FeatureRows:
        """With the kernel's similarities or the pairs."""
        if self.kernel:
            matrix = expanded(rows.matrix)
            return FeatureRows(_beside(matrix, self.kernel.transform(matrix, n_jobs)), rows.matches)
        if self.pairs is None:
            return rows
        return FeatureRows(self.pairs.expand(sorted_rows(expanded(rows.matrix))), rows.matches)

    def known_share(self, instances: Instances) -> float:
        """The share of non-zero values and tokens that are features here; 1 if there are none."""
        if not len(instances):
            return 1.0
        known, total = self.columns.count_known(instances)
        if instances.texts is not None and self.text is not None:
            with Workers(self.n_jobs) as workers:
                known_tokens, tokens = self.text.count_known(instances.texts, workers)
            # An encoder reads every word.
            known, total = known + (tokens if self.encoder else known_tokens), total + tokens
        elif instances.texts is not None and not total:
            return 0.0
        return known / total if total else 1.0

    def _singles(self, instances: Instances, n_jobs: int | None) -> FeatureRows:
        if not len(instances):  # then nothing shows what kind of features they would have
            derived = len(self.pairs or self.kernel or ())
            return FeatureRows(sparse.csr_array((0, self.width - derived), dtype=np.float32))
        if self.text is None:
            if instances.texts is not None and len(self.columns) and not instances.shape[1]:
                raise InputError("these rows have only text, but the model was trained without")
            return FeatureRows(self.columns.transform(instances))
        if instances.texts is None:
            raise InputError("the model was trained on text, but these rows have none")
        values = self.columns.transform(instances) if len(self.columns) else None
        encoded = None if self.vectors is None else self.vectors.encode(instances.texts)
        with Workers(n_jobs) as workers:
            return self._joined(
                values, self.text.transform(instances.texts, workers), encoded, workers
            )

    def example_rows(self, examples: Sequence[str]) -> Rows:
        """The rows that `fit` gives to its `examples`."""
        assert self.text
        terms = self.text.transform(examples, Workers(1))
        return self._derived(self._joined(None, terms, None, Workers(1)), 1).matrix

    def _joined(
        self, values: Rows | None, terms: TextRows, encoded: Encoded | None, workers: Workers
    ) -> FeatureRows:
        """Rows past the last of the `values` get zeros."""
        matrix, rows = terms.matrix, terms.matrix.shape[0]
        if len(self.columns) or encoded:
            before = sparse.csr_array((0, 0) if values is None else values, dtype=np.float32)
            before.resize(rows, len(self.columns))
            after = sparse.csr_array(encoded.components if encoded else (rows, 0), dtype=np.float32)
            matrix = matrix.between(before, after)
        matches = self.names and self.names.transform(terms, encoded and encoded.meanings, workers)
        return FeatureRows(matrix, matches, terms.words)

    @property
    def _parts(
        self,
    ) -> dict[str, Columns | TextFeatures | TextVectors | Pairs | RbfFeatures | None]:
        return {
            "columns": self.columns,
            "text": self.text,
            "vectors": self.vectors,
            "pairs": self.pairs,
            "kernel": self.kernel,
        }

    def to_state(self) -> State:
        parts = {**self._parts, "names": self.names}
        return {key: None if part is None else part.to_state() for key, part in parts.items()}

    @classmethod
    def from_state(cls, state: State) -> "Vectoriser":
        vectoriser = cls()
        vectoriser.columns = Columns.from_state(state["columns"])
        vectoriser.scale = vectoriser.columns.scaling.normalise
        if state["text"] is not None:
            vectoriser.text = TextFeatures.from_state(state["text"])
        if state["vectors"] is not None:
            expect(vectoriser.text is not None, "vectors")
            vectoriser.vectors = TextVectors.from_state(state["vectors"])
            vectoriser.encoder = vectoriser.vectors.encoder.name
        if state["names"] is not None:
            expect(vectoriser.text is not None, "names")
            width = vectoriser.vectors.encoder.width if vectoriser.vectors else None
            vectoriser.names = NameMatcher.from_state(state["names"], width)
        if state["pairs"] is not None:
            vectoriser.degree = 2
            vectoriser.pairs = Pairs.from_state(state["pairs"], vectoriser.width)
        if state["kernel"] is not None:
            expect(vectoriser.pairs is None, "kernel")
            vectoriser.kernel = RbfFeatures.from_state(state["kernel"], vectoriser.width)
        return vectoriser


def _beside(matrix: Matrix, dense: np.ndarray) -> Matrix:
    """With further columns; dense where that multiplies faster."""
    if isinstance(matrix, np.ndarray):
        return np.hstack([matrix, dense])
    if matrix.shape[1] <= 2 * dense.shape[1]:
        return np.hstack([matrix.toarray(), dense])
    return sparse.hstack([matrix, sparse.csr_array(dense)], "csr")
