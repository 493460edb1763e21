"""Fits on folds of the training rows, and their shared weights on the rows that each leaves out."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.vectoriser import FeatureRows
from crfrank.forest.building import count_sets
from crfrank.forest.opening import SAMPLED_ROWS
from crfrank.learn.linear import Fit, Penalty
from crfrank.learn.products import Rows, stacked, times
from crfrank.learn.shared import (
    HeldOutScores,
    LabelFacts,
    SharedWeights,
    fit_shared,
    match_rarities,
)
from crfrank.learn.terms import RowLoss
from crfrank.models.learner import Learner, Trainer
from crfrank.models.linear_scorer import LinearMap
from crfrank.models.training_rows import TrainingRows
from crfrank.runtime.workers import Workers
from crfrank.scoring.folds import Split, first_splits, inner_folds

_FOLDS, _MOST_FOLDS = 3, 20
_FEWEST_ROWS = 2 * _FOLDS
# The shared weights need held-out rows with so many labels, and take at most so many scores.
_LABELS_FOR_SHARED, _MOST_SCORES = 1000, 4_000_000
_FEWEST_FOR_SHARED, _MOST_FOR_SHARED = 300, 2000  # rows
_TOL = 1e-3


class TrainingSet(NamedTuple):
    rows: TrainingRows[Rows]
    examples: int = 0  # so many of the last rows are the labels' names, which are never held out
    matches: sparse.csr_array | None = None  # of the rows with those names
    encoder: slice = slice(0)  # the features that an encoder gives

    @property
    def size(self) -> int:
        return len(self.rows) - self.examples

    def features(self, rows: np.ndarray) -> FeatureRows:
        return FeatureRows(self.rows.x[rows], None if self.matches is None else self.matches[rows])

    def typical_rows(self) -> FeatureRows:
        return self.features(np.arange(0, self.size, -(-self.size // SAMPLED_ROWS)))

    @classmethod
    def stacked(cls, parts: Sequence["TrainingSet"]) -> "TrainingSet":
        """Only the last of the parts may have examples."""
        rows = [part.rows for part in parts]
        gold = [labels for own in rows for labels in own.gold]
        groups = None
        if all(part.rows.groups or not part.size for part in parts):
            groups = [group for own in rows for group in own.groups or [None] * len(own)]
        matrix, weights = (
            stacked([own.x for own in rows]),
            np.concatenate([own.weights for own in rows]),
        )
        matches = [part.matches for part in parts if part.matches is not None]
        return cls(
            TrainingRows(matrix, gold, weights, groups),
            parts[-1].examples,
            sparse.vstack(matches, "csr") if matches else None,
        )

    def rarities(self, labels: int) -> np.ndarray:
        return match_rarities(None if self.matches is None else self.matches[: self.size], labels)


class Fold(NamedTuple):
    trainer: Trainer
    facts: LabelFacts
    held: np.ndarray  # the numbers of the rows that judge it, in random order


class Trial(NamedTuple):
    penalty: Penalty
    fits: list[Fit]  # one for each fold
    shared: SharedWeights
    loss: float  # of the rows that the shared weights were fitted on


class HeldOut:
    """Three folds, or as few as it takes to hold out `enough` rows."""

    def __init__(
        self,
        learner: Learner,
        data: TrainingSet,
        seed: int,
        workers: Workers,
        enough: int | None = None,
    ) -> None:
        """Without `enough`, only the shared weights need rows: of many, a small part is enough."""
        self.learner, self.data, self.seed, self.workers = learner, data, seed, workers
        labels_a_row = sum(map(len, data.rows.gold)) / max(len(data.rows), 1)
        self.enough = enough or max(
            int(_LABELS_FOR_SHARED / max(labels_a_row, 1)), _FEWEST_FOR_SHARED
        )
        self.rarities = data.rarities(len(learner.likelihood.labels))
        self.splits: list[Split] = []
        if data.size >= _FEWEST_ROWS:
            parts = (
                _FOLDS if enough else int(np.clip(data.size // self.enough, _FOLDS, _MOST_FOLDS))
            )
            gold, groups = data.rows.gold[: data.size], data.rows.groups
            splits = inner_folds(gold, parts, seed, groups and groups[: data.size])
            is_labelled = np.fromiter(map(bool, gold), bool, len(gold))
            self.splits = [split for split in splits if is_labelled[split[0]].any()]

    @cached_property
    def folds(self) -> list[Fold]:
        return list(map(self._fold, first_splits(self.splits, self.enough)))

    def trial(self, penalty: Penalty, near: Trial | None = None, steps: int | None = None) -> Trial:
        """Its fits start from those of a `near` one, and take at most so many `steps`."""
        likelihood = self.learner.likelihood
        shared = near.shared if near else SharedWeights.prior(len(likelihood.sizes))
        if not self.folds:
            return Trial(penalty, [], shared, 0.0)
        starts: Sequence[Fit | None] = near.fits if near else [None] * len(self.folds)
        fits = [
            fold.trainer.fit(penalty, start, steps)
            for fold, start in zip(self.folds, starts, strict=True)
        ]
        return self._judged(penalty, fits, shared)

    def guess(self, penalty: Penalty, near: Trial) -> Trial:
        """The fits of a `near` trial, only rescaled."""
        pairs = zip(self.folds, near.fits, strict=True)
        fits = [fold.trainer.problem.rescaled(fit, penalty) for fold, fit in pairs]
        return self._judged(penalty, fits, near.shared)

    def solutions(
        self, trial: Trial, enough: int = 0
    ) -> Iterator[tuple[np.ndarray, LinearMap, np.ndarray]]:
        """Each fold's rows, linear map and offsets. More are fitted to hold out `enough` rows."""
        fitted = list(zip(self.folds, trial.fits, strict=True))
        for fold in map(self._fold, first_splits(self.splits, enough)[len(fitted) :]):
            fitted.append((fold, fold.trainer.fit(trial.penalty)))
        for fold, fit in fitted:
            weights, constants, *_ = trial.shared.applied(fit, fold.facts, self.data.encoder)
            intercepts, offsets = np.split(constants, [self.learner.likelihood.columns])
            yield (
                fold.held,
                LinearMap(weights, intercepts, trial.shared.match_weights(fold.facts)),
                offsets,
            )

    @property
    def vetoes(self) -> sparse.csr_array | None:
        """Those that any fold has found."""
        found = [own for fold in self.folds if (own := fold.trainer.problem.vetoes) is not None]
        return reduce(add, found) if found else None

    def _judged(self, penalty: Penalty, fits: list[Fit], start: SharedWeights) -> Trial:
        parts = list(map(self._scores, self.folds, fits, self._judges))
        return Trial(penalty, fits, *fit_shared(parts, self._size_rows, start, self.workers))

    def _fold(self, split: Split) -> Fold:
        (train, test), data = split, self.data
        rows = data.rows[np.append(train, np.arange(data.size, len(data.rows)))]
        trainer = self.learner.trainer(rows, self.workers)
        trainer.tol = max(trainer.tol, _TOL)
        counts = count_sets(rows.gold[: len(train)], rows.weights[: len(train)])
        facts = LabelFacts.of(self.learner.label_rows(counts), self.rarities)
        return Fold(trainer, facts, np.random.default_rng(self.seed).permutation(test))

    @cached_property
    def _for_shared(self) -> list[np.ndarray]:
        columns = self.learner.likelihood.columns
        most = np.clip(_MOST_SCORES // columns, _FEWEST_FOR_SHARED, _MOST_FOR_SHARED)
        return [fold.held[: -(-most // len(self.folds))] for fold in self.folds]

    @cached_property
    def _judges(self) -> list[tuple[FeatureRows, RowLoss]]:
        likelihood, data = self.learner.likelihood, self.data
        return [
            (data.features(held), likelihood.term(data.rows[held], self.workers).row_loss)
            for held in self._for_shared
        ]

    @cached_property
    def _size_rows(self) -> np.ndarray:
        rows, held = self.data.rows, np.concatenate(self._for_shared)
        sizes = np.array([len(rows.gold[row]) for row in held.tolist()])
        return np.equal.outer(self.learner.likelihood.sizes, sizes) @ rows.weights[held]

    def _scores(self, fold: Fold, fit: Fit, judge: tuple[FeatureRows, RowLoss]) -> HeldOutScores:
        (rows, loss), of_encoder = judge, None
        if self.data.encoder.stop:
            is_encoder = np.zeros(fit.weights.layout.features)
            is_encoder[self.data.encoder] = 1
            of_encoder = times(rows.matrix, fit.weights.scaled(is_encoder))
        scores = times(rows.matrix, fit.weights)
        return HeldOutScores(scores, of_encoder, fit.constants, rows.matches, fold.facts, loss)
