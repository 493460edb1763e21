"""What a model says of one row, and of a batch of them."""

from typing import NamedTuple, Self

import numpy as np

from crfrank.features.familiarity.rows import Familiarities
from crfrank.forest.taxonomy import LabelSet


class _Answer(NamedTuple):
    labels: LabelSet
    probability: float | None  # of exactly this set, if the model gives one
    marginals: dict[str, float]  # by label name; empty if the model has none
    ranked: list[tuple[LabelSet, float]]  # the most probable sets, if asked for


class Prediction(_Answer):
    """Unpacks into the answer's four parts. The attributes say whether to trust it."""

    familiarity: float | None = None  # the share of training rows that the model knows no better
    foreign: bool = False  # the row is empty, or plainly unlike those of training
    abstained: bool = False  # a model with `risk` or `precision` does not stand by `labels`

    def judged(self, familiarity: float | None, foreign: bool, abstained: bool) -> Self:
        self.familiarity, self.foreign, self.abstained = familiarity, foreign, abstained
        return self

    def __repr__(self) -> str:
        others = "".join(f", {name}={value!r}" for name, value in vars(self).items())
        return f"{super().__repr__()[:-1]}{others})"


class PredictedBatch(NamedTuple):
    rows: slice
    sets: list[LabelSet]
    probabilities: list[float] | None  # of those sets, if the model gives any
    marginals: np.ndarray | None  # (rows, nodes asked for), likewise
    familiarities: Familiarities | None = None
    abstained: np.ndarray | None = None  # if the model has a `risk` or a `precision`
