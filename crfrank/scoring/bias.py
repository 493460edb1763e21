"""The exact score at every value of the multi-label bias, and the choice of one value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.scoring.metrics import Metric, row_scores

_TIE = 1e-10  # scores this close differ only by rounding
_STEPS_PER_UNIT = 10  # biases are chosen in tenths
_NEIGHBOURS = 4  # steps on either side over which a score is smoothed


@dataclass(frozen=True, eq=False)
class BiasChoices:
    """The two sets that a row can get: `multi` where the bias exceeds its margin, else `single`."""

    single: list[LabelSet]  # the best set with at most one label
    multi: list[LabelSet]  # the best set with several
    margin: np.ndarray  # score(single) - score(multi): +inf without a multi, -inf without a single

    def predict(self, bias: float) -> list[LabelSet]:
        several = bias > np.asarray(self.margin, float)
        sides = zip(self.single, self.multi, several.tolist(), strict=True)
        return [multi if switched else single for single, multi, switched in sides]

    def score(
        self, gold: Sequence[LabelSet], taxonomy: Taxonomy, metric: Metric, *, prefix: bool = False
    ) -> "BiasScores":
        single = row_scores(gold, self.single, taxonomy, metric, prefix=prefix)
        multi = row_scores(gold, self.multi, taxonomy, metric, prefix=prefix)
        return BiasScores(single, multi, np.asarray(self.margin, float))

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


@dataclass(frozen=True, eq=False)
class BiasScores:
    """Each row's score, which goes from `single` to `multi` where the bias exceeds its margin."""

    single: np.ndarray
    multi: np.ndarray
    margin: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "BiasScores":
        return BiasScores(self.single[rows], self.multi[rows], self.margin[rows])

    def at(self, bias: float | np.ndarray) -> np.ndarray:
        """The rows' scores with one bias for all, or one for each."""
        return np.where(bias > self.margin, self.multi, self.single)

    def curve(self, weights: ArrayLike | None = None) -> BiasCurve:
        """The mean score as a function of the bias."""
        weights = np.ones(len(self.margin)) if weights is None else np.asarray(weights, float)
        single, multi = (scores * weights / weights.sum() for scores in (self.single, self.multi))
        start = np.where(self.margin == -np.inf, multi, single).sum()
        switching = np.isfinite(self.margin)
        steps, step_of_row = np.unique(self.margin[switching], return_inverse=True)
        gains = np.bincount(step_of_row, (multi - single)[switching], len(steps))
        real = np.abs(gains) > _TIE / len(single)
        return BiasCurve(steps[real], start + np.concatenate([[0], np.cumsum(gains[real])]))

    def choose_bias(
        self, weights: ArrayLike | None = None, limit: int = 100
    ) -> tuple[float, float]:
        """The bias with the best rating, up to `limit` either way, and that rating.

        The top of the curve is mostly noise. So the rating is the mean score of the biases nearby,
        less the standard error of that mean's gain over the one at 0. Ties go to the bias nearest
        to 0.
        """
        reach = limit * _STEPS_PER_UNIT
        steps = np.array(sorted(range(-reach, reach + 1), key=abs))
        nearby = steps[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
        scores = self.curve(weights).at(nearby / _STEPS_PER_UNIT).mean(axis=1)
        ratings = scores - self._smoothed_errors(steps, weights)
        return float(steps[ratings.argmax()] / _STEPS_PER_UNIT), float(ratings.max())

    def _smoothed_errors(self, steps: np.ndarray, weights: ArrayLike | None) -> np.ndarray:
        """Each row's gain counts by the share of the nearby biases that switch it."""
        weights = np.ones(len(self.margin)) if weights is None else np.asarray(weights, float)
        grid = np.arange(steps.min() - _NEIGHBOURS, steps.max() + _NEIGHBOURS + 1)
        first_switching = grid[0] + np.searchsorted(grid / _STEPS_PER_UNIT, self.margin, "right")
        firsts, first_of_row = np.unique(first_switching, return_inverse=True)
        squares = np.bincount(first_of_row, weights * (self.multi - self.single) ** 2)
        width = 2 * _NEIGHBOURS + 1
        shares = np.clip(steps[:, None] + _NEIGHBOURS + 1 - firsts, 0, width) / width
        variances = ((shares - shares[steps == 0]) ** 2 * squares).sum(axis=1) / weights.sum()
        return np.sqrt(variances / len(self.margin))
