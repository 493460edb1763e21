"""Versley's two baselines, which look at no feature."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from crfrank.forest.taxonomy import LabelSet, TaxonomyNode
from crfrank.models.base import Ranker
from crfrank.models.decoding.posteriors import BatchPosterior, ChosenSets
from crfrank.models.estimator import Estimator
from crfrank.models.training_rows import TrainingRows
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_array, expect

Result = TypeVar("Result")


class _SetCounter(Ranker, Estimator):
    """Knows the training sets and their shares, most frequent first."""

    def _fit(self, rows: TrainingRows[Instances]) -> None:
        totals: defaultdict[frozenset[str], float] = defaultdict(float)
        spellings: dict[frozenset[str], LabelSet] = {}
        for labels, weight in zip(rows.gold, rows.weights.tolist(), strict=True):
            members = frozenset(labels)
            totals[members] += weight
            spellings.setdefault(members, labels)
        ranked = sorted(totals, key=lambda members: (-totals[members], sorted(members)))
        self.sets_ = [spellings[members] for members in ranked]
        self.shares_ = np.array([totals[members] for members in ranked]) / rows.weights.sum()

    def _choose(self, rows: int) -> list[int]:
        raise NotImplementedError

    def _map_posteriors(
        self,
        function: Callable[[slice, BatchPosterior], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        rows = len(self._instances(X, known))
        chosen = [self.sets_[choice] for choice in self._choose(rows)]
        shares = dict(zip(self.sets_, self.shares_.tolist(), strict=True))
        return [function(slice(0, rows), ChosenSets(self._label_ancestors, chosen, shares))]

    def _state(self) -> State:
        return {"sets": [list(labels) for labels in self.sets_], "shares": self.shares_}

    def _restore(self, state: State) -> None:
        self.sets_ = [tuple(labels) for labels in state["sets"]]
        self.shares_ = checked_array(state, "shares", np.float64, (len(self.sets_),))
        expect(set().union(*self.sets_) <= set(self.label_names_), "label sets")
        expect(((self.shares_ >= 0) & (self.shares_ <= 1)).all(), "shares")
        expect(abs(self.shares_.sum() - 1) < 1e-8, "shares")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class MostFrequentSet(_SetCounter):
    """Always predicts the set that was most frequent in training."""

    kind = "most-frequent"

    def __init__(self, *, separator: str | None = ".", taxonomy: Sequence[str] | None = None):
        self.separator = separator
        self.taxonomy = taxonomy

    def _choose(self, rows: int) -> list[int]:
        return [0] * rows


class RandomSet(_SetCounter):
    """Draws training sets, each as often as it occurred."""

    kind = "random"

    def __init__(
        self,
        *,
        random_state: int | None = 0,
        separator: str | None = ".",
        taxonomy: Sequence[str] | None = None,
    ):
        self.random_state = random_state
        self.separator = separator
        self.taxonomy = taxonomy

    def _choose(self, rows: int) -> list[int]:
        random = np.random.default_rng(self.random_state)
        return random.choice(len(self.sets_), rows, p=self.shares_).tolist()
