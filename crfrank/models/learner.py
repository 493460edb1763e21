"""Fitting weights to one training set, under one penalty after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol

import numpy as np
from scipy import sparse

from crfrank.forest.building import count_sets
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.likelihood import forest_constants, likelihood_term
from crfrank.learn.linear import Constants, Fit, LinearProblem, Penalty
from crfrank.learn.logistic import logistic_constants, logistic_term
from crfrank.learn.products import Rows
from crfrank.learn.terms import DataTerm, MatrixTerm
from crfrank.models.training_rows import TrainingRows
from crfrank.runtime.workers import Workers
from crfrank.scoring.metrics import indicator


class Likelihood(Protocol):
    """How a row's scores give its set a probability. The labels are the first columns."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def columns(self) -> int: ...

    @property
    def sizes(self) -> Sequence[int]:
        """Those that have a constant, after the columns' intercepts."""

    def term(self, rows: TrainingRows[Rows], workers: Workers) -> MatrixTerm: ...

    def constants(self, counts: Mapping[LabelSet, float]) -> Constants: ...


@dataclass(frozen=True, eq=False)
class ForestLikelihood:
    forest: Forest

    @property
    def labels(self) -> Sequence[str]:
        return self.forest.labels

    @property
    def columns(self) -> int:
        return self.forest.columns

    @property
    def sizes(self) -> Sequence[int]:
        return self.forest.sizes

    def term(self, rows: TrainingRows[Rows], workers: Workers) -> MatrixTerm:
        return likelihood_term(self.forest, rows.x, rows.gold, rows.weights, workers)

    def constants(self, counts: Mapping[LabelSet, float]) -> Constants:
        return forest_constants(self.forest, counts)


@dataclass(frozen=True, eq=False)
class IndependentLikelihood:
    labels: Sequence[str]
    sizes: Sequence[int] = ()

    @property
    def columns(self) -> int:
        return len(self.labels)

    def term(self, rows: TrainingRows[Rows], workers: Workers) -> MatrixTerm:
        return logistic_term(rows.x, label_matrix(rows.gold, self.labels), rows.weights, workers)

    def constants(self, counts: Mapping[LabelSet, float]) -> Constants:
        weights = np.fromiter(counts.values(), np.float64)
        return logistic_constants(label_matrix(list(counts), self.labels), weights)


@dataclass(frozen=True, eq=False)
class Learner:
    likelihood: Likelihood
    adaptive: bool
    tol: float | None
    max_iter: int

    def trainer(
        self, rows: TrainingRows[Rows], workers: Workers, vetoes: sparse.csr_array | None = None
    ) -> "Trainer":
        counts = count_sets(rows.gold, rows.weights)
        return Trainer(self, counts, self.likelihood.term(rows, workers), workers, vetoes)

    def label_rows(self, counts: Mapping[LabelSet, float]) -> np.ndarray:
        """How many rows have each label."""
        return np.fromiter(counts.values(), np.float64) @ label_matrix(
            list(counts), self.likelihood.labels
        )


class Trainer:
    """`term` is the likelihood of rows whose label sets have these `counts`, wherever they lie."""

    def __init__(
        self,
        learner: Learner,
        counts: Mapping[LabelSet, float],
        term: DataTerm,
        workers: Workers,
        vetoes: sparse.csr_array | None = None,
    ) -> None:
        likelihood, self.max_iter = learner.likelihood, learner.max_iter
        self.tol = (
            _default_tol(term, likelihood.columns, learner.adaptive)
            if learner.tol is None
            else learner.tol
        )
        constants = likelihood.constants(counts)
        self.label_rows = constants.counts[: len(likelihood.labels)]
        self.problem = LinearProblem(
            term, constants, likelihood.columns, learner.adaptive, workers, vetoes
        )

    def fit(self, penalty: Penalty, start: Fit | None = None, steps: int | None = None) -> Fit:
        fit = self.problem.fit(penalty, self.tol, steps or self.max_iter, start)
        rows, intercepts = self.label_rows, fit.constants[: len(self.label_rows)]
        if 0 < np.count_nonzero(rows) < len(rows):
            # A label without rows has no finite optimum. It gets less than the rarest have.
            intercepts[rows == 0] = np.median(intercepts[rows == rows[rows > 0].min()]) - 1
        return fit


def label_matrix(sets: Sequence[LabelSet], labels: Sequence[str]) -> sparse.csr_array:
    """(sets, labels), 0/1. Other labels in the sets are ignored."""
    columns = dict(zip(labels, count()))
    return indicator([[columns[x] for x in row if x in columns] for row in sets], len(columns))


def _default_tol(term: DataTerm, columns: int, adaptive: bool) -> float:
    """Full precision on small problems; on large ones, enough not to change the mean Dice.

    A changed prediction moves that mean less the more rows there are. The uniform objective gets
    more digits, since it is the one that people check against other tools.
    """
    rows = term.moments.rows
    cost = rows * len(term.moments.sums) * columns / (10_000 if adaptive else 150_000)
    return max(min(1e-10 * cost**4, 3e-7 * rows, 1e-3), 1e-12)
