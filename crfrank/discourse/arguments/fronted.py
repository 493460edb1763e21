"""Without a parse, the senses tell which clauses stand before their main clause."""

from dataclasses import replace

from crfrank.discourse.arguments.rules import trimmed
from crfrank.discourse.lexicon.taxonomies import SUBORDINATING
from crfrank.discourse.text.document import Document, Relation, is_word, runs

_COMMAS = frozenset(",，、،")


def with_fronted_clauses(document: Document) -> Document:
    """In "Although it rained, we left", `arg2` ends at the comma and `arg1` follows it."""
    return replace(document, relations=[_fronted(document, r) or r for r in document.relations])


def _fronted(document: Document, relation: Relation) -> Relation | None:
    if not (relation.connective and relation.senses and relation.senses[0].endswith(SUBORDINATING)):
        return None
    opening = runs(relation.connective)[0]
    sentence = document.sentences[document.sentence_of(opening.start)]
    if any(is_word(document, token) for token in range(sentence.start, opening.start)):
        return None
    rest = range(opening.stop, sentence.stop)
    comma = next((token for token in rest if document.words[token] in _COMMAS), rest.stop)
    sides = range(comma, rest.stop), range(rest.start, comma)
    arg1, arg2 = (trimmed(document, side, relation.connective) for side in sides)
    return replace(relation, arg1=arg1, arg2=arg2) if arg1 and arg2 else None
