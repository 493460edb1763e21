"""CSV, TSV and XLSX: from a sheet's rows to columns, and from a dataset to rows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

from crfrank.formats import bulk
from crfrank.formats.output import entries, label_column, table_columns
from crfrank.formats.tables.sheets import (
    Sheet,
    SheetRow,
    delimited_sheet,
    is_total,
    workbook_sheet,
)
from crfrank.formats.tables.writing import write_rows
from crfrank.formats.text import Block, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.table import CellTable, Column, join
from crfrank.runtime import limits
from crfrank.runtime.files import PathName

_BATCH_CELLS = 200_000


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    return read_sheet(delimited_sheet(lines, expected_names(options), options.header), options)


def read_file(path: PathName, options: ReadOptions) -> Iterator[CellTable]:
    sheet = workbook_sheet(path, expected_names(options), options.header)
    return read_sheet(sheet, replace(options, format="xlsx"))


def expected_names(options: ReadOptions) -> list[str]:
    """Column names that help to recognise the header row."""
    chosen = [name for names in role.columns_by_option(options).values() for name in names]
    return [*role.ROLE_BY_NAME, *options.trained.roles, *chosen] if options.header else []


def read_sheet(sheet: Sheet, options: ReadOptions) -> Iterator[CellTable]:
    limits.COLUMNS.check(len(sheet.header), sheet.source)
    # An unnamed column is called as pandas would.
    names = [name or f"Unnamed: {position}" for position, name in enumerate(sheet.header)]
    ignored = [*options.ignore, *(n for n, r in options.trained.roles.items() if r == role.IGNORED)]
    sheet = replace(sheet, unused={at for name in ignored for at in role.matching(name, names)})
    empty = CellTable(sheet.source, options.format or "csv", (), delimiter=sheet.delimiter)
    tables = (
        replace(empty, lines=lines, columns=_by_name(names, columns))
        for lines, columns in _blocks(sheet)
        if len(lines)
    )
    # The few rows that were read with the header join the next batch, except in a live stream.
    if first := list(islice(tables, 1 if sheet.lines and sheet.lines.is_live else 2)):
        yield join(first)
    yield from tables


def _by_name(names: list[str], columns: list[Column]) -> dict[str, Column]:
    """Columns of one name, as Jira writes them, become one with a line for each filled cell."""
    namesakes = defaultdict(list)
    for name, column in zip(names, columns, strict=True):
        namesakes[name].append(column)
    return {name: _one_below_another(own) if own[1:] else own[0] for name, own in namesakes.items()}


def _one_below_another(columns: list[Column]) -> Column:
    rows = zip(*(column.cells() for column in columns), strict=True)
    return Column.of(["\n".join(filter(None, cells)) for cells in rows])


def _blocks(sheet: Sheet) -> Iterator[tuple[Any, list[Column]]]:
    """The rows' line numbers and the columns, a block at a time."""
    if sheet.lines is None:
        remaining = iter(sheet)
        while rows := list(islice(remaining, 1 + _BATCH_CELLS // len(sheet.header))):
            yield _by_rows(rows, sheet)
        return
    yield _by_rows(list(map(sheet.padded, sheet.head)), sheet)
    for block in sheet.lines.blocks():
        try:
            yield _in_bulk(block, sheet)
        except bulk.Irregular:
            yield _by_rows(sheet.rows_of(block), sheet)


def _by_rows(rows: list[SheetRow], sheet: Sheet) -> tuple[Any, list[Column]]:
    rows = [row for row in rows if row.cells != sheet.header]  # files joined with `cat`
    columns = zip(*(row.cells for row in rows), strict=True)
    return [row.line for row in rows], list(map(Column.of, columns))


def _in_bulk(block: Block, sheet: Sheet) -> tuple[Any, list[Column]]:
    text, delimiter, header = block.text, sheet.delimiter, sheet.header
    last = text[-2000:].rstrip(f'\n "{delimiter}').rpartition("\n")[2]
    if is_total(last.replace('"', "").split(delimiter)):
        raise bulk.Irregular
    types = dict.fromkeys(range(len(header)), bulk.LONG_STRING)
    columns = list(map(Column, bulk.columns(text, delimiter, len(header), types).values()))
    named = header.index(max(header, key=len))
    is_header = rf"^\s*{re.escape(header[named])}\s*$"
    if (
        any(columns[named].matching(is_header))
        or ("'" in text and any(cell for c in columns for cell in c.matching(r"^'+\s*[-=+@\t\r]")))
        or bulk.has_empty_row([column.values for column in columns])
    ):
        raise bulk.Irregular
    return block.start + bulk.row_starts(text, len(columns[0])), columns


def write(data: Dataset, stream: IO[str], format: str) -> None:
    header, columns, numbers = table_columns(data, data.labels and label_column(data))

    def rows() -> Iterator[list[Any]]:
        for row, (places, values) in enumerate(entries(numbers.values)):
            cells: list[Any] = [0] * numbers.shape[1]
            for place, value in zip(places, values, strict=True):
                cells[place] = value
            yield [column.cells[row] for column in columns] + cells

    write_rows(stream, chain([header], rows()), format)
