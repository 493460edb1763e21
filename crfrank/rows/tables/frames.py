"""Frames of pandas, polars and Arrow, and JSON's objects, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from crfrank.errors import InputError
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.table import CellTable, Column
from crfrank.runtime.strings import composed, quoted

Record = dict[str, Any]


def from_frame(frame: Any, source: str) -> CellTable:
    import narwhals

    if isinstance(frame, pa.Table | pa.RecordBatch):
        return from_arrow(pa.table(frame), source, "frame")
    _refuse_repeats(list(map(str, frame.columns)), source)
    columns = {}
    for series in narwhals.from_native(frame, eager_only=True).iter_columns():
        try:
            is_typed = series.dtype not in (narwhals.Object, narwhals.Unknown)
            columns[str(series.name)] = series.to_arrow() if is_typed else series.to_list()
        except (pa.ArrowException, UnicodeError):  # pandas' `object` may hold anything
            columns[str(series.name)] = series.to_list()
    return _table(columns, source, "frame", range(1, frame.shape[0] + 1))


def from_arrow(table: Any, source: str, format: str, first_row: int = 1) -> CellTable:
    _refuse_repeats(table.column_names, source)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, classes in _class_names(table.schema.metadata or {}).items():
        if name in columns:
            columns[name] = [_with_names(cell, classes) for cell in columns[name].to_pylist()]
    return _table(columns, source, format, range(first_row, first_row + len(table)))


def from_records(
    records: list[Record], source: str, format: str, lines: Sequence[int]
) -> CellTable:
    keys = dict.fromkeys(chain.from_iterable(records))
    columns = {key: list(map(dict.get, records, repeat(key))) for key in keys}
    absent = {}
    for key, cells in columns.items():
        if None in cells and not all(has := list(map(dict.__contains__, records, repeat(key)))):
            absent[key] = lines[has.index(False)]
    return replace(_table(columns, source, format, lines), absent=absent)


def _refuse_repeats(names: Sequence[str], source: str) -> None:
    if len(set(names)) < len(names):
        raise InputError("two columns have the same name", source)


def _table(columns: dict[str, Any], source: str, format: str, lines: Sequence[int]) -> CellTable:
    table, cells = CellTable(source, format, lines), columns.get(role.FEATURES)
    if cells is not None and (isinstance(cells, list) or pa.types.is_nested(cells.type)):
        cells = cells if isinstance(cells, list) else cells.to_pylist()
        if not {list, dict}.isdisjoint(map(type, cells)):
            columns = {name: column for name, column in columns.items() if name != role.FEATURES}
            features, roles = _features(cells, table), {role.FEATURES: role.FEATURES}
            table = replace(table, features=features, roles=roles, omits_zeros=True)
    for name in (role.ID, role.GROUP):
        cells = columns.get(name)
        for cell in cells if isinstance(cells, list) else ():
            if isinstance(cell, list | dict):
                cause = f"{'an' if name == role.ID else 'a'} {name} is a string or a number"
                raise table.error(f"{cause}, not {quoted(cell)}", cells or (), cell)
    return replace(table, columns={composed(name): _column(c) for name, c in columns.items()})


def _column(values: Any) -> Column:
    if isinstance(values, list):
        return Column.of(values)
    kind = values.type
    if pa.types.is_dictionary(kind):
        return Column(Column.of(values.to_pylist()).values, is_categorical=True)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        strings = values.cast(pa.large_string()).fill_null("")
        return Column(
            strings if isinstance(strings, pa.ChunkedArray) else pa.chunked_array([strings])
        )
    is_whole = pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    if pa.types.is_floating(kind) or (is_whole and not values.null_count):
        return Column(values.to_numpy(zero_copy_only=False))
    return Column.of(values.to_pylist())


def _features(cells: list[Any], table: CellTable) -> Instances:
    """The named features of each row. A vector's names are its positions."""

    def named(row: Any) -> Any:
        if type(row) is list:
            return dict(enumerate(row)) if row and not isinstance(row[0], str) else row
        if row is None or type(row) is dict:
            return row or []
        raise InputError(f"features are an object or a list, not {quoted(row)}")

    def converted(rows: list[Any]) -> Instances:
        try:
            instances = from_named_features(map(named, rows))
        except RecursionError as error:
            raise InputError("the features are too deeply nested") from error
        if np.isinf(instances.values.data).any():
            raise InputError("a feature is infinite")
        return instances

    try:
        return converted(cells)
    except InputError:
        for line, cell in zip(table.lines, cells, strict=True):  # to find the row at fault
            try:
                converted([cell])
            except InputError as error:
                raise InputError(error.cause, table.source, line) from error
        raise


def _class_names(metadata: Mapping[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face stores labels as numbers, and their names in the schema's metadata."""
    try:
        features = orjson.loads(metadata.get(b"huggingface", b"{}"))["info"]["features"]
        inner = {
            n: f[0] if isinstance(f, list) else f.get("feature", f) for n, f in features.items()
        }
        return {n: list(f["names"]) for n, f in inner.items() if f.get("_type") == "ClassLabel"}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def _with_names(cell: Any, classes: Sequence[str]) -> Any:
    """A class's name stays one tag, whatever it holds. -1 stands for no answer."""
    numbers = cell if isinstance(cell, list) else [cell]
    if not all(type(number) is int and 0 <= number < len(classes) for number in numbers):
        return None if cell in (None, -1) else cell
    return [classes[number] for number in numbers]
