"""L-BFGS on float32 vectors, with a diagonal preconditioner and an optional L1 penalty (OWL-QN).

The vectors can be far larger than any cache, so a step reads the history only twice: once for
all inner products, and once to add up the direction. The two-loop recursion between the two
runs on the inner products alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crfrank.runtime.compiling import kernel
from crfrank.runtime.lanes import add_lanes, aligned_zeros, filled, load, store
from crfrank.runtime.progress import track
from crfrank.runtime.workers import Workers, even_tasks

# Writes the gradient at its first argument into its second, and returns the value.
Objective = Callable[[np.ndarray, np.ndarray], float]

UNIT = 32  # a vector's length is a multiple of this
_RUN = 1024  # numbers of each vector that are worked on together, in the nearest cache
_FEW_PAIRS, _MANY_PAIRS, _SHORT = 3, 12, 32_768  # a long history is cheap for short vectors
_SUFFICIENT_DECREASE = 1e-4
_MOST_BACKTRACKS = 20
# The most of the value that a step's slope may promise to remove, without a history and with one.
_FIRST_GAIN, _LATER_GAIN = 0.5, 0.7
# A likelihood gets flatter on the way down. So steps are bolder while each gains this share of it.
_BOLDNESS, _STEEP = 1.5, 1e-4
_WINDOW = 2  # steps over which progress is averaged
_NEAR_ZERO = 0.25  # of the first value: on separable data a relative gain never gets small
_PATIENCE = 20  # stop after this many steps whose gain is within float32 rounding
_ROUNDING, _WORST_ROUNDING = 2e-7, 1e-4  # relative noise of a sum of float32 terms


class Minimum(NamedTuple):
    value: float
    steps: int
    converged: bool
    step_scale: float = 1.0  # by which the `scales` had to be multiplied in the end


class Search:
    """Moves `point` to the minimum of `objective + l1 · |point|`.

    `scales` estimate the inverse of the Hessian's diagonal. `step_scale` is that of the search
    that led to this point.
    """

    def __init__(
        self,
        objective: Objective,
        point: np.ndarray,
        scales: np.ndarray,
        workers: Workers,
        l1: np.ndarray | None = None,
        step_scale: float = 1.0,
    ) -> None:
        self._lbfgs = (_LBFGS if l1 is None else _OWLQN)(objective, point, scales, workers, l1)
        self._lbfgs.step_scale = step_scale
        self._values: list[float] = []
        self._expected_gains: list[float] = []
        self._look_ahead()

    def run(self, tol: float, max_steps: int) -> Minimum:
        """Until steps are expected to lower the value by less than `tol` of it. It can go on."""
        lbfgs, values = self._lbfgs, self._values
        for _ in track(range(max_steps - len(values) + 1), "Fitting", total=0):
            if self._has_converged(tol):
                break
            self._look_ahead(was_too_long=not lbfgs.line_search(self._slope))
        return Minimum(lbfgs.value, len(values) - 1, self._has_converged(tol), lbfgs.step_scale)

    def _look_ahead(self, was_too_long: bool = False) -> None:
        value, values = self._lbfgs.value, self._values
        is_steep = values and values[-1] - value > _STEEP * value
        boldness = _BOLDNESS if is_steep and not was_too_long else 1.0
        self._slope = self._lbfgs.choose_direction(boldness)
        values.append(value)
        self._expected_gains.append(-self._slope / (2 * boldness))

    def _has_converged(self, tol: float) -> bool:
        values, steps, first = self._values, len(self._values) - 1, max(self._values[0], 1.0)
        enough = tol * max(values[-1], _NEAR_ZERO * first)
        near = steps >= _WINDOW and sum(self._expected_gains[-_WINDOW:]) <= _WINDOW * enough
        stalled = steps >= _PATIENCE and values[-_PATIENCE] - values[-1] < _ROUNDING * first
        return self._slope >= 0 or near or stalled


class _LBFGS:
    def __init__(
        self,
        objective: Objective,
        point: np.ndarray,
        scales: np.ndarray,
        workers: Workers,
        l1: np.ndarray | None,
    ) -> None:
        self.objective, self.point, self.scales, self.workers = objective, point, scales, workers
        self.l1, self.step_scale = l1, 1.0
        pairs = _MANY_PAIRS if len(point) <= _SHORT else _FEW_PAIRS
        self.tasks = even_tasks(len(point), len(point) * 8 * pairs, _RUN)
        self.history = aligned_zeros(pairs, 2, len(point))  # a step, and its change of gradient
        self.gradient, self.previous = aligned_zeros(2, len(point))
        self.slots: list[int] = []  # of the pairs in use, oldest first
        self.curvatures = np.zeros((pairs, pairs))  # step · change
        self.overlaps = np.zeros((pairs, pairs))  # change · scales · change
        self.coefficients = np.zeros(
            2 * pairs + 1
        )  # the direction, from the history and the gradient
        self.value = self._evaluate()

    def choose_direction(self, boldness: float) -> float:
        """Learn from the last step and choose the next. Returns the slope along it."""
        subgradient = self._subgradient()
        slots = np.array(self.slots, np.int64)
        vectors = self.history, self.scales, self.gradient, self.previous, subgradient
        parts = self.workers.run(
            lambda part: _inner_products(*vectors, slots, part.start, part.stop), self.tasks
        )
        products = sum(parts[1:], parts[0])
        if self.slots:
            newest = self.slots[-1]
            self.curvatures[:, newest] = products[:-1, 0]
            self.overlaps[:, newest] = self.overlaps[newest] = products[:-1, 1]
            if self.curvatures[newest, newest] > 0 < self.overlaps[newest, newest]:
                self.step_scale = self.curvatures[newest, newest] / self.overlaps[newest, newest]
            else:
                self.slots.pop()
        slots, scale = np.array(self.slots, np.int64), self.step_scale * boldness
        slope = _two_loops(
            self.curvatures, self.overlaps, products, slots, scale, self.coefficients
        )
        most = (_LATER_GAIN if self.slots else _FIRST_GAIN) * self.value
        if -slope > most > 0:
            self.coefficients *= most / -slope
            return -most
        return slope

    def line_search(self, slope: float) -> bool:
        """Take the step, shortened until it lowers the value enough. True if it was whole."""
        used = np.array(self.slots, np.int64)
        free = [slot for slot in range(len(self.history)) if slot not in self.slots]
        slot = free[0] if free else self.slots.pop(0)
        self.slots.append(slot)
        self._take_step(used, slot)
        self.gradient, self.previous = self.previous, self.gradient
        step, start = self.history[slot]
        for backtracks in range(_MOST_BACKTRACKS):
            value = self._evaluate()
            if self._is_lower(value, slope, step):
                self.value = value
                return not backtracks
            # The minimum of the parabola through both values, within safe bounds.
            share = slope / (2 * (slope + self.value - value)) if np.isfinite(value) else 0.1
            share = min(max(share, 0.1), 0.5)
            step *= np.float32(share)
            np.add(start, step, out=self.point)
            slope *= share
        # No step length helped, so rounding has corrupted the history: drop it.
        self.point[:] = start
        self.slots.clear()
        self.value = self._evaluate()
        return False

    def _is_lower(self, value: float, slope: float, step: np.ndarray) -> bool:
        """Where rounding may hide the gain, the slope at the step's end shows it."""
        rise, size = value - self.value, abs(self.value)
        if rise <= _SUFFICIENT_DECREASE * slope + _ROUNDING * size:
            return True
        return rise < _WORST_ROUNDING * size and bool(self._subgradient() @ step < -0.8 * slope)

    def _take_step(self, used: np.ndarray, slot: int) -> None:
        vectors = self.history, self.scales, self._subgradient(), self.point
        coefficients = self.coefficients.astype(np.float32)
        self.workers.run(
            lambda part: _step(*vectors, coefficients, used, slot, part.start, part.stop),
            self.tasks,
        )

    def _subgradient(self) -> np.ndarray:
        return self.gradient

    def _evaluate(self) -> float:
        return self.objective(self.point, self.gradient)


