"""What every estimator shares: reading X and y, predicting in the form of y, scoring and saving."""

import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.features.familiarity.rows import Familiarity
from crfrank.features.vectoriser import Vectoriser
from crfrank.forest.partial import any_partial, never_absent, unknown_in
from crfrank.forest.taxonomy import Ancestors, LabelPath, LabelSet, Taxonomy, TaxonomyNode, lineage
from crfrank.models.decoding.ancestors import with_ancestors
from crfrank.models.decoding.posteriors import BatchPosterior
from crfrank.models.parameters import check_count, check_number, check_seed
from crfrank.models.predictions import PredictedBatch, Prediction
from crfrank.models.provenance import Provenance
from crfrank.models.risk import RiskRule, hold_out
from crfrank.models.safeguards import Safeguards
from crfrank.models.saving.archive import write_model
from crfrank.models.training_rows import TrainingRows
from crfrank.rows.arrays.inputs import InputForm
from crfrank.rows.arrays.labels import LabelForm, label_strings
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.schema import Schema
from crfrank.rows.tables import roles as role
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.state import State, checked_strings, expect
from crfrank.runtime.strings import listing
from crfrank.scoring.folds import inner_groups
from crfrank.scoring.metrics import row_scores

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from scipy import sparse

Result = TypeVar("Result")
Declared: TypeAlias = Sequence[str] | Mapping[str, str | None]  # paths, or paths and descriptions
# In the form that y had: a list of tuples of labels, an array, a sparse matrix or a frame.
Labels: TypeAlias = "list[tuple[Any, ...]] | np.ndarray | sparse.csr_array | Series | DataFrame"

_MANY_UNKNOWN = 10  # rows; among fewer, a fold may lack the one that settles a label


