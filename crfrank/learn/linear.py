"""Fitting weights to any loss of the scores `matrix @ weights`.

The objective is `loss + Σ l2/2 · weight² + l1 · |weight| + Σ penalty/2 · constant²`, where the
*constants* are an intercept for each column of weights, then whatever else the loss takes.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from crfrank.learn.lbfgs import UNIT, minimise
from crfrank.learn.products import Design, blas_on_one_thread, padded
from crfrank.runtime import limits
from crfrank.runtime.compiling import kernel
from crfrank.runtime.lanes import aligned_zeros
from crfrank.runtime.workers import Workers, cut

# Given some rows, their scores and the constants: writes the scores' derivatives into its last
# argument, and returns the loss and the constants' gradient. All count each row by its weight.
RowLoss = Callable[[slice, np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray]]

# Curvature near the optimum, as a share of that at weights of zero.
_WEIGHT_CURVATURE, _CONSTANT_CURVATURE = 0.2, 0.1


class Moments(NamedTuple):
    """Weighted sums over the rows, so that those of shards add up."""

    rows: int
    entries: int  # that are not zero
    weight: float
    sums: np.ndarray  # float64 (features,)
    squares: np.ndarray  # float64 (features,)

    @property
    def means(self) -> np.ndarray:
        return (self.sums / self.weight).astype(np.float32)

    @property
    def variances(self) -> np.ndarray:
        spread = self.squares / self.weight - (self.sums / self.weight) ** 2
        return np.maximum(spread, 0).astype(np.float32)


class DataTerm(Protocol):
    @property
    def moments(self) -> Moments: ...

    def __call__(
        self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Write the weights' gradient. Return the loss and the constants' gradient."""


class Penalty(NamedTuple):
    l2: np.ndarray  # (columns,) or (features, columns)
    constants: np.ndarray
    l1: float = 0.0


class LossAndGradient(NamedTuple):
    """What a data term gave at one point."""

    loss: float
    constant_gradient: np.ndarray
    gradient: np.ndarray  # of the weights


class Start(NamedTuple):
    constants: np.ndarray
    curvatures: np.ndarray  # the loss's second derivative in each constant, roughly
    weights: np.ndarray | None = None
    evaluation: LossAndGradient | None = None  # if it is known already


class Fit(NamedTuple):
    weights: np.ndarray  # float32 (features, columns)
    constants: np.ndarray  # float64
    value: float
    steps: int
    converged: bool


