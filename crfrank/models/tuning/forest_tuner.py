"""The CRF's score on held-out rows, and its best way of decoding them."""

from collections.abc import Callable, Iterator
from itertools import chain, starmap
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from crfrank.forest.forest import Forest
from crfrank.forest.opening import SAMPLED_ROWS, Opening
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.decoding.cuts import F1_METRICS, candidates_of
from crfrank.models.decoding.tuned import Tuned
from crfrank.models.linear_scorer import LinearMap
from crfrank.models.tuning.held_out import Trial
from crfrank.models.tuning.tuner import Tuner
from crfrank.scoring.bias import BiasChoices
from crfrank.scoring.metrics import Metric, row_scores

Result = TypeVar("Result")

_LARGEST_BIAS = 4


class ForestTuner(Tuner):
    def __init__(self, forest: Forest, opening: Opening | None, *arguments: Any) -> None:
        """`forest` is the one that is trained, and the other arguments are a `Tuner`'s."""
        super().__init__(*arguments)
        self.forest, self.opening = opening.forest if opening else forest, opening

    def _score(self, trial: Trial) -> float:
        metric = self.goal.metric
        if metric in F1_METRICS:
            return self._held_out_labels(trial).best_f1(metric)[0]
        if metric == "equal":
            return self._best_bias(trial)[0]
        gold, weights, batches = self._map_posteriors(trial, Posterior.best_expected_dice)
        dice = row_scores(gold, list(chain.from_iterable(batches)), self.forest.taxonomy, "dice")
        return float(np.average(dice, weights=weights))

    def _decoding(self, trial: Trial) -> Tuned:
        if self.goal.precision or self.goal.metric in F1_METRICS:
            return Tuned(
                0.0, "cuts", self._cuts(trial, (self.forest.sizes[0], self.forest.sizes[-1]))
            )
        score, bias = self._best_bias(trial)
        if self.goal.metric == "dice" and self._score(trial) > score:
            return Tuned(0.0, "dice")
        return Tuned(bias, "map")

    def _best_bias(self, trial: Trial) -> tuple[float, float]:
        """The rating of the chosen bias, and that bias."""
        metric: Metric = "dice" if self.goal.metric == "dice" else "equal"
        gold, weights, batches = self._map_posteriors(trial, Posterior.single_and_multi)
        choices = BiasChoices.concatenate(starmap(BiasChoices, batches))
        bias, rating = choices.score(gold, self.forest.taxonomy, metric).choose_bias(
            weights, _LARGEST_BIAS
        )
        return rating, bias

    def _candidates(self, scores: np.ndarray, offsets: np.ndarray) -> sparse.csr_array:
        return candidates_of(Posterior(self.forest, scores, offsets).own_marginals())

    def _map_posteriors(
        self, trial: Trial, function: Callable[[Posterior], Result]
    ) -> tuple[list[LabelSet], np.ndarray, list[Result]]:
        """The held-out rows' sets and weights, and `function` of the posterior of each batch."""
        held, results = self._map(trial, lambda *scored: function(Posterior(self.forest, *scored)))
        return [self.rows.gold[row] for row in held.tolist()], self.rows.weights[held], results

    def _solutions(
        self, trial: Trial, enough: int
    ) -> Iterator[tuple[np.ndarray, LinearMap, np.ndarray]]:
        for held, linear_map, offsets in super()._solutions(trial, enough):
            if self.opening:
                scores = linear_map.scores(self.held_out.data.features(held[:SAMPLED_ROWS]))
                intercepts, offsets = self.opening.constants(linear_map.intercepts, offsets, scores)
                linear_map = linear_map._replace(intercepts=intercepts)
            yield held, linear_map, offsets
