"""The usual way to predict label sets: a logistic regression for each label, and a threshold."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from crfrank.forest.building import count_sets
from crfrank.forest.taxonomy import TaxonomyNode
from crfrank.models.base import Declared
from crfrank.models.decoding.cuts import Cuts
from crfrank.models.decoding.posteriors import BatchPosterior, IndependentPosterior, labels_below
from crfrank.models.estimator import Estimator
from crfrank.models.learner import IndependentLikelihood
from crfrank.models.linear_scorer import LinearScorer
from crfrank.models.parameters import check_number
from crfrank.models.penalised import Names, PenalisedRanker
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.threshold_tuner import ThresholdTuner
from crfrank.models.tuning.tuner import Choices, TuningMetric, choose_among
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State
from crfrank.runtime.workers import Workers, blas_on_one_thread

Result = TypeVar("Result")


class OneVsAll(PenalisedRanker, Estimator):
    """Predicts the labels whose own probability passes a threshold.

    It takes no fewer and no more labels than training sets have.

    Parameters
    ----------
    l2 : the penalty `l2 / 2 * weight ** 2`; scikit-learn's C is `1 / l2`. "auto" is 0.3 for
        rows without text.
    threshold : the probability that a label must exceed.
    tune : "dice" or "equal" chooses `l2` and `threshold` on folds of the training data. None
        keeps the threshold as given. "micro_f1" and "macro_f1" choose a cut for each label.

    The others are those of `CRFRanker`.
    """

    kind = "one-vs-all"
    usual_l2 = 0.3

    def __init__(
        self,
        l2: float | Literal["auto"] = "auto",
        threshold: float = 0.5,
        degree: int = 1,
        tune: TuningMetric | None = "dice",
        scale: bool = True,
        separator: str | None = ".",
        n_jobs: int | None = -1,
        *,
        precision: float | None = None,
        risk: float | None = None,
        adaptive: bool | float | None = None,
        taxonomy: Declared | None = None,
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
        self.encoder, self.precision, self.risk = encoder, precision, risk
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
        counts, self._has_text = count_sets(rows.gold, rows.weights), rows.x.texts is not None
        self._labels = sorted(self._labels_with_names(counts).union(*counts))
        names = self._names(self._labels, counts, lambda _: True) if self._has_text else Names()
        vectoriser = self._new_vectoriser()
        training = vectoriser.fit(
            rows.x, rows.weights, labels=names.labels, examples=names.examples
        )
        data = self._training_set(rows, names, vectoriser, training)
        learner, goal = self._learner(IndependentLikelihood(self._labels)), self._goal()
        given, choices = Cuts.like(counts, float(self.threshold)), Choices(goal.first_guess)
        with Workers(self.n_jobs) as workers, blas_on_one_thread():
            if self._has_text or self.tune or self.precision:
                _, choices = choose_among(
                    [ThresholdTuner(given, learner, data, goal, self.random_state, workers)]
                )
            fit = learner.trainer(data.rows, workers, choices.vetoes).fit(
                choices.penalty, choices.start
            )
        fit = fit._replace(weights=training.to_feature_weights(fit.weights))
        self._keep(vectoriser, fit, choices, learner.label_rows(counts))
        self._cuts: Cuts = choices.decoding or given
        shared = self._cuts if isinstance(self._cuts.values, float) else given
        self.threshold_, self._is_single_label = (
            float(shared.values),
            shared.fewest == shared.most == 1,
        )

    def _column_names(self) -> list[str]:
        return self._labels

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("threshold", self.threshold, 0, above=True, below=1)

    def _state(self) -> State:
        return {
            "labels": self._labels,
            "threshold": self.threshold_,
            "single": self._is_single_label,
            "cuts": self._cuts.to_state(),
            "scorer": self.scorer_.to_state(),
            "l2": self.l2_,
            "adaptivity": self.adaptive_,
            "steps": self.n_iter_,
        }

    def _restore(self, state: State) -> None:
        self._labels = self._checked_labels(state)
        self.threshold_, self._is_single_label = float(state["threshold"]), bool(state["single"])
        self._cuts = Cuts.from_state(state["cuts"], len(self._labels))
        self.scorer_ = LinearScorer.from_state(state["scorer"], len(self._labels))
        self.l2_, self.n_iter_ = float(state["l2"]), int(state["steps"])
        self.adaptive_ = float(state["adaptivity"])
