"""JSON objects from a file, a line each or in one array, and back into lines."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import orjson

from crfrank.errors import InputError
from crfrank.formats.roles import quoted
from crfrank.formats.text import Block, Line, Lines
from crfrank.runtime import limits

Record = dict[str, Any]


def record_blocks(lines: Lines) -> Iterator[tuple[Sequence[int], list[Record]]]:
    """The objects a block at a time, after the line number of each."""
    first = next((text for _, text in lines.peek(60) if text.strip()), "")
    if first.lstrip().startswith("["):
        yield from _array(lines)
        return
    for numbers, texts in map(Block.filled, lines.blocks()):
        if texts:
            yield numbers, _parse_all(numbers, texts, lines.name)


def write_json_lines(stream: IO[str], records: Iterable[Record]) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    stream.writelines(orjson.dumps(record, option=options).decode() for record in records)


def _parse_all(numbers: list[int], texts: list[str], name: str) -> list[Record]:
    try:
        records = list(map(orjson.loads, texts))
    except orjson.JSONDecodeError:
        records = [_parse(line, name) for line in zip(numbers, texts, strict=True)]
    return _objects(records, numbers, name)


def _array(lines: Lines) -> Iterator[tuple[Sequence[int], list[Record]]]:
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
