"""Finding the two stretches of text that a connective links."""

from collections.abc import Iterable
from typing import NamedTuple

from crfrank.discourse.text.dependencies import (
    ADVERBIAL_CLAUSES,
    CONJUNCTS,
    SUBORDINATORS,
    VERBS,
    clause_head,
    heads_clause,
    role,
)
from crfrank.discourse.text.document import ROOT, Document, Tokens, has_parse, is_word, runs

_COMPLEMENTS = VERBS | {"NOUN", "PROPN", "PRON", "NUM"}


class Arguments(NamedTuple):
    """As in the PDTB, `arg2` is the part that the connective belongs to."""

    arg1: Tokens
    arg2: Tokens
    link: str  # subordinate, preposition, coordinate, adverbial; "none" without connective or parse


def find_arguments(document: Document, connective: Tokens, basic: bool = False) -> Arguments:
    if not has_parse(document):
        return _split_at(document, connective)
    first, *others = runs(connective)
    # "if … then" takes its arguments from the first part, "either … or" from the last.
    found = _subordinate(document, first) or _prepositional(document, first)
    part = others[-1] if others else first
    found = found or _coordinate(document, part) or _adverbial(document, part)
    arg1, arg2 = (_trimmed(document, argument, connective) for argument in found[:2])
    return Arguments(arg1, arg2, found.link)


def _subordinate(document: Document, part: range) -> Arguments | None:
    """A subordinate clause and its matrix clause: *She left after he called*."""
    attached = _attachment(document, part)
    if attached == ROOT:
        return None
    head = clause_head(document, attached)
    if not any(role(document, token) in SUBORDINATORS for token in part):
        # Some schemes make "when" an adverb at the start of an adverbial clause.
        if role(document, head) not in ADVERBIAL_CLAUSES:
            return None
        before = (token for token in document.subtree(head) if token < part.start)
        if any(is_word(document, t) and document.upos[t] != "CCONJ" for t in before):
            return None
    return _embedded(document, head, "subordinate")


def _prepositional(document: Document, part: range) -> Arguments | None:
    """A phrase and the clause around it: *Despite the rain, she left*."""
    for token in part:
        if document.upos[token] not in ("ADP", "SCONJ"):
            continue
        head = document.heads[token]
        if role(document, token) == "case" and head not in part and head != ROOT:
            return _embedded(document, head, "preposition")
        complements = (child for child in document.children[token] if child not in part)
        if any(document.upos[child] in _COMPLEMENTS for child in complements):
            return _embedded(document, token, "preposition")
    return None


def _coordinate(document: Document, part: range) -> Arguments | None:
    """Two conjuncts: *He called and she left*."""
    conjunction = next((token for token in part if document.upos[token] == "CCONJ"), None)
    if conjunction is None:
        return None
    head = document.heads[conjunction]
    if head == ROOT:
        return None
    if head > conjunction:
        return _with_preceding(document, clause_head(document, head), "coordinate")
    # The second conjunct depends on the conjunction, or on the first conjunct.
    for child in document.children[conjunction] + document.children[head]:
        if child > conjunction and role(document, child) in CONJUNCTS:
            return _with_preceding(document, child, "coordinate")
    clause = document.subtree(clause_head(document, head))
    before = tuple(token for token in clause if token < conjunction)
    return Arguments(before, clause[len(before) :], "coordinate")


def _adverbial(document: Document, part: range) -> Arguments:
    """The adverbial's clause and what comes before it: *He called. Then she left*."""
    attached = _attachment(document, part)
    head = clause_head(document, part.start if attached == ROOT else attached)
    for child in document.children[head]:
        if child < part.start and heads_clause(document, child):
            fronted = document.subtree(child)
            if not any(is_word(document, token) for token in range(fronted[-1] + 1, part.start)):
                return Arguments(fronted, _without(document.subtree(head), fronted), "adverbial")
    return _with_preceding(document, head, "adverbial")


def _embedded(document: Document, head: int, link: str) -> Arguments:
    inner = document.subtree(head)
    if document.heads[head] == ROOT or role(document, head) in CONJUNCTS:
        return _with_preceding(document, head, link)
    matrix = clause_head(document, document.heads[head])
    outside = set(inner)
    for child in document.children[matrix]:
        if child > max(matrix, head) and role(document, child) in CONJUNCTS:
            outside.update(document.subtree(child))
    return Arguments(_without(document.subtree(matrix), outside), inner, link)


def _with_preceding(document: Document, head: int, link: str) -> Arguments:
    """A clause, and the conjunct before it or else the text before it."""
    own = document.subtree(head)
    governor = document.heads[head]
    if governor != ROOT and governor < head and role(document, head) in CONJUNCTS:
        before = tuple(t for t in document.subtree(clause_head(document, governor)) if t < own[0])
        if any(document.upos[token] not in ("CCONJ", "PUNCT") for token in before):
            return Arguments(before, own, link)
    return Arguments(_text_before(document, own[0]), own, link)


def _text_before(document: Document, token: int) -> Tokens:
    """The sentence up to this token if that holds a verb, or else the sentence before."""
    sentence = document.sentence_of(token)
    start = range(document.sentences[sentence].start, token)
    if sentence == 0 or any(
        document.upos[t] in VERBS if document.upos else is_word(document, t) for t in start
    ):
        return tuple(start)
    return tuple(document.sentences[sentence - 1])


def _split_at(document: Document, connective: Tokens) -> Arguments:
    """The best guess without a parse."""
    start = runs(connective)[-1].start
    after = range(start, document.sentences[document.sentence_of(start)].stop)
    arg1, arg2 = (_trimmed(document, a, connective) for a in (_text_before(document, start), after))
    return Arguments(arg1, arg2, "none")


def _attachment(document: Document, part: range) -> int:
    """The word outside the connective that it depends on."""
    heads = (document.heads[token] for token in reversed(part))
    return next((head for head in heads if head not in part), ROOT)


def _without(tokens: Iterable[int], others: Iterable[int]) -> Tokens:
    excluded = set(others)
    return tuple(token for token in tokens if token not in excluded)


def _trimmed(document: Document, tokens: Iterable[int], connective: Tokens) -> Tokens:
    """Without the connective, punctuation at either end, or a conjunction at the end."""
    kept = _without(tokens, connective)

    def is_content(token: int) -> bool:
        return is_word(document, token) and not (document.upos and document.upos[token] == "CCONJ")

    first = next((place for place, token in enumerate(kept) if is_word(document, token)), len(kept))
    last = next((place for place in range(len(kept), first, -1) if is_content(kept[place - 1])), 0)
    return kept[first:last]
