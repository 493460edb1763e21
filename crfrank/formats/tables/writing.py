"""Writing rows as CSV, TSV, XLSX or JSON Lines, so that no spreadsheet takes text for a formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

import orjson

from crfrank.formats.controls import cells_without_controls
from crfrank.formats.tables.sheets import FORMULA
from crfrank.formats.tables.workbook import write_workbook
from crfrank.formats.text import open_output
from crfrank.runtime.files import PathName

Record = dict[str, Any]

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read UTF-8
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


def write_sheet(
    output: PathName | None,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    format: str,
    *,
    keep_controls: bool = False,
) -> None:
    """A whole table for a spreadsheet program. A workbook cannot keep control characters."""
    if format == "xlsx":
        assert output
        write_workbook(output, header, rows)
        return
    rows = chain([header], rows)
    with open_output(output) as stream:
        stream.write(BYTE_ORDER_MARK)
        write_rows(stream, rows if keep_controls else map(cells_without_controls, rows), format)


def write_rows(stream: IO[str], rows: Iterable[Iterable[Any]], format: str = "csv") -> None:
    """Rows of CSV or TSV. A header is a row like any other."""
    writer = csv.writer(stream, delimiter=_DELIMITERS[format])
    writer.writerows([_guarded(cell) for cell in row] for row in rows)


def rows_as_text(rows: Iterable[Iterable[Any]], format: str = "csv") -> str:
    stream = io.StringIO()
    write_rows(stream, rows, format)
    return stream.getvalue()


def write_records(
    stream: IO[str], records: Iterable[Record], format: str, as_cells: Callable[[Record], Record]
) -> None:
    """JSON Lines, or a table with the columns of the first record, which `as_cells` flattens."""
    if format == "jsonl":
        write_json_lines(stream, records)
    else:
        write_rows(stream, _header_and_rows(map(as_cells, records)), format)


def write_json_lines(stream: IO[str], records: Iterable[Record]) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    stream.writelines(orjson.dumps(record, option=options).decode() for record in records)


def _header_and_rows(records: Iterable[Record]) -> Iterator[list[Any]]:
    header: list[str] = []
    for record in records:
        if not header:
            yield (header := list(record))
        yield [record.get(name) for name in header]


def _guarded(cell: Any) -> Any:
    """With a `'` before what would start a formula. Reading takes it off again."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
