"""How far a row of measurements, or a vector, lies from those of training.

Values are standardised and their tails compressed. The distance is Mahalanobis's under
probabilistic PCA: a variance for each of a few main directions, and one for all the others.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import blas_on_one_thread

_DIRECTIONS = 32
_LEAST_VARIANCE = 0.02  # where a column has about 1; training rows may lie in a plane by chance
_TAIL = 0.05  # the share of the values at each end that does not set a column's unit


@dataclass(frozen=True, eq=False)
class Cloud:
    centre: np.ndarray  # float64 (columns,)
    unit: np.ndarray  # float64 (columns,)
    bounds: np.ndarray  # float64 (2, columns): the lowest and highest values of training
    directions: np.ndarray  # float32 (columns, directions), orthonormal
    variances: np.ndarray  # float64: along each direction, and last along any other

    @classmethod
    def fit(cls, values: np.ndarray, bounds: np.ndarray) -> Self:
        """NaN is a missing value."""
        present = np.isfinite(values)
        means = np.where(present, values, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        ordered = np.sort(np.where(present, values, means), axis=0)
        skipped = int(_TAIL * len(ordered))
        middle = np.clip(ordered, ordered[skipped], ordered[-1 - skipped])
        centre, unit = middle.mean(axis=0), middle.std(axis=0)
        unit = np.where(
            unit > 1e-9 * np.abs(centre), unit, np.maximum(np.ptp(bounds, axis=0), 1e-150)
        )
        standard, width = _standardised(values, centre, unit), values.shape[1]
        with blas_on_one_thread():
            directions = _main_directions(standard)
            along = np.square(standard @ directions).mean(axis=0, dtype=np.float64)
        total = np.square(standard).sum(dtype=np.float64) / len(values)
        other = (total - along.sum()) / max(width - len(along), 1)
        variances = np.maximum(np.append(along, other), max(other, _LEAST_VARIANCE))
        return cls(centre, unit, bounds, directions, variances)

    def distances(self, values: np.ndarray) -> np.ndarray:
        """A missing value counts as a central one."""
        standard = _standardised(values, self.centre, self.unit)
        with blas_on_one_thread(), np.errstate(over="ignore", invalid="ignore"):
            along = np.square(standard @ self.directions)
            other = np.maximum(np.square(standard).sum(axis=1) - along.sum(axis=1), 0)
            return np.sqrt(along @ (1 / self.variances[:-1]) + other / self.variances[-1])

    def is_outside(self, values: np.ndarray, margin: float = 0) -> np.ndarray:
        """Whether each row has a value past its column's range, by `margin` times that range."""
        low, high = self.bounds
        beyond = margin * (high - low)
        return ((values < low - beyond) | (values > high + beyond)).any(axis=1)

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        centre, unit = (
            checked_array(state, key, np.float64, (width,)) for key in ("centre", "unit")
        )
        bounds = checked_array(state, "bounds", np.float64, (2, width))
        directions = checked_array(state, "directions", np.float32, (width, None))
        variances = checked_array(state, "variances", np.float64, (directions.shape[1] + 1,))
        expect((unit > 0).all() and (variances > 0).all(), "spread")
        return cls(centre, unit, bounds, directions, variances)


def _standardised(values: np.ndarray, centre: np.ndarray, unit: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        standard = np.clip((values - centre) / unit, -1e15, 1e15).astype(np.float32)
    size = np.abs(np.nan_to_num(standard, copy=False))
    return np.copysign(np.log(size + np.sqrt(size * size + 1)), standard)  # arcsinh, but vectorised


def _main_directions(rows: np.ndarray) -> np.ndarray:
    """By two steps of subspace iteration. Few rows support only few directions."""
    count = min(_DIRECTIONS, rows.shape[1], max(len(rows) // 5, 1))
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], count), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    projected = rows @ basis
    return np.ascontiguousarray(basis @ np.linalg.eigh(projected.T @ projected)[1])
