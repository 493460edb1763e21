"""Tables as spreadsheets save them: CSV, TSV and XLSX in, and CSV out."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import IO, Any

from crfrank.errors import InputError, Notice
from crfrank.formats.tables.delimited import delimited_rows, find_delimiter
from crfrank.formats.tables.sheet_rows import HEAD_ROWS, Row, extent
from crfrank.formats.tables.workbook import worksheet_rows
from crfrank.formats.text import Block, Lines, composed, folded
from crfrank.runtime.files import PathName

DELIMITER_OF = {"csv": ",", "tsv": "\t"}

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_UNIT = re.compile(r"\s*(?:[-$€£¥%]*|[(\[][^\d'\",]{1,12}[)\]]|[kcm]?[gm]|EUR|USD)\s*")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


@dataclass(frozen=True)
class Table:
    """Iterating gives the rows below the header, once, each with as many cells as the header."""

    source: str
    header: list[str]
    delimiter: str
    rows: Iterator[Row]
    lines: Lines | None = None  # what `rows` has not yet taken, unless this is a workbook

    def __iter__(self) -> Iterator[Row]:
        return map(self._fitted, self.rows)

    def rows_of(self, block: Block) -> list[Row]:
        """The rows that start in a block taken from `lines`. The last may go on beyond it."""
        assert self.lines
        taken = list(block.lines())
        self.lines.unread(taken)
        return list(map(self._fitted, delimited_rows(self.lines, self.delimiter, taken[-1][0])))

    def _fitted(self, row: Row) -> Row:
        cells, width = row.cells, len(self.header)
        if len(cells) > width and extent(cells) > width:
            raise InputError(
                f"this row has {extent(cells)} cells but the header has {width}: "
                f"put a cell that contains {self.delimiter!r} in double quotes",
                self.source,
                row.line,
            )
        return Row(row.line, [*map(cell_text, cells[:width]), *[""] * (width - len(cells))])

    def column(self, *names: str) -> int | None:
        """The position of the first of these names in the header, whatever its case and spacing."""
        header = [folded(column) for column in self.header]
        return next((header.index(name) for name in map(folded, names) if name in header), None)

    def required_column(self, *names: str) -> int:
        if (position := self.column(*names)) is None:
            header = ", ".join(self.header[:20])
            cause = f"no column is named {names[0]!r} (the header has {header})"
            raise InputError(cause, self.source)
        return position


def read_table(source: PathName, encoding: str = "utf-8", expected: Collection[str] = ()) -> Table:
    """Find the delimiter and the header, which `expected` column names help to recognise."""
    if Path(source).suffix.lower() == ".xlsx":
        return workbook_table(source, expected)
    return delimited_table(Lines(source, encoding), expected)


def delimited_table(lines: Lines, expected: Collection[str] = ()) -> Table:
    head = [text for _, text in lines.peek(HEAD_ROWS)]
    if head and (stated := re.fullmatch(r"sep=([\t;,|])\s*", head[0])):  # Excel's own hint
        next(lines)
        delimiter = stated[1]
    else:
        delimiter = find_delimiter(head, expected)
    table = _below_header(delimited_rows(lines, delimiter), delimiter, lines.name, expected)
    return replace(table, lines=lines)


def headless_table(lines: Lines, header: list[str], delimiter: str) -> Table:
    return Table(lines.name, header, delimiter, delimited_rows(lines, delimiter), lines)


def workbook_table(path: PathName, expected: Collection[str] = ()) -> Table:
    return _below_header(
        worksheet_rows(path, set(map(folded, expected))), "\t", str(path), expected
    )


def cell_text(cell: str) -> str:
    """A cell without the spaces around it and without the guard that `write_table` adds."""
    guarded = cell.startswith("'") and _FORMULA.match(cell, 1)
    return (cell[1:] if guarded else cell).strip()


def write_table(stream: IO[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> None:
    """Write rows, the header among them, so that no spreadsheet takes a string for a formula."""
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerows([_guarded(cell) for cell in row] for row in rows)


def _guarded(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _below_header(
    records: Iterator[Row], delimiter: str, name: str, expected: Collection[str]
) -> Table:
    head = list(islice(records, HEAD_ROWS))
    if not head:
        raise InputError("the file is empty", name)
    rows = [row.cells for row in head]
    position = _header_position(rows, set(map(folded, expected)))
    if position:
        warnings.warn(
            f"{name}: taking line {head[position].line} as the header, and those above as a title",
            Notice,
            stacklevel=2,
        )
    header = [composed(cell_text(cell)) for cell in rows[position]]
    below = head[position + 1 :]
    if len(header) > 2 and below[1:] and all(map(_UNIT.fullmatch, below[0].cells)):
        warnings.warn(f"{name}:{below.pop(0).line}: leaving out the row of units", Notice, 2)
    if below[1:] and below[1].cells[0].startswith('{"ImportId":'):
        del below[:2]  # Qualtrics' header goes on with the questions and their codes
    return Table(name, header, delimiter, chain(below, records))


def _header_position(rows: list[list[str]], expected: set[str]) -> int:
    """The first row that is about as wide as the table; titles above it are narrower."""
    usual = median_low(map(extent, rows[len(rows) // 3 :]))
    for position, cells in enumerate(rows):
        filled = sum(bool(cell.strip()) for cell in cells)
        named = sum(folded(cell) in expected for cell in cells)
        if (extent(cells) >= usual and filled >= min(2, usual)) or 2 * named > filled:
            return position
    return 0
