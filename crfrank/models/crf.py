"""The estimator that ranks whole label sets: its parameters, and training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from crfrank.encoder.vectors import Encoder, Spans
from crfrank.errors import InputError
from crfrank.features.vectoriser import TrainingMatrix, Vectoriser
from crfrank.forest.building import count_sets, forest_for
from crfrank.forest.combinations import Combinations
from crfrank.forest.forest import Forest
from crfrank.forest.rule_settings import check_classes, checked_rules, rows_that_break
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.linear import Fit
from crfrank.learn.products import Matrix
from crfrank.learn.terms import DataTerm
from crfrank.learn.weights import Weights
from crfrank.models.crf_training import Trainer
from crfrank.models.estimator import Estimator
from crfrank.models.fine_tuning.task import LinearMap, Task, VectorColumns
from crfrank.models.fitted_crf import Decoder, FittedCRF
from crfrank.models.linear_scorer import LinearScorer
from crfrank.models.parameters import check_choice, check_count, check_fine_tuning, check_number
from crfrank.models.saving.forest_state import is_combination
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.tuner import (
    TUNING_METRICS,
    Tuned,
    Tuner,
    TuningGoal,
    TuningMetric,
    choose_among,
)
from crfrank.models.warm_start import carried_over
from crfrank.rows.instances import Instances
from crfrank.runtime.workers import Workers
from crfrank.scoring.folds import inner_groups

_MOST_SINGLETONS = 0.25  # past this share of rows with a unique label set, "auto" decodes "mixed"


class CRFRanker(FittedCRF, Estimator):
    """A conditional random field over all allowable sets of labels from a taxonomy.

    Parameters
    ----------
    l2, l1 : the penalties `l2 / 2 * weight ** 2` and `l1 * abs(weight)`. The second makes
        weights zero.
    adaptive : whether `l2` is lighter on a weight whose feature goes with its label in the
        training data, and heavier on combinations. By default as `scale`; never at degree 2.
    bias : added, in prediction, to the score of sets with several labels.
    degree : 2 adds all pairs of features.
    kernel : "rbf" adds nonlinear features of the numeric columns and of an encoder's vectors.
        "auto" is "linear", unless `tune` finds "rbf" better on dense columns.
    decode : "map" predicts the most probable set, and "dice" that of the highest expected Dice.
        "mixed" takes the first where its probability is at least 0.1, and otherwise the second.
        "auto" is "mixed" if the training sets are very varied and there is no bias, else "map".
    tune : "dice", "equal", "micro_f1" or "macro_f1" chooses the penalties and the way of decoding
        on folds of the training data, and calibrates the probabilities there.
    precision : give each label only where held-out rows show this precision for it.
    scale : whether to make the features' units irrelevant, and rows equally long.
    separator : what divides a label into its path. None reads labels flat.
    taxonomy : the paths of a declared hierarchy.
    combinations : which combinations of coarse classes are allowable: those "seen" in training,
        any ("open"), "auto" for the one that suits the data, a largest size, or a list of lists
        of classes.
    never, requires : pairs of coarse classes. No set has both of a pair in `never`, and one that
        has the first of a pair in `requires` has the second. Training leaves out the rows that
        break a rule, and lists them in `left_out_`.
    inner_labels : a label on an inner node is its "own" class, or some label "below" it.
    encoder : a Hugging Face encoder, by name or folder, whose frozen vectors of the texts are
        added to their words.
    fine_tune : also train the upper half of the encoder's layers. `held_out_losses_` then shows
        the loss before that, and at each check.
    select, select_min_count : for each feature group, how many features of the highest entropy
        to keep, among those in that many rows.
    warm_start : start from the last fit's weights, matched by the names of features and labels.
    max_iter, tol : the most L-BFGS steps, and the relative gain per step at which to stop.
    random_state : the seed of the folds that `tune` makes, and of a kernel's centres.
    n_jobs : threads; -1 uses all cores. The result does not depend on it.

    The methods that predict take `known`: a dict such as `{"A": True, "B": False}` for each row,
    or one for all. Their answers are then conditional on it. A label stands for itself or any
    label below it. In y, such a dict leaves the other labels unknown, as does NaN in a 0/1 matrix.
    """

    takes_partial_sets = True
    held_out_losses_: list[float]

    def __init__(
        self,
        l2: float = 1.0,
        bias: float = 0.0,
        degree: int = 1,
        decode: Decoder = "auto",
        tune: TuningMetric | None = None,
        scale: bool = True,
        separator: str | None = ".",
        n_jobs: int | None = -1,
        *,
        l1: float = 0.0,
        precision: float | None = None,
        adaptive: bool | None = None,
        kernel: Literal["auto", "linear", "rbf"] = "auto",
        taxonomy: Sequence[str] | None = None,
        combinations: Combinations = "auto",
        never: Sequence[tuple[str, str]] | None = None,
        requires: Sequence[tuple[str, str]] | None = None,
        inner_labels: Literal["own", "below"] = "own",
        encoder: str | None = None,
        fine_tune: bool = False,
        select: Mapping[str, int] | None = None,
        select_min_count: int = 5,
        warm_start: bool = False,
        max_iter: int = 1000,
        tol: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.l2, self.l1, self.bias, self.degree = l2, l1, bias, degree
        self.decode, self.tune, self.scale = decode, tune, scale
        self.separator, self.taxonomy = separator, taxonomy
        self.combinations, self.inner_labels = combinations, inner_labels
        self.never, self.requires = never, requires
        self.encoder, self.precision, self.kernel = encoder, precision, kernel
        self.fine_tune, self.select, self.select_min_count = fine_tune, select, select_min_count
        self.warm_start, self.max_iter, self.tol = warm_start, max_iter, tol
        self.adaptive, self.random_state, self.n_jobs = adaptive, random_state, n_jobs

    def _rows_to_leave_out(
        self, gold: list[LabelSet], ids: Sequence[Any], labels: list[str], taxonomy: Taxonomy
    ) -> dict[int, str]:
        rules = checked_rules(self.never, self.requires)
        check_classes(rules, labels, taxonomy)
        return rows_that_break(rules, gold, ids, taxonomy) if rules else {}

    def _fit(self, rows: TrainingRows[Instances]) -> None:
        instances, gold, weights, groups = rows.x, list(rows.gold), rows.weights, rows.groups
        with Workers(self.n_jobs) as workers:
            candidates = self._candidate_features(instances, weights)
            vectoriser, training = candidates[0]
            new_trainer = partial(self._trainer, workers)
            trainer = new_trainer(training.matrix, gold, weights)
            goal, tuned = self._tuning_goal(), None
            if self.tune or self.precision:
                tuners = []
                for features, each in candidates:
                    own = each.matrix, gold, weights, groups
                    own_goal = goal._replace(tries_l1=False) if features.kernel else goal
                    tuners.append(
                        Tuner(new_trainer, trainer.forest, *own, self.random_state, own_goal)
                    )
                chosen, tuned = choose_among(tuners)
                if chosen:
                    vectoriser, training = candidates[chosen]
                    trainer = new_trainer(training.matrix, gold, weights)
            settings = tuned or goal.given
            fit = trainer.fit(settings.l2, settings.l1, self._warm_solution(vectoriser, trainer))
        fit = fit._replace(weights=training.to_feature_weights(fit.weights))
        self._keep(vectoriser, trainer, fit, tuned)
        if self.fine_tune:
            assert vectoriser.vectors and instances.texts is not None
            vectors, width = vectoriser.vectors, vectoriser.width
            shared, spans = np.arange(width - len(vectors), width), Spans.of_texts(instances.texts)
            columns = VectorColumns(spans, vectors.components, shared, np.empty(0, int))
            grouped = replace(rows.with_x(training.matrix), groups=inner_groups(instances, groups))
            encoder = fine_tune_encoder(vectors.encoder, [Reader(self, grouped, columns)])
            vectoriser.vectors = replace(vectors, encoder=encoder)

    def _refit(self, rows: TrainingRows[Matrix]) -> LinearMap:
        """With this model's forest and settings."""
        with Workers(self.n_jobs) as workers:
            term = likelihood_term(self.forest_, rows.x, rows.gold, rows.weights, workers)
            counts = count_sets(rows.gold, rows.weights)
            fit = self._trainer_for(self.forest_, counts, term, workers).fit(self.l2_, self.l1_)
        weights = Weights(fit.weights.layout, fit.weights.values / np.float32(self.temperature_))
        return weights, fit.constants / self.temperature_

    def _candidate_features(
        self, instances: Instances, weights: np.ndarray
    ) -> list[tuple[Vectoriser, TrainingMatrix]]:
        """The features to train on or, where a kernel may pay, two for `tune` to choose from."""
        vectoriser = self._new_vectoriser()
        vectoriser.fine_tune = self.fine_tune
        training = vectoriser.fit(instances, weights, gram=not (self.l1 or self.warm_start))
        candidates = [] if self.kernel == "rbf" else [(vectoriser, training)]
        may_try = self.kernel == "auto" and self.tune and not self.l1
        if self.kernel == "rbf" or (may_try and vectoriser.kernel_may_pay(training.matrix)):
            candidates.append(vectoriser.with_kernel(training.matrix, self.random_state))
        return candidates

    def _tuning_goal(self) -> TuningGoal:
        given = Tuned(float(self.l2), float(self.l1), self.bias, self.decode)
        # Degree 2 may be fitted through a Gram matrix, where l1 would mean something else.
        return TuningGoal(self.tune, self.precision, given, not self.l1 and self.degree == 1)

    def _trainer(
        self, workers: Workers, matrix: Matrix, gold: list[LabelSet], weights: np.ndarray
    ) -> Trainer:
        counts = count_sets(gold, weights)
        forest = self._new_forest(counts)
        term = likelihood_term(forest, matrix, gold, weights, workers)
        return self._trainer_for(forest, counts, term, workers)

    def _trainer_for(
        self, forest: Forest, counts: Mapping[LabelSet, float], term: DataTerm, workers: Workers
    ) -> Trainer:
        adaptive = self._uses_adaptive_penalty(self.adaptive)
        return Trainer(forest, counts, term, workers, self.tol, self.max_iter, adaptive)

    def _new_forest(self, counts: Mapping[LabelSet, float]) -> Forest:
        given, rules = self.combinations, checked_rules(self.never, self.requires)
        combinations = int(given) if isinstance(given, Integral) else given
        return forest_for(counts, self.taxonomy_, combinations, rules, self.inner_labels == "own")

    def _warm_solution(self, vectoriser: Vectoriser, trainer: Trainer) -> Fit | None:
        if not (self.warm_start and hasattr(self, "scorer_")) or vectoriser.kernel:
            return None
        earlier = self.forest_, self.scorer_, self.offsets_, self.temperature_
        return carried_over(*earlier, vectoriser, trainer)

    def _keep(
        self, vectoriser: Vectoriser, trainer: Trainer, fit: Fit, tuned: Tuned | None = None
    ) -> None:
        forest, self._has_varied_sets = trainer.forest, trainer.singleton_share > _MOST_SINGLETONS
        self._tuned, self.forest_, self.objective_ = tuned, forest, fit.value
        self.l2_, self.temperature_ = (tuned.l2, tuned.temperature) if tuned else (self.l2, 1.0)
        self.l1_ = (tuned or self).l1
        intercepts, self.offsets_ = np.split(fit.constants / self.temperature_, [forest.columns])
        weights = Weights(fit.weights.layout, fit.weights.values / np.float32(self.temperature_))
        if self.l1_:
            weights = Weights.from_sparse(weights.matrix)
        self.scorer_ = LinearScorer(vectoriser, weights, intercepts)
        self._record_steps(fit.steps, fit.converged, "raise l2")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("l2", self.l2, 0)
        check_number("l1", self.l1, 0)
        check_choice("warm_start", self.warm_start, (True, False))
        check_choice("adaptive", self.adaptive, (None, True, False))
        check_choice("kernel", self.kernel, ("auto", "linear", "rbf"))
        if self.kernel == "rbf" and self.degree == 2:
            raise InputError('`kernel="rbf"` and `degree=2` are alternatives: give one of them')
        check_choice("fine_tune", self.fine_tune, (True, False))
        if self.fine_tune:
            check_fine_tuning(self.encoder, self.kernel, self.precision)
        check_choice("tune", self.tune, (None, *TUNING_METRICS))
        if self.precision is not None:
            check_number("precision", self.precision, 0, above=True, below=1)
        check_choice("inner_labels", self.inner_labels, ("own", "below"))
        checked_rules(self.never, self.requires)
        check_count("max_iter", self.max_iter, 1)
        if self.tol is not None:
            check_number("tol", self.tol, 0)
        if isinstance(self.combinations, str):
            check_choice("combinations", self.combinations, ("auto", "seen", "open"))
        elif not isinstance(self.combinations, list | tuple):
            check_count("combinations", self.combinations, 1)
        elif not all(map(is_combination, self.combinations)):
            raise InputError("combinations must be lists of classes, as in [['A'], ['A', 'B']]")


class Reader(NamedTuple):
    """A fitted CRF whose features hold an encoder's vectors, with the rows of that fit."""

    ranker: CRFRanker
    rows: TrainingRows[Matrix]
    columns: VectorColumns
    rescale: bool = True  # as in `Task`


def fine_tune_encoder(encoder: Encoder, readers: Sequence[Reader]) -> Encoder:
    """The encoder, trained once for all its readers, which get weights to match."""
    from crfrank.models.fine_tuning.training import fine_tune  # late: it loads torch

    tasks = [
        Task(r.forest_, rows, columns, r._refit, rescale) for r, rows, columns, rescale in readers
    ]
    encoder, results = fine_tune(encoder, tasks, readers[0].ranker.random_state or 0)
    for (ranker, *_), (losses, linear_map) in zip(readers, results, strict=True):
        ranker.held_out_losses_ = losses
        if linear_map:
            weights, constants = linear_map
            intercepts, ranker.offsets_ = np.split(constants, [ranker.forest_.columns])
            ranker.scorer_ = replace(ranker.scorer_, weights=weights, intercepts=intercepts)
    return encoder
