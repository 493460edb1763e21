"""What every way of finding connectives has in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from crfrank.discourse.identify.candidates import resolve_overlaps
from crfrank.discourse.identify.context import PREPOSITION, syntactic_group
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.errors import InputError
from crfrank.runtime.state import State


@dataclass(eq=False, kw_only=True)
class Identifier:
    """Subclasses give `kind`, `fit` and `score`, and extend the state."""

    kind: ClassVar[str]  # in the model file
    uses_syntax: ClassVar[bool] = True  # False: the whole tagger works on bare tokens
    lexicon: Lexicon = field(default_factory=Lexicon)
    threshold: float | None = None  # the probability to exceed; by default the learner's own
    prepositions: bool = True  # False: they are neither tagged nor scored

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold < 1:
            raise InputError(f"the threshold must be at least 0 and below 1, not {self.threshold}")

    @property
    def usual_threshold(self) -> float:
        return 0.5

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        """Train on the documents' relations. `weights` has one for each document."""
        raise NotImplementedError

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        """Each document's candidates, which may overlap, with their probabilities."""
        raise NotImplementedError

    def choose(self, document: Document, candidates: Sequence[Relation]) -> Document:
        """The document with one consistent reading of its candidates as its relations."""
        threshold = self.usual_threshold if self.threshold is None else self.threshold
        return replace(document, relations=resolve_overlaps(candidates, threshold))

    def predict(self, documents: Sequence[Document]) -> list[Document]:
        return list(map(self.choose, documents, self.score(documents)))

    def covers(self, document: Document, tokens: Tokens) -> bool:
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
