"""How each library is fitted. Input is converted to its liking first, outside the timing."""

import ctypes
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import fasttext
import numpy as np
from hiclass import LocalClassifierPerParentNode
from joblib import parallel_config
from libmultilabel import linear
from napkinxc.models import BR, PLT
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC
from skmultilearn.problem_transform import LabelPowerset

import crfrank
from benchmarks.measure import CORES
from benchmarks.problems import Problem

Predict = Callable[[Any], Any]  # rows to lists of labels, or to an indicator matrix
Fit = Callable[[], Predict]


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[Problem], Fit]


def estimator(problem: Problem, kind: str = "CRFRanker", **options: Any) -> Any:
    taxonomy = problem.taxonomy
    if kind == "CRFRanker":
        options = {"kernel": "linear"} | options  # as the peers are
    return getattr(crfrank, kind)(
        separator=taxonomy.separator, taxonomy=taxonomy.declared or None, **options
    )


@dataclass(frozen=True)
class Ours:
    """A `Predict` that can also be asked for probabilities."""

    model: Any

    def __call__(self, rows: Any) -> Any:
        return self.model.predict(rows)


def ours(name: str, kind: str = "CRFRanker", **options: Any) -> Contender:
    def prepare(problem: Problem) -> Fit:
        return lambda: Ours(estimator(problem, kind, **options).fit(problem.x, problem.labels))

    return Contender(name, prepare)


def train_liblinear(x: Any, indicator: Any, options: str = "-s 1") -> Callable[[Any], np.ndarray]:
    """LibMultiLabel's one-vs-rest, as a function from rows to a score per label."""
    model = linear.train_1vsrest(indicator, x, options=f"{options} -B 1 -m {CORES}", verbose=False)
    return lambda rows: model.predict_values(sparse.csr_matrix(rows))


def _libmultilabel(problem: Problem) -> Fit:
    x, indicator = sparse.csr_matrix(problem.x), problem.indicator

    def fit() -> Predict:
        scores = train_liblinear(x, indicator)
        return lambda rows: scores(rows) > 0

    return fit


def _scikit_learn(problem: Problem) -> Fit:
    indicator = problem.indicator

    def fit() -> Predict:
        with parallel_config(backend="threading"):
            return OneVsRestClassifier(LinearSVC(), n_jobs=CORES).fit(problem.x, indicator).predict

    return fit


def _napkinxc(kind: type, threshold: float, **options: Any) -> Callable[[Problem], Fit]:
    def prepare(problem: Problem) -> Fit:
        x = sparse.csr_matrix(problem.x, dtype=np.float32)
        numbers, names = problem.numbers, problem.binarizer.classes_

        def fit() -> Predict:
            model = kind(mkdtemp(), threads=CORES, seed=0, **options)
            model.fit(x, numbers)
            return lambda rows: [
                names[found].tolist()
                for found in model.predict(
                    sparse.csr_matrix(rows, dtype=np.float32), threshold=threshold
                )
            ]

        return fit

    return prepare


def _hiclass(problem: Problem) -> Fit:
    """It gives one path a row, so it learns each row's first label."""
    label_of = {problem.taxonomy.path(labels[0]): labels[0] for labels in problem.labels}
    paths = [problem.taxonomy.path(labels[0]) for labels in problem.labels]

    def fit() -> Predict:
        model = LocalClassifierPerParentNode(LogisticRegression()).fit(problem.x, paths)
        return lambda rows: [[label_of[tuple(filter(None, path))]] for path in model.predict(rows)]

    return fit


def _label_powerset(problem: Problem) -> Fit:
    dense = [not sparse.issparse(problem.x), True]
    indicator = problem.indicator
    return lambda: LabelPowerset(LinearSVC(), dense).fit(problem.x, indicator).predict


def after_tf_idf(peer: Contender) -> Contender:
    """The peer on texts, behind scikit-learn's default tf-idf."""

    def prepare(problem: Problem) -> Fit:
        problem = problem.with_rows(problem.x)

        def fit() -> Predict:
            tf_idf = TfidfVectorizer()
            predict = peer.prepare(problem.with_rows(tf_idf.fit_transform(problem.x)))()
            return lambda texts: predict(tf_idf.transform(texts))

        return fit

    return Contender(peer.name, prepare)


def fasttext_line(text: str) -> str:
    """Lower-case words with punctuation set apart, as in fastText's tutorial."""
    return " ".join(re.findall(r"\w+|\S", text.lower()))


@dataclass(frozen=True)
class FastText:
    """A `Predict` that can also be given prepared lines."""

    model: Any
    names: np.ndarray

    def __call__(self, texts: Any) -> Any:
        return self.of_lines(list(map(fasttext_line, texts)))

    def of_lines(self, lines: list[str]) -> Any:
        return [
            [self.names[int(label.removeprefix("__label__"))] for label in labels]
            for labels in self.model.predict(lines, k=-1, threshold=0.5)[0]
        ]


def prepare_fasttext(problem: Problem) -> Callable[[], FastText]:
    """With the multi-label settings of its tutorial."""
    path, names = Path(mkdtemp()) / "rows.txt", problem.binarizer.classes_
    with path.open("w", encoding="utf-8") as stream:
        # It learns in the order of the file, and some sets are sorted by label.
        for row in np.random.default_rng(0).permutation(len(problem.x)):
            numbers, text = problem.numbers[row], problem.x[row]
            print(*(f"__label__{number}" for number in numbers), fasttext_line(text), file=stream)

    def fit() -> FastText:
        # On under ten threads it leaves most vectors uninitialised. This zeroes free memory.
        ctypes.CDLL(None).malloc_trim(0)
        settings = {"lr": 0.5, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50}
        model = fasttext.train_supervised(
            str(path), loss="ova", thread=CORES, verbose=0, **settings
        )
        return FastText(model, names)

    return fit


CRF = ours("crfrank")
FOR_DICE, FOR_EQUAL = (ours(f"crfrank, tuned for {goal}", tune=goal) for goal in ("dice", "equal"))
LIBMULTILABEL = Contender("LibMultiLabel", _libmultilabel)
SCIKIT_LEARN = Contender("scikit-learn", _scikit_learn)
# It reports an SVM's margin of 0 as the probability 1/e.
NAPKINXC = Contender("napkinXC", _napkinxc(BR, 1 / np.e, loss="l2", liblinear_c=1.0))
LABEL_TREE = Contender("napkinXC label tree", _napkinxc(PLT, 0.5))
HICLASS = Contender("HiClass per parent node", _hiclass)
POWERSET = Contender("scikit-multilearn-ng label powerset", _label_powerset)
FASTTEXT = Contender("fastText", prepare_fasttext)
