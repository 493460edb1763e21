"""The fitted linear map from instances to one score per column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crfrank.features.vectoriser import Vectoriser
from crfrank.learn.products import times
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_array, expect

_LARGEST_WEIGHT = 1e15


class WeightTable(NamedTuple):
    features: list[str]
    columns: list[str]
    weights: np.ndarray  # (features, columns); they apply to scaled values
    intercepts: np.ndarray  # (columns,)


@dataclass(frozen=True, eq=False)
class LinearScorer:
    vectoriser: Vectoriser
    weights: np.ndarray  # float32 (features, columns), C-ordered
    intercepts: np.ndarray  # float32 (columns,)

    def __post_init__(self) -> None:
        for name in ("weights", "intercepts"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float32))

    def scores(self, instances: Instances) -> np.ndarray:
        """A float32 array of (rows, columns)."""
        parts = [times(matrix, self.weights) for matrix in self.vectoriser.batches(instances)]
        scores = parts[0] if len(parts) == 1 else np.concatenate(parts)
        scores += self.intercepts
        return scores

    def weight_table(self, columns: Sequence[str]) -> WeightTable:
        features = self.vectoriser.feature_names()
        return WeightTable(features, list(columns), self.weights.copy(), self.intercepts.copy())

    def to_state(self) -> State:
        return {
            "vectoriser": self.vectoriser.to_state(),
            "weights": self.weights,
            "intercepts": self.intercepts,
        }

    @classmethod
    def from_state(cls, state: State, columns: int) -> "LinearScorer":
        vectoriser = Vectoriser.from_state(state["vectoriser"])
        weights = checked_array(state, "weights", np.float32, (vectoriser.width, columns))
        intercepts = checked_array(state, "intercepts", np.float32, (columns,))
        for array in (weights, intercepts):
            expect(max(array.max(initial=0), -array.min(initial=0)) < _LARGEST_WEIGHT, "weights")
        return cls(vectoriser, weights, intercepts)
