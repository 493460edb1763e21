"""JSON Lines: objects with `id`, `group`, `labels`, `features` and `text`, or flat ones."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import IO, Any

import numpy as np
import orjson

from crfrank.errors import InputError, Notice
from crfrank.formats import roles as role
from crfrank.formats.options import ReadOptions
from crfrank.formats.output import Number, entries
from crfrank.formats.parts import Part, marked_labels, no_features, with_categories, with_texts
from crfrank.formats.tables import cells as table_cells
from crfrank.formats.tables.roles import Column, final_roles, guessed_role, marks_among, sample_size
from crfrank.formats.text import Block, Line, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features
from crfrank.runtime import limits
from crfrank.runtime.strings import folded, quoted

Record = dict[str, Any]

_NATIVE_KEYS = {role.ID, role.GROUP, role.LABELS, role.FEATURES, role.TEXT}


def read(lines: LineReader, options: ReadOptions) -> Iterator[Part]:
    roles: dict[str, str] = {}
    for numbers, records in _record_blocks(lines):
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        if not roles:
            _refuse_columns(records, lines.name)
            # Refuses a misspelt option. `ignore` may name features, which are not known yet.
            role.chosen_roles(keys, replace(options, ignore=()), lines.name)
        if not roles.keys() >= set(keys):
            roles = _roles([*dict.fromkeys([*roles, *keys])], records, options, lines.name) | roles
        try:
            part = _part(records, numbers, roles)
        except InputError:
            # Whole columns are converted at once, so the row at fault is still to be found.
            for number, record in zip(numbers, records, strict=True):
                try:
                    _part([record], [number], roles)
                except InputError as error:
                    raise InputError(error.cause, lines.name, number) from error
            raise
        del records  # or else the garbage collector goes through them all
        yield part


def write(data: Dataset, stream: IO[str]) -> None:
    names, texts = data.instances.names or (), data.instances.texts

    def record(row: int, columns: list[int], numbers: list[Number]) -> dict[str, Any]:
        fields: dict[str, Any] = {"id": data.ids[row]}
        for key, cells in (("group", data.groups), ("labels", data.labels), ("text", texts)):
            if cells is not None:
                fields[key] = cells[row]
        if names:
            used = [names[column] for column in columns]
            is_list = numbers.count(1) == len(numbers)
            fields["features"] = used if is_list else dict(zip(used, numbers, strict=True))
        return fields

    rows = enumerate(entries(data.instances.values))
    write_json_lines(stream, (record(row, *found) for row, found in rows))


def write_json_lines(stream: IO[str], records: Iterable[Record]) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    stream.writelines(orjson.dumps(record, option=options).decode() for record in records)


def warn_of_quoted_numbers(names: Sequence[str], source: str) -> None:
    """In `features` a string is a category, which is seldom meant for measurements."""
    values = defaultdict(list)
    for key, _, value in (name.partition("=") for name in names if "=" in name):
        values[key].append(value)
    for key, found in values.items():
        if len(found) > 2 and "." in "".join(found) and all(map(table_cells.is_number, found)):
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


def _refuse_columns(records: list[Record], source: str) -> None:
    """What pandas writes by default: one object, and in it an object for each column."""
    cells = list(records[0].values())
    if cells[1:] and all(type(cell) is dict and cell.keys() == cells[0].keys() for cell in cells):
        cause = "this JSON has an object for each column, not for each row"
        raise InputError(f"{cause}: in pandas, save it with orient='records'", source)


def _roles(
    keys: list[str], records: list[Record], options: ReadOptions, source: str
) -> dict[str, str]:
    """Objects with neither `features` nor text are read like the rows of a table."""
    sample = records[: sample_size(1)]
    columns = [_as_column(sample, key) for key in keys]
    chosen = role.matched_roles(keys, options)
    chosen |= dict.fromkeys(marks_among(chosen, columns), role.MARK)
    # A converted table has its columns inside `features`, so training's roles do not apply.
    if "features" not in keys or options.training.format == "jsonl":
        chosen = role.with_trained_roles(chosen, keys, options)
    free = _NATIVE_KEYS - {given.replace(role.MARK, role.LABELS) for given in chosen.values()}
    chosen = {at: folded(key) for at, key in enumerate(keys) if folded(key) in free} | chosen
    if {role.FEATURES, role.LABELS} <= set(chosen.values()):  # then further keys are only notes
        return {key: chosen.get(at, role.IGNORED) for at, key in enumerate(keys)}
    named = dict(enumerate(map(role.role_by_name, keys)))
    if role.TEXT not in chosen.values():
        chosen = {at: role.TEXT for at in named if named[at] == role.TEXT} | chosen
    is_flat = {role.FEATURES, role.TEXT}.isdisjoint(chosen.values())

    def guess(at: int) -> str:
        is_structured = not set(map(type, _cells(sample, keys[at]))) <= {
            str,
            int,
            float,
            type(None),
        }
        found = role.NUMERIC if is_structured else guessed_role(keys[at], columns[at], at)
        if found in (role.ID, role.GROUP):
            return found if named[at] or role.FEATURES not in chosen.values() else role.IGNORED
        return found if is_flat and keys[at] not in options.training.roles else role.IGNORED

    guessed = {at: guess(at) for at in named if at not in chosen}
    lenient = replace(options, labels_optional=True)  # the labels may begin in a later block
    return dict(
        zip(keys, final_roles(keys, columns, chosen, guessed, lenient, source), strict=True)
    )


def _as_column(records: list[Record], key: str) -> Column:
    """The values as a table would have them."""
    return ["" if cell is None else str(cell) for cell in _cells(records, key)]


def _part(records: list[Record], numbers: Sequence[int], roles: dict[str, str]) -> Part:
    def keys(wanted: str) -> list[str]:
        return [key for key, given in roles.items() if given == wanted]

    def column(wanted: str) -> list[Any] | None:
        """Each record's value under the first key of this role that it has."""
        cells: list[Any] | None = None
        for key in keys(wanted):
            found = _cells(records, key)
            pairs = zip(cells or (), found, strict=False)
            cells = [b if a is None else a for a, b in pairs] if cells else found
        return cells

    instances = _features(column(role.FEATURES), keys(role.NUMERIC), records)
    categories = {
        key: [None if cell is None else str(cell) for cell in _scalars(records, key)]
        for key in keys(role.CATEGORICAL)
    }
    texts = [_texts(records, key) for key in keys(role.TEXT)]
    marks = keys(role.MARK)
    labels = _marked(records, marks) if marks else _labels(records, keys(role.LABELS))
    ids, groups = column(role.ID), column(role.GROUP)
    _require_scalars(ids or (), "an id")
    _require_scalars(groups or (), "a group")
    return Part(
        with_texts(with_categories(instances, categories), texts),
        labels,
        ids,
        groups and [None if group is None else str(group) for group in groups],
        roles,
        numbers[labels.index(None)] if None in labels else None,
    )


