"""The rows that a learner trains on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from crfrank.forest.taxonomy import LabelSet

Features = TypeVar("Features", bound=Any)
Other = TypeVar("Other", bound=Any)


@dataclass(frozen=True, eq=False)
class TrainingRows(Generic[Features]):
    x: Features  # `Instances`, or the matrix that is made of them
    gold: Sequence[LabelSet]
    weights: np.ndarray
    groups: Sequence[Hashable] | None = None  # rows of one group stay together in folds

    def __len__(self) -> int:
        return len(self.gold)

    def __getitem__(self, rows: np.ndarray) -> "TrainingRows[Features]":
        numbers = rows.tolist()
        gold = list(map(self.gold.__getitem__, numbers))
        groups = self.groups and list(map(self.groups.__getitem__, numbers))
        return TrainingRows(self.x[rows], gold, self.weights[rows], groups)

    def with_x(self, x: Other) -> "TrainingRows[Other]":
        return TrainingRows(x, self.gold, self.weights, self.groups)
