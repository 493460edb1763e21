"""A logistic regression for each column of an indicator matrix, all fitted as one problem."""

import numpy as np
from scipy import sparse

from crfrank.learn.linear import Constants
from crfrank.learn.products import Rows
from crfrank.learn.terms import MatrixTerm
from crfrank.runtime.workers import Workers

_NO_PENALTY = 1e-6  # keeps an intercept finite where all rows agree
_COST = 60  # of a row's loss in one column, in multiply-adds


def logistic_term(
    matrix: Rows, targets: sparse.csr_array, row_weights: np.ndarray, workers: Workers
) -> MatrixTerm:
    columns, weights = targets.shape[1], row_weights.astype(np.float32)

    def loss(
        rows: slice, scores: np.ndarray, intercepts: np.ndarray, residuals: np.ndarray
    ) -> tuple[float, np.ndarray]:
        ends = targets.indptr[rows.start : rows.stop + 1]
        of_positives = np.repeat(np.arange(len(scores)), np.diff(ends))
        positives = of_positives, targets.indices[ends[0] : ends[-1]]
        # The log odds of the wrong answer, in which nothing cancels however sure the model is.
        wrong = scores[:, :columns] + intercepts.astype(np.float32)
        wrong[positives] *= -1
        odds = np.exp(np.clip(wrong, -60, 60))
        losses = np.maximum(np.log1p(odds), wrong, out=wrong)
        odds /= 1 + odds
        odds[positives] *= -1
        gradient = np.multiply(odds, weights[rows, None], out=residuals[:, :columns])
        loss = losses.sum(axis=1).astype(np.float64) @ weights[rows]
        return float(loss), gradient.sum(axis=0, dtype=np.float64)

    return MatrixTerm(matrix, row_weights, targets, loss, _COST * columns, workers)


def logistic_constants(targets: sparse.csr_array, row_weights: np.ndarray) -> Constants:
    counts, total, least = row_weights @ targets, row_weights.sum(), min(row_weights.min(), 1)
    shares = (counts + least / 2) / (total + least)
    log_odds, curvatures = np.log(shares / (1 - shares)), total * shares * (1 - shares)
    return Constants(log_odds, np.full(len(counts), _NO_PENALTY), counts, curvatures)
