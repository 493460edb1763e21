"""A logistic regression for each column of an indicator matrix, all fitted as one problem."""

import numpy as np
from scipy import sparse

from crfrank.learn.linear import Fit, MatrixTerm, Penalty, Start, fit_linear
from crfrank.learn.products import Design
from crfrank.learn.relevance import adaptive_variances

_NO_PENALTY = 1e-6  # keeps an intercept finite where all rows agree
_COST = 60  # of a row's loss in one column, in multiply-adds


class Logistic:
    def __init__(
        self, design: Design, targets: sparse.csr_array, row_weights: np.ndarray, adaptive: bool
    ) -> None:
        self._workers, self._targets = design.workers, targets
        self._weights = row_weights.astype(np.float32)
        self._columns = columns = targets.shape[1]
        self._term = MatrixTerm(design, row_weights, columns, self._loss, _COST * columns)
        total, least = row_weights.sum(), row_weights.min()
        shares = (row_weights @ targets + least / 2) / (total + least)
        self._prior = Start(np.log(shares / (1 - shares)), total * shares * (1 - shares))
        self._variances = np.ones(columns)
        if adaptive:
            self._variances, self._prior = adaptive_variances(self._term, self._prior, columns)

    def fit(self, l2: float, tol: float, max_steps: int, start: Fit | None = None) -> Fit:
        penalty = Penalty(l2 / self._variances, np.full(self._columns, _NO_PENALTY))
        begin = self._prior
        if start is not None:
            begin = Start(start.constants, begin.curvatures, start.weights)
        return fit_linear(self._term, penalty, begin, self._workers, tol, max_steps)

    def _loss(
        self, rows: slice, scores: np.ndarray, intercepts: np.ndarray, residuals: np.ndarray
    ) -> tuple[float, np.ndarray]:
        ends = self._targets.indptr[rows.start : rows.stop + 1]
        yes = np.repeat(np.arange(len(scores)), np.diff(ends))
        positives = yes, self._targets.indices[ends[0] : ends[-1]]
        # The log odds of the wrong answer, in which nothing cancels however sure the model is.
        wrong = scores[:, : self._columns] + intercepts.astype(np.float32)
        wrong[positives] *= -1
        odds = np.exp(np.clip(wrong, -60, 60))
        losses = np.maximum(np.log1p(odds), wrong, out=wrong)
        odds /= 1 + odds
        odds[positives] *= -1
        weights = self._weights[rows]
        gradient = np.multiply(odds, weights[:, None], out=residuals[:, : self._columns])
        loss = losses.sum(axis=1).astype(np.float64) @ weights
        return float(loss), gradient.sum(axis=0, dtype=np.float64)
