"""A record for each row of the data, as JSON Lines or as a spreadsheet."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from crfrank.errors import InputError
from crfrank.formats.jsonl import write_json_lines
from crfrank.formats.recognise import format_by_name
from crfrank.formats.tables.sheets import DELIMITER_OF, write_table
from crfrank.rows.tables.frames import Record
from crfrank.runtime.files import PathName


def record_format(output: PathName | None, to: str | None = None) -> str:
    """`to`, or else what the output's ending says, or else JSON Lines."""
    to = to or format_by_name(output or "") or "jsonl"
    if to != "jsonl" and to not in DELIMITER_OF:
        raise InputError(f"predictions are written as jsonl, csv or tsv, not {to}", output)
    return to


def write_records(
    stream: IO[str], records: Iterable[Record], to: str, as_cells: Callable[[Record], Record]
) -> None:
    """`as_cells` flattens a record for a table, whose columns are those of the first."""
    if to == "jsonl":
        write_json_lines(stream, records)
    else:
        write_table(stream, _table_rows(map(as_cells, records)), DELIMITER_OF[to])


def _table_rows(rows: Iterable[Record]) -> Iterator[list[Any]]:
    header: list[str] = []
    for cells in rows:
        if not header:
            yield (header := list(cells))
        yield [cells.get(name) for name in header]
