"""The interface that every way of finding connectives has. The tagger uses nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from crfrank.discourse.features.fine_tuning import Tunable
from crfrank.discourse.identify.candidates import resolve_overlaps
from crfrank.discourse.identify.context import PREPOSITION, syntactic_group
from crfrank.discourse.lexicon import DEFAULT_LEXICON, Lexicon
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.errors import InputError
from crfrank.runtime.state import State

NOT_TRAINED = "this model has not been trained: call fit first"


@dataclass(eq=False, kw_only=True)
class Identifier(ABC):
    """Subclasses define `kind`, `fit` and `score`, and add what they learn to the state."""

    kind: ClassVar[str]  # its name in the model file
    uses_syntax: ClassVar[bool] = True  # False: the whole tagger works on bare tokens
    lexicon: Lexicon = DEFAULT_LEXICON
    threshold: float | None = None  # the probability to exceed; by default the learner's own
    prepositions: bool = True  # False: they are neither tagged nor scored
    # Whether a candidate's probability assumes that no longer one has taken any of its words.
    longest_first: bool = field(default=False, init=False, repr=False)

    def __post_init__(self) -> None:
        check_threshold(self.threshold)

    @property
    def default_threshold(self) -> float:
        return 0.5

    @property
    def joint_senses(self) -> SenseModel | None:
        """The sense model that is part of this identifier, if it ranks senses too."""
        return None

    @abstractmethod
    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        """Train on the documents' relations. `weights` has one for each document."""

    @abstractmethod
    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        """Each document's candidates, which may overlap, with their probabilities."""

    def fit_frozen(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> list[Tunable]:
        """As `fit`, but what is to be fine-tuned is returned."""
        self.fit(documents, weights)
        return []

    def fit_with_senses(
        self,
        senses: SenseModel | None,
        documents: Sequence[Document],
        weights: Sequence[float] | None,
    ) -> tuple[SenseModel | None, list[Tunable]]:
        """Train this identifier and `senses`, up to fine-tuning.

        Returns the separate sense model, if there is one, and what is to be fine-tuned.
        """
        tunables = self.fit_frozen(documents, weights)
        if senses and any(r.senses for document in documents for r in document.relations):
            return senses, tunables + senses.fit_frozen(*self.for_senses(documents, weights))
        return None, tunables

    def for_senses(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> tuple[Sequence[Document], Sequence[float] | None]:
        """What the sense model is trained on."""
        return documents, weights

    def choose(self, document: Document, candidates: Sequence[Relation]) -> Document:
        """The document with the probable candidates that do not overlap as its relations."""
        threshold = self.default_threshold if self.threshold is None else self.threshold
        chosen = resolve_overlaps(candidates, threshold, self.longest_first)
        return replace(document, relations=chosen)

    def predict(self, documents: Sequence[Document]) -> list[Document]:
        return list(map(self.choose, documents, self.score(documents)))

    def covers(self, document: Document, tokens: Tokens) -> bool:
        """Whether connectives of this syntactic group are tagged and scored."""
        return self.prepositions or syntactic_group(document, tokens) != PREPOSITION

    def to_state(self) -> State:
        return {
            "lexicon": self.lexicon.to_state(),
            "threshold": self.threshold,
            "prepositions": self.prepositions,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            lexicon=Lexicon.from_state(state["lexicon"]),
            threshold=state["threshold"],
            prepositions=bool(state["prepositions"]),
        )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold < 1:
        raise InputError(f"`threshold=` must be at least 0 and below 1, not {threshold}")


def with_weights(
    documents: Sequence[Document], weights: Sequence[float] | None
) -> Iterator[tuple[Document, float]]:
    """Each document with its weight, which is 1 by default."""
    return zip(documents, [1.0] * len(documents) if weights is None else weights, strict=True)
