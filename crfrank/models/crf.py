"""The estimator that ranks whole label sets: its parameters, and training."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from crfrank.encoder.vectors import Encoder, Spans
from crfrank.errors import InputError, Notice
from crfrank.features.vectoriser import FeatureRows, TrainingMatrix, Vectoriser
from crfrank.forest.building import count_sets, forest_for, singleton_share
from crfrank.forest.combinations import Combinations
from crfrank.forest.forest import Forest
from crfrank.forest.opening import SAMPLED_ROWS, Opening
from crfrank.forest.rule_settings import check_classes, checked_rules, rows_that_break
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.forest.tied_classes import can_open_quickly
from crfrank.learn.linear import Fit
from crfrank.learn.products import Matrix, expanded
from crfrank.learn.shared import SharedWeights
from crfrank.learn.weights import Weights
from crfrank.models.base import Declared
from crfrank.models.estimator import Estimator
from crfrank.models.fine_tuning.task import Solution, Task, VectorColumns
from crfrank.models.fitted_crf import Decoder, FittedCRF
from crfrank.models.learner import ForestLikelihood, Trainer
from crfrank.models.parameters import check_choice, check_count, check_fine_tuning, check_number
from crfrank.models.penalised import Names, PenalisedRanker
from crfrank.models.saving.forest_state import is_combination
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.forest_tuner import ForestTuner
from crfrank.models.tuning.held_out import TrainingSet
from crfrank.models.tuning.tuner import (
    Choices,
    TuningGoal,
    TuningMetric,
    choose_among,
)
from crfrank.models.warm_start import carried_over
from crfrank.rows.instances import Instances
from crfrank.runtime.workers import Workers, blas_on_one_thread

_MOST_SINGLETONS = 0.25  # past this share of rows with a unique label set, "auto" decodes "mixed"
_GROWTH = 1.25
_NO_ROWS = (
    "there are no labelled rows, so this model only matches texts with the labels' names and "
    "descriptions. Its probabilities rest on no data: label some rows before you rely on them"
)


class CRFRanker(FittedCRF, PenalisedRanker, Estimator):
    """A conditional random field over all allowable sets of labels from a taxonomy.

    Parameters
    ----------
    l2, l1 : the penalties `l2 / 2 * weight ** 2` and `l1 * abs(weight)`. The second makes
        weights zero. For rows with text, "auto" chooses `l2` on held-out rows; otherwise it is 1.
    adaptive : whether `l2` is lighter on a weight whose feature goes with its label in the
        training data. A number from 0 to 1 says how much. By default it is as `scale`, and for
        texts chosen on held-out rows. Degree 2 never has it.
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
    risk : `predict_rows` abstains so that at most this share of the other rows' sets is wrong,
        with 90% confidence. Up to a third of the rows set `risk_rule_`, and are not trained on.
    scale : whether to make the features' units irrelevant, and rows equally long.
    separator : what divides a label into its path. None reads labels flat.
    taxonomy : the labels or paths of a declared hierarchy, or a dict from those to descriptions.
        Texts are matched with them, so a label needs no row, and neither does `fit`.
    combinations : which combinations of coarse classes are allowable: those "seen" in training,
        any ("open"), "auto" for any while favouring the seen, a largest size, or a list of
        lists of classes.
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
    random_state : the seed of the held-out folds, and of a kernel's centres.
    n_jobs : threads; -1 uses all cores. The result does not depend on it.

    The methods that predict take `known`: a dict such as `{"A": True, "B": False}` for each row,
    or one for all. Their answers are then conditional on it. A label stands for itself or any
    label below it. In y, such a dict leaves the other labels unknown, as does NaN in a 0/1 matrix.
    """

    takes_partial_sets = needs_no_rows = True
    usual_l2 = 1.0
    held_out_losses_: list[float]
    _choices: Choices
    _chosen_for: tuple[TuningGoal, list[int], int] | None = None  # with the sizes, and the rows

    def __init__(
        self,
        l2: float | Literal["auto"] = "auto",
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
        risk: float | None = None,
        adaptive: bool | float | None = None,
        kernel: Literal["auto", "linear", "rbf"] = "auto",
        taxonomy: Declared | None = None,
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
        self.encoder, self.kernel, self.precision, self.risk = encoder, kernel, precision, risk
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
        counts, self._has_text = count_sets(rows.gold, rows.weights), rows.x.texts is not None
        forest, opening, names = self._labelling(counts)
        candidates = self._candidate_features(rows, names)
        datasets = [self._training_set(rows, names, *candidate) for candidate in candidates]
        learner, goal = self._learner(ForestLikelihood(forest)), self._own_goal()
        with Workers(self.n_jobs) as workers, blas_on_one_thread():
            chosen, choices = 0, Choices(goal.first_guess)
            if recent := self._recent_choices(goal, forest, datasets[0]):
                choices = recent
            elif self._has_text or self.tune or self.precision:
                # The second candidate has a kernel, whose components l1 would not suit.
                goals = goal, goal._replace(tries_l1=False)
                settings = self.random_state, workers
                chosen, choices = choose_among(
                    [
                        ForestTuner(forest, opening, learner, data, own_goal, *settings)
                        for data, own_goal in zip(datasets, goals, strict=False)
                    ]
                )
                self._chosen_for = (goal, forest.sizes, len(rows))
            (vectoriser, training), data = candidates[chosen], datasets[chosen]
            trainer = learner.trainer(data.rows, workers, choices.vetoes)
            start = self._warm_solution(forest, vectoriser, trainer) or choices.start
            fit = trainer.fit(choices.penalty, start)
        fit = fit._replace(weights=training.to_feature_weights(fit.weights))
        self._keep_crf(forest, counts, vectoriser, fit, choices)
        if self.fine_tune:
            self._fine_tune(rows, data)
        if opening:
            sample = np.arange(0, len(rows), -(-len(rows) // SAMPLED_ROWS))
            self._open(opening, vectoriser.rows(rows.x[sample]))

    def _labelling(self, counts: Mapping[LabelSet, float]) -> tuple[Forest, Opening | None, Names]:
        """The forest to train, its opening for prediction, and the labels' names."""
        given, rules = self.combinations, checked_rules(self.never, self.requires)
        combinations = int(given) if isinstance(given, Integral) else given
        declared, is_own = self._labels_with_names(counts), self.inner_labels == "own"
        build = partial(
            forest_for, counts, self.taxonomy_, rules=rules, inner_is_own=is_own, declared=declared
        )
        opens, forest = given == "auto" and not self._label_ancestors, None
        opens = opens and can_open_quickly(rules, max(map(len, counts), default=1))
        if opens and self._has_text:
            # Words point at single labels, so texts gain from training on all sets.
            with suppress(InputError):
                forest = build("open")
            opens = False
        forest = forest or build(combinations)
        names = self._names(forest.labels, counts, forest.allows) if self._has_text else Names()
        return forest, Opening.of(forest, counts) if opens else None, names

    def _candidate_features(
        self, rows: TrainingRows[Instances], names: Names
    ) -> list[tuple[Vectoriser, TrainingMatrix]]:
        """The features to train on or, where a kernel may pay, two for `tune` to choose from."""
        vectoriser = self._new_vectoriser()
        vectoriser.fine_tune = self.fine_tune
        gram = not (self.l1 or self._starts_warm)
        training = vectoriser.fit(rows.x, rows.weights, gram, names.labels, names.examples)
        candidates = [] if self.kernel == "rbf" else [(vectoriser, training)]
        may_try = self.kernel == "auto" and self.tune and not self.l1
        if self.kernel == "rbf" or (may_try and vectoriser.kernel_may_pay(training.matrix)):
            candidates.append(vectoriser.with_kernel(training, self.random_state))
        return candidates

    def _own_goal(self) -> TuningGoal:
        # Degree 2 may be fitted through a Gram matrix, where l1 would mean something else.
        tries_l1 = not self.l1 and self.degree == 1 and self.kernel != "rbf"
        return self._goal(self.l1, tries_l1)

    @property
    def _starts_warm(self) -> bool:
        """The last fit may have seen the rows that a risk holds out."""
        return self.warm_start and not self.risk

    def _recent_choices(
        self, goal: TuningGoal, forest: Forest, data: TrainingSet
    ) -> Choices | None:
        """A warm start holds out rows again only once they have grown by a quarter."""
        if not (self._starts_warm and self._chosen_for) or goal.metric or goal.precision:
            return None
        *settings, rows = self._chosen_for
        if settings != [goal, forest.sizes] or not rows <= data.size < _GROWTH * rows:
            return None
        return self._choices._replace(rarities=data.rarities(len(forest.labels)))

    def _warm_solution(
        self, forest: Forest, vectoriser: Vectoriser, trainer: Trainer
    ) -> Fit | None:
        if not (self._starts_warm and hasattr(self, "scorer_")) or vectoriser.kernel:
            return None
        earlier = self.forest_, self.scorer_, self.offsets_, self.temperature_
        return carried_over(*earlier, forest, vectoriser, trainer.problem.constants.start)

    def _keep_crf(
        self,
        forest: Forest,
        counts: Mapping[LabelSet, float],
        vectoriser: Vectoriser,
        fit: Fit,
        choices: Choices,
    ) -> None:
        if not counts:
            warnings.warn(_NO_ROWS, Notice, stacklevel=4)
            counted = len(forest.labels), len(forest.sizes)
            choices = choices._replace(
                shared=SharedWeights.without_rows(*counted, bool(self.encoder))
            )
            fit = fit._replace(constants=np.zeros(forest.n_constants))
        self.forest_, self.objective_, self.l1_ = forest, fit.value, choices.penalty.l1
        self._has_varied_sets = singleton_share(counts) > _MOST_SINGLETONS
        self._tuned, self._choices = choices.decoding, choices.settings()
        self.temperature_ = 1 / choices.shared.scale if choices.shared else 1.0
        if self.l1_:
            fit = fit._replace(weights=Weights.from_sparse(fit.weights.matrix))
        label_rows = self._learner(ForestLikelihood(forest)).label_rows(counts)
        self.offsets_ = self._keep(vectoriser, fit, choices, label_rows)

    def _open(self, opening: Opening, sample: FeatureRows) -> None:
        scores = self.scorer_.linear_map.scores(sample)
        intercepts, self.offsets_ = opening.constants(
            self.scorer_.intercepts, self.offsets_, scores
        )
        self.forest_, self.scorer_ = opening.forest, replace(self.scorer_, intercepts=intercepts)

    def _fine_tune(self, rows: TrainingRows[Instances], data: TrainingSet) -> None:
        vectoriser, matrix = self.scorer_.vectoriser, expanded(data.rows.x)[: len(rows)]
        assert vectoriser.vectors and rows.x.texts is not None
        vectors, shared = vectoriser.vectors, np.arange(vectoriser.width)[data.encoder]
        columns = VectorColumns(
            Spans.of_texts(rows.x.texts), vectors.components, shared, np.empty(0, int)
        )
        encoder = fine_tune_encoder(vectors.encoder, [Reader(self, rows.with_x(matrix), columns)])
        vectoriser.vectors = replace(vectors, encoder=encoder)

    def _refit(self, rows: TrainingRows[Matrix]) -> Solution:
        """With this model's forest and choices."""
        learner = self._learner(ForestLikelihood(self.forest_))
        with Workers(self.n_jobs) as workers:
            trainer = learner.trainer(rows.with_x(rows.x), workers)
            fit = trainer.fit(self._choices.penalty)
        encoder = self.scorer_.vectoriser.encoder_features
        return self._solution(fit, self._choices, trainer.label_rows, encoder)[0][:2]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("l1", self.l1, 0)
        check_choice("warm_start", self.warm_start, (True, False))
        check_choice("kernel", self.kernel, ("auto", "linear", "rbf"))
        if self.kernel == "rbf" and self.degree == 2:
            raise InputError('`kernel="rbf"` and `degree=2` are alternatives: give one of them')
        check_choice("fine_tune", self.fine_tune, (True, False))
        if self.fine_tune:
            check_fine_tuning(self.encoder, self.kernel, self.precision)
        check_choice("inner_labels", self.inner_labels, ("own", "below"))
        checked_rules(self.never, self.requires)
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
    for (ranker, *_), (losses, solution) in zip(readers, results, strict=True):
        ranker.held_out_losses_ = losses
        if solution:
            weights, constants = solution
            intercepts, ranker.offsets_ = np.split(constants, [ranker.forest_.columns])
            ranker.scorer_ = replace(ranker.scorer_, weights=weights, intercepts=intercepts)
    return encoder
