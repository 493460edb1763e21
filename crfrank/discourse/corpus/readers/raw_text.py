"""An annotated corpus with a parser's tokens and sentences, as new text would have them."""

from collections.abc import Sequence
from dataclasses import replace

from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.pipes import Standoff, with_standoffs
from crfrank.discourse.text.document import Document


def from_raw_text(documents: Sequence[Document], options: CorpusOptions) -> list[Document]:
    """Parse the texts anew. A connective that does not match the new tokens counts as missed."""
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
    moved = with_standoffs(document, standoffs)
    return replace(
        moved,
        unaligned=[*annotated.unaligned, *moved.unaligned],
        rejected=[document.tokens_in(annotated.character_spans(t)) for t in annotated.rejected],
        undecided=[
            replace(row, connective=document.tokens_in(annotated.character_spans(row.connective)))
            for row in annotated.undecided
        ],
        exhaustive=annotated.exhaustive,
        gapless=annotated.gapless,
        source=annotated.source,
        attributes=annotated.attributes,
        lacks_misses=annotated.lacks_misses,
    )
