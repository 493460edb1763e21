"""A line of JSON or a row of a table for each connective."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.spreadsheet import HEADER, spreadsheet_rows
from crfrank.discourse.text.document import GAP, Relation, Span, Tokens
from crfrank.discourse.writers.spool import spooled
from crfrank.formats.controls import with_escaped_controls
from crfrank.formats.tables.concordance import attribute_header, one_line
from crfrank.formats.tables.writing import write_sheet
from crfrank.runtime.files import PathName


class RankedColumns(NamedTuple):
    """A table's columns for the `top` ranked sets, and for the marginals of `senses`."""

    top: int = 0
    senses: Sequence[str] = ()

    @property
    def header(self) -> list[str]:
        sets = [name for n in range(1, self.top + 1) for name in (f"set {n}", f"P(set {n})")]
        return [*sets, *(f"P({sense})" for sense in self.senses)]

    def cells(self, relation: Relation) -> list[Any]:
        cells = [cell for senses, p in relation.ranked for cell in ("; ".join(senses), rounded(p))]
        cells += [None] * (2 * self.top - len(cells))
        return cells + [rounded((relation.marginals or {}).get(sense)) for sense in self.senses]


class TaggedTable(NamedTuple):
    """A spreadsheet corpus, with what else the model has found and each text's attributes."""

    format: str
    ranked: RankedColumns
    origin: Mapping[str, str]  # the same in every row

    def render(self, piece: Piece) -> str:
        document = piece.document
        rows = [
            [
                *row,
                rounded(relation.sense_probability),
                *(one_line(document.quote(tokens)) for tokens in (relation.arg1, relation.arg2)),
                *self.ranked.cells(relation),
                document.name if document.name != piece.file else "",
                GAP.join(f"{start}–{end}" for start, end in _spans(piece, relation.connective)),
            ]
            for row, relation in zip(
                spreadsheet_rows(document, piece.file), document.relations, strict=True
            )
        ]
        return json.dumps([rows, document.attributes]) + "\n"

    def save(self, parts: Iterable[str], output: PathName | None, _: Sequence[PathName]) -> None:
        names: dict[str, str] = {}
        with spooled(parts, lambda value: names.update(value[1])) as pieces:
            header = [*HEADER, "sense_probability", "arg1", "arg2", *self.ranked.header]
            header += ["document", "offsets", *map(attribute_header, names), *self.origin]
            rows = (
                [*row, *map(attributes.get, names), *self.origin.values()]
                for own, attributes in pieces
                for row in own
            )
            write_sheet(output, header, rows, self.format)


def json_lines(origin: Mapping[str, str], piece: Piece) -> str:
    attributes = piece.document.attributes
    about = {"attributes": attributes, **origin} if attributes else dict(origin)
    records = (_record(piece, relation) | about for relation in piece.document.relations)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return with_escaped_controls("".join(lines))


def _spans(piece: Piece, tokens: Tokens) -> list[Span]:
    spans = piece.document.character_spans(tokens)
    return [(start + piece.offset, end + piece.offset) for start, end in spans]


def _record(piece: Piece, relation: Relation) -> dict[str, Any]:
    document, spans = piece.document, partial(_spans, piece)
    record: dict[str, Any] = {
        "document": document.name,
        "connective": document.quote(relation.connective),
        "spans": spans(relation.connective),
        "probability": rounded(relation.probability),
        "senses": relation.senses,
        "sense_probability": rounded(relation.sense_probability),
        "arg1": spans(relation.arg1),
        "arg2": spans(relation.arg2),
        "file": piece.file,
    }
    if relation.marginals is not None:
        record["ranked"] = [{"senses": s, "probability": rounded(p)} for s, p in relation.ranked]
        record["marginals"] = {sense: rounded(p) for sense, p in relation.marginals.items()}
    return record


def rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 4)
