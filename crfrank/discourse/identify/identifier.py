"""Finding connectives as Bourgonje and Stede do: look up known forms, then classify each."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Literal, Self

import numpy as np

from crfrank.discourse.features.fine_tuning import Tunable, check_tunable, fine_tune_together
from crfrank.discourse.features.groups import side_by_side
from crfrank.discourse.features.vectors import IDENTIFICATION, EncoderFeatures, Mention, Recipe
from crfrank.discourse.identify.base import NOT_TRAINED, Identifier, with_weights
from crfrank.discourse.identify.candidates import Matcher, without_stray_pairs
from crfrank.discourse.identify.classifiers import (
    CandidateRows,
    Classifier,
    ConstantClassifier,
    MajorityVote,
    RandomForest,
    RankerClassifier,
)
from crfrank.discourse.identify.context import syntactic_group
from crfrank.discourse.identify.features import (
    ALL,
    CATALOGUE,
    GROUPS,
    Candidate,
    CandidatesByDocument,
    candidate_instances,
)
from crfrank.discourse.text.document import WRITTEN, Document, Relation, Tokens, fold_groups
from crfrank.errors import InputError, Notice
from crfrank.models.parameters import check_choice
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features
from crfrank.runtime.state import State, checked_strings, expect

CandidateLearner = Literal["crf", "random-forest", "majority"]

LEARNERS: dict[str, type[Classifier]] = {
    "crf": RankerClassifier,
    "random-forest": RandomForest,
    "majority": MajorityVote,
}
_CLASSIFIERS: dict[str, type[Classifier]] = {**LEARNERS, "unanimous": ConstantClassifier}
_NAMES = {classifier: name for name, classifier in _CLASSIFIERS.items()}
_MIN_COUNT_TO_SKIP = 25
_MIN_COUNT_FOR_INTERCEPT = 30  # of a form in the corpus


@dataclass(eq=False, kw_only=True)
class CandidateIdentifier(Identifier):
    """The candidates are the lexicon's forms and those of the training data."""

    kind = "candidates"
    learner: CandidateLearner = "crf"
    groups: Sequence[str] = ALL
    l2: float | None = None  # by default 4, or 8 with an encoder
    per_group: bool = False  # a classifier for each syntactic group
    seed: int = 0
    encoder: str | None = None  # on the Hugging Face hub, or a folder
    recipe: Recipe = IDENTIFICATION  # which of its vectors are used
    fine_tune: bool = False  # whether the encoder's top layers are trained too
    vectors: EncoderFeatures | None = field(default=None, init=False, repr=False)
    matcher: Matcher = field(default=Matcher(()), init=False, repr=False)
    skipped: frozenset[str] = field(default=frozenset(), init=False, repr=False)
    classifiers: dict[str, Classifier] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("learner", self.learner, tuple(LEARNERS))
        self.groups = CATALOGUE.named(["token"] if self.learner == "majority" else self.groups)

    @property
    def default_threshold(self) -> float:
        # The best threshold for F1 is half the F1 reached. Other learners vote, as in the paper.
        return 0.43 if self.learner == "crf" else 0.5

    @property
    def penalty(self) -> float:
        return (8.0 if self.encoder else 4.0) if self.l2 is None else self.l2

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        fine_tune_together(self.fit_frozen(documents, weights))
        return self

    def fit_frozen(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> list[Tunable]:
        if self.fine_tune:
            check_tunable(self.encoder, self.recipe)
            if self.learner != "crf":
                raise InputError(f'`fine_tune=True` does not apply to `learner="{self.learner}"`')
        candidates, rows = self.training_rows(documents, weights)
        self.classifiers, tunables = {}, []
        if self.learner == "crf":
            self.skipped = _never_connectives(candidates, rows.is_connective)
        for part, places in self._parts(candidates).items():
            places = places[rows.weights[places] > 0]
            own = CandidateRows._make(column[places] for column in rows)
            has_both = len(set(own.is_connective)) == 2
            learner = LEARNERS[self.learner] if has_both else ConstantClassifier
            self.classifiers[part] = fitted = learner.fit(own, self.penalty, self.seed)
            if self.fine_tune and isinstance(fitted, RankerClassifier):
                mentions = [Mention(*candidates[place]) for place in places]
                groups = fold_groups([mention.document for mention in mentions])
                labelled = own.instances, own.label_sets, own.weights
                tunables.append(Tunable(self, fitted.ranker, *labelled, groups, mentions))
        return tunables

    def training_rows(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> tuple[list[Candidate], CandidateRows]:
        """Learn the forms and the vectors. Returns the annotated candidates, and their rows."""
        self.matcher, self.vectors = Matcher(self._forms(documents)), None
        self.longest_first = self.learner == "crf"  # the others do as the paper does
        # A list of connectives with no counter-examples would only bias what a full corpus shows.
        use_partial = any(d.rejected for d in documents) or not any(d.exhaustive for d in documents)
        found = {d: self.candidates(d) if d.exhaustive or use_partial else [] for d in documents}
        annotated = [
            ((document, tokens), answer, weight)
            for document, weight in with_weights(documents, weights)
            for tokens, answer in self._answers(document, found[document]).items()
        ]
        if not any(answer and weight for _, answer, weight in annotated):
            raise InputError("the training data has no connective to learn from")
        candidates, answers, row_weights = zip(*annotated, strict=True)
        if all(answers):
            message = (
                "the training data shows no word that is not a connective, so every occurrence of "
                "its connectives is tagged; add a fully annotated corpus to tell the two apart"
            )
            warnings.warn(message, Notice, stacklevel=2)
        instances = self.instances(candidates, found)
        if any(d.exhaustive for d in documents) and any(d.source == WRITTEN for d in documents):
            instances = side_by_side(instances, _written_intercepts(candidates))
        if self.encoder:
            mentions = [Mention(*candidate) for candidate in candidates]
            self.vectors, dense = EncoderFeatures.fit(
                self.encoder, self.recipe, mentions, self.fine_tune
            )
            instances = side_by_side(instances, dense)
        return list(candidates), CandidateRows(instances, np.array(answers), np.array(row_weights))

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        found = {document: self.candidates(document) for document in documents}
        candidates = [
            (d, t) for d in found for t in found[d] if _form_and_syntax(d, t) not in self.skipped
        ]
        scored = dict(zip(candidates, self.probabilities(candidates, found).tolist(), strict=True))
        return [
            self._relations(d, {t: scored.get((d, t), 0.0) for t in found[d]}) for d in documents
        ]

    def _relations(self, document: Document, scored: dict[Tokens, float]) -> list[Relation]:
        """Where *wenn* is a connective, so is a *selbst wenn* that is listed as unambiguous."""

        def probability(tokens: Tokens) -> float:
            if self.longest_first and 1 < len(tokens) == tokens[-1] - tokens[0] + 1:
                entry = self.lexicon.entries.get(document.form(tokens))
                if entry and entry.unambiguous:
                    return max(scored[tokens], *(scored.get((token,), 0.0) for token in tokens))
            return scored[tokens]

        return [Relation(tokens, probability=probability(tokens)) for tokens in scored]

    def probabilities(
        self, candidates: Sequence[Candidate], found: CandidatesByDocument
    ) -> np.ndarray:
        """Each candidate's probability of being a connective."""
        if not self.classifiers:
            raise InputError(NOT_TRAINED)
        probabilities = np.zeros(len(candidates))
        if candidates:
            instances = self.instances(candidates, found)
            for part, rows in self._parts(candidates).items():
                if classifier := self.classifiers.get(part):
                    own = instances if len(rows) == len(instances) else instances[rows]
                    probabilities[rows] = classifier.probabilities(own)
        return probabilities

    def candidates(self, document: Document) -> list[Tokens]:
        found = [tokens for tokens in self.matcher(document) if self.covers(document, tokens)]
        return without_stray_pairs(document, found) if self.longest_first else found

    def instances(self, candidates: Sequence[Candidate], found: CandidatesByDocument) -> Instances:
        named = candidate_instances(candidates, found, self.groups, self.lexicon)
        if self.vectors is None:
            return named
        return side_by_side(named, self.vectors.instances([Mention(*c) for c in candidates]))

    def _answers(self, document: Document, candidates: Sequence[Tokens]) -> dict[Tokens, bool]:
        """Whether each candidate is a connective, for those that the annotation covers."""
        connectives = {relation.connective for relation in document.relations}
        if not document.exhaustive:
            annotated = connectives.union(document.rejected)
            return {tokens: tokens in connectives for tokens in candidates if tokens in annotated}
        # The "aber" of a marked "zwar … aber" says nothing about an "aber" whose pair is rejected.
        winners = connectives.intersection(candidates) if self.longest_first else ()
        length_at = {token: len(tokens) for tokens in sorted(winners, key=len) for token in tokens}
        return {
            tokens: tokens in connectives
            for tokens in candidates
            if tokens in connectives or all(length_at.get(t, 0) <= len(tokens) for t in tokens)
        }

    def _forms(self, documents: Sequence[Document]) -> set[str]:
        seen = {d.form(relation.connective) for d in documents for relation in d.relations}
        # A few annotated words say nothing about the rest of the lexicon.
        return seen.union(self.lexicon.entries) if any(d.exhaustive for d in documents) else seen

    def _parts(self, candidates: Sequence[Candidate]) -> dict[str, np.ndarray]:
        """The rows of each classifier."""
        if not self.per_group:
            return {"all": np.arange(len(candidates))}
        groups = np.array([syntactic_group(*candidate) for candidate in candidates])
        return {str(group): np.flatnonzero(groups == group) for group in np.unique(groups)}

    def to_state(self) -> State:
        return {
            **super().to_state(),
            "learner": self.learner,
            "groups": list(self.groups),
            "per_group": self.per_group,
            "vectors": self.vectors and self.vectors.to_state(),
            "forms": self.matcher.forms,
            "skipped": sorted(self.skipped),
            "longest_first": self.longest_first,
            "classifiers": {
                part: [_NAMES[type(classifier)], classifier.to_state()]
                for part, classifier in self.classifiers.items()
            },
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.learner, model.per_group = state["learner"], bool(state["per_group"])
        expect(model.learner in LEARNERS, "learner")
        model.groups = CATALOGUE.named(state["groups"])
        model.matcher = Matcher(checked_strings(state, "forms"))
        model.skipped = frozenset(checked_strings(state, "skipped"))
        model.longest_first = bool(state["longest_first"])
        if state["vectors"] is not None:
            model.vectors = EncoderFeatures.from_state(state["vectors"])
            model.encoder = model.vectors.encoder.name
            model.fine_tune = bool(model.vectors.encoder.changes)
        model.classifiers = {
            part: _CLASSIFIERS[name].from_state(saved)
            for part, (name, saved) in state["classifiers"].items()
        }
        return model


def _form_and_syntax(document: Document, tokens: Tokens) -> str:
    """Such as "and CC cc": the form with its tag and dependency label."""
    layers = (layer[tokens[0]] for layer in (document.tags, document.deprels) if layer)
    return " ".join([document.form(tokens), *layers])


def _written_intercepts(candidates: Sequence[Candidate]) -> Instances:
    """Most written examples are connectives, unlike most uses of *als* or *so* in a text.

    These features take up the difference in training, and no text has them afterwards. Of a form
    that the corpus seldom has, the written examples are all that is known, so it gets none.
    """
    uses = [(document.form(tokens), document.source == WRITTEN) for document, tokens in candidates]
    counts = Counter(uses)
    return from_named_features(
        {f"source:{WRITTEN}&{form}": GROUPS["form"].shared}
        if is_written and counts[form, False] >= _MIN_COUNT_FOR_INTERCEPT
        else {}
        for form, is_written in uses
    )


def _never_connectives(candidates: Sequence[Candidate], answers: np.ndarray) -> frozenset[str]:
    """Frequent uses that were never a connective. Skipping them halves the work in English."""
    uses = [_form_and_syntax(*candidate) for candidate in candidates]
    frequent = (use for use, count in Counter(uses).items() if count >= _MIN_COUNT_TO_SKIP)
    return frozenset(frequent).difference(compress(uses, answers))
