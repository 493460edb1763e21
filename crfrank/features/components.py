"""An encoder's vectors as features: their principal components in the training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import blas_on_one_thread

_NOISE = 1e-5  # a spread below this is rounding, in vectors of length 1
_LEAST_VARIANCE = 1e-5  # of a component, as a share of all
_LARGEST = 1e8


@dataclass(frozen=True, eq=False)
class Components:
    """Raw vectors all point much the same way, and a few of their dimensions dwarf the rest.

    Standardising removes both effects. Components are also fewer, which makes a fit quicker.
    """

    mean: np.ndarray  # float32 (width,)
    basis: np.ndarray  # float32 (width, components), the largest first

    @classmethod
    def fit(cls, vectors: np.ndarray, weights: np.ndarray, most: int, length: float = 1.0) -> Self:
        """At most `most` components. If all were kept, rows would typically have this `length`."""
        weights = weights * vectors.any(axis=1)
        shares = (weights / (weights.sum() or 1)).astype(np.float32)
        with blas_on_one_thread():  # sums must not depend on the number of threads
            mean = shares @ vectors
            centred = (vectors - mean) * np.sqrt(shares)[:, None]
            covariance = (centred.T @ centred).astype(np.float64)
            spread = np.sqrt(covariance.diagonal())
            varies = spread > _NOISE
            factors = varies / np.maximum(spread, _NOISE) / np.sqrt(max(varies.sum(), 1))
            variances, axes = np.linalg.eigh(covariance * np.outer(factors, factors))
        kept = axes[:, variances > _LEAST_VARIANCE][:, ::-1][:, :most]
        return cls(mean, np.ascontiguousarray(length * factors[:, None] * kept, np.float32))

    def __len__(self) -> int:
        return self.basis.shape[1]

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """A vector of zeros stands for no text, and stays zeros."""
        with blas_on_one_thread():
            return ((vectors - self.mean) @ self.basis) * vectors.any(axis=1, keepdims=True)

    def to_state(self) -> State:
        return {"mean": self.mean, "basis": self.basis}

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        mean = checked_array(state, "mean", np.float32, (width,))
        basis = checked_array(state, "basis", np.float32, (width, None))
        expect(all(np.abs(a).max(initial=0) < _LARGEST for a in (mean, basis)), "components")
        return cls(mean, basis)
