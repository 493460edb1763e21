"""Rules that find a connective's arguments in the dependency parse."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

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
from crfrank.discourse.text.languages import language_data

# Arguments are sought within this many tokens of the connective. Without a bound, the work on one
# very long sentence would grow with the square of its length.
REACH = 250
EMBEDDING = ("subordinate", "preposition")  # the links that make `arg2` a part of a larger clause
_PAUSES = frozenset({",", ";", ":", "–", "—", "--"})
_COMPLEMENTS = VERBS | {"NOUN", "PROPN", "PRON", "NUM"}

# How a connective joins its arguments; "none" without a connective or a parse.
Link = Literal["subordinate", "preposition", "coordinate", "adverbial", "none"]


class Arguments(NamedTuple):
    """As in the PDTB, `arg2` is the part that the connective belongs to."""

    arg1: Tokens
    arg2: Tokens
    link: Link


def find_arguments(document: Document, connective: Tokens, basic: bool = False) -> Arguments:
    """The `basic` rules follow the parse alone. Models of format 1 were trained with them.

    The others step in where the parse gives what the kind of connective rules out.
    """
    if not has_parse(document):
        return _split_at(document, connective)
    first, *others = runs(connective)
    # "if … then" takes its arguments from the first part, "either … or" from the last.
    found = _subordinate(document, first) or _prepositional(document, first)
    part = others[-1] if others else first
    found = found or _coordinate(document, part) or _adverbial(document, part)
    if not basic:
        if others:
            found = _paired(document, first, part, found) or found
        else:
            found = _before_phrase(document, first, found) or found
        found = _within_paragraph(document, connective, found) or found
    arg1, arg2 = (trimmed(document, argument, connective) for argument in found[:2])
    return Arguments(arg1, arg2, found.link)


def within_reach(document: Document, connective: Tokens) -> tuple[Document, int]:
    """The document, or an excerpt and its start if the arguments could lie further off."""
    first, last = connective[0], connective[-1]
    start = document.sentences[max(document.sentence_of(first) - 1, 0)].start
    stop = document.sentences[document.sentence_of(last)].stop
    near = range(max(start, first - REACH), min(stop, last + 1 + REACH))
    return (document, 0) if len(near) == stop - start else (document.excerpt(near), near.start)


def word_beside(document: Document, part: range) -> int:
    """The word after a part of a connective, or the one before if the part ends its clause."""
    sentence = document.sentences[document.sentence_of(part.start)]
    before, after = range(part.start - 1, sentence.start - 1, -1), range(part.stop, sentence.stop)
    nearest = chain(after[:1], before[:1], after, before)
    return next((token for token in nearest if is_word(document, token)), part.start)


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


def _paired(document: Document, first: range, last: range, found: Arguments) -> Arguments | None:
    """A clause for each part: *Je länger ich warte, desto müder werde ich*.

    `arg2` is the subordinate clause, or else the second.
    """
    if document.upos[last.start] in ("PART", "ADP"):  # "um … zu" encloses one clause
        return None
    opens_first, opens_last = (_is_subordinator(document, part) for part in (first, last))
    is_fronted = opens_first and not opens_last
    inner, outer = (
        word_beside(document, part) for part in (first, last)[:: 1 if is_fronted else -1]
    )
    if inner in found.arg2 and outer in found.arg1:
        return None
    boundary = _after_punctuation(document, last.start, first.stop)
    if boundary == first.stop or document.upos[last.start] == "CCONJ":
        boundary = last.start
    clause = document.subtree(clause_head(document, word_beside(document, last)))
    left = tuple(range(_after_punctuation(document, first.start), boundary))
    right = tuple(range(boundary, clause[-1] + 1))
    if is_fronted:
        return Arguments(right, left, "subordinate")
    return Arguments(left, right, "subordinate" if opens_last else found.link)


def _before_phrase(document: Document, part: range, found: Arguments) -> Arguments | None:
    """What works as a preposition takes the phrase after it: *I walk instead of driving*."""
    sentence = document.sentences[document.sentence_of(part.start)]
    start = _preposition_end(document, part)
    if start is None or start not in sentence or not is_word(document, start):
        return None
    is_embedded = found.link in EMBEDDING and start in found.arg2
    if is_embedded and found.arg1 and found.arg1[0] in sentence:
        return None
    # The phrase's head comes before the next comma, and does not govern the whole sentence.
    stop = next((t for t in range(start, sentence.stop) if document.words[t] in _PAUSES), None)
    head, ahead = start, range(start, stop or sentence.stop)
    for ancestor in document.ancestors(start):
        if ancestor not in ahead or document.heads[ancestor] == ROOT:
            break
        head = ancestor
    phrase = tuple(token for token in document.subtree(head) if token >= start)
    governor = next((a for a in document.ancestors(head) if a not in part), head)
    matrix = document.subtree(clause_head(document, governor))
    phrase = (*range(part.stop, start), *phrase)
    return Arguments(_without(matrix, phrase), phrase, "preposition")


def _within_paragraph(document: Document, connective: Tokens, found: Arguments) -> Arguments | None:
    """An embedded `arg2` belongs to the rest of its sentence, not to the paragraph before."""
    number = document.sentence_of(connective[0])
    sentence = document.sentences[number]
    if found.link not in EMBEDDING or not found.arg1:
        return None
    if found.arg1[0] in sentence or not document.opens_paragraph(number):
        return None
    arg2 = tuple(token for token in found.arg2 if token > connective[0])
    rest = trimmed(document, _without(sentence, arg2), connective)
    return Arguments(rest, arg2, found.link) if rest and arg2 else None


def _is_subordinator(document: Document, part: range) -> bool:
    listed = _listed(document.language, "subordinators")
    return any(document.upos[t] == "SCONJ" or document.lowered[t] in listed for t in part)


def _preposition_end(document: Document, part: range) -> int | None:
    """Where the preposition ends that this connective is or, as "instead", begins."""
    listed = _listed(document.language, "prepositions")
    for stop in (part.stop + 1, part.stop):
        if " ".join(document.lowered[part.start : stop]) in listed:
            return stop
    return part.stop if len(part) > 1 and document.upos[part[-1]] == "ADP" else None


def _listed(language: str | None, kind: str) -> Sequence[str]:
    return language_data(language, "syntax").get("arguments", {}).get(kind, ())


def _after_punctuation(document: Document, token: int, earliest: int = 0) -> int:
    """Where the stretch begins that leads up to this token without a comma or the like."""
    earliest = max(earliest, document.sentences[document.sentence_of(token)].start)
    starts = range(token, earliest, -1)
    return next((start for start in starts if document.words[start - 1] in _PAUSES), earliest)


def _embedded(document: Document, head: int, link: Link) -> Arguments:
    inner = document.subtree(head)
    if document.heads[head] == ROOT or role(document, head) in CONJUNCTS:
        return _with_preceding(document, head, link)
    matrix = clause_head(document, document.heads[head])
    outside = set(inner)
    for child in document.children[matrix]:
        if child > max(matrix, head) and role(document, child) in CONJUNCTS:
            outside.update(document.subtree(child))
    return Arguments(_without(document.subtree(matrix), outside), inner, link)


def _with_preceding(document: Document, head: int, link: Link) -> Arguments:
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
    arg1, arg2 = (trimmed(document, a, connective) for a in (_text_before(document, start), after))
    return Arguments(arg1, arg2, "none")


def _attachment(document: Document, part: range) -> int:
    """The word outside the connective that it depends on."""
    heads = (document.heads[token] for token in reversed(part))
    return next((head for head in heads if head not in part), ROOT)


def _without(tokens: Iterable[int], others: Iterable[int]) -> Tokens:
    excluded = set(others)
    return tuple(token for token in tokens if token not in excluded)


def trimmed(document: Document, tokens: Iterable[int], connective: Tokens) -> Tokens:
    """Without the connective, punctuation at either end, or a conjunction at the end."""
    kept = _without(tokens, connective)

    def is_content(token: int) -> bool:
        return is_word(document, token) and not (document.upos and document.upos[token] == "CCONJ")

    first = next((place for place, token in enumerate(kept) if is_word(document, token)), len(kept))
    last = next((place for place in range(len(kept), first, -1) if is_content(kept[place - 1])), 0)
    return kept[first:last]
