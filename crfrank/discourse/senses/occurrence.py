"""One use of a connective, as the features see it."""

from dataclasses import dataclass

from crfrank.discourse.document import Document, Relation, Tokens
from crfrank.discourse.senses.arguments import Arguments, find_arguments
from crfrank.discourse.senses.clauses import Clause


@dataclass(frozen=True, eq=False)
class Occurrence:
    document: Document
    connective: Tokens  # empty in a relation that no word signals
    link: str  # how the connective joins the arguments; see `Arguments`
    arg1: Clause
    arg2: Clause

    @classmethod
    def of(cls, document: Document, relation: Relation, gold: bool = False) -> "Occurrence":
        """With found arguments, or the annotated ones if asked for or there is no connective."""
        connective = relation.connective
        found = find_arguments(document, connective) if connective else Arguments((), (), "none")
        annotated = (gold or not connective) and (relation.arg1 or relation.arg2)
        arg1, arg2 = (relation.arg1, relation.arg2) if annotated else found[:2]
        own = set(connective)
        clauses = (Clause(document, tuple(t for t in arg if t not in own)) for arg in (arg1, arg2))
        return cls(document, connective, found.link, *clauses)

    @property
    def form(self) -> str:
        return self.document.form(self.connective) if self.connective else ""

    @property
    def arguments(self) -> tuple[tuple[str, Clause], tuple[str, Clause]]:
        return ("arg1", self.arg1), ("arg2", self.arg2)
