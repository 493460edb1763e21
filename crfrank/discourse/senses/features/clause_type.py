"""Versley's base features and those of his section 4.1: the type and status of the clauses."""

from collections.abc import Iterator

from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import is_word

_SENTENCE_ENDS = frozenset(".?!:;…")


def clause_order(occurrence: Occurrence) -> Iterator[str]:
    """Where the connective's own argument stands in relation to the other."""
    arg1, arg2 = occurrence.arg1.tokens, occurrence.arg2.tokens
    if not (arg1 and arg2):
        return
    sentence_of = occurrence.document.sentence_of
    if sentence_of(arg1[-1]) != sentence_of(arg2[0]):
        yield "next-sentence"
    elif arg2[0] < arg1[0]:
        yield "fronted"
    else:
        yield "postposed" if arg1[-1] < arg2[-1] else "embedded"


def tense(occurrence: Occurrence) -> Iterator[str]:
    for name, clause in occurrence.arguments:
        yield f"{name}={clause.tense}"
        for construction in clause.constructions:
            yield f"{name}={construction}"
        if clause.modals:
            yield f"{name}=modal"
            yield f"{name}=modal-{clause.modals[0]}"


def negation(occurrence: Occurrence) -> Iterator[str]:
    for name, clause in occurrence.arguments:
        yield f"{name}={'yes' if clause.negated else 'no'}"


def punctuation(occurrence: Occurrence) -> Iterator[str]:
    """The mark that ends the connective's sentence, looking past closing quotes."""
    document = occurrence.document
    for anchor in (occurrence.connective or occurrence.arg2.tokens)[-1:]:
        for token in reversed(document.sentences[document.sentence_of(anchor)]):
            if is_word(document, token):
                break
            if document.words[token][-1:] in _SENTENCE_ENDS:
                yield document.words[token][-1]
                return
        yield "none"


def modifying_adverbials(occurrence: Occurrence) -> Iterator[str]:
    for name, clause in occurrence.arguments:
        for kind in clause.adverbial_classes:
            yield f"{name}={kind}"


def compatible_subject(occurrence: Occurrence) -> Iterator[str]:
    """A subject pronoun that can stand for the other clause's subject."""
    arg1, arg2 = occurrence.arg1, occurrence.arg2
    pronouns = [name for name, clause in occurrence.arguments if clause.subject_is_pronoun]
    if pronouns and any(a.fits(b) for a in arg1.subject_readings for b in arg2.subject_readings):
        yield "compatible"
        for name in pronouns:
            yield f"{name}=compatible"
