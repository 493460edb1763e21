"""A line of JSON or a row of CSV for each connective."""

import io
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from crfrank.discourse.readers.spreadsheet import HEADER, spreadsheet_rows
from crfrank.discourse.streaming import Piece
from crfrank.discourse.text.document import Relation, Tokens
from crfrank.discourse.writers.controls import with_escaped_controls, without_controls
from crfrank.formats.tables.sheets import write_table


class Columns(NamedTuple):
    """The table of a spreadsheet corpus, with `top` ranked sets and the marginals of `senses`."""

    top: int = 0
    senses: Sequence[str] = ()

    @property
    def head(self) -> str:
        sets = [name for n in range(1, self.top + 1) for name in (f"set {n}", f"P(set {n})")]
        header = [*HEADER, *sets, *(f"P({sense})" for sense in self.senses)]
        return "\ufeff" + _csv([header])  # without the mark, Excel does not read UTF-8

    def rows(self, piece: Piece) -> str:
        rows = spreadsheet_rows(piece.document, piece.file)
        further = map(self._further_cells, piece.document.relations)
        return _csv([*row, *cells] for row, cells in zip(rows, further, strict=True))

    def _further_cells(self, relation: Relation) -> list[Any]:
        cells = [cell for senses, p in relation.ranked for cell in ("; ".join(senses), _rounded(p))]
        cells += [None] * (2 * self.top - len(cells))
        return cells + [_rounded((relation.marginals or {}).get(sense)) for sense in self.senses]


def json_lines(piece: Piece) -> str:
    records = (_record(piece, relation) for relation in piece.document.relations)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return with_escaped_controls("".join(lines))


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    stream = io.StringIO()
    write_table(stream, ([_cell(cell) for cell in row] for row in rows))
    return stream.getvalue()


def _cell(value: Any) -> Any:
    return without_controls(value) if isinstance(value, str) else value


def _record(piece: Piece, relation: Relation) -> dict[str, Any]:
    document, offset = piece.document, piece.offset

    def spans(tokens: Tokens) -> list[list[int]]:
        return [[start + offset, end + offset] for start, end in document.character_spans(tokens)]

    record: dict[str, Any] = {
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
    if relation.marginals is not None:
        record["ranked"] = [{"senses": s, "probability": _rounded(p)} for s, p in relation.ranked]
        record["marginals"] = {sense: _rounded(p) for sense, p in relation.marginals.items()}
    return record


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 4)
