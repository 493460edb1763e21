"""The cells of an XLSX workbook, as a spreadsheet program shows them."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from crfrank.errors import InputError, Notice
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded

Row = tuple[int, list[str]]  # its number and its cells

WORKBOOK_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")  # a character by its number

_MERGED = re.compile(r'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula whose value is the empty string has the type `str`.
_UNCOMPUTED = re.compile(
    r'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class CellError(str):
    """In place of a workbook's cell that has no value: what is wrong with it."""


def worksheet_rows(path: PathName, expected: set[str], head_rows: int) -> Iterator[Row]:
    """The rows of the first visible sheet that has an `expected` column, or else of the first."""
    try:
        with Path(path).open("rb") as stream:
            sheets = _workbook(stream).worksheets
            visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            sheet = max(visible, key=lambda sheet: _has_any_column(sheet, expected, head_rows))
            if len(sheets) > 1:
                warnings.warn(f"{path}: reading the sheet {sheet.title!r} only", Notice, 2)
            yield from _filled_rows(sheet)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"this is not a readable XLSX workbook: {error}", path) from error


def _workbook(stream: IO[bytes]) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS
    from openpyxl.xml.functions import fromstring

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """With their escapes whole. openpyxl undoes `_x005F_` and leaves the others."""
            part = self.package.find(SHARED_STRINGS)
            items = fromstring(self.archive.read(part.PartName[1:])) if part is not None else ()
            self.shared_strings = [Text.from_tree(item).content for item in items]

    reader = Reader(stream, read_only=True, data_only=True)
    reader.read()
    return reader.wb


def _filled_rows(sheet: Any, whole: bool = True) -> Iterator[Row]:
    """The `whole` sheet has merged cells filled in downwards, and errors for missing values."""
    merged, uncomputed = _merged_and_uncomputed(sheet) if whole else ({}, {})
    sheet.reset_dimensions()
    merged_above: dict[int, tuple[int, str]] = {}  # by column: down to which row, and what
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_displayed, row))
        filled = {
            at: cell for at, (last, cell) in merged_above.items() if number <= last and any(cells)
        }
        for position, cell in (filled | uncomputed.get(number, {})).items():
            cells += [""] * (position + 1 - len(cells))
            cells[position] = cell
        for position, last in merged.get(number, {}).items():
            merged_above[position] = last, cells[position] if position < len(cells) else ""
        if any(map(str.strip, cells)):
            yield number, cells


def _merged_and_uncomputed(
    sheet: Any,
) -> tuple[dict[int, dict[int, int]], dict[int, dict[int, str]]]:
    """By row and column: where merged cells end, and the formulas that have no value.

    openpyxl tells neither unless it loads the whole workbook twice, so this looks at the XML.
    """
    from openpyxl.utils.cell import range_boundaries

    with sheet._get_source() as stream:
        xml = stream.read().decode(errors="replace")
    merged: defaultdict[int, dict[int, int]] = defaultdict(dict)
    uncomputed: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for column, first, _, last in map(range_boundaries, _MERGED.findall(xml)):
        merged[first][column - 1] = last
    for place in _UNCOMPUTED.findall(xml):
        column, row, *_ = range_boundaries(place)
        advice = "open the workbook in a spreadsheet program and save it"
        uncomputed[row][column - 1] = CellError(
            f"the formula in {place} has no value yet: {advice}"
        )
    return merged, uncomputed


def _displayed(cell: Any) -> str:
    """A cell's value, with the leading zeros that a format such as `00000` gives it."""
    if cell.data_type == "e" and cell.value not in (None, "#N/A"):
        return CellError(f"the cell {cell.coordinate} has the error {cell.value}: correct it")
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    text = "" if cell.value is None else str(cell.value)
    text = WORKBOOK_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return re.sub("\r\n?", "\n", text)


def _has_any_column(sheet: Any, names: set[str], head_rows: int) -> bool:
    head = islice(_filled_rows(sheet, whole=False), head_rows)
    return any(folded(cell) in names for _, cells in head for cell in cells)
