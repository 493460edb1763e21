"""The exact score at every value of the multi-label bias, from one pass over the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.scoring.metrics import Metric, row_scores

_TIE = 1e-10  # scores this close differ only by rounding


@dataclass(frozen=True, eq=False)
class BiasChoices:
    """The two sets that a row can get: `multi` where the bias exceeds its margin, else `single`."""

    single: list[LabelSet]  # the best set with at most one label
    multi: list[LabelSet]  # the best set with several
    margin: np.ndarray  # score(single) - score(multi): +inf without a multi, -inf without a single

    def predict(self, bias: float | np.ndarray) -> list[LabelSet]:
        """The sets under one bias, or under one for each row."""
        several = bias > np.asarray(self.margin, float)
        sides = zip(self.single, self.multi, several.tolist(), strict=True)
        return [multi if switched else single for single, multi, switched in sides]

    @classmethod
    def concatenate(cls, parts: Iterable["BiasChoices"]) -> "BiasChoices":
        parts = list(parts)
        return cls(
            [labels for part in parts for labels in part.single],
            [labels for part in parts for labels in part.multi],
            np.concatenate([part.margin for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class BiasCurve:
    """A step function: `scores[i]` holds above `steps[i - 1]`, up to and including `steps[i]`."""

    steps: np.ndarray  # rising
    scores: np.ndarray  # one more than steps

    def at(self, bias: ArrayLike) -> np.ndarray:
        return self.scores[np.searchsorted(self.steps, bias)]

    def best(self) -> tuple[float, float]:
        """The middle of the best interval, and its score. Of equal ones, that nearest to 0."""
        edges = np.concatenate([[-np.inf], self.steps, [np.inf]])
        tied = np.flatnonzero(self.scores >= self.scores.max() - _TIE)
        best = tied[np.argmin(np.abs(np.clip(0, edges[tied], edges[tied + 1])))]
        low, high = edges[best : best + 2]
        # An interval without an end has no middle: stay near 0, but clear of its edge.
        bounded = np.isfinite(low) and np.isfinite(high)
        bias = (low + high) / 2 if bounded else np.clip(0, low + 1, high - 1)
        return float(bias), float(self.scores[best])


def bias_curve(
    choices: BiasChoices,
    gold: Sequence[LabelSet],
    taxonomy: Taxonomy,
    metric: Metric,
    sample_weight: ArrayLike | None = None,
    depth: int | None = None,
    *,
    prefix: bool = False,
) -> BiasCurve:
    single, multi = (
        row_scores(gold, sets, taxonomy, metric, depth, prefix=prefix)
        for sets in (choices.single, choices.multi)
    )
    return switching_curve(single, multi, choices.margin, sample_weight)


def switching_curve(
    single: np.ndarray, multi: np.ndarray, margin: ArrayLike, sample_weight: ArrayLike | None = None
) -> BiasCurve:
    """The mean over rows of a value that goes from `single` to `multi` at the row's margin."""
    weights = np.ones(len(single)) if sample_weight is None else np.asarray(sample_weight, float)
    single, multi = (values * weights / weights.sum() for values in (single, multi))
    margin = np.asarray(margin, float)
    start = np.where(margin == -np.inf, multi, single).sum()
    switching = np.isfinite(margin)
    steps, step_of_row = np.unique(margin[switching], return_inverse=True)
    gains = np.bincount(step_of_row, (multi - single)[switching], len(steps))
    real = np.abs(gains) > _TIE / len(single)
    return BiasCurve(steps[real], start + np.concatenate([[0], np.cumsum(gains[real])]))


def best_bias(
    choices: BiasChoices,
    gold: Sequence[LabelSet],
    taxonomy: Taxonomy,
    metric: Metric,
    sample_weight: ArrayLike | None = None,
) -> tuple[float, float]:
    """The bias that scores best on these rows, and that score."""
    return bias_curve(choices, gold, taxonomy, metric, sample_weight).best()
