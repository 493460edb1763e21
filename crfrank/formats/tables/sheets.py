"""A header and rows of cells, from CSV, TSV and XLSX as spreadsheets save them."""

import csv
import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, starmap
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from crfrank.errors import InputError, Notice
from crfrank.formats.tables.worksheets import CellError, worksheet_rows
from crfrank.formats.text import Block, Line, LineReader
from crfrank.rows.tables.cells import is_number
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, folded

HEAD_ROWS = 40  # how far down a header is looked for
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")  # how a cell starts that a spreadsheet would run

NO_DELIMITER = "\0"  # for a single column, whose cells may hold anything
_LINES_PAST_A_LONG_CELL = 2_000
_DELIMITERS = "\t;,|"
# Whatever the delimiter is. The lines at hand may end within such a cell.
_QUOTED_CELL = re.compile(r'(?<![^\t;,|\n]) *"(?:[^"]|"")*+(?:"(?![^\t;,|\n])|\Z)')
_UNIT = re.compile(r"\s*(?:[-$€£¥%]*|[(\[][^\d'\",]{1,12}[)\]]|[kcm]?[gm]|EUR|USD)\s*")
_TOTAL = re.compile(
    r"(?:Grand )?(?:Totals?|TOTAL|Sum|SUM|Summe|Gesamt(?:summe|ergebnis)?|total(?=:))\W*"
)


