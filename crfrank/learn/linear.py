"""Fitting weights to any loss of the scores `matrix @ weights`.

The objective is `loss + Σ l2/2v · weight² + l1 · |weight| + Σ penalty/2 · constant²`, where v is a
weight's prior variance. The *constants* are an intercept for each column of weights, then whatever
else the loss takes.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.learn.lbfgs import UNIT, Search
from crfrank.learn.products import Design
from crfrank.learn.relevance import Prior, adaptive_prior, find_vetoes, uniform_prior
from crfrank.learn.terms import DataTerm
from crfrank.learn.weights import Weights
from crfrank.runtime.compiling import kernel
from crfrank.runtime.lanes import aligned_zeros
from crfrank.runtime.workers import Workers, blas_on_one_thread, even_tasks

_VETO_TOL = 0.01  # a rough fit shows the vetoes


class Constants(NamedTuple):
    """What is known of the constants before a fit. Arrays are float64."""

    start: np.ndarray
    penalties: np.ndarray
    counts: np.ndarray  # the weight of the rows that have each
    curvatures: np.ndarray  # the loss's second derivative in each, at weights of zero
    curvature_shares: np.ndarray | float = 0.1  # how much of that is left near the optimum
    variances: np.ndarray | float = 1.0  # of each column's weights, under the adaptive penalty


class Penalty(NamedTuple):
    l2: float
    l1: float = 0.0
    adaptivity: float = 1.0  # from 0 to 1: how far the variances follow the evidence


class Fit(NamedTuple):
    weights: Weights
    constants: np.ndarray  # float64
    value: float
    steps: int
    converged: bool
    step_scale: float = 1.0  # these two help a fit that starts from this one
    penalty: Penalty | None = None


class LinearProblem:
    """One data term, to be fitted under one penalty after another."""

    def __init__(
        self,
        term: DataTerm,
        constants: Constants,
        columns: int,
        adaptive: bool,
        workers: Workers,
        vetoes: sparse.csr_array | None = None,
    ) -> None:
        """If `adaptive`, the data choose the weights, and the variance of each."""
        self.term, self.constants, self.workers, self.moments = (
            term,
            constants,
            workers,
            term.moments,
        )
        self.columns = columns
        counts, curvatures = constants.counts[:columns], constants.curvatures[:columns]
        self.vetoes, self._evidence = vetoes, None
        if not adaptive:
            self._use(uniform_prior(term.moments, curvatures))
            return
        evidence = term.moments, term.cooccurrences(), counts, curvatures, constants.variances
        self._use(adaptive_prior(*evidence, vetoes))
        if vetoes is None and not term.moments.is_dense:
            self._evidence = evidence  # it is large, and kept only until the vetoes are known

    def _use(self, prior: Prior) -> None:
        self.prior, self.layout, self.loss = prior, prior.layout, self.term.loss(prior.layout)

    def fit(self, penalty: Penalty, tol: float, max_steps: int, start: Fit | None = None) -> Fit:
        """The first fit also looks for vetoes, unless they were given, and goes on with them."""
        with blas_on_one_thread():
            fitting, steps = _Fitting(self, penalty, start), 0
            if self._evidence:
                rough = fitting.run(max(tol, _VETO_TOL), max_steps)
                self.vetoes, gain = find_vetoes(*self._evidence[:2], self.loss.false_alarms())
                if rough.converged and gain > tol * rough.value:
                    del fitting  # to make room for the next
                    self._use(adaptive_prior(*self._evidence, self.vetoes))
                    fitting, steps = _Fitting(self, penalty, rough), rough.steps
                self._evidence = None
            fit = fitting.run(tol, max_steps - steps)
        return fit._replace(steps=steps + fit.steps)

    def rescaled(self, fit: Fit, penalty: Penalty) -> Fit:
        """A guess at the fit under another penalty, which takes no pass over the rows."""
        objective = _Objective(self, penalty)
        weights, constants = objective.unpack(objective.pack(fit))
        return fit._replace(weights=weights, constants=constants, penalty=penalty)


class _Fitting:
    """A search under one penalty."""

    def __init__(self, problem: LinearProblem, penalty: Penalty, start: Fit | None) -> None:
        self.objective = objective = _Objective(problem, penalty)
        self.point, step_scale = objective.pack(start), start.step_scale if start else 1.0
        scales, l1 = objective.scales(), objective.l1(penalty.l1)
        self.search = Search(objective, self.point, scales, problem.workers, l1, step_scale)

    def run(self, tol: float, max_steps: int) -> Fit:
        minimum, objective = self.search.run(tol, max_steps), self.objective
        weights, constants = objective.unpack(self.point)
        return Fit(weights, constants, *minimum, objective.penalty)


class _Objective:
    """The objective as a function of one flat vector: the weights, then the constants.

    The vector's intercepts are those that centred features would have. That leaves the optimum
    as it is, and makes the problem much better conditioned.
    """

    def __init__(self, problem: LinearProblem, penalty: Penalty) -> None:
        self.problem, self.layout, self.l2 = problem, problem.layout, np.float32(penalty.l2)
        self.penalty = penalty
        self.precisions = problem.prior.precisions(penalty.adaptivity)
        self.at_constants = slice(self.layout.size, self.layout.size + len(problem.constants.start))
        self.length = -(-self.at_constants.stop // UNIT) * UNIT
        self.mean_row = Design(problem.moments.means[None], self.layout)
        self.tasks = even_tasks(self.layout.size, self.layout.size * 16, UNIT)

    def pack(self, start: Fit | None) -> np.ndarray:
        point, prior = aligned_zeros(self.length), self.problem.prior
        constants = point[self.at_constants]
        constants[:] = self.problem.constants.start if start is None else start.constants
        if start is not None:
            point[: self.layout.size] = start.weights.in_layout(self.layout) * (self.precisions > 0)
            constants[: self.problem.columns] += self._shifts(point)
            if start.penalty and start.penalty != self.penalty:
                # Halfway, in logarithms, to where each weight would go if the others stayed.
                before = self._diagonal(start.penalty, prior.precisions(start.penalty.adaptivity))
                point[: self.layout.size] *= np.sqrt(
                    before / self._diagonal(self.penalty, self.precisions)
                )
        return point

    def unpack(self, point: np.ndarray) -> tuple[Weights, np.ndarray]:
        return Weights(self.layout, point).with_columns(self.problem.columns), self.constants(point)

    def constants(self, point: np.ndarray) -> np.ndarray:
        constants = point[self.at_constants].astype(np.float64)
        constants[: self.problem.columns] -= self._shifts(point)
        return constants

    def scales(self) -> np.ndarray:
        problem, scales = self.problem, aligned_zeros(self.length)
        diagonal = self._diagonal(self.penalty, self.precisions)
        # A weight that does not exist has the scale 0, so no step moves it.
        np.divide(self.precisions > 0, diagonal, out=scales[: self.layout.size])
        _, penalties, _, curvatures, shares, _ = problem.constants
        scales[self.at_constants] = 1 / (shares * curvatures + penalties + 1e-6)
        return scales

    def l1(self, l1: float) -> np.ndarray | None:
        return (
            np.where(np.arange(self.length) < self.layout.size, np.float32(l1), 0) if l1 else None
        )

    def __call__(self, point: np.ndarray, gradient: np.ndarray) -> float:
        problem, layout = self.problem, self.layout
        constants = self.constants(point)
        loss, constant_gradient = problem.loss(
            point[: layout.size], constants, gradient[: layout.size]
        )
        penalty_gradient = problem.constants.penalties * constants
        gradient[self.at_constants] = constant_gradient + penalty_gradient
        of_shifts = np.zeros((1, layout.columns), np.float32)
        of_shifts[0, : problem.columns] = -gradient[self.at_constants][: problem.columns]
        self.mean_row.add_transposed(slice(0, 1), of_shifts, gradient)
        squares = problem.workers.run(
            lambda part: _penalise(point[part], self.precisions[part], gradient[part], self.l2),
            self.tasks,
        )
        return loss + (sum(squares) + penalty_gradient @ constants) / 2

    def _diagonal(self, penalty: Penalty, precisions: np.ndarray) -> np.ndarray:
        """Roughly that of the Hessian, for the weights."""
        of_penalty = np.float32(max(penalty.l2, 1e-6)) * precisions
        return self.problem.prior.curvatures + of_penalty + np.float32(1e-20)

    def _shifts(self, point: np.ndarray) -> np.ndarray:
        shifts = np.empty((1, self.layout.columns), np.float32)
        self.mean_row.multiply(slice(0, 1), point, shifts)
        return shifts[0, : self.problem.columns]


@kernel
def _penalise(
    weights: np.ndarray, precisions: np.ndarray, gradient: np.ndarray, l2: float
) -> float:
    """Add the penalty's share to `gradient`. Returns Σ penalty · weight²."""
    squares = np.zeros(UNIT)
    for first in range(0, len(weights), UNIT):
        for lane in range(np.uint64(min(UNIT, len(weights) - first))):
            place = np.uint64(first) + lane
            penalty_gradient = l2 * precisions[place] * weights[place]
            squares[lane] += penalty_gradient * weights[place]
            gradient[place] += penalty_gradient
    return squares.sum()
