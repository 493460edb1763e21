"""A text's connectives by their offsets, whoever has marked them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers import conllu
from crfrank.discourse.identify.context import PREPOSITION, syntactic_group
from crfrank.discourse.text.document import Document, Relation, Span, Tokens
from crfrank.discourse.text.heads import completed
from crfrank.discourse.text.languages import known_languages, language_data

_MADE_BY = re.compile(rf"(?:^|\|){conllu.MADE_BY}=([^|]*)")
_PROBABILITY = re.compile(rf"(?:^|\|){conllu.PROBABILITY}=([01](?:\.\d+)?)(?:\||$)")


class Mark(NamedTuple):
    spans: Sequence[Span]  # in characters of the whole document
    form: str
    senses: Sequence[str]
    probability: float | None = None
    sense_probability: float | None = None
    marginals: Mapping[str, float] | None = None
    is_preposition: bool | None = None  # None without parts of speech
    ranked: Sequence[tuple[Sequence[str], float]] = ()

    @property
    def relation(self) -> Relation:
        ranked = tuple((tuple(senses), probability) for senses, probability in self.ranked)
        chances = self.probability, self.sense_probability
        return Relation((), tuple(self.senses), (), (), *chances, ranked, self.marginals)


class Marks(NamedTuple):
    """Those of one piece."""

    connectives: Sequence[Mark] = ()
    adpositions: Sequence[int] = ()  # where each starts, connective or not
    particles: Sequence[int] = ()  # likewise
    made_by: str = ""  # the tagger's provenance, if one is known


def marks_of(piece: Piece) -> Marks:
    """The relations of the piece's document."""
    document, offset = piece.document, piece.offset
    connectives = [
        Mark(
            [(start + offset, end + offset) for start, end in document.character_spans(tokens)],
            document.form(tokens),
            relation.senses,
            relation.probability,
            relation.sense_probability,
            relation.marginals,
            _is_preposition(document, tokens) if document.upos else None,
            relation.ranked,
        )
        for relation in document.relations
        if (tokens := relation.connective)
    ]
    tagged = list(zip(document.spans, document.upos, strict=False))
    adpositions, particles = (
        [start + offset for (start, _), upos in tagged if upos == wanted]
        for wanted in ("ADP", "PART")
    )
    return Marks(connectives, adpositions, particles)


def conllu_marks(piece: Piece) -> Marks:
    """What the MISC column says."""
    sentences = piece.sentences or ()
    misc = [row[9] for sentence in sentences for row in sentence.rows]
    relations = [
        replace(relation, probability=float(found[1]) if found else None)
        for relation in conllu.marked_relations(sentences, piece.file)
        for found in [_PROBABILITY.search(misc[relation.connective[0]])]
    ]
    stated = (_MADE_BY.search(misc[relation.connective[0]]) for relation in relations)
    made_by = next((unquote(found[1]) for found in stated if found), "")
    document = completed(replace(piece.document, relations=relations))
    return marks_of(piece._replace(document=document))._replace(made_by=made_by)


def _is_preposition(document: Document, tokens: Tokens) -> bool:
    """A word that is tagged as one, or a phrase that works as one, such as "auf Grund"."""
    if len(tokens) == 1:
        return syntactic_group(document, tokens) == PREPOSITION
    rules = (language_data(code, "syntax").get("arguments", {}) for code in known_languages())
    return any(document.form(tokens) in own.get("prepositions", ()) for own in rules)
