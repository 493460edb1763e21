"""The usual way to predict label sets: a logistic regression for each label, and a threshold."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, TypeVar

import numpy as np
from scipy import sparse, special

from crfrank.errors import InputError
from crfrank.forest.taxonomy import TaxonomyNode
from crfrank.learn.linear import Fit
from crfrank.learn.logistic import logistic_problem
from crfrank.learn.products import Matrix
from crfrank.models.decoding.cuts import F1_METRICS, Cuts, HeldOutLabels, candidates_of, choose_cuts
from crfrank.models.decoding.posteriors import BatchPosterior, IndependentPosterior, labels_below
from crfrank.models.decoding.thresholds import BestLabels, best_threshold
from crfrank.models.estimator import Estimator
from crfrank.models.linear_ranker import ProbabilisticRanker
from crfrank.models.linear_scorer import LinearScorer, map_batches
from crfrank.models.parameters import check_choice, check_count, check_number
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.tuner import TUNING_METRICS, TuningMetric
from crfrank.rows.instances import Instances
from crfrank.runtime.progress import track
from crfrank.runtime.state import State
from crfrank.runtime.workers import Workers
from crfrank.scoring.folds import Split, tuning_folds
from crfrank.scoring.metrics import indicator

Result = TypeVar("Result")

_L2_FACTORS = 10.0 ** np.arange(1, -3.1, -0.5)  # falling, so that each fit starts near its end
_TUNING_TOL = 1e-3


class OneVsAll(ProbabilisticRanker, Estimator):
    """Predicts the labels whose own probability passes a threshold.

    It takes no fewer and no more labels than training sets have.

    Parameters
    ----------
    l2 : the penalty `l2 / 2 * weight ** 2`; scikit-learn's C is `1 / l2`.
    threshold : the probability that a label must exceed.
    tune : "dice" or "equal" chooses `threshold`, and `l2` between a thousandth and ten times its
        value, on three folds of the training data. None keeps both as given. "micro_f1" and
        "macro_f1" choose a cut for each label in place of `threshold`.

    The others are those of `CRFRanker`.
    """

    kind = "one-vs-all"

    def __init__(
        self,
        l2: float = 0.3,
        threshold: float = 0.5,
        degree: int = 1,
        tune: TuningMetric | None = "dice",
        scale: bool = True,
        separator: str | None = ".",
        n_jobs: int | None = -1,
        *,
        precision: float | None = None,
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
        self.encoder, self.precision = encoder, precision
        self.select, self.select_min_count = select, select_min_count
        self.max_iter, self.tol = max_iter, tol
        self.random_state, self.n_jobs = random_state, n_jobs

    @property
    def cuts_(self) -> dict[str, float | None] | None:
        """With `precision` or tuning for F1, the probability that each label must exceed."""
        self._check_fitted()
        return self._cuts.by_label(self._labels)

    def _map_posteriors(
        self,
        function: Callable[[slice, BatchPosterior], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        instances = self._instances(X, known)
        below = labels_below(nodes, self._labels, self.taxonomy_)
        decoding = self._labels, self.taxonomy_, self._cuts, self._is_single_label, below

        def run(rows: slice, scores: np.ndarray) -> Result:
            return function(rows, IndependentPosterior(self._label_ancestors, scores, *decoding))

        return self.scorer_.map_batches(run, instances, self.n_jobs)

    def _fit(self, rows: TrainingRows[Instances]) -> None:
        gold, weights = rows.gold, rows.weights
        self._labels = sorted(set().union(*set(gold)))
        columns = dict(zip(self._labels, count()))
        targets = indicator([[columns[label] for label in row] for row in gold], len(columns))
        vectoriser = self._new_vectoriser()
        training = vectoriser.fit(rows.x, weights)
        self.l2_, self.threshold_ = float(self.l2), float(self.threshold)
        self._cuts = Cuts.like(gold, self.threshold_)
        self._is_single_label = self._cuts.fewest == self._cuts.most == 1
        adaptive = self._uses_adaptive_penalty(self.adaptive)
        with Workers(self.n_jobs) as workers:
            holds_out = self.tune or self.precision
            if holds_out and (folds := tuning_folds(gold, self.random_state, rows.groups)):
                self._tune(training.matrix, targets, weights, folds, workers)
            elif self.precision:
                raise InputError("there are too few rows to hold any out for `precision=`")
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
        gold, weights = targets[held], weights[held]

        def of_held(function: Callable[[np.ndarray], Any], fits: Sequence[Fit]) -> list[Any]:
            batches = []
            for (_, test), fit in zip(folds, fits, strict=True):
                linear_map = matrix[test], fit.weights, fit.constants
                batches += map_batches(lambda _, scores: function(scores), *linear_map, workers)
            return batches

        def held_out_labels(fits: Sequence[Fit]) -> HeldOutLabels:
            batches = of_held(lambda scores: candidates_of(special.expit(scores)), fits)
            return HeldOutLabels(sparse.vstack(batches, "csr"), gold, weights)

        def rate(fits: Sequence[Fit]) -> tuple[float, Cuts]:
            if not self.tune:
                return 0.0, self._cuts
            if self.tune in F1_METRICS:
                return held_out_labels(fits).best_f1(self.tune)[0], self._cuts
            batches = of_held(partial(BestLabels.of, count=self._cuts.most), fits)
            best = BestLabels(*map(np.concatenate, zip(*batches, strict=True)))
            return best_threshold(best, gold, weights, self._cuts, self.tune)

        fits: list[Any] = [None] * len(folds)
        trials: list[tuple[float, int, float, Cuts]] = []
        for l2 in track((self.l2 * _L2_FACTORS).tolist() if self.tune else [self.l2_], "Tuning"):
            starts = zip(problems, fits, strict=True)
            fits = [each.fit(l2, 0, _TUNING_TOL, self.max_iter, start) for each, start in starts]
            score, cuts = rate(fits)
            trials.append((score, -abs(len(trials) - 2), l2, cuts))  # ties go to the given l2
            if trials[-1] == max(trials):
                best_fits = fits
            if len(trials) > 2 and max(trials[-2:]) < max(trials[:-2]):
                break
        self.l2_, self._cuts = max(trials)[2:]
        self.threshold_ = float(self._cuts.values)
        self._is_single_label = self._cuts.fewest == self._cuts.most == 1
        if self.precision or self.tune in F1_METRICS:
            held_out, sizes = held_out_labels(best_fits), (self._cuts.fewest, self._cuts.most)
            self._cuts = choose_cuts(held_out, self.tune, self.precision, self._labels, sizes)

    def _column_names(self) -> list[str]:
        return self._labels

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("l2", self.l2, 0)
        check_number("threshold", self.threshold, 0, above=True, below=1)
        check_choice("tune", self.tune, (None, *TUNING_METRICS))
        if self.precision is not None:
            check_number("precision", self.precision, 0, above=True, below=1)
        check_choice("adaptive", self.adaptive, (None, True, False))
        check_count("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)

    def _state(self) -> State:
        return {
            "labels": self._labels,
            "threshold": self.threshold_,
            "single": self._is_single_label,
            "cuts": self._cuts.to_state(),
            "scorer": self.scorer_.to_state(),
            "l2": self.l2_,
            "steps": self.n_iter_,
        }

    def _restore(self, state: State) -> None:
        self._labels = self._checked_labels(state)
        self.threshold_, self._is_single_label = float(state["threshold"]), bool(state["single"])
        self._cuts = Cuts.from_state(state["cuts"], len(self._labels))
        self.scorer_ = LinearScorer.from_state(state["scorer"], len(self._labels))
        self.l2_, self.n_iter_ = float(state["l2"]), int(state["steps"])
