"""Minimising `|w|² / 2 + C * slack(w)` with one slack and cutting planes, as SVMperf does.

The slack is the largest `loss - plane · w` over very many constraints. The search keeps a few of
them, whose small dual problem gives a lower bound and the direction in which to look next.
"""

import numpy as np

from crfrank.runtime.compiling import kernel

_MOST_PLANES = 48
_PATIENCE = 10  # steps for which a plane without weight is kept
_MOST_DUAL_STEPS = 500
# Probing only this far towards the dual's solution avoids the zigzag of plain cutting planes.
_REACH = 0.2


class CuttingPlanes:
    """Give `add` the most violated constraint at `probe` until `gap` is small; then take `best`."""

    def __init__(self, width: int, C: float, tol: float) -> None:
        self.C, self.tol = C, tol
        self.probe = self.best = np.zeros(width, np.float32)
        self.gap = np.inf  # how far `best` can be from the optimum, in units of the loss
        self._value = np.inf
        # The first constraint is that the slack is not negative.
        self._count = 1
        self._planes = np.zeros((_MOST_PLANES, width), np.float32)
        self._products = np.zeros((_MOST_PLANES, _MOST_PLANES))
        self._losses, self._amounts, self._idle = np.zeros((3, _MOST_PLANES))
        self._amounts[0] = C

    @property
    def converged(self) -> bool:
        return bool(self.gap <= self.tol)

    def add(self, plane: np.ndarray, loss: float, violation: float) -> None:
        value = float(self.probe @ self.probe) / 2 + self.C * violation
        if value < self._value:
            self.best, self._value = self.probe, value
        self._store(self._free_slot(), plane, loss)
        count = self._count
        bound = _solve_dual(
            self._products, self._losses, self._amounts, self._idle, count, min(self.gap, 100) / 20
        )
        self.gap = (self._value - bound) / self.C
        self.probe = (_REACH * self._amounts[:count]).astype(np.float32) @ self._planes[:count]
        self.probe += (1 - _REACH) * self.best

    def _store(self, slot: int, plane: np.ndarray, loss: float) -> None:
        count = self._count = max(self._count, slot + 1)
        self._planes[slot], self._losses[slot], self._idle[slot] = plane, loss, 0
        self._products[slot, :count] = self._products[:count, slot] = self._planes[:count] @ plane

    def _free_slot(self) -> int:
        slot = 1 + int(self._idle[1:].argmax())
        if self._count < _MOST_PLANES and self._idle[slot] < _PATIENCE:
            return self._count
        if self._idle[slot]:
            return slot
        # All are in use. The average of two constraints is one too, and keeps the solution.
        kept, freed = pair = 1 + self._amounts[1:].argsort()[:2]
        shares = self._amounts[pair] / self._amounts[pair].sum()
        plane = shares.astype(np.float32) @ self._planes[pair]
        self._store(kept, plane, shares @ self._losses[pair])
        self._amounts[pair] = self._amounts[pair].sum(), 0
        return int(freed)


@kernel
def _solve_dual(
    products: np.ndarray,
    losses: np.ndarray,
    amounts: np.ndarray,
    idle: np.ndarray,
    count: int,
    tol: float,
) -> float:
    """Maximise `amounts · losses - |amounts @ planes|² / 2`, moving amounts from plane to plane."""
    violations = np.empty(count)
    for i in range(count):
        violations[i] = losses[i]
        for j in range(count):
            violations[i] -= products[i, j] * amounts[j]
    for _ in range(_MOST_DUAL_STEPS):
        receiver = 0
        for i in range(count):
            if violations[i] > violations[receiver]:
                receiver = i
        donor, best_gain, moved = 0, 0.0, 0.0
        for i in range(count):
            slope = violations[receiver] - violations[i]
            if amounts[i] > 0 and slope > tol:
                curvature = (
                    products[receiver, receiver] + products[i, i] - 2 * products[receiver, i]
                )
                step = slope / max(curvature, 1e-30)
                if step * slope > best_gain:
                    donor, best_gain, moved = i, step * slope, min(step, amounts[i])
        if best_gain == 0:
            break
        amounts[receiver] += moved
        amounts[donor] -= moved
        for i in range(count):
            violations[i] -= moved * (products[receiver, i] - products[donor, i])
    value = 0.0
    for i in range(count):
        idle[i] = 0 if amounts[i] > 0 else idle[i] + 1
        value += amounts[i] * (losses[i] + violations[i]) / 2
    return value
