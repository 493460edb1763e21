"""The usual way to predict label sets: a logistic regression for each label, and a threshold."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from scipy import sparse, special

from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.linear import Fit
from crfrank.learn.logistic import logistic_problem
from crfrank.learn.products import Matrix
from crfrank.models.base import Prediction
from crfrank.models.linear_ranker import LinearRanker
from crfrank.models.linear_scorer import LinearScorer, map_batches
from crfrank.models.parameters import check_choice, check_count, check_number
from crfrank.models.thresholds import BestLabels, Cutoff, best_cutoff
from crfrank.rows.instances import Instances
from crfrank.runtime.progress import track
from crfrank.runtime.state import State
from crfrank.runtime.workers import Workers
from crfrank.scoring.folds import Split, tuning_folds

_L2_FACTORS = 10.0 ** np.arange(1, -3.1, -0.5)  # falling, so that each fit starts near its end
_TUNING_TOL = 1e-3


class OneVsAll(LinearRanker):
    """Predicts the labels whose own probability passes a threshold.

    It takes no fewer and no more labels than training sets have.

    Parameters
    ----------
    l2 : the penalty `l2 / 2 * weight ** 2`; scikit-learn's C is `1 / l2`.
    threshold : the probability that a label must exceed.
    tune : "dice" or "equal" chooses `threshold`, and `l2` between a thousandth and ten times its
        value, on three folds of the training data. None keeps both as given.

    The others are those of `CRFRanker`.
    """

    kind = "one-vs-all"

    def __init__(
        self,
        l2: float = 0.3,
        threshold: float = 0.5,
        degree: int = 1,
        tune: str | None = "dice",
        scale: bool = True,
        separator: str | None = ".",
        n_jobs: int | None = -1,
        *,
        adaptive: bool | None = None,
        taxonomy: Sequence[str] | None = None,
        encoder: str | None = None,
        select: Mapping[str, int] | None = None,
        select_min_count: int = 5,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: int = 0,
    ) -> None:
        self.l2, self.threshold, self.degree = l2, threshold, degree
        self.tune, self.scale, self.adaptive = tune, scale, adaptive
        self.separator, self.taxonomy = separator, taxonomy
        self.encoder = encoder
        self.select, self.select_min_count = select, select_min_count
        self.max_iter, self.tol = max_iter, tol
        self.random_state, self.n_jobs = random_state, n_jobs

    @property
    def threshold_(self) -> float:
        self._check_fitted()
        return float(special.expit(self._cutoff.threshold))

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row and each of `classes_`, the probability of that label or one below it.

        If every training row had one label, each row's probabilities are scaled to add up to 1.
        """
        instances = self._instances(X)
        return np.concatenate(self.scorer_.map_scores(self._marginals, instances, self.n_jobs))

    def _predict_sets(self, instances: Instances) -> list[LabelSet]:
        return self._map_rows(lambda scores: self._named(self._cutoff.choose(scores)), instances)

    def _predict_rows(self, instances: Instances, top: int) -> list[Prediction]:
        return self._map_rows(self._predictions, instances)

    def _predictions(self, scores: np.ndarray) -> list[Prediction]:
        chosen = self._cutoff.choose(scores)
        if self._one_label_a_row:
            probabilities = _shares(scores).max(axis=1)
        else:
            signs = 2 * _indicator(chosen, scores.shape[1]).toarray() - 1
            probabilities = np.exp(special.log_expit(signs * scores).sum(axis=1))
        rows = zip(
            self._named(chosen), probabilities.tolist(), self._marginals(scores), strict=True
        )
        return [
            Prediction(
                labels, probability, dict(zip(self.label_names_, row.tolist(), strict=True)), []
            )
            for labels, probability, row in rows
        ]

    @property
    def _one_label_a_row(self) -> bool:
        return self._cutoff.fewest == self._cutoff.most == 1

    def _marginals(self, scores: np.ndarray) -> np.ndarray:
        if self._one_label_a_row:
            return np.minimum(_shares(scores) @ self._at_or_above, 1)
        return -np.expm1(special.log_expit(-scores.astype(np.float64)) @ self._at_or_above)

    def _named(self, chosen: list[tuple[int, ...]]) -> list[LabelSet]:
        """The labels of these columns. One that is chosen with a label below it is left out."""
        names = {}
        for columns in set(chosen):
            implied = set().union(*map(self._ancestors.__getitem__, columns))
            labels = map(self._labels.__getitem__, columns)
            names[columns] = tuple([label for label in labels if label not in implied])
        return list(map(names.__getitem__, chosen))

    def _fit(
        self,
        instances: Instances,
        gold: list[LabelSet],
        weights: np.ndarray,
        groups: list[Hashable] | None,
    ) -> None:
        self._use_labels(sorted(set().union(*set(gold))))
        columns = dict(zip(self._labels, count()))
        targets = _indicator([[columns[label] for label in row] for row in gold], len(columns))
        vectoriser = self._new_vectoriser()
        training = vectoriser.fit(instances, weights)
        self.l2_ = float(self.l2)
        self._cutoff = Cutoff.like(gold)._replace(threshold=float(special.logit(self.threshold)))
        adaptive = self._uses_adaptive_penalty(self.adaptive)
        with Workers(self.n_jobs) as workers:
            if self.tune and (folds := tuning_folds(gold, self.random_state, groups)):
                self._tune(training.matrix, targets, weights, folds, workers)
            problem = logistic_problem(training.matrix, targets, weights, adaptive, workers)
            fit = problem.fit(self.l2_, 0, self.tol, self.max_iter)
        feature_weights = training.to_feature_weights(fit.weights)
        self.scorer_ = LinearScorer(vectoriser, feature_weights, fit.constants)
        self._record_steps(fit.steps, fit.converged, "raise l2")

    def _tune(
        self,
        matrix: Matrix,
        targets: sparse.csr_array,
        weights: np.ndarray,
        folds: list[Split],
        workers: Workers,
    ) -> None:
        """Lower the penalty until the held-out score has fallen twice."""
        adaptive = self._uses_adaptive_penalty(self.adaptive)
        problems = [
            logistic_problem(matrix[train], targets[train], weights[train], adaptive, workers)
            for train, _ in folds
        ]
        held = np.concatenate([test for _, test in folds])
        fits: list[Fit | None] = [None] * len(folds)

        def best_of(_: slice, scores: np.ndarray) -> BestLabels:
            return BestLabels.of(scores, self._cutoff.most)

        trials: list[tuple[float, int, float, Cutoff]] = []
        for l2 in track((self.l2 * _L2_FACTORS).tolist(), "Tuning"):
            batches = []
            for fold, (_, test) in enumerate(folds):
                fit = fits[fold] = problems[fold].fit(l2, 0, _TUNING_TOL, self.max_iter, fits[fold])
                batches += map_batches(best_of, matrix[test], fit.weights, fit.constants, workers)
            best = BestLabels(*map(np.concatenate, zip(*batches, strict=True)))
            score, cutoff = best_cutoff(best, targets[held], weights[held], self._cutoff, self.tune)
            trials.append((score, -abs(len(trials) - 2), l2, cutoff))  # ties go to the given l2
            if len(trials) > 2 and max(trials[-2:]) < max(trials[:-2]):
                break
        self.l2_, self._cutoff = max(trials)[2:]

    def _use_labels(self, labels: list[str]) -> None:
        self._labels = labels
        lineages = self._with_ancestors([(label,) for label in labels])
        self._ancestors = [lineage[:-1] for lineage in lineages]
        classes = self._label_form.columns
        self._at_or_above = _indicator(
            [[classes[x] for x in row] for row in lineages], len(classes)
        )

    def _column_names(self) -> list[str]:
        return self._labels

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("l2", self.l2, 0)
        check_number("threshold", self.threshold, 0, above=True, below=1)
        check_choice("tune", self.tune, (None, "dice", "equal"))
        check_choice("adaptive", self.adaptive, (None, True, False))
        check_count("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)

    def _state(self) -> State:
        return {
            "labels": self._labels,
            "cutoff": self._cutoff.to_state(),
            "scorer": self.scorer_.to_state(),
            "l2": self.l2_,
            "steps": self.n_iter_,
        }

    def _restore(self, state: State) -> None:
        self._use_labels(self._checked_labels(state))
        self._cutoff = Cutoff.from_state(state["cutoff"], len(self._labels))
        self.scorer_ = LinearScorer.from_state(state["scorer"], len(self._labels))
        self.l2_, self.n_iter_ = float(state["l2"]), int(state["steps"])


def _shares(scores: np.ndarray) -> np.ndarray:
    return special.softmax(special.log_expit(scores.astype(np.float64)), axis=1)


def _indicator(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    columns = np.fromiter(chain.from_iterable(rows), np.int64)
    ends = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(rows), width))
