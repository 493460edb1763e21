"""Instances from JSON objects: `{"id", "group", "labels", "features", "text"}`, or flat ones."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.formats import roles as role
from crfrank.formats.json_records import Record, record_blocks
from crfrank.formats.leaks import Column, restated_labels
from crfrank.formats.options import ReadOptions
from crfrank.formats.parts import Part, marked_labels, no_features, with_categories, with_texts
from crfrank.formats.roles import quoted
from crfrank.formats.tables import cells as written
from crfrank.formats.tables.roles import (
    guessed_role,
    id_rank,
    marks_among,
    run_of_marks,
    sample_size,
)
from crfrank.formats.text import Lines, folded
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features


def read(lines: Lines, options: ReadOptions) -> Iterator[Part]:
    roles: dict[str, str] = {}
    for numbers, records in record_blocks(lines):
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        if not roles:
            _refuse_columns(records, lines.name)
            # Refuses a misspelt option. `--ignore` may name features, which are not known yet.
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


def mention_quoted_numbers(names: Sequence[str], source: str) -> None:
    """In `features` a string is a category, which is seldom meant for measurements."""
    values = defaultdict(list)
    for key, _, value in (name.partition("=") for name in names if "=" in name):
        values[key].append(value)
    for key, found in values.items():
        if len(found) > 2 and "." in "".join(found) and all(map(written.is_number, found)):
            message = f"the values of {quoted(key)} are in quotes, so each is a category"
            warnings.warn(
                f"{source}: {message}: write numbers without quotes", Notice, stacklevel=2
            )


def _refuse_columns(records: list[Record], source: str) -> None:
    """What pandas writes by default: one object, and in it an object for each column."""
    cells = list(records[0].values())
    if cells[1:] and all(type(cell) is dict and cell.keys() == cells[0].keys() for cell in cells):
        cause = "this JSON has an object for each column, not for each row"
        raise InputError(f"{cause}: in pandas, save it with orient='records'", source)


def _roles(
    keys: list[str], records: list[Record], options: ReadOptions, source: str
) -> dict[str, str]:
    roles = {
        keys[position]: chosen
        for chosen, patterns in role.choices(options).items()
        for pattern in patterns
        for position in role.matching(pattern, keys)
    }
    taken = set(roles.values()) & role.EXCLUSIVE
    # A table's columns are among the `features` here, whatever they are called.
    is_converted = "features" in keys and options.training.format != "jsonl"
    trained = {} if is_converted else role.trained_columns(keys, options)
    for position, name in trained.items():
        if options.training.roles[name].replace(role.MARK, role.LABELS) not in taken:
            roles.setdefault(keys[position], options.training.roles[name])
    native = {"features": role.FEATURES} | {n: n for n in ("id", "group", "labels", "text")}
    for named in (lambda key: native.get(folded(key)), role.role_by_name):
        taken = {given.replace(role.MARK, role.LABELS) for given in roles.values()}
        found = {key: named(key) for key in keys if key not in roles}
        roles |= {key: guess for key, guess in found.items() if guess and guess not in taken}
        if role.FEATURES in roles.values() and role.LABELS in roles.values():
            break  # a native file's further keys are notes, whatever they are called
    labels = [key for key in keys if roles.get(key) == role.LABELS]
    if len(set(map(folded, labels))) > 1 and not options.labels and not options.training.roles:
        cause = f"the labels could be in {role.listing(labels)}: choose with --labels"
        raise InputError(cause, source)
    flat = {role.FEATURES, role.TEXT}.isdisjoint(roles.values())
    chosen = {position: roles[key] for position, key in enumerate(keys) if key in roles}
    for position, key in enumerate(keys):
        if key not in roles:
            plain = flat and role.role_by_name(key) != role.ID and key not in options.training.roles
            roles[key] = _flat_role(key, records, position) if plain else role.IGNORED
    if role.FEATURES not in roles.values():
        if role.ID not in roles.values():
            spare = ((p, key) for p, key in enumerate(keys) if p not in chosen)
            ids = [key for p, key in spare if _flat_role(key, records, p) == role.ID]
            ids.sort(key=lambda key: id_rank(key, _written(records, key)))
            roles |= dict.fromkeys(ids[:1], role.ID)
        guessed = {p: roles[key] for p, key in enumerate(keys) if p not in chosen}
        columns = [_written(records[: sample_size(len(keys) or 1)], key) for key in keys]
        marks = marks_among(chosen, columns)
        if not labels and not options.training.roles:
            marks = run_of_marks(keys, columns, guessed, chosen)
        roles |= {keys[position]: role.MARK for position in marks}
        if not options.training.roles:
            leaks = restated_labels(keys, columns, dict(enumerate(map(roles.__getitem__, keys))))
            roles |= {keys[position]: role.IGNORED for position in leaks - chosen.keys()}
    return {key: roles[key] for key in keys}


def _written(records: list[Record], key: str) -> Column:
    """The values as a table would have them."""
    return ["" if cell is None else str(cell) for cell in _cells(records, key)]


def _flat_role(key: str, records: list[Record], position: int) -> str:
    """Records without `features` or text are the rows of a table."""
    sample = records[: sample_size(1)]
    if not set(map(type, _cells(sample, key))) <= {str, int, float, type(None)}:
        return role.NUMERIC  # switches, vectors and nested objects
    return guessed_role(key, _written(sample, key), position)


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
    value = written.number(cell.strip(), ".") if isinstance(cell, str) else cell
    if value is None and cell is not None:
        raise InputError(f"{quoted(cell)} is not a number: correct it, or use --categorical")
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
    columns = [_written(records, key) for key in keys]
    for key, cells in zip(keys, columns, strict=True):
        if odd := set(cells).difference(written.IS_MARKED):
            raise InputError(f"{quoted(min(odd))} under {quoted(key)} is neither 0 nor 1")
    marks = [list(map(written.IS_MARKED.__getitem__, cells)) for cells in columns]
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