def _features(rows: list[Any] | None, keys: list[str], records: list[Record]) -> Instances:
    if rows is None and not keys:
        return no_features(len(records))
    rows = [_named(row) for row in rows or [None] * len(records)]
    if keys:
        wanted = set(keys)
        rows = [
            {key: _number(value) for key, value in record.items() if key in wanted}
            | (row if type(row) is dict else dict.fromkeys(map(str, row), 1))
            for record, row in zip(records, rows, strict=True)
        ]
    try:
        instances = from_named_features(rows)
    except RecursionError as error:
        raise InputError("the features are too deeply nested") from error
    if np.isinf(instances.values.data).any():
        raise InputError("a feature is infinite")
    return instances


def _number(cell: Any) -> Any:
    """A numeric key's value, which tools that convert tables write as a string."""
    value = table_cells.number(cell.strip(), ".") if isinstance(cell, str) else cell
    if value is None and cell is not None:
        raise InputError(
            f"{quoted(cell)} is not a number: correct it, or name the key in `categorical=`"
        )
    return value


def _named(row: Any) -> Any:
    """A row of features with names: a vector's are its positions."""
    if type(row) is list:
        return dict(enumerate(row)) if row and not isinstance(row[0], str) else row
    if row is None or type(row) is dict:
        return row or []
    raise InputError(f"features are an object or a list, not {quoted(row)}")


def _texts(records: list[Record], key: str) -> list[str]:
    cells = _cells(records, key)
    if set(map(type, cells)) == {str}:
        return cells
    return ["" if cell is None else str(cell) for cell in _scalars(records, key)]


def _cells(records: list[Record], key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))


def _scalars(records: list[Record], key: str) -> list[Any]:
    cells = _cells(records, key)
    _require_scalars(cells, quoted(key))
    return [None if cell != cell else cell for cell in cells]  # NaN is a missing value


def _require_scalars(cells: Sequence[Any], what: str) -> None:
    if not {list, dict}.isdisjoint(map(type, cells)):
        raise InputError(f"{what} is a string or a number, not {quoted(cells[0])}")


def _marked(records: list[Record], keys: list[str]) -> list[Any]:
    columns = [_as_column(records, key) for key in keys]
    for key, cells in zip(keys, columns, strict=True):
        if odd := set(cells).difference(table_cells.IS_MARKED):
            raise InputError(f"{quoted(min(odd))} under {quoted(key)} is neither 0 nor 1")
    marks = [list(map(table_cells.IS_MARKED.__getitem__, cells)) for cells in columns]
    return marked_labels(np.transpose(marks), keys)


def _labels(records: list[Record], keys: list[str]) -> list[Any]:
    labels: list[Any] = [None] * len(records)
    for key in keys:
        cells = _cells(records, key)
        if set(map(type, cells)) == {list} and set(map(type, chain.from_iterable(cells))) <= {str}:
            found: list[Any] = list(map(tuple, cells))
        else:
            found = [cell if type(cell) is str and not keys[1:] else _tags(cell) for cell in cells]
            # A null is an empty cell, as pandas writes one.
            pairs = zip(found, records, strict=True)
            found = ["" if tags is None and key in record else tags for tags, record in pairs]
        pairs = zip(labels, found, strict=True)
        labels = (
            [b if a is None else (*a, *(b or ())) for a, b in pairs] if len(keys) > 1 else found
        )
    return labels


def _tags(cell: Any) -> Any:
    if cell is None or cell != cell:  # NaN
        return None
    tags = cell if isinstance(cell, list) else [cell]
    if not all(isinstance(tag, str | int | float) for tag in tags):
        raise InputError(f"labels are a list of strings, not {quoted(cell)}")
    return tuple(map(str, tags))
