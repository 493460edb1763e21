"""Features beyond the paper's: the connective itself, its place, and the arguments' words."""

from collections.abc import Iterator, Mapping, Sequence

from crfrank.discourse.lexicon import in_language
from crfrank.discourse.lexicon.taxonomies import prefixes
from crfrank.discourse.senses.clauses import Clause
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.dependencies import SUBORDINATORS, role
from crfrank.discourse.text.document import ROOT, is_word

_CONTENT_WORDS = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "NUM"})
_COMPANION_TAGS = frozenset({"ADV", "SCONJ", "CCONJ", "PART", "INTJ"})


def connective(occurrence: Occurrence) -> Iterator[str]:
    if occurrence.form:
        yield occurrence.form


def connective_words(occurrence: Occurrence) -> Iterator[str]:
    """Each word on its own, so that *even though* shares a feature with *though*."""
    return (occurrence.document.lowered[token] for token in occurrence.connective)


def lexicon_senses(occurrence: Occurrence, lexicon: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """The senses that the lexicon lists. For an unseen connective, nothing else is known."""
    form, language = occurrence.form, occurrence.document.language
    return listed_senses(lexicon.get(form) or lexicon.get(in_language(language, form), ()))


def listed_senses(senses: Sequence[str]) -> Iterator[str]:
    for sense in senses:
        yield from prefixes(sense)
    for sense in senses[:1]:
        yield f"{'only' if len(senses) == 1 else 'first'}={sense}"


def attachment(occurrence: Occurrence) -> Iterator[str]:
    """The tag and dependency label of the connective and of its head."""
    document = occurrence.document
    tag_of = document.tags or document.upos
    for token in occurrence.connective[:1]:
        yield f"link={occurrence.link}"
        yield f"tag={tag_of[token]}"
        yield f"role={role(document, token)}"
        if (head := document.heads[token]) != ROOT:
            yield f"head-tag={tag_of[head]}"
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


def companions(occurrence: Occurrence) -> Iterator[str]:
    """The adverbs, particles and other conjunctions of each clause, as in *and thus*."""
    document = occurrence.document
    for name, clause in occurrence.arguments:
        for token in clause.dependents:
            if document.upos[token] in _COMPANION_TAGS:
                yield f"{name}={document.lowered[token]}"
            for child in document.children[token]:
                if role(document, child) in SUBORDINATORS and child not in occurrence.connective:
                    yield f"{name}-below={document.lowered[child]}"


def tags(occurrence: Occurrence) -> Iterator[str]:
    document = occurrence.document
    for name, clause in occurrence.arguments:
        for word in clause.words:
            yield f"{name}={(document.tags or document.upos)[word]}"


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
    """Each argument's length and start, and the kinds of subjects and predicates, in pairs."""
    document, arg1, arg2 = occurrence.document, occurrence.arg1, occurrence.arg2
    for name, clause in occurrence.arguments:
        length = len(clause.words)
        yield from (f"{name}-length>{least}" for least in (3, 6, 10, 16, 25) if length > least)
        yield f"{name}-start={' '.join(document.lowered[word] for word in clause.words[:2])}"
        yield f"{name}-start-tags={' '.join(document.upos[word] for word in clause.words[:3])}"
        yield f"{name}-subject={_subject_kind(clause)}"
        yield f"{name}-clause={_subject_kind(clause)} {clause.tense} {_predicate_kind(clause)}"
    yield f"subjects={_subject_kind(arg1)}+{_subject_kind(arg2)}"
    yield f"predicates={_predicate_kind(arg1)}+{_predicate_kind(arg2)}"
    yield f"modals={bool(arg1.modals):d}+{bool(arg2.modals):d}"
    ratio = (len(arg1.words) + 1) / (len(arg2.words) + 1)
    yield from (f"length-ratio>{least}" for least in (0.25, 0.5, 1, 2, 4) if ratio > least)
    for last in arg2.tokens[-1:]:
        yield f"followed-by={' '.join(document.lowered[last + 1 : last + 2])}"


def _subject_kind(clause: Clause) -> str:
    if clause.subject is None:
        return "none"
    upos = clause.document.upos[clause.subject]
    return clause.document.lowered[clause.subject] if upos == "PRON" else upos


def _predicate_kind(clause: Clause) -> str:
    return "none" if clause.main_word is None else clause.document.upos[clause.main_word]
