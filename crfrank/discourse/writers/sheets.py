"""Tables for spreadsheet programs, in which text stays text: CSV, TSV and XLSX."""

import io
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from crfrank.discourse.corpus.inputs import suffix_of
from crfrank.discourse.writers.controls import without_controls
from crfrank.errors import InputError
from crfrank.formats.tables.sheets import BYTE_ORDER_MARK, DELIMITER_OF, write_table
from crfrank.formats.text import open_output
from crfrank.runtime import limits
from crfrank.runtime.files import PathName, replacing

SHEET_FORMATS = (*DELIMITER_OF, "xlsx")

_WIDE_COLUMNS = {  # in characters
    **dict.fromkeys(["left", "right", "sentence", "previous", "arg1", "arg2"], 58),
    **dict.fromkeys(["senses", "proposed", "name"], 40),
    **dict.fromkeys(["id", "file", "folder"], 22),
}


def sheet_format(output: PathName | None) -> str:
    """The format that the name's ending implies. Without an ending it is CSV."""
    ending = suffix_of(output or "").removeprefix(".") or "csv"
    if ending not in SHEET_FORMATS:
        raise InputError("a table's name must end in .csv, .tsv or .xlsx", output)
    return ending


def write_sheet(
    output: PathName | None, header: Sequence[str], rows: Iterable[Sequence[Any]], to: str
) -> None:
    if to == "xlsx":
        _write_workbook(workbook_file(output), header, rows)
        return
    with open_output(output) as stream:
        stream.write(BYTE_ORDER_MARK)
        write_table(stream, map(_printable, chain([header], rows)), DELIMITER_OF[to])


def csv_lines(rows: Iterable[Sequence[Any]]) -> str:
    stream = io.StringIO()
    write_table(stream, map(_printable, rows))
    return stream.getvalue()


def workbook_file(output: PathName | None) -> PathName:
    if output is None or str(output) == "-" or str(output).lower().endswith(".gz"):
        raise InputError("a workbook is written to a file: name a .xlsx file with `output=`")
    return output


def _printable(row: Sequence[Any]) -> list[Any]:
    return [without_controls(cell) if isinstance(cell, str) else cell for cell in row]


def _write_workbook(path: PathName, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("connectives")
    sheet.freeze_panes = "A2"
    for column, name in enumerate(header, 1):
        width = _WIDE_COLUMNS.get(name, max(len(name) + 4, 10))
        sheet.column_dimensions[get_column_letter(column)].width = width
    bold, beside_the_connective = Font(bold=True), Alignment(horizontal="right")

    def cell(value: Any, column: str, is_header: bool) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        limits.WORKBOOK_CELL.check(len(value), path)
        made = WriteOnlyCell(sheet, value)
        made.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error
        if value[0] in "=+-@":
            made.quotePrefix = True  # so it stays text when it is edited
        if column == "left":
            made.alignment = beside_the_connective
        if is_header:
            made.font = bold
        return made

    try:
        for number, row in enumerate(chain([header], rows), 1):
            limits.WORKBOOK_ROWS.check(number, path)
            cells = zip(_printable(row), header, strict=True)
            sheet.append([cell(value, column, number == 1) for value, column in cells])
            sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{number}"
    finally:
        sheet.close()
    with replacing(path, binary=True) as stream:
        workbook.save(stream)
