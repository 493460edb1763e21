"""One ranking of "no connective" and every set of senses, in place of two models in a row."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from crfrank.discourse.corpus.readers.spreadsheet import REJECTED
from crfrank.discourse.features.fine_tuning import Tunable
from crfrank.discourse.features.groups import side_by_side
from crfrank.discourse.identify.base import NOT_TRAINED
from crfrank.discourse.identify.features import Candidate, CandidatesByDocument
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.lexicon.taxonomies import taxonomy_of
from crfrank.discourse.senses.features.catalogue import Selected
from crfrank.discourse.senses.model import SenseModel, default_ranker
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.errors import InputError
from crfrank.formats.tables.concordance import NO_CONNECTIVE
from crfrank.models.base import Prediction
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State

_MIN_COUNT = 4  # rows that must have a feature; a connective counts as two rows
_SENSE_SCALE = 2.0  # of sense features, since the penalty here is stronger than the sense model's


@dataclass(eq=False, kw_only=True)
class JointIdentifier(CandidateIdentifier):
    """One ranker on the features of identification and of senses.

    Before `fit`, `senses` says which sense features to use. Afterwards it predicts by that ranker.
    """

    kind = "joint"
    senses: SenseModel = field(default_factory=SenseModel)

    @property
    def joint_senses(self) -> "ConditionalSenses":
        if not isinstance(self.senses, ConditionalSenses):
            raise InputError(NOT_TRAINED)
        return self.senses

    def fit_with_senses(
        self,
        senses: SenseModel | None,
        documents: Sequence[Document],
        weights: Sequence[float] | None,
    ) -> tuple[None, list[Tunable]]:
        if not senses:
            raise InputError("the joint ranking cannot do without senses")
        self.senses = senses
        self.fit(documents, weights)
        return None, []

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        if self.learner != "crf" or self.per_group or self.senses.connectives:
            raise InputError("the joint ranking is one CRF for all connectives")
        if self.fine_tune:
            raise InputError("`fine_tune=True` does not apply to the joint ranking")
        candidates, rows = self.training_rows(documents, weights)
        annotated = {(d, r.connective): r.senses for d in documents for r in d.relations}
        gold = [annotated.get(candidate, REJECTED) for candidate in candidates]
        # A connective whose senses are not annotated is no example of any one set.
        row_weights = rows.weights * np.array(list(map(bool, gold)))
        if not row_weights[rows.is_connective].any():
            raise InputError("the joint ranking needs connectives with senses")
        ranker = default_ranker().set_params(l2=self.penalty, taxonomy=taxonomy_of(gold))
        senses = ConditionalSenses(self.senses.features, ranker, identifier=self)
        instances = senses.with_sense_features(rows.instances, _occurrences(senses, candidates))
        ranker.fit(_without_rare_features(instances, rows.is_connective), gold, row_weights)
        senses.count_senses(documents)
        self.senses = senses
        return self

    def probabilities(
        self, candidates: Sequence[Candidate], found: CandidatesByDocument
    ) -> np.ndarray:
        senses = self.joint_senses
        if not candidates:
            return np.zeros(0)
        return senses.connective_probabilities(senses.instances(_occurrences(senses, candidates)))

    def to_state(self) -> State:
        return {**super().to_state(), "senses": self.senses.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.senses = senses = ConditionalSenses.from_state(state["senses"])
        senses.identifier = model
        return model


@dataclass(eq=False)
class ConditionalSenses(SenseModel):
    """The joint ranking, given that the words are a connective."""

    ranker: CRFRanker = field(default_factory=default_ranker)
    identifier: CandidateIdentifier = field(default_factory=CandidateIdentifier, repr=False)

    def instances(
        self, occurrences: Sequence[Occurrence], selected: Selected | None = None
    ) -> Instances:
        candidates = [(occurrence.document, occurrence.connective) for occurrence in occurrences]
        given: defaultdict[Document, set[Tokens]] = defaultdict(set)
        for document, tokens in candidates:
            given[document].add(tokens)
        # An annotated connective need not be among the identifier's candidates.
        found = {d: sorted(own.union(self.identifier.candidates(d))) for d, own in given.items()}
        identifying = self.identifier.instances(candidates, found)
        return self.with_sense_features(identifying, occurrences, selected)

    def with_sense_features(
        self,
        identifying: Instances,
        occurrences: Sequence[Occurrence],
        selected: Selected | None = None,
    ) -> Instances:
        """Identification's features get a prefix, since some groups of both tasks share a name."""
        names = [f"identify-{name}" for name in identifying.names or ()]
        own = super().instances(occurrences, selected)
        return side_by_side(
            replace(identifying, names=names), replace(own, values=own.values * _SENSE_SCALE)
        )

    @property
    def sense_names(self) -> list[str]:
        return [name for name in super().sense_names if name != NO_CONNECTIVE]

    def connective_probabilities(self, instances: Instances) -> np.ndarray:
        rejecting = np.equal(self.ranker.label_names_, NO_CONNECTIVE)
        return 1 - self.ranker.predict_proba(instances)[:, rejecting].sum(axis=1)

    def _predictions(self, instances: Instances, top: int) -> list[Prediction]:
        rows = self.ranker.predict_rows(instances, max(top, 1) + 1)
        return [_given_a_connective(row, top) for row in rows]


def _given_a_connective(row: Prediction, top: int) -> Prediction:
    ranked = [(senses, p) for senses, p in row.ranked if senses != REJECTED]
    marginals = {sense: p for sense, p in row.marginals.items() if sense != NO_CONNECTIVE}
    # Where "no connective" is all but certain, one less its probability is mostly rounding error.
    lowest = max(sum(p for _, p in ranked), *marginals.values(), sys.float_info.min)
    total = max(1 - row.marginals.get(NO_CONNECTIVE, 0.0), lowest)
    ranked = [(senses, p / total) for senses, p in ranked]
    marginals = {sense: p / total for sense, p in marginals.items()}
    return Prediction(*ranked[0], marginals, ranked[:top])


def _occurrences(senses: SenseModel, candidates: Sequence[Candidate]) -> list[Occurrence]:
    return [senses.occurrence(document, Relation(tokens)) for document, tokens in candidates]


def _without_rare_features(instances: Instances, is_connective: np.ndarray) -> Instances:
    """Each of them would get a weight for every sense."""
    counts = np.where(is_connective, 2, 1) @ sparse.csr_array(instances.values != 0)
    return instances.with_columns(np.flatnonzero(counts >= _MIN_COUNT).tolist())
