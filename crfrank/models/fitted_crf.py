"""What a trained CRF answers, and what it saves."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.conditions import Conditions
from crfrank.forest.marginals import MarginalQuery
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import LabelSet, TaxonomyNode
from crfrank.models.decoding.cut_sets import probabilities_of, sets_above_cuts
from crfrank.models.decoding.posteriors import ForestPosterior
from crfrank.models.decoding.tuned import Tuned
from crfrank.models.explaining import Explanation, explain_rows
from crfrank.models.linear_ranker import ProbabilisticRanker
from crfrank.models.linear_scorer import LinearScorer
from crfrank.models.parameters import check_choice, check_count, check_number
from crfrank.models.saving.forest_state import forest_from_state, forest_to_state
from crfrank.rows.arrays.known_labels import read_conditions
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_array, expect
from crfrank.scoring.bias import BiasChoices

Result = TypeVar("Result")

Decoder = Literal["auto", "map", "dice", "mixed"]
_DECODERS = get_args(Decoder)
# Those of `CRFRanker` that prediction reads, or that loading checks.
_PARAMETERS = (
    *("l1", "bias", "decode", "n_jobs", "separator", "taxonomy"),
    *("degree", "scale", "encoder", "select", "select_min_count"),
)


class FittedCRF(ProbabilisticRanker):
    """`CRFRanker` without training, and so without scikit-learn, whose import takes a second."""

    kind = "crf"
    l1: float
    bias: float
    decode: Decoder
    _tuned: Tuned | None

    def __init__(self, **parameters: Any) -> None:
        for name in _PARAMETERS:
            setattr(self, name, parameters[name])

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

    def set_probabilities(self, X: Any, sets: Sequence[Sequence[Any]]) -> np.ndarray:
        """The probability of one given set for each row: 0 if the model does not allow it."""
        instances = self._instances(X)
        named = self.taxonomy_.reduce_each([tuple(map(str, labels)) for labels in sets])
        if len(named) != len(instances):
            raise InputError(f"X has {len(instances)} rows, but there are {len(named)} sets")

        def run(rows: slice, posterior: ForestPosterior) -> np.ndarray:
            return probabilities_of(posterior.exact, named[rows])

        return np.concatenate(self._map_posteriors(run, X))

    def rank(
        self, X: Any, k: int = 5, *, known: Any = None
    ) -> list[list[tuple[tuple[Any, ...], float]]]:
        """For each row, its `k` most probable sets as (labels, probability), the best first."""
        check_count("k", k, 1)
        rankings = self._map_rows(lambda posterior: posterior.ranked(k), X, known=known)
        if self._label_form.classes == self.label_names_:
            return rankings
        given = dict(zip(self.label_names_, self._label_form.classes, strict=True))
        return [[(tuple(map(given.get, names)), p) for names, p in row] for row in rankings]

    def bias_choices(self, X: Any) -> BiasChoices:
        """The most probable sets under every value of the bias at once."""
        batches = self._map_posteriors(lambda _, posterior: posterior.exact.single_and_multi(), X)
        return BiasChoices.concatenate(starmap(BiasChoices, batches))

    def explain(self, X: Any, k: int = 5, *, known: Any = None) -> list[Explanation]:
        """For each row, its `k` best sets, and the features that put the first above the second."""
        check_count("k", k, 1)
        instances, conditions = self._read_rows(X, known)
        return explain_rows(self.forest_, self.scorer_, self.offsets_, instances, k, conditions)

    def _map_posteriors(
        self,
        function: Callable[[slice, ForestPosterior], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        instances, conditions = self._read_rows(X, known)
        query = MarginalQuery.of(self.forest_, nodes)

        def run(rows: slice, scores: np.ndarray) -> Result:
            own = conditions and conditions.rows(rows)
            exact = Posterior(self.forest_, scores, self.offsets_, own)
            return function(
                rows, ForestPosterior(self._label_ancestors, exact, self._decoded, query)
            )

        return self.scorer_.map_batches(run, instances, self.n_jobs)

    def _decoded(self, posterior: Posterior) -> list[LabelSet]:
        if self.decode_ == "cuts":
            assert self._tuned and self._tuned.cuts
            return sets_above_cuts(posterior, self._tuned.cuts)
        if self.decode_ == "map":
            return posterior.most_probable(self.bias_)
        return posterior.best_expected_dice() if self.decode_ == "dice" else posterior.mixed()

    def _read_rows(self, X: Any, known: Any) -> tuple[Instances, Conditions | None]:
        instances = self._instances(X)
        labels = self.forest_, self.label_names_, self._label_ancestors
        return instances, read_conditions(known, X, len(instances), *labels)

    def _column_names(self) -> list[str]:
        return self.forest_.column_names()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("bias", self.bias)
        check_choice("decode", self.decode, _DECODERS)

    def _state(self) -> State:
        return {
            **forest_to_state(self.forest_),
            "scorer": self.scorer_.to_state(),
            "offsets": self.offsets_,
            "tuned": self._tuned and self._tuned.to_state(),
            "varied": self._has_varied_sets,
            "l2": self.l2_,
            "l1": self.l1_,
            "adaptivity": self.adaptive_,
            "temperature": self.temperature_,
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
        if self._tuned:
            check_number("bias", self._tuned.bias)
            check_choice("decode", self._tuned.decode, self._decoders)
        self.l1_, self.adaptive_ = float(state["l1"]), float(state["adaptivity"])
        self.temperature_ = float(state["temperature"])
        self.l2_, self.n_iter_ = float(state["l2"]), int(state["steps"])
        self.objective_, self._has_varied_sets = float(state["objective"]), bool(state["varied"])
