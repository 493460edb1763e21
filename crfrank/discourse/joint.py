"""One ranking of "no connective" and every set of senses, in place of two models in a row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

import numpy as np
from scipy import sparse

from crfrank.discourse.encoder_features import side_by_side
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.readers.spreadsheet import NO_CONNECTIVE, REJECTED
from crfrank.discourse.senses.features.catalogue import Selected
from crfrank.discourse.senses.model import SenseModel, default_ranker
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.senses.taxonomies import nodes
from crfrank.discourse.text.document import Document, Relation
from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State

_LEAST_COUNT = 4  # of rejected candidates with a feature; two connectives are enough as well
_SENSE_VALUES = 2.0  # makes up for a penalty that is stronger than that of the sense model


@dataclass(eq=False, kw_only=True)
class JointIdentifier(CandidateIdentifier):
    """Its ranker sees the features of both tasks.

    `senses` is set by the tagger, and gives its features. After `fit` it answers from that ranker.
    """

    kind = "joint"
    senses: SenseModel = field(default_factory=SenseModel)

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        if self.learner != "crf" or self.per_group or self.senses.connectives:
            raise InputError("the joint ranking is one CRF for all connectives")
        instances, answers, row_weights, candidates = self.training_rows(documents, weights)
        annotated = {(d, r.connective): r.senses for d in documents for r in d.relations}
        gold = [annotated.get(candidate, REJECTED) for candidate in candidates]
        # A connective whose senses are not annotated is no example of any one set.
        row_weights = row_weights * np.array(list(map(bool, gold)))
        if not (answers * row_weights).any():
            raise InputError("the joint ranking needs connectives with senses")
        taxonomy = sorted(nodes(tuple({sense for senses in gold for sense in senses})))
        ranker = default_ranker().set_params(
            l2=self.penalty, combinations="seen", taxonomy=taxonomy
        )
        senses = _Conditional(self.senses.features, ranker, identifier=self)
        occurrences = [Occurrence.of(d, Relation(tokens)) for d, tokens in candidates]
        ranker.fit(_recurring(senses.beside(instances, occurrences), answers), gold, row_weights)
        senses.count_senses(documents)
        self.senses = senses
        return self

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        if not isinstance(self.senses, _Conditional):
            raise InputError("this model has not been trained: call fit first")
        found = list(zip(documents, map(self.candidates, documents), strict=True))
        occurrences = [Occurrence.of(d, Relation(tokens)) for d, row in found for tokens in row]
        chances = self.senses.chances(self.senses.instances(occurrences)) if occurrences else ()
        unused = iter(chances)
        return [[Relation(t, probability=float(next(unused))) for t in row] for _, row in found]

    def to_state(self) -> State:
        return {**super().to_state(), "senses": self.senses.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.senses = senses = _Conditional.from_state(state["senses"])
        senses.identifier = model
        return model


@dataclass(eq=False)
class _Conditional(SenseModel):
    """The joint ranking, given that the words are a connective."""

    identifier: CandidateIdentifier = field(default_factory=CandidateIdentifier, repr=False)

    def instances(
        self, occurrences: Sequence[Occurrence], selected: Selected | None = None
    ) -> Instances:
        by_document = [(d, list(own)) for d, own in groupby(occurrences, lambda o: o.document)]
        wanted = [[occurrence.connective for occurrence in own] for _, own in by_document]
        documents = [document for document, _ in by_document]
        # A candidate's features depend on the other candidates around it.
        around = map(self.identifier.candidates, documents)
        found = [sorted({*own, *others}) for own, others in zip(wanted, around, strict=True)]
        return self.beside(
            self.identifier.instances(documents, found, wanted), occurrences, selected
        )

    def beside(
        self,
        identifying: Instances,
        occurrences: Sequence[Occurrence],
        selected: Selected | None = None,
    ) -> Instances:
        """Both tasks' features. Some of their groups have the same names."""
        names = [f"identify-{name}" for name in identifying.names or ()]
        own = super().instances(occurrences, selected)
        return side_by_side(
            replace(identifying, names=names), replace(own, values=own.values * _SENSE_VALUES)
        )

    def chances(self, instances: Instances) -> np.ndarray:
        """Each row's probability of being a connective."""
        rejecting = np.equal(self._crf.label_names_, NO_CONNECTIVE)
        return 1 - self._crf.predict_proba(instances)[:, rejecting].sum(axis=1)

    def _most_probable(self, instances: Instances) -> list[tuple[LabelSet, float | None]]:
        rankings = zip(self._crf.rank(instances, 2), self.chances(instances).tolist(), strict=True)
        return [
            next((senses, p / max(chance, p)) for senses, p in ranked if senses != REJECTED)
            for ranked, chance in rankings
        ]

    @property
    def _crf(self) -> CRFRanker:
        assert isinstance(self.ranker, CRFRanker)
        return self.ranker


def _recurring(instances: Instances, is_connective: np.ndarray) -> Instances:
    """Without the rarest features: each would get a weight for every sense."""
    rows = sparse.csr_array(instances.values != 0)
    counts = np.where(is_connective, _LEAST_COUNT / 2, 1) @ rows
    return instances.with_columns(np.flatnonzero(counts >= _LEAST_COUNT).tolist())
