"""The model that gives each connective its set of senses."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
from sklearn.base import clone

from crfrank.discourse.features.fine_tuning import (
    Tunable,
    fine_tune_together,
    ready_for_fine_tuning,
)
from crfrank.discourse.features.groups import side_by_side
from crfrank.discourse.features.vectors import SENSES, EncoderFeatures, Mention, Recipe
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.lexicon.taxonomies import taxonomy_of
from crfrank.discourse.senses.conventions import Conventions, oversampling_weights
from crfrank.discourse.senses.directions import Directions, Use
from crfrank.discourse.senses.features.catalogue import (
    SELECTION,
    Selected,
    SenseFeatures,
    selected_among,
)
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.senses.prior import SenseCounts, WeightedRows, in_corpus_terms, with_prior
from crfrank.discourse.text.document import WRITTEN, Document, Relation, fold, fold_groups
from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.models.base import Prediction, Ranker
from crfrank.models.crf import CRFRanker
from crfrank.models.linear_ranker import LinearRanker
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, expect

_ANY_FORM = ""
_SPARE_SETS = 4  # ranked beyond those asked for, since sets in opposite directions merge
_NO_SENSES = Prediction((), None, {}, [])


def default_ranker() -> CRFRanker:
    # Unscaled, because the features' values set how strongly each group is penalised.
    return CRFRanker(l2=1.0, scale=False, combinations="seen", decode="map", select=SELECTION)


@dataclass(eq=False)
class SenseModel:
    """One ranker for all connectives, or for the few that `connectives` names."""

    features: SenseFeatures = field(default_factory=SenseFeatures)
    ranker: Ranker | None = None  # a CRF unless given
    connectives: Collection[str] = ()
    encoder: str | None = None  # on the Hugging Face hub, or a folder
    recipe: Recipe = SENSES  # which of its vectors are used
    sense_counts: SenseCounts = field(default_factory=dict, repr=False)  # a lexicon's: the prior
    fine_tune: bool = False  # whether the encoder's top layers are trained too
    vectors: EncoderFeatures | None = field(default=None, init=False, repr=False)
    basic_rules: bool = field(default=False, init=False, repr=False)  # see `find_arguments`
    _conventions: Conventions = field(default=Conventions(), init=False, repr=False)
    _directions: Directions = field(default=Directions(), init=False, repr=False)
    _most_frequent: dict[str, LabelSet] = field(default_factory=dict, init=False, repr=False)
    _sense_orders: dict[frozenset[str], LabelSet] = field(
        default_factory=dict, init=False, repr=False
    )
    _selected: Selected | None = field(default=None, init=False, repr=False)

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        """Train on the relations that have senses. `weights` has one for each document."""
        fine_tune_together(self.fit_frozen(documents, weights))
        return self

    def fit_frozen(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> list[Tunable]:
        """As `fit`, but what is to be fine-tuned is returned."""
        ranker = default_ranker() if self.ranker is None else clone(self.ranker)
        tuned = ready_for_fine_tuning(ranker, self.encoder, self.recipe) if self.fine_tune else None
        counts = [len(self.labelled(document)) for document in documents]
        row_weights = np.repeat([1.0] * len(documents) if weights is None else weights, counts)
        occurrences = self.occurrences(documents)
        # A model that knows no words serves other languages, in which "da" is another word.
        self._conventions = Conventions.of(occurrences if self.features.knows_words else ())
        self.vectors = None
        data = self._dataset(documents, occurrences)
        mentions, forms = _mentions(occurrences), [o.form for o in occurrences]
        written = [o.document.source == WRITTEN and self.features.knows_words for o in occurrences]
        uses = [occurrence.use for occurrence in occurrences]
        self._directions = Directions.of(compress(zip(uses, data.gold, strict=True), written))
        gold = list(map(self._directions.turned_set, uses, data.gold))
        # A row in the wrong direction is left out, since its class is doubtful too.
        row_weights = row_weights * np.array(
            [a == b for a, b in zip(gold, data.gold, strict=True)], float
        )
        if self.encoder:
            self.vectors, dense = EncoderFeatures.fit(
                self.encoder, self.recipe, mentions, self.fine_tune
            )
            data = replace(data, instances=side_by_side(data.instances, dense))
        prior = self._prior(gold)
        row_weights *= oversampling_weights(occurrences, gold, prior, self.recipe.forms)
        rows = WeightedRows(data.instances, gold, row_weights)
        rows = with_prior(rows, forms, prior, self.features)
        # In tuning, each row of the prior is a group of its own.
        groups = [*(data.groups or ()), *map(str, range(len(data), len(rows.gold)))]
        ranker.set_params(taxonomy=data.taxonomy)
        self.ranker = ranker.fit(*rows, groups=groups)
        self._selected = _selected_by(self.ranker)
        self.count_senses(documents)
        return [] if tuned is None else [Tunable(self, tuned, *rows, groups, mentions)]

    def with_default_lexicon(self, lexicon: Lexicon) -> Self:
        """An untrained copy, which uses this lexicon unless it has one of its own."""
        if self.features.lexicon:
            return replace(self)
        features = replace(self.features, lexicon=lexicon.senses)
        return replace(self, features=features, sense_counts=lexicon.sense_counts)

    def count_senses(self, documents: Sequence[Document]) -> None:
        """Find each form's most frequent senses, and the most frequent order within each set."""
        rows = [(d.form(r.connective), r.senses) for d in documents for r in self.labelled(d)]
        counts: defaultdict[str, Counter[LabelSet]] = defaultdict(Counter)
        for form, senses in rows:
            for key in (form, _ANY_FORM):
                counts[key][tuple(sorted(senses))] += 1
        self._most_frequent = {form: sets.most_common(1)[0][0] for form, sets in counts.items()}
        gold = [senses for _, senses in rows]
        self._sense_orders = {frozenset(s): s for s, _ in reversed(Counter(gold).most_common())}

    def predict(self, documents: Iterable[Document], top: int = 0) -> list[Document]:
        """The documents with arguments on each relation, and senses on those that it covers.

        Senses come in the order that annotators usually gave them, so the primary one is first.
        `top` adds that many `ranked` sets, and the `marginals`.
        """
        found = [(d, [self.occurrence(d, r) for r in d.relations]) for d in documents]
        covered = [o for _, occurrences in found for o in occurrences if self.covers(o.form)]
        predicted = dict(zip(covered, self._directed(covered, top), strict=True)) if covered else {}

        def tagged(relation: Relation, occurrence: Occurrence) -> Relation:
            senses, probability, marginals, ranked = predicted.get(occurrence, _NO_SENSES)
            return replace(
                relation,
                senses=self._in_usual_order(senses),
                sense_probability=probability,
                ranked=tuple((self._in_usual_order(labels), p) for labels, p in ranked),
                marginals=dict(marginals) if top else None,
                arg1=occurrence.in_whole_document(occurrence.arg1.tokens),
                arg2=occurrence.in_whole_document(occurrence.arg2.tokens),
            )

        return [replace(d, relations=list(map(tagged, d.relations, own))) for d, own in found]

    def usual_senses(self, form: str) -> LabelSet:
        """The baseline: this form's most frequent set in training, or else that of all forms."""
        return self._most_frequent.get(form) or self._most_frequent[_ANY_FORM]

    def covers(self, form: str) -> bool:
        return not self.connectives or form in map(fold, self.connectives)

    def labelled(self, document: Document) -> list[Relation]:
        """The relations that the model trains on and is scored on."""
        return [
            relation
            for relation in document.relations
            if relation.senses and self.covers(document.form(relation.connective))
        ]

    def occurrences(self, documents: Iterable[Document]) -> list[Occurrence]:
        """One for each row of `dataset`."""
        return [self.occurrence(d, relation) for d in documents for relation in self.labelled(d)]

    def occurrence(self, document: Document, relation: Relation) -> Occurrence:
        return Occurrence.of(document, relation, self.features.gold_arguments, self.basic_rules)

    def dataset(self, documents: Sequence[Document], source: str = "senses") -> Dataset:
        """A row for each labelled relation, grouped by document."""
        return self._dataset(documents, self.occurrences(documents), source)

    def instances(
        self, occurrences: Sequence[Occurrence], selected: Selected | None = None
    ) -> Instances:
        named = self.features.instances(occurrences, selected)
        if self._conventions.forms:
            named = side_by_side(named, self._conventions.instances(occurrences))
        if self.vectors is None:
            return named
        return side_by_side(named, self.vectors.instances(_mentions(occurrences)))

    @property
    def sense_names(self) -> list[str]:
        return list(self._fitted.label_names_)

    @property
    def taxonomy(self) -> Taxonomy:
        return self._fitted.taxonomy_

    def to_state(self) -> State:
        return {
            "features": self.features.to_state(),
            "connectives": list(self.connectives),
            "vectors": self.vectors and self.vectors.to_state(),
            "basic_rules": self.basic_rules,
            "conventions": self._conventions.to_state(),
            "directions": self._directions.to_state(),
            "ranker": self._fitted.to_state(),
            "usual": {form: list(senses) for form, senses in self._most_frequent.items()},
            "orders": [list(senses) for senses in self._sense_orders.values()],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        features = SenseFeatures.from_state(state["features"])
        connectives = tuple(map(fold, state["connectives"]))
        model = cls(features, CRFRanker.from_state(state["ranker"]), connectives)
        if state["vectors"] is not None:
            model.vectors = EncoderFeatures.from_state(state["vectors"])
            model.encoder = model.vectors.encoder.name
            model.fine_tune = bool(model.vectors.encoder.changes)
        model.basic_rules = bool(state["basic_rules"])
        model._conventions = Conventions.from_state(state["conventions"])
        model._directions = Directions.from_state(state["directions"])
        model._selected = _selected_by(model._fitted)
        model._most_frequent = {
            form: tuple(map(str, senses)) for form, senses in state["usual"].items()
        }
        model._sense_orders = {frozenset(senses): tuple(senses) for senses in state["orders"]}
        expect(_ANY_FORM in model._most_frequent, "most frequent senses")
        return model

    @property
    def _fitted(self) -> Ranker:
        if self.ranker is None:
            raise InputError("this sense model has not been trained: call fit first")
        return self.ranker

    def _dataset(
        self,
        documents: Sequence[Document],
        occurrences: Sequence[Occurrence],
        source: str = "senses",
    ) -> Dataset:
        rows = [(d, relation) for d in documents for relation in self.labelled(d)]
        if not rows:
            which = " or ".join(map(repr, self.connectives)) or "connective"
            raise InputError(f"the corpus has no {which} with a sense")
        self._report_groups_off(documents)
        labels = [relation.senses for _, relation in rows]
        return Dataset(
            source,
            self.instances(occurrences),
            ids=[r.id or f"{d.name}:{(r.connective or r.arg2 or (0,))[0] + 1}" for d, r in rows],
            labels=labels,
            groups=fold_groups([document for document, _ in rows]),
            taxonomy=taxonomy_of(labels),
        )

    def _prior(self, gold: Sequence[LabelSet]) -> SenseCounts:
        counts = self.sense_counts if self.features.uses_lexicon else {}
        prior = in_corpus_terms({form: c for form, c in counts.items() if self.covers(form)}, gold)
        turned = {f: self._directions.turned_shares(Use(f), own) for f, own in prior.items()}
        return {form: {s: n for s, n in own.items() if n} for form, own in turned.items()}

    def _directed(self, occurrences: Sequence[Occurrence], top: int) -> list[Prediction]:
        """The predictions, with each sense in the direction that its connective has."""
        instances = self.instances(occurrences, self._selected)
        if not self._directions.fixed:
            return self._predictions(instances, top)
        rows = self._predictions(instances, max(top, 1) + _SPARE_SETS)
        turned = map(self._directions.turned_prediction, (o.use for o in occurrences), rows)
        return [row._replace(ranked=row.ranked[:top]) for row in turned]

    def _predictions(self, instances: Instances, top: int) -> list[Prediction]:
        return self._fitted.predict_rows(instances, top)

    def _in_usual_order(self, senses: LabelSet) -> LabelSet:
        return self._sense_orders.get(frozenset(senses), senses)

    def _report_groups_off(self, documents: Sequence[Document]) -> None:
        by_reason = defaultdict(list)
        for group, reason in self.features.groups_off(documents).items():
            by_reason[reason].append(group)
        if by_reason:
            listed = "; ".join(f"{', '.join(names)} ({why})" for why, names in by_reason.items())
            warnings.warn(f"sense features that are off: {listed}", Notice, stacklevel=4)


def _selected_by(ranker: Ranker) -> Selected | None:
    if not isinstance(ranker, LinearRanker):
        return None
    return selected_among(ranker.scorer_.vectoriser.columns.feature_names())


def _mentions(occurrences: Iterable[Occurrence]) -> list[Mention]:
    return [Mention(o.document, o.connective, o.arg1.tokens, o.arg2.tokens) for o in occurrences]
