"""An XLSX workbook as rows of cells."""

import warnings
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from crfrank.errors import InputError, Notice
from crfrank.formats.tables.sheet_rows import HEAD_ROWS, Row, extent, is_total, mention_total
from crfrank.formats.text import folded
from crfrank.runtime.files import PathName


def worksheet_rows(path: PathName, expected: set[str]) -> Iterator[Row]:
    """The rows of the first visible sheet that has an `expected` column, or else of the first."""
    from openpyxl import load_workbook

    try:
        with Path(path).open("rb") as stream:
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            sheet = max(visible, key=lambda sheet: _has_any_column(sheet, expected))
            if len(sheets) > 1:
                warnings.warn(f"{path}: reading the sheet {sheet.title!r} only", Notice, 2)
            for row, following in pairwise(chain(_filled_rows(sheet), [None])):
                assert row
                if following is None and is_total(row.cells):
                    mention_total(path, row.line)
                else:
                    yield row
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"this is not a readable XLSX workbook: {error}", path) from error


def _filled_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_shown, row))
        if extent(cells):
            yield Row(number, cells)


def _shown(cell: Any) -> str:
    """A cell's value, with the leading zeros that a format such as `00000` gives it."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _has_any_column(sheet: Any, names: set[str]) -> bool:
    head = islice(_filled_rows(sheet), HEAD_ROWS)
    return any(folded(cell) in names for row in head for cell in row.cells)
