"""Training a tagger afresh on folds of whole documents, or on ever larger shares of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from crfrank.discourse.evaluation import Evaluation, evaluate_tagger
from crfrank.discourse.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document
from crfrank.experiments.learning import SHARES, LearningCurve, learning_curve
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.folds import Split, make_folds

_SIZE = "connectives"


class _Fold(NamedTuple):
    evaluation: Evaluation
    trained_on: int  # connectives


@dataclass(frozen=True, eq=False)
class Experiment:
    tagger: ConnectiveTagger
    documents: Sequence[Document]
    folds: int = 10
    seed: int = 0
    test: Sequence[Document] = ()  # in place of folds
    extra: Sequence[Document] = ()  # added to every training set, and never tested
    extra_weight: float = 1.0
    n_jobs: int = -1

    @cached_property
    def splits(self) -> list[Split]:
        if self.test:
            return [(np.arange(len(self.documents)), np.arange(len(self.test)))]
        # Strata matter only where a document is a single labelled sentence.
        strata = [
            () if d.exhaustive or not d.relations else d.relations[0].senses for d in self.documents
        ]
        return make_folds(strata, self.folds, self.seed)

    def describe(self) -> str:
        if self.test:
            return f"trained on {len(self.documents):,} documents, tested on {len(self.test):,}"
        return f"{len(self.splits)} folds of {len(self.documents):,} documents"

    def run(self) -> Evaluation:
        return _pooled(run_tasks(self._train_and_test, self.splits, "folds", self.n_jobs))

    def curve(self, shares: Sequence[float] = SHARES) -> LearningCurve:
        """Sizes count connectives, so that the curves of two corpora can be compared."""
        curve = learning_curve(
            self._train_and_test, _point, self.splits, shares, seed=self.seed, n_jobs=self.n_jobs
        )
        scores = dict(curve.scores)
        sizes = [round(size) for size in scores.pop(_SIZE)]
        return replace(curve, unit=_SIZE, sizes=sizes, scores=scores)

    def _train_and_test(self, train: np.ndarray, test: np.ndarray) -> _Fold:
        training = [*(self.documents[place] for place in train), *self.extra]
        weights = [1.0] * len(train) + [self.extra_weight] * len(self.extra)
        tested = [(self.test or self.documents)[place] for place in test]
        kinds = {document.parser for document in training}
        needs_second = any(d.parser not in kinds or not d.parsed for d in self.test)
        tagger = replace(self.tagger).fit(training, weights, for_text=needs_second)
        return _Fold(evaluate_tagger(tagger, tested), sum(len(d.relations) for d in training))


def _pooled(folds: Sequence[_Fold]) -> Evaluation:
    return Evaluation([test for fold in folds for test in fold.evaluation.tested])


def _point(folds: Sequence[_Fold]) -> dict[str, float]:
    pooled = _pooled(folds)
    scores = {
        _SIZE: fmean(fold.trained_on for fold in folds),
        "identification F1": pooled.identification.f1,
        "F1 on candidates": pooled.candidates.f1,
    }
    if pooled.senses and pooled.end_to_end:
        scores |= {
            "senses, equal": pooled.senses.at("equal"),
            "end-to-end F1": pooled.end_to_end.f1,
        }
    return scores
