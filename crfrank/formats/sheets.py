"""Tables as spreadsheets save them: CSV, TSV and XLSX in, and CSV out."""

import csv
import re
import warnings
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import IO, Any, NamedTuple

from crfrank import limits
from crfrank.errors import InputError, Notice
from crfrank.files import PathName
from crfrank.formats.text import Line, composed, folded, read_lines, source_name

_DELIMITERS = "\t;,|"
_HEAD_ROWS = 60
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")

# A line without quotes stays a string until its cells are needed, so that numbers can be
# parsed from it in bulk.
Record = tuple[int, str | list[str]]


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Iterating gives the rows below the header, once, each with as many cells as the header."""

    source: str
    header: list[str]
    delimiter: str
    records: Iterator[Record]

    def __iter__(self) -> Iterator[Row]:
        for record in self.records:
            yield Row(record[0], [cell_text(cell) for cell in self.cells(record)])

    def cells(self, record: Record) -> list[str]:
        cells, width = _split(record, self.delimiter), len(self.header)
        if len(cells) == width:
            return cells
        if _extent(cells) > width:
            raise InputError(
                f"this row has {_extent(cells)} cells but the header has {width}: "
                f"put a cell that contains {self.delimiter!r} in double quotes",
                self.source,
                record[0],
            )
        return cells[:width] + [""] * (width - len(cells))

    def column(self, name: str) -> int | None:
        """The position of a column, in whatever case and spacing the header has it."""
        names = [folded(column) for column in self.header]
        return names.index(folded(name)) if folded(name) in names else None


def read_table(source: PathName, encoding: str = "utf-8", expected: Collection[str] = ()) -> Table:
    """Find the delimiter and the header, which `expected` column names help to recognise."""
    if Path(source).suffix.lower() == ".xlsx":
        return workbook_table(source, expected)
    return delimited_table(read_lines(source, encoding), source_name(source), expected)


def delimited_table(lines: Iterator[Line], name: str, expected: Collection[str] = ()) -> Table:
    head = list(islice(lines, _HEAD_ROWS))
    delimiter = _find_delimiter([text for _, text in head], expected)
    return _below_header(_records(chain(head, lines), delimiter, name), delimiter, name, expected)


def workbook_table(path: PathName, expected: Collection[str] = ()) -> Table:
    return _below_header(_worksheet_records(path), "\t", str(path), expected)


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


def _split(record: Record, delimiter: str) -> list[str]:
    content = record[1]
    return content.split(delimiter) if isinstance(content, str) else content


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _find_delimiter(head: list[str], expected: Collection[str]) -> str:
    """The delimiter that gives the most rows the same number of cells."""
    first = next((text for text in head if text.strip()), "")
    if folded(first).strip('"') in map(folded, expected):
        return "\0"  # a single column, whose cells may hold anything
    csv.field_size_limit(limits.LINE_LENGTH.most)

    def agreement(delimiter: str) -> int:
        try:
            rows = list(csv.reader(head, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return 0
        widths = [len(row) for row in rows if len(row) > 1]
        # Rows that end early agree with the header too.
        return max(Counter(widths).values(), default=0) + sum(w <= widths[0] for w in widths)

    return max(_DELIMITERS, key=agreement)


def _records(lines: Iterator[Line], delimiter: str, name: str) -> Iterator[Record]:
    """Rows that are not empty. A quoted cell may span lines."""
    csv.field_size_limit(limits.LINE_LENGTH.most)
    blank = f" \t\n\xa0{delimiter}"
    unread: deque[Line] = deque()
    taken: list[Line] = []

    def take() -> str | None:
        line = unread.popleft() if unread else next(lines, None)
        if line is None:
            return None
        taken.append(line)
        return line[1]

    while line := unread.popleft() if unread else next(lines, None):
        number, text = line
        if '"' not in text:
            if text.strip(blank):
                yield number, text.rstrip("\n")
            continue
        taken.clear()
        texts: Any = chain([text], iter(take, None))
        try:
            cells = next(csv.reader(texts, delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error as error:
            unread.extendleft(reversed(taken))
            if delimiter in "\t\0":  # many tools write tab-separated text without quoting it
                cells = text.rstrip("\n").split(delimiter)
            elif taken or text.count('"') % 2:
                raise InputError("a quote in this row is never closed", name, number) from error
            else:
                cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        if _extent(cells):
            yield number, cells


def _worksheet_records(path: PathName) -> Iterator[Record]:
    from openpyxl import load_workbook

    try:
        with Path(path).open("rb") as stream:
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            sheet = next(sheet for sheet in sheets if sheet.sheet_state == "visible")
            if len(sheets) > 1:
                warnings.warn(f"{path}: reading the sheet {sheet.title!r} only", Notice, 2)
            sheet.reset_dimensions()
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                cells = ["" if value is None else str(value) for value in values]
                if _extent(cells):
                    yield number, cells
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"this is not a readable XLSX workbook: {error}", path) from error


def _below_header(
    records: Iterator[Record], delimiter: str, name: str, expected: Collection[str]
) -> Table:
    head = list(islice(records, _HEAD_ROWS))
    if not head:
        raise InputError("the file is empty", name)
    rows = [_split(record, delimiter) for record in head]
    position = _header_position(rows, set(map(folded, expected)))
    if position:
        warnings.warn(
            f"{name}: taking line {head[position][0]} as the header, and what is above as a title",
            Notice,
            stacklevel=2,
        )
    header = [composed(cell_text(cell)) for cell in rows[position]]
    return Table(name, header, delimiter, chain(head[position + 1 :], records))


def _header_position(rows: list[list[str]], expected: set[str]) -> int:
    """The first row that is about as wide as the table; titles above it are narrower."""
    usual = median_low(map(_extent, rows[len(rows) // 3 :]))
    for position, cells in enumerate(rows):
        filled = sum(bool(cell.strip()) for cell in cells)
        named = sum(folded(cell) in expected for cell in cells)
        if (_extent(cells) >= usual and filled >= min(2, usual)) or 2 * named > filled:
            return position
    return 0
