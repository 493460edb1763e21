"""Choosing the CRF's penalty, temperature, bias and decoder on folds of the training data."""

from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.learn.linear import Fit
from crfrank.learn.products import Matrix, times
from crfrank.models.crf_training import Trainer
from crfrank.models.posterior import Posterior
from crfrank.runtime.progress import track
from crfrank.scoring.bias import BiasChoices
from crfrank.scoring.folds import tuning_folds
from crfrank.scoring.metrics import Metric, row_scores

_ENOUGH_ROWS = 3000  # once so many are held out, further folds are skipped
_L2_RATIO, _MOST_L2_STEPS = 2.5, 6
_TOL = 1e-3
_LARGEST_BIAS = 4
_LOG_TEMPERATURES = np.linspace(-0.6, 0.6, 5)
_TEMPERATURE_SPREAD = 0.25  # of the prior on its logarithm, which decides when rows are few


class Tuned(NamedTuple):
    l2: float
    bias: float
    decode: str
    temperature: float = 1.0  # all scores are divided by it


class _HeldOutFold(NamedTuple):
    trainer: Trainer
    matrix: Matrix  # the held-out rows

    def posterior(self, fit: Fit) -> Posterior:
        forest = self.trainer.forest
        intercepts, offsets = np.split(fit.constants, [forest.columns])
        scores = times(self.matrix, fit.weights) + intercepts.astype(np.float32)
        return Posterior(forest, scores, offsets)


class Tuner:
    def __init__(
        self,
        new_trainer: Callable[[Matrix, list[LabelSet], np.ndarray], Trainer],
        matrix: Matrix,
        gold: Sequence[LabelSet],
        weights: np.ndarray,
        groups: Sequence[Hashable] | None,
        seed: int,
    ) -> None:
        self.folds: list[_HeldOutFold] = []
        held: list[int] = []
        for train, test in tuning_folds(gold, seed, groups):
            sets = [gold[row] for row in train.tolist()]
            if any(sets) and len(held) < _ENOUGH_ROWS:
                trainer = new_trainer(matrix[train], sets, weights[train])
                trainer.tol = max(trainer.tol, _TOL)
                self.folds.append(_HeldOutFold(trainer, matrix[test]))
                held += test.tolist()
        self.gold, self.weights = [gold[row] for row in held], weights[held]

    def choose(self, metric: Metric, given: Tuned, l1: float) -> Tuned:
        """The best settings, searched from the `given` ones, which stay if the rows are too few."""
        if not self.folds:
            return given
        l2, posteriors = self._best_penalty(metric, given.l2 or 1.0, l1)
        temperature = self._calibrate(posteriors)
        posteriors = [posterior.tempered(temperature) for posterior in posteriors]
        score, bias = self._best_bias(posteriors, metric)
        if metric == "dice" and self._expected_dice_score(posteriors) > score:
            return Tuned(l2, 0.0, "dice", temperature)
        return Tuned(l2, bias, "map", temperature)

    def _best_penalty(self, metric: Metric, l2: float, l1: float) -> tuple[float, list[Posterior]]:
        """Walk along a geometric grid until the best penalty has a worse one on either side."""
        best, tried = 0, {0}
        score, fits, posteriors = self._try(metric, l2, l1, [None] * len(self.folds))
        for _ in track(range(2 * _MOST_L2_STEPS - 1), "Tuning", total=0):
            untried = [step for step in (best + 1, best - 1) if step not in tried]
            if not untried or abs(best) == _MOST_L2_STEPS:
                break
            step = untried[0]
            tried.add(step)
            trial = self._try(metric, l2 * _L2_RATIO**step, l1, fits)
            if trial[0] > score:
                best, (score, fits, posteriors) = step, trial
        return l2 * _L2_RATIO**best, posteriors

    def _try(
        self, metric: Metric, l2: float, l1: float, starts: Sequence[Fit | None]
    ) -> tuple[float, list[Fit], list[Posterior]]:
        """The held-out score of one penalty, with each fold's fit and posterior."""
        fits = [f.trainer.fit(l2, l1, start) for f, start in zip(self.folds, starts, strict=True)]
        posteriors = list(map(_HeldOutFold.posterior, self.folds, fits))
        if metric == "dice":
            return self._expected_dice_score(posteriors), fits, posteriors
        return self._best_bias(posteriors, metric)[0], fits, posteriors

    def _expected_dice_score(self, posteriors: list[Posterior]) -> float:
        sets = list(chain.from_iterable(p.best_expected_dice() for p in posteriors))
        return float(np.average(self._scores(sets, "dice"), weights=self.weights))

    def _best_bias(self, posteriors: list[Posterior], metric: Metric) -> tuple[float, float]:
        """The rating of the chosen bias, and that bias."""
        choices = BiasChoices.concatenate(posterior.bias_choices() for posterior in posteriors)
        scores = choices.score(self.gold, self._taxonomy, metric)
        bias, rating = scores.choose_bias(self.weights, _LARGEST_BIAS)
        return rating, bias

    def _calibrate(self, posteriors: list[Posterior]) -> float:
        """The temperature at which the top set's probability best says whether it is right."""
        tops = [posterior.most_probable() for posterior in posteriors]
        right = self._scores(list(chain.from_iterable(tops)), "equal") > 0
        weights = self.weights / self.weights.mean()

        def loss(log_temperature: float) -> float:
            tempered = (p.tempered(np.exp(log_temperature)) for p in posteriors)
            probabilities = np.concatenate([p.top_probabilities() for p in tempered])
            surprise = -np.log(np.maximum(np.where(right, probabilities, 1 - probabilities), 1e-6))
            return float(weights @ surprise + (log_temperature / _TEMPERATURE_SPREAD) ** 2 / 2)

        # The loss is smooth, so a polynomial through a few values finds its minimum.
        curve = np.polynomial.Polynomial.fit(
            _LOG_TEMPERATURES, list(map(loss, _LOG_TEMPERATURES)), 4
        )
        places, losses = curve.linspace(121)
        return float(np.exp(places[losses.argmin()]))

    def _scores(self, sets: list[LabelSet], metric: Metric) -> np.ndarray:
        return row_scores(self.gold, sets, self._taxonomy, metric)

    @property
    def _taxonomy(self) -> Taxonomy:
        return self.folds[0].trainer.forest.taxonomy
