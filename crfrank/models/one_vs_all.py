"""The usual way to predict label sets: a logistic regression for each label, and a threshold."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, TypeVar

import numpy as np
from scipy import sparse, special

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet, TaxonomyNode
from crfrank.learn.linear import Fit
from crfrank.learn.logistic import logistic_problem
from crfrank.learn.products import Matrix
from crfrank.models.base import PredictedBatch, Prediction
from crfrank.models.decoding.ancestors import with_ancestors
from crfrank.models.decoding.cuts import F1_METRICS, Cuts, HeldOutLabels, candidates_of, choose_cuts
from crfrank.models.decoding.thresholds import BestLabels, Cutoff, best_cutoff
from crfrank.models.estimator import Estimator
from crfrank.models.linear_ranker import LinearRanker
from crfrank.models.linear_scorer import LinearScorer, map_batches
from crfrank.models.parameters import check_choice, check_count, check_number
from crfrank.models.tuning.tuner import TUNING_METRICS
from crfrank.rows.instances import Instances
from crfrank.runtime.progress import track
from crfrank.runtime.state import State
from crfrank.runtime.workers import Workers
from crfrank.scoring.folds import Split, tuning_folds
from crfrank.scoring.metrics import indicator

Result = TypeVar("Result")

_L2_FACTORS = 10.0 ** np.arange(1, -3.1, -0.5)  # falling, so that each fit starts near its end
_TUNING_TOL = 1e-3


class OneVsAll(LinearRanker, Estimator):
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
        tune: str | None = "dice",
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
    def threshold_(self) -> float:
        self._check_fitted()
        return float(special.expit(self._cutoff.threshold))

    @property
    def cuts_(self) -> dict[str, float | None] | None:
        """With `precision` or tuning for F1, the probability that each label must exceed."""
        self._check_fitted()
        return self._cuts.by_label(self._labels) if self._cuts else None

    def predict_proba(self, X: Any, labels: Any = None) -> np.ndarray:
        """For each row and each of `classes_`, the probability of that label or one below it.

        `labels` names any nodes of the taxonomy to answer for instead. If every training row had
        one label, each row's probabilities are scaled to add up to 1.
        """
        instances = self._instances(X)
        below = None if labels is None else self._below(self._nodes(labels))
        marginals = partial(self._marginals, below=below)
        return np.concatenate(self.scorer_.map_scores(marginals, instances, self.n_jobs))

    def top_labels(self, X: Any, k: int = 5) -> list[list[tuple[Any, float]]]:
        """For each row, its `k` likeliest labels as (label, probability), the best first."""
        check_count("k", k, 1)
        instances = self._instances(X)
        return self._map_rows(lambda scores: self._likeliest(self._marginals(scores), k), instances)

    def map_predictions(
        self,
        function: Callable[[PredictedBatch], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
    ) -> list[Result]:
        instances, below = self._instances(X), self._below(nodes)

        def run(rows: slice, scores: np.ndarray) -> Result:
            chosen, marginals = (
                self._chosen(scores),
                self._marginals(scores, below) if nodes else None,
            )
            probabilities = self._probabilities(scores, chosen).tolist()
            sets = with_ancestors(self._named(chosen), self._label_ancestors)
            return function(PredictedBatch(rows, sets, probabilities, marginals))

        return self.scorer_.map_batches(run, instances, self.n_jobs)

    def _predict_sets(self, instances: Instances) -> list[LabelSet]:
        return self._map_rows(lambda scores: self._named(self._chosen(scores)), instances)

    def _predict_rows(
        self, instances: Instances, top: int, min_marginal: float
    ) -> list[Prediction]:
        return self._map_rows(partial(self._predictions, min_marginal=min_marginal), instances)

    def _predictions(self, scores: np.ndarray, min_marginal: float) -> list[Prediction]:
        chosen = self._chosen(scores)
        probabilities = self._probabilities(scores, chosen)
        marginals = self._by_label(self._marginals(scores), min_marginal)
        rows = zip(self._named(chosen), probabilities.tolist(), marginals, strict=True)
        return [Prediction(*row, []) for row in rows]

    def _chosen(self, scores: np.ndarray) -> list[tuple[int, ...]]:
        if self._cuts:
            return self._cuts.choose(special.expit(scores))
        return self._cutoff.choose(scores)

    def _probabilities(self, scores: np.ndarray, chosen: list[tuple[int, ...]]) -> np.ndarray:
        is_chosen = indicator(chosen, scores.shape[1]).toarray()
        if self._one_label_a_row:
            return (_shares(scores) * is_chosen).sum(axis=1)
        return np.exp(special.log_expit((2 * is_chosen - 1) * scores).sum(axis=1))

    @property
    def _one_label_a_row(self) -> bool:
        return self._cutoff.fewest == self._cutoff.most == 1

    def _marginals(self, scores: np.ndarray, below: sparse.csr_array | None = None) -> np.ndarray:
        below = self._below_classes if below is None else below
        if self._one_label_a_row:
            return np.minimum(_shares(scores) @ below, 1)
        return -np.expm1(special.log_expit(-scores.astype(np.float64)) @ below)

    def _below(self, nodes: Sequence[TaxonomyNode]) -> sparse.csr_array:
        """(columns of scores, nodes), with 1 where a column's label is at or below a node."""
        taxonomy, columns = self.taxonomy_, defaultdict(list)
        for column, label in enumerate(self._labels):
            for path in taxonomy.nodes([label]):
                columns[path].append(column)
        paths = (taxonomy.path(node) if isinstance(node, str) else node for node in nodes)
        return indicator([columns[path] for path in paths], len(self._labels)).T.tocsr()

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
        targets = indicator([[columns[label] for label in row] for row in gold], len(columns))
        vectoriser = self._new_vectoriser()
        training = vectoriser.fit(instances, weights)
        self.l2_ = float(self.l2)
        self._cuts: Cuts | None = None
        self._cutoff = Cutoff.like(gold)._replace(threshold=float(special.logit(self.threshold)))
        adaptive = self._uses_adaptive_penalty(self.adaptive)
        with Workers(self.n_jobs) as workers:
            holds_out = self.tune or self.precision
            if holds_out and (folds := tuning_folds(gold, self.random_state, groups)):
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

        def rate(fits: Sequence[Fit]) -> tuple[float, Cutoff]:
            if not self.tune:
                return 0.0, self._cutoff
            if self.tune in F1_METRICS:
                return held_out_labels(fits).best_f1(self.tune)[0], self._cutoff
            batches = of_held(partial(BestLabels.of, count=self._cutoff.most), fits)
            best = BestLabels(*map(np.concatenate, zip(*batches, strict=True)))
            return best_cutoff(best, gold, weights, self._cutoff, self.tune)

        fits: list[Any] = [None] * len(folds)
        trials: list[tuple[float, int, float, Cutoff]] = []
        for l2 in track((self.l2 * _L2_FACTORS).tolist() if self.tune else [self.l2_], "Tuning"):
            starts = zip(problems, fits, strict=True)
            fits = [each.fit(l2, 0, _TUNING_TOL, self.max_iter, start) for each, start in starts]
            score, cutoff = rate(fits)
            trials.append((score, -abs(len(trials) - 2), l2, cutoff))  # ties go to the given l2
            if trials[-1] == max(trials):
                best_fits = fits
            if len(trials) > 2 and max(trials[-2:]) < max(trials[:-2]):
                break
        self.l2_, self._cutoff = max(trials)[2:]
        if self.precision or self.tune in F1_METRICS:
            held_out, sizes = held_out_labels(best_fits), (self._cutoff.fewest, self._cutoff.most)
            self._cuts = choose_cuts(held_out, self.tune, self.precision, self._labels, sizes)

    def _use_labels(self, labels: list[str]) -> None:
        self._labels = labels
        lineages = self._with_inner_labels([(label,) for label in labels])
        self._ancestors = [lineage[:-1] for lineage in lineages]
        self._below_classes = self._below(self.label_names_)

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
            "cutoff": self._cutoff.to_state(),
            "cuts": self._cuts and self._cuts.to_state(),
            "scorer": self.scorer_.to_state(),
            "l2": self.l2_,
            "steps": self.n_iter_,
        }

    def _restore(self, state: State) -> None:
        self._use_labels(self._checked_labels(state))
        self._cutoff = Cutoff.from_state(state["cutoff"], len(self._labels))
        self._cuts = Cuts.from_state(state["cuts"], len(self._labels)) if state["cuts"] else None
        self.scorer_ = LinearScorer.from_state(state["scorer"], len(self._labels))
        self.l2_, self.n_iter_ = float(state["l2"]), int(state["steps"])


def _shares(scores: np.ndarray) -> np.ndarray:
    return special.softmax(special.log_expit(scores.astype(np.float64)), axis=1)
