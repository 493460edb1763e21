"""The fitted linear map from instances to one score per column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from crfrank.features.text.names import KINDS
from crfrank.features.vectoriser import FeatureRows, Vectoriser
from crfrank.learn.products import times
from crfrank.learn.shared import add_matches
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


class LinearMap(NamedTuple):
    weights: Weights
    intercepts: np.ndarray  # (columns,)
    match_weights: np.ndarray | None = None  # float32 (kinds, labels), if texts meet names

    def scores(self, rows: FeatureRows, batch: slice | None = None) -> np.ndarray:
        scores = times(rows.matrix, self.weights, batch)
        scores += self.intercepts.astype(np.float32, copy=False)
        if rows.matches is not None and self.match_weights is not None:
            is_whole = len(scores) == rows.matches.shape[0]
            add_matches(
                scores, rows.matches if is_whole else rows.matches[batch], self.match_weights
            )
        return scores


@dataclass(frozen=True, eq=False)
class LinearScorer:
    vectoriser: Vectoriser
    weights: Weights
    intercepts: np.ndarray  # float32 (columns,)
    match_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "intercepts", np.ascontiguousarray(self.intercepts, np.float32))

    @cached_property
    def feature_names(self) -> list[str]:
        return self.vectoriser.feature_names()

    @property
    def linear_map(self) -> LinearMap:
        return LinearMap(self.weights, self.intercepts, self.match_weights)

    def map_batches(
        self,
        function: Callable[[slice, np.ndarray], Result],
        instances: Instances,
        n_jobs: int | None,
    ) -> list[Result]:
        """`function` of each batch's rows and their scores. There is at least one batch."""
        results, first = [], 0
        with Workers(n_jobs) as workers:
            for rows in self.vectoriser.batches(instances, n_jobs):
                results += map_scores(function, rows, self.linear_map, workers, first)
                first += rows.matrix.shape[0]
        return results

    def weight_table(self, columns: Sequence[str], as_sparse: bool) -> WeightTable:
        matrix = self.weights.matrix
        weights = matrix.copy() if as_sparse else matrix.toarray()
        features = list(self.feature_names)
        return WeightTable(features, list(columns), weights, self.intercepts.copy())

    def to_state(self) -> State:
        return {
            "vectoriser": self.vectoriser.to_state(),
            "weights": self.weights.to_state(),
            "intercepts": self.intercepts,
            "matches": self.match_weights,
        }

    @classmethod
    def from_state(cls, state: State, columns: int) -> "LinearScorer":
        vectoriser = Vectoriser.from_state(state["vectoriser"])
        weights = Weights.from_state(state["weights"], vectoriser.width, columns)
        intercepts = checked_array(state, "intercepts", np.float32, (columns,))
        expect(np.abs(intercepts).max(initial=0) < LARGEST_WEIGHT, "intercepts")
        if not vectoriser.names:
            return cls(vectoriser, weights, intercepts)
        matches = checked_array(
            state, "matches", np.float32, (len(KINDS), len(vectoriser.names.labels))
        )
        expect(matches.shape[1] <= columns and np.abs(matches).max() < LARGEST_WEIGHT, "matches")
        return cls(vectoriser, weights, intercepts, matches)


def map_scores(
    function: Callable[[slice, np.ndarray], Result],
    rows: FeatureRows,
    linear_map: LinearMap,
    workers: Workers,
    first: int = 0,
) -> list[Result]:
    """`function` of each batch's rows, counted from `first`, and their float32 scores."""

    def run(batch: slice) -> Result:
        return function(
            slice(first + batch.start, first + batch.stop), linear_map.scores(rows, batch)
        )

    height = rows.matrix.shape[0]
    size = height * len(linear_map.intercepts)
    return workers.run(run, even_tasks(height, size * _COST, 32, fewest=-(-size // _MOST_SCORES)))
