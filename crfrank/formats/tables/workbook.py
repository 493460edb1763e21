"""Writing an XLSX workbook in which text stays text, laid out for a concordance or for counts."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from crfrank.formats.controls import cells_without_controls
from crfrank.formats.tables.worksheets import WORKBOOK_ESCAPE
from crfrank.runtime import limits
from crfrank.runtime.files import PathName, replacing

_WIDE_COLUMNS = {  # in characters
    **dict.fromkeys(["left", "right", "sentence", "previous", "arg1", "arg2"], 58),
    **dict.fromkeys(["senses", "proposed", "name"], 40),
    **dict.fromkeys(["id", "file", "folder"], 22),
}


def write_workbook(path: PathName, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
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
    bold, right_aligned = Font(bold=True), Alignment(horizontal="right")

    def cell(value: Any, column: str, is_header: bool) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        limits.WORKBOOK_CELL.check(len(value), path)
        made = WriteOnlyCell(sheet, re.sub(f"(?={WORKBOOK_ESCAPE.pattern})_", "_x005F_", value))
        made.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error
        if value[0] in "=+-@":
            made.quotePrefix = True  # so it stays text when it is edited
        if column == "left":  # so that the context ends at the connective
            made.alignment = right_aligned
        if is_header:
            made.font = bold
        return made

    try:
        for number, row in enumerate(chain([header], rows), 1):
            limits.WORKBOOK_ROWS.check(number, path)
            cells = zip(cells_without_controls(row), header, strict=True)
            sheet.append([cell(value, column, number == 1) for value, column in cells])
            sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{number}"
    finally:
        sheet.close()
    with replacing(path, binary=True) as stream:
        workbook.save(stream)
