"""Tables as spreadsheets save them: CSV, TSV and XLSX in, and CSV out."""

import csv
import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import IO, Any, NamedTuple

from crfrank import limits
from crfrank.errors import InputError, Notice
from crfrank.files import PathName
from crfrank.formats.cells import is_number
from crfrank.formats.text import Block, Line, Lines, composed, folded

DELIMITER_OF = {"csv": ",", "tsv": "\t"}

_DELIMITERS = "\t;,|"
_HEAD_ROWS = 40
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_TOTAL = re.compile(
    r"(?:Grand )?(?:Totals?|TOTAL|Sum|SUM|Summe|Gesamt(?:summe|ergebnis)?|total(?=:))\W*"
)
_UNIT = re.compile(r"\s*(?:[-$€£¥%]*|[(\[][^\d'\",]{1,12}[)\]]|[kcm]?[gm]|EUR|USD)\s*")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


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
        return list(map(self._fitted, _rows(self.lines, self.delimiter, taken[-1][0])))

    def _fitted(self, row: Row) -> Row:
        cells, width = row.cells, len(self.header)
        if len(cells) > width and _extent(cells) > width:
            raise InputError(
                f"this row has {_extent(cells)} cells but the header has {width}: "
                f"put a cell that contains {self.delimiter!r} in double quotes",
                self.source,
                row.line,
            )
        return Row(row.line, [*map(cell_text, cells[:width]), *[""] * (width - len(cells))])

    def column(self, name: str) -> int | None:
        """The position of a column, in whatever case and spacing the header has it."""
        names = [folded(column) for column in self.header]
        return names.index(folded(name)) if folded(name) in names else None


def read_table(source: PathName, encoding: str = "utf-8", expected: Collection[str] = ()) -> Table:
    """Find the delimiter and the header, which `expected` column names help to recognise."""
    if Path(source).suffix.lower() == ".xlsx":
        return workbook_table(source, expected)
    return delimited_table(Lines(source, encoding), expected)


def delimited_table(lines: Lines, expected: Collection[str] = ()) -> Table:
    head = [text for _, text in lines.peek(_HEAD_ROWS)]
    if head and (stated := re.fullmatch(r"sep=([\t;,|])\s*", head[0])):  # Excel's own hint
        next(lines)
        delimiter = stated[1]
    else:
        delimiter = _find_delimiter(head, expected)
    table = _below_header(_rows(lines, delimiter), delimiter, lines.name, expected)
    return replace(table, lines=lines)


def headless_table(lines: Lines, header: list[str], delimiter: str) -> Table:
    return Table(lines.name, header, delimiter, _rows(lines, delimiter), lines)


def workbook_table(path: PathName, expected: Collection[str] = ()) -> Table:
    return _below_header(
        _worksheet_rows(path, set(map(folded, expected))), "\t", str(path), expected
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


def is_total(cells: list[str]) -> bool:
    """Whether a row has nothing but sums, after a word that says so."""
    filled = filter(None, map(str.strip, cells))
    if not _TOTAL.fullmatch(next(filled, "")):
        return False
    sums = list(filled)
    return bool(sums) and all(map(is_number, sums))


def _mention_total(source: PathName, line: int) -> None:
    warnings.warn(f"{source}:{line}: leaving out the closing row of totals", Notice, stacklevel=2)


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _find_delimiter(head: list[str], expected: Collection[str]) -> str:
    """The delimiter that shows a known header, or else gives the most rows the same width."""
    first = next((text for text in head if text.strip()), "")
    names = set(map(folded, expected))
    if folded(first).strip('"') in names:
        return "\0"  # a single column, whose cells may hold anything
    for delimiter in _DELIMITERS:
        if sum(folded(cell).strip('"') in names for cell in first.split(delimiter)[:50]) > 1:
            return delimiter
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


def _rows(lines: Lines, delimiter: str, last: float = math.inf) -> Iterator[Row]:
    """The rows that are not empty and start no later than line `last`."""
    csv.field_size_limit(limits.LINE_LENGTH.most)
    for number, text in lines:
        if number > last:
            lines.unread([(number, text)])
            return
        cells = text.rstrip("\n").split(delimiter)
        if '"' in text:
            cells = _quoted_cells((number, text), lines, delimiter)
        if len(cells) == 1 and re.fullmatch(r"```\w*\s*", text):  # pasted from Markdown
            continue
        if is_total(cells) and not any(t.strip(f'\n "{delimiter}') for _, t in lines.peek(50)):
            _mention_total(lines.name, number)
        elif _extent(cells) or (delimiter == "\0" and text.strip() == '""'):  # a lone, empty cell
            yield Row(number, cells)


def _quoted_cells(first: Line, lines: Lines, delimiter: str) -> list[str]:
    """A quoted cell may span lines."""
    number, text = first
    taken: list[Line] = []

    def texts() -> Iterator[str]:
        yield text
        for line in islice(lines, limits.CELL_LINES.most):
            taken.append(line)
            yield line[1]

    try:
        cells = next(csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True))
        tabs = {line.count("\t") for line in (text, *(line for _, line in taken))}
        if delimiter == "\t" and taken and tabs == {len(cells) - 1}:
            raise csv.Error("these are whole rows, two of which happen to have a quote")
        return cells
    except csv.Error as error:
        lines.unread(taken)
        if delimiter in "\t\0":  # many tools write tab-separated text without quoting it
            return text.rstrip("\n").split(delimiter)
        if taken or text.count('"') % 2:
            cause = f"a quote in this row is not closed within {len(taken) + 1:,} lines"
            raise InputError(cause, lines.name, number) from error
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def _worksheet_rows(path: PathName, expected: set[str]) -> Iterator[Row]:
    from openpyxl import load_workbook

    try:
        with Path(path).open("rb") as stream:
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            sheet = max(visible, key=lambda sheet: _has_any(sheet, expected))
            if len(sheets) > 1:
                warnings.warn(f"{path}: reading the sheet {sheet.title!r} only", Notice, 2)
            for row, following in pairwise(chain(_filled_rows(sheet), [None])):
                assert row
                if following is None and is_total(row.cells):
                    _mention_total(path, row.line)
                else:
                    yield row
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"this is not a readable XLSX workbook: {error}", path) from error


def _filled_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        if _extent(cells):
            yield Row(number, cells)


def _has_any(sheet: Any, names: set[str]) -> bool:
    head = islice(_filled_rows(sheet), _HEAD_ROWS)
    return any(folded(cell) in names for row in head for cell in row.cells)


def _below_header(
    records: Iterator[Row], delimiter: str, name: str, expected: Collection[str]
) -> Table:
    head = list(islice(records, _HEAD_ROWS))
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
    return Table(name, header, delimiter, chain(below, records))


def _header_position(rows: list[list[str]], expected: set[str]) -> int:
    """The first row that is about as wide as the table; titles above it are narrower."""
    usual = median_low(map(_extent, rows[len(rows) // 3 :]))
    for position, cells in enumerate(rows):
        filled = sum(bool(cell.strip()) for cell in cells)
        named = sum(folded(cell) in expected for cell in cells)
        if (_extent(cells) >= usual and filled >= min(2, usual)) or 2 * named > filled:
            return position
    return 0
