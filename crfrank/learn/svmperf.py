"""Linear binary classifiers that optimise F1, trained side by side on one matrix."""

from collections.abc import Iterator, Sequence
from threading import Event, Lock
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.learn.cutting_planes import CuttingPlanes
from crfrank.learn.f1_loss import F1Loss
from crfrank.learn.products import STRIP, Design, Matrix, padded
from crfrank.learn.weights import Layout
from crfrank.runtime import limits
from crfrank.runtime.progress import track
from crfrank.runtime.workers import Workers, blas_on_one_thread

_ROW_COST = 0.7
# F1 hardly suffers from one more false positive, so most negative rows end just below 0.
_MIDDLE = 0.3  # between them and the positive rows


class BinaryProblems(NamedTuple):
    """Columns that are trained on the same rows."""

    rows: np.ndarray
    positives: dict[int, np.ndarray]  # for each column, its positive rows


class FittedSVMs(NamedTuple):
    weights: np.ndarray  # float32 (features, columns)
    intercepts: np.ndarray
    steps: np.ndarray
    converged: np.ndarray


class _SubsetOfRows(NamedTuple):
    numbers: np.ndarray
    features: np.ndarray  # those that occur in these rows
    matrix: Matrix


class SVMperf:
    """With a number for `C`, the objective is SVMperf's, whose margins are divided by all rows.

    That makes rare classes need huge weights. With None, margins are divided by twice the positive
    rows, and `C` grows with them: all columns then have scores of one scale and one cost per error.
    """

    def __init__(
        self, matrix: Matrix, row_weights: np.ndarray, C: float | None, tol: float, max_steps: int
    ) -> None:
        self.matrix, self.row_weights = matrix, row_weights
        self.C, self.tol, self.max_steps = C, tol, max_steps
        self._abandoned = Event()

    def fit(self, problems: Sequence[BinaryProblems], workers: Workers) -> FittedSVMs:
        columns = sum(len(each.positives) for each in problems)
        limits.check_weights(self.matrix.shape[1] * columns)
        weights = np.zeros((self.matrix.shape[1], columns), np.float32)
        # A column whose rows are all positive keeps this constant classifier.
        fitted = FittedSVMs(weights, np.ones(columns), *np.zeros((2, columns), int))
        fitted.converged[:] = True
        strips = [strip for each in problems for strip in self._strips(each)]
        ticks, lock = iter(track(strips, "Fitting")), Lock()

        def train(strip: tuple[_SubsetOfRows, dict[int, np.ndarray]]) -> None:
            self._train(*strip, fitted)
            with lock:
                next(ticks)

        try:
            with blas_on_one_thread():
                workers.run(train, strips)
        finally:
            self._abandoned.set()  # after Ctrl-C, the other threads stop too
        next(ticks, None)
        return fitted

    def _strips(
        self, problems: BinaryProblems
    ) -> Iterator[tuple[_SubsetOfRows, dict[int, np.ndarray]]]:
        """Columns that share their matrix products. Equally frequent ones take equally long."""
        numbers, positives = problems
        columns = [column for column in positives if len(positives[column]) < len(numbers)]
        columns.sort(key=lambda column: -len(positives[column]))
        matrix, features = self.matrix, np.arange(self.matrix.shape[1])
        if len(numbers) < matrix.shape[0]:
            matrix = matrix[numbers]
            if sparse.issparse(matrix):
                features = np.flatnonzero(np.bincount(matrix.indices))
                matrix = matrix[:, features]
        rows = _SubsetOfRows(numbers, features, matrix)
        for start in range(0, len(columns), STRIP):
            yield rows, {column: positives[column] for column in columns[start : start + STRIP]}

    def _train(
        self, rows: _SubsetOfRows, positives: dict[int, np.ndarray], fitted: FittedSVMs
    ) -> None:
        searches = {column: self._search(rows, yes) for column, yes in positives.items()}
        unfinished = searches
        for step in range(1, self.max_steps + 1):
            _add_constraints(rows.matrix, list(unfinished.values()))
            fitted.steps[list(unfinished)] = step
            unfinished = {key: pair for key, pair in unfinished.items() if not pair[1].converged}
            if not unfinished or self._abandoned.is_set():
                break
        for column, (_, search) in searches.items():
            fitted.weights[rows.features, column] = search.best[:-1]
            fitted.intercepts[column] = search.best[-1] - (_MIDDLE if self.C is None else 0)
            fitted.converged[column] = search.converged

    def _search(self, rows: _SubsetOfRows, yes: np.ndarray) -> tuple[F1Loss, CuttingPlanes]:
        weights, positive = self.row_weights[rows.numbers], np.isin(rows.numbers, yes)
        if self.C is None:
            unit = 50 / weights[positive].sum()
            C = _ROW_COST / unit
        else:
            unit, C = 100 / weights.sum(), self.C
        return F1Loss(positive, weights, unit), CuttingPlanes(len(rows.features) + 1, C, self.tol)


def _add_constraints(matrix: Matrix, searches: Sequence[tuple[F1Loss, CuttingPlanes]]) -> None:
    """Give each search its most violated constraint. The last weight is of a constant feature."""
    height, width = matrix.shape
    probes = np.zeros((width + 1, padded(len(searches))), np.float32)
    for place, (_, search) in enumerate(searches):
        probes[:, place] = search.probe
    design, rows = Design(matrix, Layout.dense(width, probes.shape[1])), slice(0, height)
    scores = np.empty((height, probes.shape[1]), np.float32).T
    design.multiply(rows, probes.ravel(), scores.T)
    factors = np.zeros((probes.shape[1], height), np.float32)
    found = [
        loss.most_violated(scores[place] + search.probe[-1], factors[place])
        for place, (loss, search) in enumerate(searches)
    ]
    planes = np.zeros_like(probes)
    design.add_transposed(rows, np.ascontiguousarray(factors.T), planes.ravel())
    planes[-1] = factors.sum(axis=1)
    for place, (_, search) in enumerate(searches):
        search.add(planes[:, place].copy(), *found[place])