class Ranker:
    """A predictor of label sets.

    Subclasses see only `Instances` and tuples of label names. They give `kind`, `_fit`,
    `_map_posteriors`, `_state` and `_restore`, and may extend `_check_parameters`.
    """

    kind: ClassVar[str]  # in the model file
    takes_partial_sets: ClassVar[bool] = False
    reads_names: ClassVar[bool] = False  # whether it matches texts with labels that have no row
    needs_no_rows: ClassVar[bool] = False
    get_params: Callable[..., dict[str, Any]]  # these two come from `Estimator`
    set_params: Callable[..., Self]
    _fitted = False
    separator: str | None
    taxonomy: Declared | None
    provenance_: Provenance | None = None
    _safeguards = Safeguards()

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Sequence[Hashable] | None = None,
    ) -> Self:
        """Train. Rows of one of the `groups` stay together in any folds that training makes.

        A `Dataset` brings its own labels, groups and taxonomy, and its schema.
        """
        self._check_parameters()
        data = X if isinstance(X, Dataset) else None
        has_own_labels = y is None
        if data is not None:
            X = data.instances
            y = data.gold if y is None else y
            groups = data.groups if groups is None else groups
        from_names = self.needs_no_rows and _is_empty(X) and bool(self._hierarchy(data)[1])
        if from_names:
            X, y = Instances(np.empty((0, 0), np.float32), texts=[]), []
        input_form, given = InputForm.read_training(X)
        instances, schema = given.instances, (data or given).schema
        groups = given.groups if groups is None else groups
        if tagged := _tagged_rows(y, None):
            y, schema = tagged.gold, replace(schema, tag_marks=tagged.schema.tag_marks)
        label_form, gold = LabelForm.read(y)
        weights = np.ones(0) if from_names else _checked_weights(sample_weight, len(instances))
        groups = None if groups is None else list(groups)
        for name, column in (("y", gold), ("groups", groups)):
            if column is not None and len(column) != len(instances):
                raise InputError(f"X has {len(instances)} rows, but {name} has {len(column)}")
        if not self.takes_partial_sets and any_partial(gold):
            self._refuse_unknown(gold, data)
        rows = TrainingRows(instances, gold, weights, groups)
        ids = data.ids if data else range(len(gold))
        rows, ids = _without(rows, ids, np.flatnonzero(weights == 0).tolist())
        if data is not None and has_own_labels:
            taxonomy = self.taxonomy_for(data)
        else:
            taxonomy = label_form.infer_taxonomy(rows.gold, *self._hierarchy(data))
        settled = taxonomy.settle_unknown(rows.gold, label_form.names)
        reduced = taxonomy.reduce_each(settled)
        limits.SET_SIZE.check(max(map(len, reduced), default=0))
        lists_ancestors = label_form.is_indicator and reduced != settled
        rows = replace(rows, gold=reduced)
        left_out = self._rows_to_leave_out(
            reduced, ids, [*label_form.names, *schema.labels], taxonomy
        )
        self.left_out_ = {ids[row]: reason for row, reason in left_out.items()}
        rows, _ = _without(rows, ids, list(left_out))
        reads_names = self.reads_names and instances.texts is not None
        if reads_names:
            label_form = label_form.with_declared(taxonomy)
        self._descriptions = self._described(data, taxonomy)
        _refuse_labels_never_absent(rows.gold, data)
        risk, held = getattr(self, "risk", None), None
        if reads_names or any(getattr(self, name, None) for name in ("tune", "precision", "risk")):
            rows = replace(rows, groups=inner_groups(rows.x, rows.groups))
        if risk:
            rows, held = hold_out(rows, risk, getattr(self, "random_state", 0))
        # A fit that fails must not leave an old model answering with new labels.
        self._fitted = False
        self._set_forms(input_form, label_form, taxonomy, lists_ancestors)
        self.schema_, self._label_ancestors = (
            schema,
            _among(data.ancestors if data else {}, label_form),
        )
        self.converged_ = True
        self.metadata_: dict[str, Any] = {}
        self._fit(rows)
        self.provenance_ = Provenance.now(data.source if data else None, len(rows))
        rule, precision = RiskRule(risk) if risk else None, getattr(self, "precision", None)
        if reads_names and rows.groups is None:  # no row is a copy, so none need be sought again
            rows = replace(rows, groups=list(range(len(rows))))
        self._safeguards = Safeguards(self._fit_familiarity(rows), rule, bool(precision))
        self._fitted = True
        if risk and held:
            self._safeguards = self._safeguards._replace(risk_rule=self._rule_for(risk, held))
        return self

    def _fit_familiarity(self, rows: TrainingRows[Instances]) -> Familiarity | None:
        vectoriser = self._vectoriser
        return (
            Familiarity.fit(vectoriser, rows.x, rows.groups, self._label_phrases())
            if vectoriser
            else None
        )

    def _label_phrases(self) -> list[str]:
        """A text in the words of the labels' names or descriptions is not foreign."""
        names = [re.sub(r"[\W_]+", " ", label) for label in self.label_names_]
        return [*names, *filter(None, self._descriptions.values())]

    def _rule_for(self, risk: float, held: TrainingRows[Instances]) -> RiskRule:
        def answers(batch: PredictedBatch) -> tuple[np.ndarray, np.ndarray]:
            is_foreign = batch.familiarities.is_foreign if batch.familiarities else False
            gold = with_ancestors(list(held.gold[batch.rows]), self._label_ancestors)
            is_wrong = row_scores(gold, batch.sets, self.taxonomy_, "equal") < 1
            return np.where(is_foreign, np.nan, np.array(batch.probabilities)), is_wrong

        batches = self.map_predictions(answers, held.x)
        return RiskRule.fit(risk, held, *map(np.concatenate, zip(*batches, strict=True)))

    def predict(self, X: Any, *, known: Any = None) -> Labels:
        """The labels of each row, in the form that y had. Only the CRF takes `known`."""
        sets = self.predict_sets(X, known=known)
        if self._lists_ancestors:
            sets = self._with_labels_above(sets)
        return self._label_form.write(sets, X.index if hasattr(X, "iloc") else None)

    def predict_sets(self, X: Any, *, known: Any = None) -> list[LabelSet]:
        """The labels of each row as a tuple of names, whatever form y had."""
        if not self._safeguards.promises_precision:
            return self._map_rows(lambda posterior: posterior.sets, X, known=known)
        return list(
            chain.from_iterable(self._map_batches(lambda batch, _: batch.sets, X, (), known))
        )

    def predict_rows(
        self, X: Any, top: int = 0, *, min_marginal: float = 0.0, known: Any = None
    ) -> list[Prediction]:
        """Each row's labels, with the probabilities the model has and its `top` best sets.

        Marginals below `min_marginal` are left out.
        """
        check_count("top", top)
        check_number("min_marginal", min_marginal, 0)

        def predictions(batch: PredictedBatch, posterior: BatchPosterior) -> list[Prediction]:
            rows, marginals, found = len(batch.sets), batch.marginals, batch.familiarities
            columns = (
                batch.probabilities or repeat(None),
                [{} for _ in range(rows)]
                if marginals is None
                else self._by_label(marginals, min_marginal),
                posterior.ranked(top) if top else [[] for _ in range(rows)],
            )
            verdicts = (
                found.values.tolist() if found else [None] * rows,
                found.is_foreign.tolist() if found else [False] * rows,
                [False] * rows if batch.abstained is None else batch.abstained.tolist(),
            )
            return list(map(Prediction.judged, map(Prediction, batch.sets, *columns), *verdicts))

        return list(
            chain.from_iterable(self._map_batches(predictions, X, self._nodes(None), known))
        )

    @property
    def may_abstain(self) -> bool:
        """Whether the model was trained for a `risk` or a `precision`."""
        return self._safeguards.may_abstain

    @property
    def risk_rule_(self) -> RiskRule | None:
        """With `risk`, the least probability that is answered, and the share that reaches it."""
        self._check_fitted()
        return self._safeguards.risk_rule

    def map_predictions(
        self,
        function: Callable[[PredictedBatch], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
    ) -> list[Result]:
        """`function` of each batch of rows, in their order. Several threads may call it at once."""
        return self._map_batches(lambda batch, _: function(batch), X, nodes)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Mean Dice of the predicted and the true sets; with one label a row, the accuracy."""
        if y is None and isinstance(X, Dataset):
            X = X.labelled()
            y = X.gold
        predicted = self.predict_sets(X)
        if self._label_form.kind == "lists":
            trained = replace(self.schema_, labels=self.label_names_)
            y = tagged.gold if (tagged := _tagged_rows(y, trained)) else y
        gold = self._label_form.read_like(y)
        self._check_reachable(gold)
        dice = row_scores(gold, predicted, self.taxonomy_, "dice")
        return float(np.average(dice, weights=_checked_weights(sample_weight, len(dice))))

    def _check_reachable(self, gold: Sequence[LabelSet]) -> None:
        nodes, path = self.taxonomy_.nodes(self.label_names_), self.taxonomy_.path
        unseen = sum(bool(labels) and nodes.isdisjoint(map(path, labels)) for labels in gold)
        message = (
            f"{unseen:,} of {len(gold):,} rows have only labels that training lacked. If these are "
            "folds of rows sorted by label, pass cv=KFold(shuffle=True) or StratifiedKFold()"
        )
        if 2 * unseen > len(gold):
            raise InputError(message)
        if unseen and self._label_form.kind == "single":
            warnings.warn(message, Notice, stacklevel=3)

    def taxonomy_for(self, data: Dataset) -> Taxonomy:
        """How `fit(data)` would read the labels."""
        separator, declared = self._hierarchy(data)
        return replace(data, separator=separator, taxonomy=tuple(declared or ())).infer_taxonomy()

    def known_share(self, X: Any) -> float:
        """The share of X's non-zero values and words that the model has a feature for."""
        self._instances(X)
        return 1.0

    def frame_roles(self) -> dict[str, str]:
        """After a fit on a table, which columns are text, numeric, categorical and lists."""
        return {name: self.schema_.roles[name] for name in self.schema_.columns(*role.USED)}

    def input_names(self) -> Sequence[str]:
        """The names of the features that the model takes from its input, the text's apart."""
        return ()

    def save(self, path: PathName) -> None:
        """Write the model to one file, which `crfrank.load` reads."""
        write_model(path, self.kind, self.to_state())

    def to_state(self) -> State:
        self._check_fitted()
        return {
            "parameters": _as_json(self.get_params(deep=False)),
            "input": self._input_form.to_state(),
            "labels": self._label_form.to_state(),
            "separator": self.taxonomy_.separator,
            "declared": list(self.taxonomy_.declared),
            "lists_ancestors": self._lists_ancestors,
            "ancestors": list(self._label_ancestors.items()),
            "converged": bool(self.converged_),
            "schema": self.schema_.to_state(),
            "metadata": self.metadata_,
            "provenance": self.provenance_ and self.provenance_._asdict(),
            **self._safeguards.to_state(),
            "model": self._state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(**state["parameters"])
        model._check_parameters()
        separator = state["separator"]
        expect(separator is None or isinstance(separator, str), "separator")
        expect(isinstance(state["metadata"], dict), "metadata")
        model._set_forms(
            InputForm.from_state(state["input"]),
            LabelForm.from_state(state["labels"]),
            Taxonomy(separator, tuple(checked_strings(state, "declared"))),
            bool(state["lists_ancestors"]),
        )
        model.converged_, model.metadata_ = bool(state["converged"]), state["metadata"]
        model.schema_ = Schema.from_state(state["schema"])
        model.left_out_ = {}
        model._label_ancestors = _among(dict(state["ancestors"]), model._label_form)
        model._restore(state["model"])
        model._safeguards = Safeguards.from_state(state, model._vectoriser)
        if provenance := state.get("provenance"):
            model.provenance_ = Provenance.from_state(provenance)
        model._fitted = True
        return model

    @property
    def _vectoriser(self) -> Vectoriser | None:
        return self.scorer_.vectoriser if hasattr(self, "scorer_") else None

    def _fit(self, rows: TrainingRows[Instances]) -> None:
        """Train on rows of positive weight. Some of `label_names_` may occur in no gold set."""
        raise NotImplementedError

    def _rows_to_leave_out(
        self, gold: list[LabelSet], ids: Sequence[Any], labels: list[str], taxonomy: Taxonomy
    ) -> dict[int, str]:
        """The training rows that the settings rule out, each with the reason."""
        return {}

    def _refuse_unknown(self, gold: list[LabelSet], data: Dataset | None) -> None:
        reason = "only the CRF trains on unknown labels"
        if data is not None:
            data.refuse_unknown(reason)
        row, unknown = next((row, own) for row, own in enumerate(map(unknown_in, gold)) if own)
        raise InputError(f"row {row} of y does not say whether it has {unknown[0]!r}, and {reason}")

    def _map_posteriors(
        self,
        function: Callable[[slice, BatchPosterior], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        """`function` of each batch's rows and posterior, whose marginals are those of `nodes`.

        There is at least one batch.
        """
        raise NotImplementedError

    def _map_batches(
        self,
        function: Callable[[PredictedBatch, BatchPosterior], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        """As `_map_posteriors`, with each row's familiarity and whether the model abstains."""
        instances, vectoriser, found = self._instances(X), self._vectoriser, None
        if (familiarity := self._safeguards.familiarity) and vectoriser:
            found = familiarity.judge(vectoriser, instances)

        def run(rows: slice, posterior: BatchPosterior) -> Result:
            return function(self._safeguards.batch(rows, posterior, found, bool(nodes)), posterior)

        return self._map_posteriors(run, instances if known is None else X, nodes, known)

    def _map_rows(
        self,
        function: Callable[[BatchPosterior], list[Result]],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        """A result for each row, from `function` of the posterior of a batch."""
        batches = self._map_posteriors(lambda _, posterior: function(posterior), X, nodes, known)
        return list(chain.from_iterable(batches))

    def _by_label(self, marginals: np.ndarray, least: float) -> list[dict[str, float]]:
        """Each row's marginals by name, without those below `least`."""
        if not least:
            return [dict(zip(self.label_names_, row, strict=True)) for row in marginals.tolist()]
        rows, columns = np.nonzero(marginals >= least)
        names = list(map(self.label_names_.__getitem__, columns.tolist()))
        values = marginals[rows, columns].tolist()
        ends = pairwise(np.searchsorted(rows, np.arange(len(marginals) + 1)).tolist())
        return [dict(zip(names[a:b], values[a:b], strict=True)) for a, b in ends]

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Take back `_state()`, checking all of it. Labels and taxonomy are already in place."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        """Runs before fitting, and on the parameters in a model file."""
        if not isinstance(self.separator, str | None):
            raise InputError(f"separator must be a string or None, not {self.separator!r}")
        check_seed(getattr(self, "random_state", None))
        if (risk := getattr(self, "risk", None)) is not None:
            check_number("risk", risk, 0, above=True, below=1)
            if getattr(self, "precision", None):
                raise InputError(
                    "`risk=` is for whole sets and `precision=` for single labels: give one"
                )
        paths = () if self.taxonomy is None else self.taxonomy
        descriptions = paths.values() if isinstance(paths, Mapping) else ()
        if not (
            isinstance(paths, list | tuple | Mapping)
            and all(isinstance(path, str) for path in paths)
            and all(isinstance(description, str | None) for description in descriptions)
        ):
            raise InputError(
                "taxonomy must be a list of paths such as 'Result.cause', a dict from those to "
                "their descriptions, or None"
            )

    def _instances(self, X: Any, known: Any = None) -> Instances:
        """X, read for prediction by a learner that cannot use what is `known`."""
        self._check_fitted()
        if known is not None:
            raise InputError("only the CRF predicts with known labels")
        return self._input_form.read(X.instances if isinstance(X, Dataset) else X, self)

    def _nodes(self, labels: Iterable[Any] | None) -> Sequence[TaxonomyNode]:
        """The nodes of the taxonomy that a user names. By default, the labels."""
        self._check_fitted()
        if labels is None:
            return self.label_names_
        names = [labels] if isinstance(labels, str) else list(map(str, labels))
        taxonomy = self.taxonomy_
        known = taxonomy.nodes([*self.label_names_, *taxonomy.declared])
        if unknown := [name for name in names if taxonomy.path(name) not in known]:
            raise InputError(f"the model's taxonomy has no {listing(unknown)}")
        return [self._label_at.get(path, path) for path in map(taxonomy.path, names)]

    def _check_fitted(self) -> None:
        if not self._fitted:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    def _hierarchy(self, data: Dataset | None) -> tuple[str | None, Sequence[str] | None]:
        """The separator and the declared paths: the data's, where this model has the defaults."""
        if data is None:
            return self.separator, list(self.taxonomy or ())
        if self.taxonomy:
            is_written_alike = data.separator and any(data.separator in p for p in self.taxonomy)
            takes_separator = self.separator == "." and is_written_alike
            return data.separator if takes_separator else self.separator, list(self.taxonomy)
        if self.separator == ".":
            return data.separator, data.taxonomy
        return self.separator, data.taxonomy if self.separator == data.separator else None

    def _described(self, data: Dataset | None, taxonomy: Taxonomy) -> dict[LabelPath, str]:
        own = self.taxonomy if isinstance(self.taxonomy, Mapping) else {}
        given = {**(data.descriptions if data is not None else {}), **own}
        return {taxonomy.path(label): text for label, text in given.items() if text}

    def _set_forms(
        self, inputs: InputForm, labels: LabelForm, taxonomy: Taxonomy, lists_ancestors: bool
    ) -> None:
        self._input_form, self._label_form = inputs, labels
        self._lists_ancestors = lists_ancestors
        self.taxonomy_ = taxonomy
        self.classes_, self.label_names_ = labels.class_array, labels.names
        places: dict[tuple[str, ...], str] = {}
        for name in labels.names:
            if places.setdefault(taxonomy.path(name), name) != name:
                other = places[taxonomy.path(name)]
                raise InputError(f"{other!r} and {name!r} are the same label: write it one way")
        self._label_at = places
        for attribute in ("n_features_in_", "feature_names_in_"):
            if hasattr(self, attribute):
                delattr(self, attribute)
        if inputs.width is not None:
            self.n_features_in_ = inputs.width
        if inputs.columns is not None:
            self.feature_names_in_ = np.array(inputs.columns, object)

    def _with_labels_above(self, sets: list[LabelSet]) -> list[LabelSet]:
        def on_path(label: str) -> Iterable[str]:
            nodes = lineage(self.taxonomy_.path(label))
            return (self._label_at[node] for node in nodes if node in self._label_at)

        closed = {
            labels: tuple(dict.fromkeys(chain.from_iterable(map(on_path, labels))))
            for labels in set(sets)
        }
        return list(map(closed.__getitem__, sets))


def _is_empty(X: Any) -> bool:
    return isinstance(X, list | tuple | np.ndarray | Instances) and not len(X)


def _without(
    rows: TrainingRows[Instances], ids: Sequence[Any], left_out: list[int]
) -> tuple[TrainingRows[Instances], Sequence[Any]]:
    """The other rows, of which some must have a label, and their ids."""
    if left_out:
        kept = np.delete(np.arange(len(rows)), left_out)
        rows, ids = rows[kept], [ids[row] for row in kept.tolist()]
    if len(rows) + len(left_out) and not any(rows.gold):
        raise InputError("no row has a label, so there is nothing to learn")
    return rows, ids


def _refuse_labels_never_absent(gold: Sequence[LabelSet], data: Dataset | None) -> None:
    """Such a label would be given to every row, since nothing speaks against it."""
    if labels := [label for label, rows in never_absent(gold).items() if rows >= _MANY_UNKNOWN]:
        raise InputError(
            f"no row is known to lack {listing(labels)}, so every row would get it: add rows that "
            "lack it, or give `unused='absent'` if it applies to none of the other files' rows",
            data.source if data else None,
        )


def _tagged_rows(y: Any, trained: Schema | None) -> Dataset | None:
    if (cells := label_strings(y)) is None:
        return None
    from crfrank.rows.arrays.frame_inputs import tagged_rows  # late, since it loads Arrow

    return tagged_rows(cells, trained)


def _among(ancestors: Ancestors, form: LabelForm) -> dict[str, list[str]]:
    """The ancestors of the labels that the model has."""
    labels = [label for label in form.names if ancestors.get(label)]
    return {label: [a for a in ancestors[label] if a in form.columns] for label in labels}


def _checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if not rows:
        raise InputError("X has no rows")
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"X has {rows} rows, but sample_weight has the shape {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite and not negative")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_as_json, value))
    return value
