"""A line of JSON or a row of CSV for each connective."""

import io
import json
from typing import Any

from crfrank.discourse.readers.spreadsheet import HEADER, spreadsheet_rows
from crfrank.discourse.streaming import Piece
from crfrank.discourse.text.document import Relation, Tokens
from crfrank.formats.tables.sheets import write_table

CSV_HEAD = ",".join(HEADER) + "\r\n"


def json_lines(piece: Piece) -> str:
    records = (_record(piece, relation) for relation in piece.document.relations)
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def csv_rows(piece: Piece) -> str:
    stream = io.StringIO()
    write_table(stream, spreadsheet_rows(piece.document, piece.file))
    return stream.getvalue()


def _record(piece: Piece, relation: Relation) -> dict[str, Any]:
    document, offset = piece.document, piece.offset

    def spans(tokens: Tokens) -> list[list[int]]:
        return [[start + offset, end + offset] for start, end in document.character_spans(tokens)]

    return {
        "document": document.name,
        "connective": document.quote(relation.connective),
        "spans": spans(relation.connective),
        "probability": _rounded(relation.probability),
        "senses": relation.senses,
        "sense_probability": _rounded(relation.sense_probability),
        "arg1": spans(relation.arg1),
        "arg2": spans(relation.arg2),
        "file": piece.file,
    }


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 4)