class SheetRow(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Iterating gives the rows below the header, once, each with as many cells as the header."""

    source: str
    header: list[str]
    delimiter: str
    head: list[SheetRow]  # the rows that were read in looking for the header
    rest: Iterator[SheetRow]
    lines: LineReader | None = None  # what `rest` has not yet taken, unless this is a workbook
    unused: Collection[int] = ()  # the columns in which a workbook's errors do no harm
    ends_in_text: bool = False  # the last cell takes the rest of its line, delimiters and all

    def __iter__(self) -> Iterator[SheetRow]:
        return map(self.padded, chain(self.head, self.rest))

    def rows_of(self, block: Block) -> list[SheetRow]:
        """The rows that start in a block taken from `lines`. The last may go on beyond it."""
        assert self.lines
        taken = list(block.lines())
        self.lines.unread(taken)
        return list(map(self.padded, _delimited_rows(self.lines, self.delimiter, taken[-1][0])))

    def padded(self, row: SheetRow) -> SheetRow:
        cells, width = row.cells, len(self.header)
        for position, cell in enumerate(cells if self.lines is None else ()):
            if isinstance(cell, CellError) and position not in self.unused:
                raise InputError(
                    f"{cell}, or leave its column out with `ignore=`", self.source, row.line
                )
        if self.ends_in_text:
            cells = [*cells[: width - 1], self.delimiter.join(cells[width - 1 :])]
        if len(cells) > width and _filled_width(cells) > width:
            raise InputError(
                f"this row has {_filled_width(cells)} cells but the header has {width}: "
                f"put a cell that contains {self.delimiter!r} in double quotes",
                self.source,
                row.line,
            )
        return SheetRow(row.line, [*map(cell_text, cells[:width]), *[""] * (width - len(cells))])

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


def read_table(source: PathName, encoding: str = "utf-8", expected: Collection[str] = ()) -> Sheet:
    """Find the delimiter and the header, which `expected` column names help to recognise."""
    if Path(source).suffix.lower() == ".xlsx":
        return workbook_sheet(source, expected)
    return delimited_sheet(LineReader(source, encoding), expected)


def delimited_sheet(
    lines: LineReader, expected: Collection[str] = (), has_header: bool = True
) -> Sheet:
    head = [text for _, text in lines.peek(HEAD_ROWS)]
    if "".join(head).count('"') % 2:  # a long cell may be hiding the rows
        head = [text for _, text in lines.peek(_LINES_PAST_A_LONG_CELL)]
    if head and (stated := re.fullmatch(r"sep=([\t;,|])\s*", head[0])):  # Excel's own hint
        next(lines)
        delimiter = stated[1]
    else:
        delimiter = _find_delimiter(head, expected)
    last = max(lines.peek(HEAD_ROWS), default=(0,))[0] if lines.is_live else math.inf
    rows = _delimited_rows(lines, delimiter, last)
    sheet = _below_header(rows, delimiter, lines.name, expected, has_header)
    return replace(sheet, rest=_delimited_rows(lines, delimiter), lines=lines)


def headless_sheet(lines: LineReader, header: list[str]) -> Sheet:
    rows = _delimited_rows(lines, "\t")
    return Sheet(lines.name, header, "\t", [], rows, lines, ends_in_text=header[-1] == "text")


def workbook_sheet(
    path: PathName, expected: Collection[str] = (), has_header: bool = True
) -> Sheet:
    def rows() -> Iterator[SheetRow]:
        filled = worksheet_rows(path, set(map(folded, expected)), HEAD_ROWS)
        for row, following in pairwise(chain(starmap(SheetRow, filled), [None])):
            assert row
            if following is None and is_total(row.cells):
                _warn_of_total(path, row.line)
            else:
                yield row

    return _below_header(rows(), "\t", str(path), expected, has_header)


def cell_text(cell: str) -> str:
    """A cell without the spaces around it, or the leading `'` that guards a formula."""
    guarded = cell.startswith("'") and FORMULA.match(cell, 1)
    return (cell[1:] if guarded else cell).strip()


def _below_header(
    records: Iterator[SheetRow],
    delimiter: str,
    name: str,
    expected: Collection[str],
    has_header: bool,
) -> Sheet:
    head = list(islice(records, HEAD_ROWS))
    if not head:
        raise InputError("the file is empty", name)
    rows = [row.cells for row in head]
    if not has_header:
        numbers = range(1, max(map(len, rows)) + 1)
        return Sheet(name, list(map(str, numbers)), delimiter, head, records)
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
    return Sheet(name, header, delimiter, below, records)


def _header_position(rows: list[list[str]], expected: set[str]) -> int:
    """The first row that is about as wide as the table; titles above it are narrower."""
    usual = median_low(map(_filled_width, rows[len(rows) // 3 :]))
    for position, cells in enumerate(rows):
        filled = sum(bool(cell.strip()) for cell in cells)
        named = sum(folded(cell) in expected for cell in cells)
        if (_filled_width(cells) >= usual and filled >= min(2, usual)) or 2 * named > filled:
            return position
    return 0


def _find_delimiter(head: list[str], expected: Collection[str]) -> str:
    """The delimiter that shows a known header, or else gives the most rows the same width.

    What stands in quotes does not count. Of equals, the one beside the quotes wins.
    """
    first = next((text for text in head if text.strip()), "")
    names = set(map(folded, expected))
    if folded(first).strip('"') in names:
        return NO_DELIMITER
    for delimiter in _DELIMITERS:
        if sum(folded(cell).strip('"') in names for cell in first.split(delimiter)[:50]) > 1:
            return delimiter
    text = _QUOTED_CELL.sub('"', "".join(head))
    rows = text.split("\n")

    def agreement(delimiter: str) -> tuple[int, int]:
        counts = [row.count(delimiter) for row in rows if delimiter in row]
        # Rows that end early agree with the header too.
        alike = max(Counter(counts).values(), default=0) + sum(n <= counts[0] for n in counts)
        return alike, text.count(f'"{delimiter}') + text.count(f'{delimiter}"')

    return max(_DELIMITERS, key=agreement)


def _delimited_rows(
    lines: LineReader, delimiter: str, last: float = math.inf
) -> Iterator[SheetRow]:
    """The rows that are not empty and start no later than line `last`."""
    csv.field_size_limit(limits.LINE_LENGTH.most)
    while lines.taken < last and (line := next(lines, None)):
        number, text = line
        cells = text.rstrip("\n").split(delimiter)
        if '"' in text:
            cells = _quoted_cells((number, text), lines, delimiter)
        if len(cells) == 1 and re.fullmatch(r"```\w*\s*", text):  # pasted from Markdown
            continue
        if is_total(cells) and not any(t.strip(f'\n "{delimiter}') for _, t in lines.peek(50)):
            _warn_of_total(lines.name, number)
        elif _filled_width(cells) or (delimiter == NO_DELIMITER and text.strip() == '""'):
            yield SheetRow(number, cells)


def _quoted_cells(first: Line, lines: LineReader, delimiter: str) -> list[str]:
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
        if delimiter == "\t" and taken and _are_whole_rows([first, *taken], len(cells), lines):
            raise csv.Error("these are whole rows, two of which happen to have a quote")
        return cells
    except csv.Error as error:
        lines.unread(taken)
        if delimiter in ("\t", NO_DELIMITER):  # many tools write TSV without quoting it
            return text.rstrip("\n").split(delimiter)
        if taken or text.count('"') % 2:
            cause = f"a quote in this row is not closed within {len(taken) + 1:,} lines"
            raise InputError(cause, lines.name, number) from error
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def _are_whole_rows(taken: list[Line], width: int, lines: LineReader) -> bool:
    """Whether lines between two quotes are rows of unquoted TSV: with ids, or cells that recur."""
    rows = [text.rstrip("\n").split("\t") for _, text in taken]
    if width < 2 or any(len(row) != width for row in rows):
        return False
    nearby = [text.rstrip("\n").split("\t") for _, text in lines.peek(HEAD_ROWS)]
    uses = Counter(place for row in rows + nearby for place in enumerate(row))

    def fits(at: int, cell: str) -> bool:
        return bool(cell) and (uses[at, cell] > 1 or bool(re.fullmatch(r"[\w-]*\d[\w-]*", cell)))

    are_rows = not any(text[0] == "\t" or '""' in text for _, text in taken) and any(
        2 * sum(fits(at, row[at]) for row in rows) > len(rows) for at in range(width)
    )
    reading = "as rows that have a quote in their text" if are_rows else "as one row in quotes"
    warnings.warn(f"{lines.name}:{taken[0][0]}: reading {len(rows)} lines {reading}", Notice, 2)
    return are_rows


def _filled_width(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def is_total(cells: list[str]) -> bool:
    """Whether a row is a word such as "Total", followed only by numbers."""
    filled = filter(None, map(str.strip, cells))
    if not _TOTAL.fullmatch(next(filled, "")):
        return False
    sums = list(filled)
    return bool(sums) and all(map(is_number, sums))


def _warn_of_total(source: PathName, line: int) -> None:
    warnings.warn(f"{source}:{line}: leaving out the closing row of totals", Notice, stacklevel=2)
