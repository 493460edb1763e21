"""The estimator that ranks whole label sets."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import chain, starmap
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from crfrank.errors import InputError
from crfrank.features.vectoriser import TrainingMatrix, Vectoriser
from crfrank.forest.building import count_sets, forest_for
from crfrank.forest.combinations import Combinations
from crfrank.forest.conditions import Conditions
from crfrank.forest.forest import Forest
from crfrank.forest.marginals import MarginalQuery
from crfrank.forest.posterior import Posterior, Ranking
from crfrank.forest.rule_settings import check_classes, checked_rules, rows_that_break
from crfrank.forest.taxonomy import LabelSet, Taxonomy, TaxonomyNode
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.linear import Fit
from crfrank.learn.products import Matrix
from crfrank.learn.terms import DataTerm
from crfrank.learn.weights import Weights
from crfrank.models.ancestors import ranked_with_ancestors, with_ancestors
from crfrank.models.base import PredictedBatch, Prediction
from crfrank.models.crf_training import Trainer
from crfrank.models.cut_sets import probabilities_of, sets_above_cuts
from crfrank.models.explaining import Explanation, explain_rows
from crfrank.models.forest_state import forest_from_state, forest_to_state, is_combination
from crfrank.models.linear_ranker import LinearRanker
from crfrank.models.linear_scorer import LinearScorer
from crfrank.models.parameters import check_choice, check_count, check_fine_tuning, check_number
from crfrank.models.tuning import TUNING_METRICS, Tuned, Tuner, TuningGoal, choose_among
from crfrank.models.warm_start import carried_over
from crfrank.rows.instances import Instances
from crfrank.rows.known_labels import read_conditions
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import Workers
from crfrank.scoring.bias import BiasChoices

Result = TypeVar("Result")

_DECODERS = ("auto", "map", "dice", "mixed")
_MOST_SINGLETONS = 0.25  # past this share of rows with a unique label set, "auto" decodes "mixed"


class CRFRanker(LinearRanker):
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

    kind = "crf"
    takes_partial_sets = True
    held_out_losses_: list[float]
    _tuned: Tuned | None

    def __init__(
        self,
        l2: float = 1.0,
        bias: float = 0.0,
        degree: int = 1,
        decode: str = "auto",
        tune: str | None = None,
        scale: bool = True,
        separator: str | None = ".",
        n_jobs: int | None = -1,
        *,
        l1: float = 0.0,
        precision: float | None = None,
        adaptive: bool | None = None,
        kernel: str = "auto",
        taxonomy: Sequence[str] | None = None,
        combinations: Combinations = "auto",
        never: Sequence[tuple[str, str]] | None = None,
        requires: Sequence[tuple[str, str]] | None = None,
        inner_labels: str = "own",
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

    def __setattr__(self, name: str, value: Any) -> None:
        """A bias or decoder that is set after tuning replaces the tuned one."""
        super().__setattr__(name, value)
        if name in ("bias", "decode") and (tuned := getattr(self, "_tuned", None)):
            # The tuned decoder goes in either case, since "dice" would ignore a new bias.
            self._tuned = tuned._replace(**{"decode": self.decode, name: value})

    @property
    def bias_(self) -> float:
        """The bias in use: the tuned one, until `bias` is set again."""
        self._check_fitted()
        return float((self._tuned or self).bias)

    @property
    def decode_(self) -> str:
        """The decoder in use, which is never "auto"."""
        self._check_fitted()
        decode = (self._tuned or self).decode
        check_choice("decode", decode, self._decoders)
        if decode == "auto":
            return "mixed" if self._has_varied_sets and not self.bias_ else "map"
        return decode

    @property
    def kernel_(self) -> str:
        """The kernel in use, which is never "auto"."""
        self._check_fitted()
        return "rbf" if self.scorer_.vectoriser.kernel else "linear"

    @property
    def cuts_(self) -> dict[str, float | None] | None:
        """With `precision` or tuning for F1, the probability that each label must exceed."""
        self._check_fitted()
        cuts = self._tuned and self._tuned.cuts
        return cuts.by_label(self.forest_.labels) if cuts else None

    @property
    def _decoders(self) -> tuple[str, ...]:
        return (*_DECODERS, "cuts") if self._tuned and self._tuned.cuts else _DECODERS

    def predict(self, X: Any, *, known: Any = None) -> Any:
        """The labels of each row, in the form that y had."""
        return self._in_form_of_y(self.predict_sets(X, known=known), X)

    def predict_sets(self, X: Any, *, known: Any = None) -> list[LabelSet]:
        """The labels of each row as a tuple of names, whatever form y had."""
        return list(chain.from_iterable(self._map_posteriors(self._decoded, X, known)))

    def predict_rows(
        self, X: Any, top: int = 0, *, min_marginal: float = 0.0, known: Any = None
    ) -> list[Prediction]:
        check_count("top", top)
        check_number("min_marginal", min_marginal, 0)
        query = MarginalQuery.of(self.forest_, self._nodes(None))
        predictions = partial(self._predictions, query, top, min_marginal)
        batches = self._map_posteriors(predictions, X, known)
        return list(chain.from_iterable(batches))

    def predict_proba(self, X: Any, labels: Any = None, *, known: Any = None) -> np.ndarray:
        """For each row and each of `classes_`, the probability of that label or one below it.

        `labels` names any nodes of the taxonomy to answer for instead.
        """
        nodes = self._nodes(labels)
        marginals = partial(Posterior.marginals, labels=MarginalQuery.of(self.forest_, nodes))
        return np.concatenate(self._map_posteriors(marginals, X, known))

    def top_labels(self, X: Any, k: int = 5, *, known: Any = None) -> list[list[tuple[Any, float]]]:
        """For each row, its `k` likeliest labels as (label, probability), the best first."""
        check_count("k", k, 1)
        nodes = self._nodes(None)
        query = MarginalQuery.of(self.forest_, nodes)
        batches = self._map_posteriors(lambda p: self._likeliest(p.marginals(query), k), X, known)
        return list(chain.from_iterable(batches))

    def set_probabilities(self, X: Any, sets: Sequence[Sequence[Any]]) -> np.ndarray:
        """The probability of one given set for each row: 0 if the model does not allow it."""
        instances = self._instances(X)
        named = self.taxonomy_.reduce_each([tuple(map(str, labels)) for labels in sets])
        if len(named) != len(instances):
            raise InputError(f"X has {len(instances)} rows, but there are {len(named)} sets")

        def run(rows: slice, scores: np.ndarray) -> np.ndarray:
            return probabilities_of(Posterior(self.forest_, scores, self.offsets_), named[rows])

        return np.concatenate(self.scorer_.map_batches(run, instances, self.n_jobs))

    def map_predictions(
        self,
        function: Callable[[PredictedBatch], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
    ) -> list[Result]:
        instances, query = self._instances(X), MarginalQuery.of(self.forest_, nodes)

        def run(rows: slice, scores: np.ndarray) -> Result:
            posterior = Posterior(self.forest_, scores, self.offsets_)
            sets, marginals = (
                self._decoded(posterior),
                posterior.marginals(query) if nodes else None,
            )
            probabilities = probabilities_of(posterior, sets).tolist()
            return function(PredictedBatch(rows, sets, probabilities, marginals))

        return self.scorer_.map_batches(run, instances, self.n_jobs)

    def rank(
        self, X: Any, k: int = 5, *, known: Any = None
    ) -> list[list[tuple[tuple[Any, ...], float]]]:
        """For each row, its `k` most probable sets as (labels, probability), the best first."""
        check_count("k", k, 1)
        batches = self._map_posteriors(partial(self._ranked, k=k), X, known)
        rankings = list(chain.from_iterable(batches))
        given = dict(zip(self.label_names_, self._label_form.classes, strict=True))
        if all(isinstance(label, str) for label in given.values()):
            return rankings
        return [[(tuple(map(given.get, names)), p) for names, p in row] for row in rankings]

    def bias_choices(self, X: Any) -> BiasChoices:
        """The most probable sets under every value of the bias at once."""
        batches = self._map_posteriors(Posterior.single_and_multi, X)
        return BiasChoices.concatenate(starmap(BiasChoices, batches))

    def explain(self, X: Any, k: int = 5, *, known: Any = None) -> list[Explanation]:
        """For each row, its `k` best sets, and the features that put the first above the second."""
        check_count("k", k, 1)
        instances, conditions = self._read_rows(X, known)
        return explain_rows(self.forest_, self.scorer_, self.offsets_, instances, k, conditions)

    def _predictions(
        self, query: MarginalQuery, top: int, min_marginal: float, posterior: Posterior
    ) -> list[Prediction]:
        sets = self._decoded(posterior)
        probabilities = probabilities_of(posterior, sets).tolist()
        marginals = self._by_label(posterior.marginals(query), min_marginal)
        rankings = self._ranked(posterior, top) if top else [[] for _ in sets]
        return list(map(Prediction, sets, probabilities, marginals, rankings))

    def _ranked(self, posterior: Posterior, k: int) -> list[Ranking]:
        return ranked_with_ancestors(posterior, k, self._label_ancestors)

    def _decoded(self, posterior: Posterior) -> list[LabelSet]:
        return with_ancestors(self._decoder_sets(posterior), self._label_ancestors)

    def _decoder_sets(self, posterior: Posterior) -> list[LabelSet]:
        if self.decode_ == "cuts":
            assert self._tuned and self._tuned.cuts
            return sets_above_cuts(posterior, self._tuned.cuts)
        if self.decode_ == "map":
            return posterior.most_probable(self.bias_)
        return posterior.best_expected_dice() if self.decode_ == "dice" else posterior.mixed()

    def _map_posteriors(
        self, function: Callable[[Posterior], Result], X: Any, known: Any = None
    ) -> list[Result]:
        """`function` of the posterior of each batch of rows."""
        instances, conditions = self._read_rows(X, known)

        def run(rows: slice, scores: np.ndarray) -> Result:
            own = conditions and conditions.rows(rows)
            return function(Posterior(self.forest_, scores, self.offsets_, own))

        return self.scorer_.map_batches(run, instances, self.n_jobs)

    def _read_rows(self, X: Any, known: Any) -> tuple[Instances, Conditions | None]:
        instances = self._instances(X)
        labels = self.forest_, self.label_names_, self._label_ancestors
        return instances, read_conditions(known, X, len(instances), *labels)

    def _rows_to_leave_out(
        self, gold: list[LabelSet], ids: Sequence[Any], labels: list[str], taxonomy: Taxonomy
    ) -> dict[int, str]:
        rules = checked_rules(self.never, self.requires)
        check_classes(rules, labels, taxonomy)
        return rows_that_break(rules, gold, ids, taxonomy) if rules else {}

    def _fit(
        self,
        instances: Instances,
        gold: list[LabelSet],
        weights: np.ndarray,
        groups: list[Hashable] | None,
    ) -> None:
        with Workers(self.n_jobs) as workers:
            candidates = self._candidate_features(instances, weights)
            vectoriser, training = candidates[0]
            new_trainer = partial(self._trainer, workers)
            trainer = new_trainer(training.matrix, gold, weights)
            goal, tuned = self._tuning_goal(), None
            if self.tune or self.precision:
                tuners = []
                for features, each in candidates:
                    rows = each.matrix, gold, weights, groups
                    own_goal = goal._replace(tries_l1=False) if features.kernel else goal
                    tuners.append(
                        Tuner(new_trainer, trainer.forest, *rows, self.random_state, own_goal)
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
            from crfrank.models.fine_tuning import Rows, fine_tune_on_texts  # late: it loads torch

            fine_tune_on_texts(self, instances, Rows(training.matrix, gold, weights, groups))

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

    def _column_names(self) -> list[str]:
        return self.forest_.column_names()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("l2", self.l2, 0)
        check_number("l1", self.l1, 0)
        check_number("bias", self.bias)
        check_choice("decode", self.decode, _DECODERS)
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

    def _state(self) -> State:
        return {
            **forest_to_state(self.forest_),
            "scorer": self.scorer_.to_state(),
            "offsets": self.offsets_,
            "tuned": self._tuned and self._tuned.to_state(),
            "varied": self._has_varied_sets,
            "l2": self.l2_,
            "steps": self.n_iter_,
            "objective": self.objective_,
        }

    def _restore(self, state: State) -> None:
        self.forest_ = forest = forest_from_state(
            state, self._checked_labels(state), self.taxonomy_
        )
        self.scorer_ = LinearScorer.from_state(state["scorer"], forest.columns)
        shape = (forest.n_constants - forest.columns,)
        self.offsets_ = checked_array(state, "offsets", np.float64, shape)
        expect(np.abs(self.offsets_).max() < 1e15, "offsets")
        self._tuned = (
            Tuned.from_state(state["tuned"], len(forest.labels)) if state["tuned"] else None
        )
        self.l1_ = (self._tuned or self).l1
        if self._tuned:
            check_number("bias", self._tuned.bias)
            check_choice("decode", self._tuned.decode, self._decoders)
        self.temperature_ = float(self._tuned.temperature) if self._tuned else 1.0
        self.l2_, self.n_iter_ = float(state["l2"]), int(state["steps"])
        self.objective_, self._has_varied_sets = float(state["objective"]), bool(state["varied"])
