"""The data that every contender gets: one matrix with rows of unit length, and its label sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, Normalizer, StandardScaler

from benchmarks import generated
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.formats.read import read_dataset
from crfrank.rows.dataset import Dataset
from crfrank.scoring.confidence import calibration_error
from crfrank.scoring.metrics import evaluate

STANDARD = ("medical", "enron", "yeast", "tmc2007-500", "bibtex", "goemotions")
MATRICES = (*STANDARD, "emotions", "enron_corr", "imclef07a", "cellcycle_fun")
FEW_ROWS = (
    *("banking77", "nlupp", "clinc", "thucnews", "wisesight"),
    *("goemotions", "cooking", "reuters"),
)
TEXTS = (*FEW_ROWS, "librarian")
LARGE = ("delicious", "dense-768", "million-rows", "500-tags")
TEST_SPLITS = {"goemotions": "dev", "cooking": "valid"}


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    x: Any
    labels: Sequence[LabelSet]
    test_x: Any
    test_labels: Sequence[LabelSet]
    taxonomy: Taxonomy

    @cached_property
    def binarizer(self) -> MultiLabelBinarizer:
        return MultiLabelBinarizer(sparse_output=True).fit(self.labels)

    @cached_property
    def indicator(self) -> sparse.csr_matrix:
        return sparse.csr_matrix(self.binarizer.transform(self.labels))

    @cached_property
    def numbers(self) -> list[list[int]]:
        return list(self.indicator.tolil().rows)

    def with_rows(self, x: Any) -> "Problem":
        """Other training rows for the same labels, which stay converted."""
        problem = replace(self, x=x)
        vars(problem).update(
            binarizer=self.binarizer, indicator=self.indicator, numbers=self.numbers
        )
        return problem

    def drawn(self, rows: int, test_rows: int, seed: int = 0) -> "Problem":
        """At most so many of the texts, at random. The test rows are the same for every seed."""
        train = np.random.default_rng(seed).permutation(len(self.labels))[:rows]
        test = np.random.default_rng(0).permutation(len(self.test_labels))[:test_rows]
        parts = (self.x, train), (self.labels, train), (self.test_x, test), (self.test_labels, test)
        return Problem(self.name, *([own[at] for at in rows] for own, rows in parts), self.taxonomy)

    def sets_of(self, predicted: Any) -> Sequence[LabelSet]:
        """Label sets from lists of labels or from an indicator matrix."""
        if isinstance(predicted, list):
            return [tuple(labels) for labels in predicted]
        return self.binarizer.inverse_transform(sparse.csr_matrix(predicted, dtype=int))

    def score(self, predicted: Sequence[LabelSet]) -> tuple[float, float]:
        """Dice and equal on the test rows, on whole labels."""
        scores = evaluate(self.test_labels, predicted, Taxonomy(separator=None))
        return scores.at("dice"), scores.at("equal")

    def calibration_error(self, predicted: Sequence[LabelSet], chances: Sequence[float]) -> float:
        pairs = zip(predicted, self.test_labels, strict=True)
        return calibration_error(chances, [set(given) == set(gold) for given, gold in pairs])


@cache
def load(name: str) -> Problem:
    return _prepare(name, *read_splits(name))


@cache
def load_texts(name: str) -> Problem:
    """With the texts themselves in place of a matrix."""
    train, test = read_splits(name)
    return _problem(name, list(train.instances.texts), list(test.instances.texts), train, test)


def read_splits(name: str) -> tuple[Dataset, Dataset]:
    if name in generated.SETS:
        rows = generated.SETS[name]()
        return rows[: -generated.TEST_ROWS], rows[-generated.TEST_ROWS :]
    return read_dataset(f"{name}:train"), read_dataset(f"{name}:{TEST_SPLITS.get(name, 'test')}")


def hold_out(name: str, dataset: Dataset) -> Problem:
    """A problem from generated rows, the last of which are kept for testing."""
    return _prepare(name, dataset[: -generated.TEST_ROWS], dataset[-generated.TEST_ROWS :])


def _prepare(name: str, train: Dataset, test: Dataset) -> Problem:
    if train.instances.texts is not None:
        rows = [part.instances.texts for part in (train, test)]
        steps = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True)
    elif sparse.issparse(train.instances.values) or _is_binary(train.instances.values):
        rows = [_as_csr(part.instances.values) for part in (train, test)]
        steps = Normalizer()
    else:
        rows = [part.instances.values.astype(float) for part in (train, test)]
        steps = make_pipeline(SimpleImputer(), StandardScaler(), Normalizer())
    return _problem(name, steps.fit_transform(rows[0]), steps.transform(rows[1]), train, test)


def _problem(name: str, x: Any, test_x: Any, train: Dataset, test: Dataset) -> Problem:
    taxonomy = train.infer_taxonomy()
    labels, test_labels = (list(map(taxonomy.reduce, part.gold)) for part in (train, test))
    return Problem(name, x, labels, test_x, test_labels, taxonomy)


def _is_binary(values: np.ndarray) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _as_csr(values: Any) -> sparse.csr_matrix:
    """With the narrow indices that LIBLINEAR needs."""
    matrix = sparse.csr_matrix(values, dtype=float)
    return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
