"""The fitted linear map from instances to one score per column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from crfrank.features.vectoriser import Vectoriser
from crfrank.learn.products import Matrix, times
from crfrank.learn.weights import LARGEST_WEIGHT, Weights
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import Workers, even_tasks

Result = TypeVar("Result")

_MOST_SCORES = 2**21  # of one batch of rows
_COST = 60  # multiply-adds that decoding spends on a score, roughly


class WeightTable(NamedTuple):
    features: list[str]
    columns: list[str]
    weights: np.ndarray | sparse.csr_array  # (features, columns); they apply to scaled values
    intercepts: np.ndarray  # (columns,)


@dataclass(frozen=True, eq=False)
class LinearScorer:
    vectoriser: Vectoriser
    weights: Weights
    intercepts: np.ndarray  # float32 (columns,)

    def __post_init__(self) -> None:
        object.__setattr__(self, "intercepts", np.ascontiguousarray(self.intercepts, np.float32))

    def map_batches(
        self,
        function: Callable[[slice, np.ndarray], Result],
        instances: Instances,
        n_jobs: int | None,
    ) -> list[Result]:
        """`function` of each batch's rows and their scores. There is at least one batch."""
        results, first = [], 0
        with Workers(n_jobs) as workers:
            for matrix in self.vectoriser.batches(instances, n_jobs):
                results += map_batches(
                    function, matrix, self.weights, self.intercepts, workers, first
                )
                first += matrix.shape[0]
        return results

    def weight_table(self, columns: Sequence[str], as_sparse: bool) -> WeightTable:
        matrix = self.weights.matrix
        weights = matrix.copy() if as_sparse else matrix.toarray()
        features = self.vectoriser.feature_names()
        return WeightTable(features, list(columns), weights, self.intercepts.copy())

    def to_state(self) -> State:
        return {
            "vectoriser": self.vectoriser.to_state(),
            "weights": self.weights.to_state(),
            "intercepts": self.intercepts,
        }

    @classmethod
    def from_state(cls, state: State, columns: int) -> "LinearScorer":
        vectoriser = Vectoriser.from_state(state["vectoriser"])
        weights = Weights.from_state(state["weights"], vectoriser.width, columns)
        intercepts = checked_array(state, "intercepts", np.float32, (columns,))
        expect(np.abs(intercepts).max(initial=0) < LARGEST_WEIGHT, "intercepts")
        return cls(vectoriser, weights, intercepts)


def map_batches(
    function: Callable[[slice, np.ndarray], Result],
    matrix: Matrix,
    weights: Weights,
    intercepts: np.ndarray,
    workers: Workers,
    first: int = 0,
) -> list[Result]:
    """`function` of each batch's rows, counted from `first`, and their float32 scores."""
    rows, columns = matrix.shape[0], weights.layout.columns
    intercepts = intercepts.astype(np.float32, copy=False)

    def run(batch: slice) -> Result:
        scores = times(matrix, weights, batch)
        scores += intercepts
        return function(slice(first + batch.start, first + batch.stop), scores)

    fewest = -(-rows * columns // _MOST_SCORES)
    return workers.run(run, even_tasks(rows, rows * columns * _COST, 32, fewest=fewest))