class _OWLQN(_LBFGS):
    """Steps along the steepest subgradient, and stops each weight at zero."""

    l1: np.ndarray

    def _subgradient(self) -> np.ndarray:
        at_zero = np.clip(-self.gradient, -self.l1, self.l1)
        return self.gradient + np.where(self.point, np.sign(self.point) * self.l1, at_zero)

    def _take_step(self, used: np.ndarray, slot: int) -> None:
        start, subgradient = self.history[slot, 1], self._subgradient()
        super()._take_step(used, slot)
        orthant = np.sign(np.where(start, start, -subgradient))
        self.point[(self.l1 > 0) & (self.point * orthant <= 0)] = 0
        self.history[slot, 0] = self.point - start

    def _evaluate(self) -> float:
        return super()._evaluate() + float(np.sum(self.l1 * np.abs(self.point), dtype=np.float64))


@kernel
def _inner_products(
    history: np.ndarray,
    scales: np.ndarray,
    gradient: np.ndarray,
    previous: np.ndarray,
    subgradient: np.ndarray,
    slots: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """Record the newest change of gradient, y. With g = `subgradient`, a pair's row of the result
    is step · y, change · scales · y, step · g, change · scales · g. Last is g · scales · g.
    """
    length, zero = len(gradient), filled(UNIT, 0)
    products = np.zeros((len(history) + 1, 4))
    newest = (2 * slots[-1] + 1) * length if len(slots) else 0
    for first in range(start, stop, _RUN):
        run = range(first, min(first + _RUN, stop), UNIT)
        square = zero
        for at in run:
            if len(slots):
                store(history, newest + at, load(gradient, at, zero) - load(previous, at, zero))
            g = load(subgradient, at, zero)
            square += g * g * load(scales, at, zero)
        products[-1, 0] += add_lanes(square)
        for slot in slots:
            step_y = change_y = step_g = change_g = zero
            for at in run:
                y, g = load(history, newest + at, zero), load(subgradient, at, zero)
                step = load(history, 2 * slot * length + at, zero)
                change = load(history, (2 * slot + 1) * length + at, zero) * load(scales, at, zero)
                step_y, change_y = step_y + step * y, change_y + change * y
                step_g, change_g = step_g + step * g, change_g + change * g
            products[slot, 0] += add_lanes(step_y)
            products[slot, 1] += add_lanes(change_y)
            products[slot, 2] += add_lanes(step_g)
            products[slot, 3] += add_lanes(change_g)
    return products


@kernel
def _two_loops(
    curvatures: np.ndarray,
    overlaps: np.ndarray,
    products: np.ndarray,
    slots: np.ndarray,
    scale: float,
    coefficients: np.ndarray,
) -> float:
    """Write how much of each step, each scaled change and the scaled gradient the direction has."""
    count = len(slots)
    alphas = np.zeros(len(curvatures))
    for i in range(count - 1, -1, -1):
        total = products[slots[i], 2]
        for j in range(i + 1, count):
            total -= alphas[slots[j]] * curvatures[slots[i], slots[j]]
        alphas[slots[i]] = total / curvatures[slots[i], slots[i]]
    coefficients[-1] = -scale
    slope = -scale * products[-1, 0]
    for i, slot in enumerate(slots):
        total = scale * products[slot, 3]
        for j, other in enumerate(slots):
            total -= scale * alphas[other] * overlaps[slot, other]
            if j < i:
                total -= coefficients[2 * other] * curvatures[other, slot]
        coefficients[2 * slot] = total / curvatures[slot, slot] - alphas[slot]
        coefficients[2 * slot + 1] = scale * alphas[slot]
        slope += (
            coefficients[2 * slot] * products[slot, 2]
            + coefficients[2 * slot + 1] * products[slot, 3]
        )
    return slope


@kernel
def _step(
    history: np.ndarray,
    scales: np.ndarray,
    subgradient: np.ndarray,
    point: np.ndarray,
    coefficients: np.ndarray,
    used: np.ndarray,
    slot: int,
    start: int,
    stop: int,
) -> None:
    """Move the point. The slot gets the step and, until its change is known, the old point."""
    length, zero = len(point), filled(UNIT, 0)
    for at in range(start, stop, UNIT):
        step, unscaled = zero, coefficients[-1] * load(subgradient, at, zero)
        for pair in used:
            step += coefficients[2 * pair] * load(history, 2 * pair * length + at, zero)
            unscaled += coefficients[2 * pair + 1] * load(
                history, (2 * pair + 1) * length + at, zero
            )
        step += unscaled * load(scales, at, zero)
        store(history, 2 * slot * length + at, step)
        store(history, (2 * slot + 1) * length + at, load(point, at, zero))
        store(point, at, load(point, at, zero) + step)
