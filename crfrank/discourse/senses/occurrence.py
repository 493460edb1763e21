"""One use of a connective with its two arguments: the input of every sense feature."""

from dataclasses import dataclass

from crfrank.discourse.arguments.rules import (
    EMBEDDING,
    Arguments,
    Link,
    find_arguments,
    within_reach,
)
from crfrank.discourse.senses.clauses import Clause
from crfrank.discourse.senses.directions import Use
from crfrank.discourse.text.document import Document, Relation, Tokens


@dataclass(frozen=True, eq=False)
class Occurrence:
    document: Document  # or an excerpt of it, where sentences run on past `REACH`
    connective: Tokens  # empty in a relation that no word signals
    link: Link
    arg1: Clause
    arg2: Clause
    offset: int = 0  # of the excerpt in the whole document

    @classmethod
    def of(
        cls, document: Document, relation: Relation, gold: bool = False, basic_rules: bool = False
    ) -> "Occurrence":
        """With found arguments, or the annotated ones if asked for or there is no connective."""
        connective, offset = relation.connective, 0
        annotated = (gold or not connective) and (relation.arg1 or relation.arg2)
        if connective and not annotated:
            document, offset = within_reach(document, connective)
            connective = tuple(token - offset for token in connective)
        found = Arguments((), (), "none")
        if connective:
            found = find_arguments(document, connective, basic_rules)
        arg1, arg2 = (relation.arg1, relation.arg2) if annotated else found[:2]
        own = set(connective)
        first, second = (
            Clause(document, tuple(t for t in arg if t not in own)) for arg in (arg1, arg2)
        )
        return cls(document, connective, found.link, first, second, offset)

    def in_whole_document(self, tokens: Tokens) -> Tokens:
        return tuple(token + self.offset for token in tokens) if self.offset else tokens

    @property
    def form(self) -> str:
        return self.document.form(self.connective) if self.connective else ""

    @property
    def use(self) -> Use:
        if self.link == "none":
            return Use(self.form)
        # Before a clause without a verb, a conjunction is tagged rightly but attached anyhow.
        is_conjunction = self.document.upos[self.connective[0]] == "SCONJ"
        return Use(self.form, self.link in EMBEDDING or is_conjunction)

    @property
    def arguments(self) -> tuple[tuple[str, Clause], tuple[str, Clause]]:
        return ("arg1", self.arg1), ("arg2", self.arg2)
