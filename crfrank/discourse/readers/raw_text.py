"""A corpus as a tagger meets new text: with a parser's tokens and sentences, not annotators'."""

from collections.abc import Sequence
from dataclasses import replace

from crfrank.discourse.readers.options import CorpusOptions
from crfrank.discourse.readers.pipes import Standoff, with_relations
from crfrank.discourse.text.document import Document


def from_raw_text(documents: Sequence[Document], options: CorpusOptions) -> list[Document]:
    """A connective that the new tokens cut wrongly counts as missed."""
    options = replace(options, language=options.language or documents[0].language)
    analysed = options.from_texts([d.name for d in documents], [d.text for d in documents])
    return list(map(_with_annotation, analysed, documents))


def _with_annotation(document: Document, annotated: Document) -> Document:
    standoffs = [
        Standoff(
            annotated.name,
            annotated.quote(relation.connective),
            relation.senses,
            *map(annotated.character_spans, (relation.connective, relation.arg1, relation.arg2)),
        )
        for relation in annotated.relations
    ]
    moved = with_relations(document, standoffs)
    return replace(
        moved,
        unaligned=[*annotated.unaligned, *moved.unaligned],
        rejected=[document.tokens_in(annotated.character_spans(t)) for t in annotated.rejected],
        exhaustive=annotated.exhaustive,
        gapless=annotated.gapless,
    )
