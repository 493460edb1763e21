"""What an experiment trains on, what it tests on, and how that is scored."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np

from crfrank.errors import Notice
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.rows.dataset import Dataset
from crfrank.scoring.bootstrap import Difference, paired_bootstrap
from crfrank.scoring.folds import Split, make_folds
from crfrank.scoring.metrics import Metric, Scores, evaluate, row_scores

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Plan:
    """Each split has rows of `data` to train on and rows of `tested`; together they test all."""

    data: Dataset
    splits: Sequence[Split]
    test: Dataset | None = None
    seed: int = 0
    prefix: bool = False  # score as Versley (2011) did; see `scoring.metrics.evaluate`

    @classmethod
    def folds(cls, data: Dataset, n_folds: int = 10, seed: int = 0) -> "Plan":
        splits = make_folds(data.gold, n_folds, seed, data.groups)
        if len(splits) < n_folds:
            units = "rows" if data.groups is None else "groups"
            message = f"there are only {len(splits)} {units}, so each is a fold of its own"
            warnings.warn(message, Notice, stacklevel=2)
        return cls(data, splits, seed=seed)

    @classmethod
    def holdout(cls, train: Dataset, test: Dataset, seed: int = 0) -> "Plan":
        return cls(train, [(np.arange(len(train.gold)), np.arange(len(test.gold)))], test, seed)

    @property
    def tested(self) -> Dataset:
        return self.data if self.test is None else self.test

    @cached_property
    def taxonomy(self) -> Taxonomy:
        """One reading of the labels for all folds."""
        return self.data.infer_taxonomy()

    @property
    def reduced_gold(self) -> list[LabelSet]:
        reduced = {labels: self.taxonomy.reduce(labels) for labels in set(self.tested.gold)}
        return [reduced[labels] for labels in self.tested.gold]

    def describe(self) -> str:
        if self.test is not None:
            return f"trained on {len(self.data):,} rows, tested on {len(self.test):,}"
        grouped = "" if self.data.groups is None else " by group"
        return f"{len(self.data):,} rows, {len(self.splits)} folds{grouped}"

    def in_row_order(self, per_split: Iterable[Iterable[Item]]) -> list[Item]:
        """What the splits gave for their test rows, in the order of `tested`."""
        items = list(chain.from_iterable(per_split))
        order = np.argsort(np.concatenate([test for _, test in self.splits]))
        return [items[place] for place in order.tolist()]

    def score(self, predicted: Sequence[LabelSet]) -> Scores:
        return evaluate(self.tested.gold, predicted, self.taxonomy, prefix=self.prefix)

    def score_rows(self, predicted: Sequence[LabelSet], metric: Metric) -> np.ndarray:
        return row_scores(self.tested.gold, predicted, self.taxonomy, metric, prefix=self.prefix)

    def difference(
        self, predicted: Sequence[LabelSet], reference: Sequence[LabelSet], metric: Metric
    ) -> Difference:
        ours, theirs = (self.score_rows(sets, metric) for sets in (predicted, reference))
        return paired_bootstrap(ours, theirs, self.tested.groups, self.seed)


def primary_only(data: Dataset, taxonomy: Taxonomy | None = None) -> Dataset:
    """Each row with its first label alone, so that equal is Versley's primary-relation accuracy."""
    taxonomy = taxonomy or data.infer_taxonomy()
    first = [taxonomy.reduce(labels)[:1] for labels in data.gold]
    return replace(data, labels=first, separator=taxonomy.separator)
