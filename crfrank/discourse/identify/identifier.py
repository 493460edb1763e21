"""Finding connectives as Bourgonje and Stede do: look up known forms, then classify each."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from crfrank.discourse.encoder_features import (
    IDENTIFICATION,
    EncoderFeatures,
    Recipe,
    Subject,
    side_by_side,
)
from crfrank.discourse.identify.base import Identifier
from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.identify.classifiers import (
    Classifier,
    MajorityVote,
    RankerClassifier,
    Training,
    Unanimous,
)
from crfrank.discourse.identify.context import syntactic_group
from crfrank.discourse.identify.features import ALL, candidate_instances, groups_named
from crfrank.discourse.identify.random_forest import RandomForest
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.errors import InputError, Notice
from crfrank.models.parameters import check_choice
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_strings

Candidate = tuple[Document, Tokens]

LEARNERS: dict[str, type[Classifier]] = {
    "crf": RankerClassifier,
    "random-forest": RandomForest,
    "majority": MajorityVote,
}
_CLASSIFIERS: dict[str, type[Classifier]] = {**LEARNERS, "unanimous": Unanimous}
_HOPELESS_COUNT = 25
_NAMES = {classifier: name for name, classifier in _CLASSIFIERS.items()}


@dataclass(eq=False, kw_only=True)
class CandidateIdentifier(Identifier):
    """The candidates are the lexicon's forms and those of the training data."""

    kind = "candidates"
    learner: str = "crf"
    groups: Sequence[str] = ALL
    l2: float | None = None  # by default 4, or 8 with an encoder
    per_group: bool = False  # a classifier for each syntactic group
    seed: int = 0
    encoder: str | None = None  # on the Hugging Face hub, or a folder
    recipe: Recipe = IDENTIFICATION  # which of its vectors are used
    vectors: EncoderFeatures | None = field(default=None, init=False, repr=False)
    matcher: Matcher = field(default=Matcher(()), init=False, repr=False)
    hopeless: frozenset[str] = field(default=frozenset(), init=False, repr=False)
    classifiers: dict[str, Classifier] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("learner", self.learner, tuple(LEARNERS))
        self.groups = groups_named(["token"] if self.learner == "majority" else self.groups)

    @property
    def usual_threshold(self) -> float:
        # F1 is best at a threshold of half its value. Other learners vote, as in the paper.
        return 0.43 if self.learner == "crf" else 0.5

    @property
    def penalty(self) -> float:
        return (8.0 if self.encoder else 4.0) if self.l2 is None else self.l2

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        instances, answers, row_weights, candidates = self.training_rows(documents, weights)
        self.classifiers = {}
        self.hopeless = _hopeless(candidates, answers) if self.learner == "crf" else frozenset()
        for part, rows in self._parts(candidates).items():
            rows = rows[row_weights[rows] > 0]
            training = Training(
                instances[rows], answers[rows], row_weights[rows], self.penalty, self.seed
            )
            learner = LEARNERS[self.learner] if len(set(answers[rows])) == 2 else Unanimous
            self.classifiers[part] = learner.fit(training)
        return self

    def training_rows(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> tuple[Instances, np.ndarray, np.ndarray, list[Candidate]]:
        """Learn the forms and the vectors. Returns rows, answers, weights and their candidates."""
        self.matcher, self.vectors = Matcher(self._forms(documents)), None
        instances, answers, of_document, candidates = self._examples(documents)
        row_weights = np.array([1.0] * len(documents) if weights is None else weights)[of_document]
        if not (answers * row_weights).any():
            raise InputError("the training data has no connective to learn from")
        if answers.all():
            message = (
                "the training data shows no word that is not a connective, so every occurrence of "
                "its connectives is tagged; add a fully annotated corpus to tell the two apart"
            )
            warnings.warn(message, Notice, stacklevel=2)
        if self.encoder:
            unfitted = EncoderFeatures.named(self.encoder, self.recipe)
            self.vectors, dense = unfitted.fit([Subject(*candidate) for candidate in candidates])
            instances = side_by_side(instances, dense)
        return instances, answers, row_weights, candidates

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        if not self.classifiers:
            raise InputError("this model has not been trained: call fit first")
        found = list(map(self.candidates, documents))
        wanted = [
            [tokens for tokens in row if _use(document, tokens) not in self.hopeless]
            for document, row in zip(documents, found, strict=True)
        ]
        candidates = _flattened(documents, wanted)
        probabilities = np.zeros(len(candidates))
        if candidates:
            instances = self.instances(documents, found, wanted)
            for part, rows in self._parts(candidates).items():
                if classifier := self.classifiers.get(part):
                    own = instances if len(rows) == len(instances) else instances[rows]
                    probabilities[rows] = classifier.probabilities(own)
        known = dict(zip(candidates, probabilities.tolist(), strict=True))
        return [
            [Relation(tokens, probability=known.get((document, tokens), 0.0)) for tokens in row]
            for document, row in zip(documents, found, strict=True)
        ]

    def candidates(self, document: Document) -> list[Tokens]:
        return [tokens for tokens in self.matcher(document) if self.covers(document, tokens)]

    def instances(
        self,
        documents: Sequence[Document],
        found: Sequence[Sequence[Tokens]],
        wanted: Sequence[Sequence[Tokens]] | None = None,
    ) -> Instances:
        """A row for each of the candidates found in each document, or for the `wanted` ones."""
        named = candidate_instances(documents, found, self.groups, self.lexicon, wanted)
        if self.vectors is None:
            return named
        subjects = [Subject(*candidate) for candidate in _flattened(documents, wanted or found)]
        return side_by_side(named, self.vectors.instances(subjects))

    def _forms(self, documents: Sequence[Document]) -> set[str]:
        seen = {d.form(relation.connective) for d in documents for relation in d.relations}
        # A few judged words say nothing about the rest of the lexicon.
        return seen.union(self.lexicon.entries) if any(d.exhaustive for d in documents) else seen

    def _examples(
        self, documents: Sequence[Document]
    ) -> tuple[Instances, np.ndarray, np.ndarray, list[Candidate]]:
        """The candidates whose reading is known: rows, answers, document numbers, themselves."""
        # Connectives listed without any counter-example would only tilt what a full corpus shows.
        use_partial = any(d.rejected for d in documents) or not any(d.exhaustive for d in documents)
        found, answers = [], []
        for document in documents:
            found.append(self.candidates(document) if document.exhaustive or use_partial else [])
            answers += _answers(document, found[-1])
        known = np.flatnonzero([answer is not None for answer in answers])
        candidates = _flattened(documents, found)
        return (
            self.instances(documents, found)[known],
            np.array(answers, bool)[known],
            np.repeat(np.arange(len(documents)), list(map(len, found)))[known],
            [candidates[row] for row in known],
        )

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
            "hopeless": sorted(self.hopeless),
            "classifiers": {
                part: [_NAMES[type(classifier)], classifier.to_state()]
                for part, classifier in self.classifiers.items()
            },
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.learner, model.per_group = str(state["learner"]), bool(state["per_group"])
        model.groups = groups_named(state["groups"])
        model.matcher = Matcher(checked_strings(state, "forms"))
        model.hopeless = frozenset(checked_strings(state, "hopeless"))
        if state["vectors"] is not None:
            model.vectors = EncoderFeatures.from_state(state["vectors"])
            model.encoder = model.vectors.encoder.name
        model.classifiers = {
            part: _CLASSIFIERS[name].from_state(saved)
            for part, (name, saved) in state["classifiers"].items()
        }
        return model


def _flattened(documents: Sequence[Document], found: Sequence[Sequence[Tokens]]) -> list[Candidate]:
    return [(d, tokens) for d, row in zip(documents, found, strict=True) for tokens in row]


def _use(document: Document, tokens: Tokens) -> str:
    layers = (layer[tokens[0]] for layer in (document.tags, document.deprels) if layer)
    return " ".join([document.form(tokens), *layers])


def _hopeless(candidates: Sequence[Candidate], answers: np.ndarray) -> frozenset[str]:
    """Frequent uses that were never a connective. They are half of all candidates in English."""
    uses = [_use(*candidate) for candidate in candidates]
    frequent = (use for use, count in Counter(uses).items() if count >= _HOPELESS_COUNT)
    return frozenset(frequent).difference(compress(uses, answers))


def _answers(document: Document, candidates: Sequence[Tokens]) -> list[bool | None]:
    """Whether each candidate is a connective; None where the annotation does not say."""
    known = dict.fromkeys(document.rejected, False)
    known.update((relation.connective, True) for relation in document.relations)
    return [known.get(tokens, False if document.exhaustive else None) for tokens in candidates]
