"""A line of JSON or a row of a table for each connective."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.spreadsheet import HEADER, spreadsheet_rows
from crfrank.discourse.text.document import Relation, Tokens
from crfrank.formats.controls import with_escaped_controls
from crfrank.formats.tables.concordance import one_line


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


def table_header(ranked: RankedColumns) -> list[str]:
    return [*HEADER, "sense_probability", "arg1", "arg2", *ranked.header]


def table_rows(ranked: RankedColumns, piece: Piece) -> list[list[Any]]:
    """The rows of a spreadsheet corpus, with what else the model has found."""
    document = piece.document
    rows = spreadsheet_rows(document, piece.file)
    return [
        [
            *row,
            rounded(relation.sense_probability),
            *(one_line(document.quote(tokens)) for tokens in (relation.arg1, relation.arg2)),
            *ranked.cells(relation),
        ]
        for row, relation in zip(rows, document.relations, strict=True)
    ]


def json_lines(piece: Piece) -> str:
    records = (_record(piece, relation) for relation in piece.document.relations)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return with_escaped_controls("".join(lines))


def _record(piece: Piece, relation: Relation) -> dict[str, Any]:
    document, offset = piece.document, piece.offset

    def spans(tokens: Tokens) -> list[list[int]]:
        return [[start + offset, end + offset] for start, end in document.character_spans(tokens)]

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