class MatrixTerm:
    """The loss of the rows of one matrix. Weights come `padded` to whole strips of columns."""

    def __init__(
        self, design: Design, row_weights: np.ndarray, columns: int, loss: RowLoss, cost: int = 0
    ) -> None:
        """`cost` is the number of multiply-adds that `loss` spends on a row."""
        limits.WEIGHTS.check(design.shape[1] * columns)
        limits.SCORES.check(design.shape[0] * columns)
        self.design, self.loss = design, loss
        rows, width = design.shape[0], padded(columns)
        self.moments = Moments(
            rows,
            design.count_entries(),
            float(row_weights.sum()),
            *design.column_moments(row_weights),
        )
        self._scores, self._residuals = (aligned_zeros(rows, width) for _ in range(2))
        self._tasks = cut(rows, design.rows.work(width) + rows * cost, 32)

    def __call__(
        self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        def forward(rows: slice) -> tuple[float, np.ndarray]:
            self.design.rows.multiply(rows, weights, self._scores[rows])
            return self.loss(rows, self._scores[rows], constants, self._residuals[rows])

        losses, gradients = zip(*self.design.workers.run(forward, self._tasks), strict=True)
        self.design.transposed_times(self._residuals, gradient)
        return sum(losses), np.sum(gradients, axis=0)


def evaluate_at_zero(term: DataTerm, constants: np.ndarray, columns: int) -> LossAndGradient:
    weights, gradient = aligned_zeros(2, len(term.moments.sums), padded(columns))
    with blas_on_one_thread():
        return LossAndGradient(*term(weights, constants, gradient), gradient)


def fit_linear(
    term: DataTerm, penalty: Penalty, start: Start, workers: Workers, tol: float, max_steps: int
) -> Fit:
    objective = _Objective(term, penalty, workers, start.evaluation)
    with blas_on_one_thread():
        point = objective.pack(start)
        scales = objective.scales(start.curvatures)
        outcome = minimise(objective, point, scales, workers, tol, max_steps, objective.l1())
        weights, constants = objective.unpack(point)
    return Fit(np.ascontiguousarray(weights[:, : objective.columns]), constants, *outcome)


class _Objective:
    """The objective as a function of one flat vector: the weights, then the constants.

    The vector's intercepts are those that centred features would have. That leaves the optimum
    as it is, and makes the problem much better conditioned.
    """

    def __init__(
        self, term: DataTerm, penalty: Penalty, workers: Workers, first: LossAndGradient | None
    ) -> None:
        self.term, self.penalty, self.workers, self._first = term, penalty, workers, first
        self.columns = penalty.l2.shape[-1]
        self.shape = len(term.moments.sums), padded(self.columns)
        self.size = self.shape[0] * self.shape[1]
        self.length = -(-(self.size + len(penalty.constants)) // UNIT) * UNIT
        self.means = term.moments.means
        self.l2 = self._padded(np.atleast_2d(penalty.l2))
        self.tasks = cut(self.shape[0], self.size * 16)

    def pack(self, start: Start) -> np.ndarray:
        point = aligned_zeros(self.length)
        weights, constants = self._parts(point)
        constants[:] = start.constants
        if start.weights is not None:
            weights[:, : self.columns] = start.weights
            constants[: self.columns] += self.means @ start.weights
        return point

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights, centred = self._parts(point)
        constants = centred.astype(np.float64)
        shifts = self.workers.run(lambda rows: self.means[rows] @ weights[rows], self.tasks)
        constants[: self.columns] -= sum(shifts[1:], shifts[0])[: self.columns]
        return weights, constants

    def scales(self, curvatures: np.ndarray) -> np.ndarray:
        scales = aligned_zeros(self.length)
        weights, constants = self._parts(scales)
        np.outer(
            self.term.moments.variances,
            self._padded(_WEIGHT_CURVATURE * curvatures[: self.columns]),
            weights,
        )
        weights += np.maximum(self.l2, 1e-6)
        np.reciprocal(weights, out=weights)
        constants[:] = 1 / (_CONSTANT_CURVATURE * curvatures + self.penalty.constants + 1e-6)
        return scales

    def l1(self) -> np.ndarray | None:
        if not self.penalty.l1:
            return None
        return np.where(np.arange(self.length) < self.size, np.float32(self.penalty.l1), 0)

    def __call__(self, point: np.ndarray, gradient: np.ndarray) -> float:
        weights, constants = self.unpack(point)
        weight_gradient, constant_part = self._parts(gradient)
        if self._first:
            (loss, constant_gradient, weight_gradient[:]), self._first = self._first, None
        else:
            loss, constant_gradient = self.term(weights, constants, weight_gradient)
        penalty_gradient = self.penalty.constants * constants
        constant_part[:] = constant_gradient + penalty_gradient
        intercept_gradient = self._padded(constant_part[: self.columns])

        def penalise(rows: slice) -> float:
            l2 = self.l2[rows] if len(self.l2) > 1 else self.l2
            return _penalise(
                weights[rows], l2, self.means[rows], intercept_gradient, weight_gradient[rows]
            )

        return (
            loss + (sum(self.workers.run(penalise, self.tasks)) + penalty_gradient @ constants) / 2
        )

    def _parts(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        constants = vector[self.size : self.size + len(self.penalty.constants)]
        return vector[: self.size].reshape(self.shape), constants

    def _padded(self, values: np.ndarray) -> np.ndarray:
        wider = np.zeros((*values.shape[:-1], self.shape[1]), np.float32)
        wider[..., : self.columns] = values
        return wider


@kernel
def _penalise(
    weights: np.ndarray,
    l2: np.ndarray,
    means: np.ndarray,
    intercept_gradient: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """Add the penalty's and the centring's share to `gradient`. Returns Σ l2 · weight²."""
    squares = np.zeros(weights.shape[1])
    for row in range(len(weights)):
        own = min(row, len(l2) - 1)
        for column in range(len(squares)):
            penalty_gradient = l2[own, column] * weights[row, column]
            squares[column] += penalty_gradient * weights[row, column]
            gradient[row, column] += penalty_gradient - means[row] * intercept_gradient[column]
    return squares.sum()
