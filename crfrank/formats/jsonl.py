"""JSON Lines: objects with `id`, `group`, `labels`, `features` and `text`, or flat ones."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO, Any

import orjson

from crfrank.errors import InputError, Notice
from crfrank.formats.output import Number, entries, option_columns, written_labels
from crfrank.formats.tables.writing import write_json_lines
from crfrank.formats.text import Block, Line, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables.cells import is_number
from crfrank.rows.tables.frames import Record, from_records
from crfrank.rows.tables.table import CellTable
from crfrank.runtime import limits
from crfrank.runtime.memory import collector_paused
from crfrank.runtime.strings import quoted


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    blocks, is_first = _record_blocks(lines), True
    while True:
        with collector_paused():  # parsing makes no cycles, and the collector would triple its time
            numbers, records = next(blocks, ((), []))
            if not records:
                return
            table = from_records(records, lines.name, "jsonl", numbers)
            if is_first:
                _refuse_object_per_column(records, lines.name)
            if is_first and table.features and not options.is_later:
                _warn_of_quoted_numbers(table.features.names or (), lines.name)
            records.clear()
        yield table
        is_first = False


def write(data: Dataset, stream: IO[str]) -> None:
    names, texts = data.instances.names or (), data.instances.texts
    labels, options = data.labels and written_labels(data), option_columns(data)

    def record(row: int, columns: list[int], numbers: list[Number]) -> dict[str, Any]:
        fields: dict[str, Any] = {"id": data.ids[row]}
        for key, cells in (("group", data.groups), ("labels", labels), ("text", texts)):
            if cells is not None:
                fields[key] = cells[row]
        if names:
            used = [names[column] for column in columns]
            is_list = numbers.count(1) == len(numbers)
            fields["features"] = used if is_list else dict(zip(used, numbers, strict=True))
        return fields | options

    rows = enumerate(entries(data.instances.values))
    write_json_lines(stream, (record(row, *found) for row, found in rows))


def _warn_of_quoted_numbers(names: Sequence[str], source: str) -> None:
    """In `features` a string is a category, which is seldom meant for measurements."""
    values = defaultdict(list)
    for key, _, value in (name.partition("=") for name in names if "=" in name):
        values[key].append(value)
    for key, found in values.items():
        if len(found) > 2 and "." in "".join(found) and all(map(is_number, found)):
            message = f"the values of {quoted(key)} are in quotes, so each is a category"
            warnings.warn(
                f"{source}: {message}: write numbers without quotes", Notice, stacklevel=2
            )


def _record_blocks(lines: LineReader) -> Iterator[tuple[Sequence[int], list[Record]]]:
    """For each block of the file, its objects' line numbers and the objects."""
    first = next((text for _, text in lines.peek(60) if text.strip()), "")
    if first.lstrip().startswith("["):
        yield from _array(lines)
        return
    for numbers, texts in map(Block.filled, lines.blocks()):
        if texts:
            yield numbers, _parse_all(numbers, texts, lines.name)


def _parse_all(numbers: list[int], texts: list[str], name: str) -> list[Record]:
    try:
        records = list(map(orjson.loads, texts))
    except orjson.JSONDecodeError:
        records = [_parse(line, name) for line in zip(numbers, texts, strict=True)]
    return _objects(records, numbers, name)


def _array(lines: LineReader) -> Iterator[tuple[Sequence[int], list[Record]]]:
    """One JSON array of objects, which has to be parsed as a whole."""
    text = ""
    for block in lines.blocks():
        text += block.text
        limits.JSON_ARRAY.check(len(text), lines.name)
    if records := _parse((1, text), lines.name):
        numbers = [1] * len(records)
        yield numbers, _objects(records, numbers, lines.name)


def _parse(line: Line, name: str) -> Any:
    """Slower than orjson, but takes the NaN that Python's own writer produces."""
    try:
        value = json.loads(line[1])
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = f"this is not one JSON object a line: {error.msg} (column {error.colno})"
        raise InputError(cause, name, line[0] + error.lineno - 1) from error
    except UnicodeError as error:
        raise InputError("a \\u escape gives only half a character", name, line[0]) from error
    except (RecursionError, ValueError) as error:
        raise InputError("a value is too deeply nested or too long", name, line[0]) from error
    return value


def _objects(records: list[Any], numbers: Sequence[int], name: str) -> list[Record]:
    if set(map(type, records)) != {dict}:
        at = next(at for at, record in enumerate(records) if type(record) is not dict)
        raise InputError(f"expected a JSON object, not {quoted(records[at])}", name, numbers[at])
    return records


def _refuse_object_per_column(records: list[Record], source: str) -> None:
    """What pandas writes by default: one object, and in it an object for each column."""
    cells = list(records[0].values())
    if (
        len(records) == 1
        and cells[1:]
        and all(type(cell) is dict and cell.keys() == cells[0].keys() for cell in cells)
    ):
        cause = "this JSON has an object for each column, not for each row"
        raise InputError(f"{cause}: in pandas, save it with orient='records'", source)
