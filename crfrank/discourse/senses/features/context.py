"""Features beyond the paper's: the connective itself, its place, and the arguments' words."""

from collections.abc import Iterator, Mapping, Sequence

from crfrank.discourse.document import ROOT
from crfrank.discourse.senses.arguments import is_word
from crfrank.discourse.senses.dependencies import role
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.senses.taxonomies import prefixes

_CONTENT_WORDS = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "NUM"})


def connective(occurrence: Occurrence) -> Iterator[str]:
    if occurrence.form:
        yield occurrence.form


def lexicon_senses(occurrence: Occurrence, lexicon: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """What a lexicon says of the connective, which is all that is known of an unseen one."""
    senses = lexicon.get(occurrence.form, ())
    for sense in senses:
        yield from prefixes(sense)
    for sense in senses[:1]:
        yield f"{'only' if len(senses) == 1 else 'first'}={sense}"


def attachment(occurrence: Occurrence) -> Iterator[str]:
    """How the connective hangs in the parse."""
    document = occurrence.document
    tags = document.tags or document.upos
    for token in occurrence.connective[:1]:
        yield f"link={occurrence.link}"
        yield f"tag={tags[token]}"
        yield f"role={role(document, token)}"
        if (head := document.heads[token]) != ROOT:
            yield f"head-tag={tags[head]}"
            yield f"head-role={role(document, head)}"


def neighbours(occurrence: Occurrence) -> Iterator[str]:
    """The words on either side of the connective."""
    if not occurrence.connective:
        return
    document, first = occurrence.document, occurrence.connective[0]
    sentence = document.sentences[document.sentence_of(first)]
    if not any(is_word(document, token) for token in range(sentence.start, first)):
        yield "initial"
    for side, token in (("before", first - 1), ("after", occurrence.connective[-1] + 1)):
        if token in sentence:
            yield f"{side}={document.lowered[token]}"
            if document.upos:
                yield f"{side}-tag={document.upos[token]}"


def words(occurrence: Occurrence) -> Iterator[str]:
    for name, clause in occurrence.arguments:
        for lemma in clause.lemmas:
            yield f"{name}={lemma}"


def parallelism(occurrence: Occurrence) -> Iterator[str]:
    """How alike the arguments are: contrasts repeat a structure, narratives a subject."""
    arg1, arg2, upos = occurrence.arg1, occurrence.arg2, occurrence.document.upos
    yield f"tenses={arg1.tense}+{arg2.tense}"
    yield f"negated={arg1.negated:d}+{arg2.negated:d}"
    if arg1.semantic_head == arg2.semantic_head:
        yield "same-head"
    subjects = [None if c.subject is None else c.lemma(c.subject) for c in (arg1, arg2)]
    if all(subjects):
        yield "same-subject" if subjects[0] == subjects[1] else "other-subject"
    first, second = (
        {c.lemma(w) for w in c.words if upos[w] in _CONTENT_WORDS} for c in (arg1, arg2)
    )
    yield f"shared-words={min(len(first & second), 3)}"
    if all(any(upos[word] == "NUM" for word in clause.words) for clause in (arg1, arg2)):
        yield "numbers"


def shape(occurrence: Occurrence) -> Iterator[str]:
    """Each argument's length, its start, and the kinds of its subject and predicate."""
    document = occurrence.document
    for name, clause in occurrence.arguments:
        yield f"{name}-length={len(clause.words).bit_length()}"
        for first in clause.words[:1]:
            yield f"{name}-first={document.lowered[first]}"
            yield f"{name}-first-tag={document.upos[first]}"
        if clause.main_word is not None:
            yield f"{name}-predicate={document.upos[clause.main_word]}"
        subject = clause.subject
        kind = "none" if subject is None else document.upos[subject]
        yield f"{name}-subject={kind}"
        if subject is not None and clause.subject_is_pronoun:
            yield f"{name}-subject={document.lowered[subject]}"
