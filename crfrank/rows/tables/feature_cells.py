"""From the columns of a table to numbers, categories and texts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features, named_columns, narrowed
from crfrank.rows.schema import TYPED_BY_HAND, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import FALSE, MISSING, TRUE, is_number, list_or_dict, number
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import split_cell, usual_spellings, value_uses
from crfrank.runtime.strings import composed, quoted
from crfrank.runtime.workers import Workers

_NO_CATEGORY = {"", "?", "#N/A", "<NA>", "NaN", "nan"}  # `none` and `NA` may well be categories
_CELLS_FOR_THREADS = 500_000


def instances_of(table: CellTable, schema: Schema) -> Instances:
    """A number is named by its column, a category `column=value`, a list's item `column:item`."""
    blocks = [] if table.features is None else [table.features]
    blocks += _numbers(table, schema)
    for name in _present(table, schema, role.CATEGORICAL, role.LIST):
        distinct, codes = table.columns[name].coded
        values = category_values(distinct, name, schema)
        uses = value_uses(values, np.bincount(codes).tolist())
        spelling = category_spellings(uses, name, schema, table.format, table.source)
        features = [list(dict.fromkeys(map(spelling.__getitem__, row))) for row in values]
        blocks.append(from_named_features(features)[codes])
    blocks = [block for block in blocks if block.shape[1]] or [
        Instances(sparse.csr_array((len(table), 0), dtype=np.float32))
    ]
    matrices = [block.values for block in blocks]
    matrix = (
        sparse.hstack(list(map(sparse.csr_array, matrices)), "csr") if blocks[1:] else matrices[0]
    )
    named = named_columns(
        matrix, [composed(name) for block in blocks for name in block.names or ()]
    )
    texts = [texts_in(table.columns[name]) for name in _present(table, schema, role.TEXT)]
    if len(texts) > 1:
        texts = [["\n".join(filter(None, cells)) for cells in zip(*texts, strict=True)]]
    return replace(named, texts=texts[0] if texts else None)


def _present(table: CellTable, schema: Schema, *roles: str) -> list[str]:
    return [name for name in schema.columns(*roles) if name in table.columns]


def shown_decimal(table: CellTable, schema: Schema) -> str | None:
    """The decimal mark of the first number that is valid with only one of the two."""
    for _, cell in _punctuated(table, schema):
        if len(fits := [mark for mark in ".," if number(cell, mark) is not None]) == 1:
            return fits[0]
    return None


def with_decimal_mark(table: CellTable, schema: Schema, options: ReadOptions) -> Schema:
    return replace(schema, decimal=options.decimal or _decimal_mark(table, schema))


def _decimal_mark(table: CellTable, schema: Schema) -> str | None:
    """The mark that the table's numbers show, or else training's. `1.250` alone is ambiguous."""
    if shown := shown_decimal(table, schema):
        return shown
    unclear = [pair for pair in _punctuated(table, schema) if is_number(pair[1])]
    has_points = all("." in cell for _, cell in unclear)
    if not unclear or (schema.decimal and (table.format in ("csv", "tsv") or not has_points)):
        return schema.decimal
    if has_points and table.delimiter != ";":
        return "."
    name, cell = unclear[0]
    cause = f"{quoted(cell)} could be a fraction or thousands: name the decimal mark"
    raise table.error(
        f"{cause} with `decimal='.'` or `decimal=','`", table.columns[name].cells(), cell
    )


def _punctuated(table: CellTable, schema: Schema) -> Iterator[tuple[str, str]]:
    names = _present(table, schema, role.NUMERIC)
    return ((name, cell) for name in names for cell in table.columns[name].matching(r"[.,]\d"))


def _numbers(table: CellTable, schema: Schema) -> list[Instances]:
    names, decimal = _present(table, schema, role.NUMERIC), schema.decimal or "."
    values = np.empty((len(table), len(names)))

    def fill(place: int) -> bool:
        plain = table.columns[names[place]].plain_numbers(decimal)
        values[:, place] = np.nan if plain is None else plain
        return plain is not None

    with Workers(-1 if values.size > _CELLS_FOR_THREADS else 1) as workers:
        are_plain = workers.run(fill, range(len(names)))
    nested: dict[int, Instances] = {}
    for place in np.flatnonzero(np.logical_not(are_plain)).tolist():
        name = names[place]
        distinct, codes = table.columns[name].coded
        if any(cell[:1] in ("[", "{") for cell in distinct):
            nested[place] = _nested(distinct, name, table)[codes]
        else:
            values[:, place] = np.array([_number(c, name, table, decimal) for c in distinct])[codes]
    flat = Instances(narrowed(values), list(map(role.feature_name, names)))
    if nested:
        flat = flat.with_columns([place for place in range(len(names)) if place not in nested])
    return [flat, *nested.values()]


def _number(cell: str, name: str, table: CellTable, decimal: str) -> float:
    if (value := number(cell, decimal)) is not None:
        return value
    if cell.lower() in ("yes", "no"):
        return float(cell.lower() == "yes")
    cause = "is not a number: correct it, or use `categorical=`, `text=` or `ignore=`"
    if "\n" in cell and all(map(is_number, cell.split("\n"))):
        cause = (
            "is several numbers: if several columns have this name, rename them or use `ignore=`"
        )
    elif is_number(cell):
        cause = f"does not have {decimal!r} as its decimal mark, as other cells do"
    place = f"{quoted(cell)} in the column {quoted(name)}"
    raise table.error(f"{place} {cause}", table.columns[name].cells(), cell)


def _nested(cells: Sequence[str], name: str, table: CellTable) -> Instances:
    """Vectors and objects, named as in JSON's `features`."""
    rows = [{} if cell in MISSING else {name: list_or_dict(cell)} for cell in cells]
    if {name: None} in rows:
        cell = cells[rows.index({name: None})]
        cause = (
            f"{quoted(cell)} in the column {quoted(name)} is not a list or an object, as others are"
        )
        raise table.error(cause, table.columns[name].cells(), cell)
    return from_named_features(rows)


def category_values(cells: Sequence[str], name: str, schema: Schema) -> list[list[str]]:
    """The categories in each cell of a column."""
    if schema.roles[name] == role.CATEGORICAL:
        return [[] if cell in _NO_CATEGORY else [cell] for cell in cells]
    marks = schema.list_marks.get(name) or ";|,"
    rows = [list_or_dict(cell) or split_cell(cell, marks) for cell in cells]
    return [[composed(str(item)).strip() for item in row if item is not None] for row in rows]


def category_spellings(
    uses: Mapping[str, int], name: str, schema: Schema, format: str, source: str | None = None
) -> dict[str, str]:
    """For each value of a column its feature, so that `Red` and `red` have the same."""
    prefix = role.feature_name(name) + ("=" if schema.roles[name] == role.CATEGORICAL else ":")
    if schema.keep_case or format not in TYPED_BY_HAND:
        return {value: prefix + value for value in uses}
    known = [feature[len(prefix) :] for feature in schema.categories if feature.startswith(prefix)]
    spelling, exact = usual_spellings(uses, known, source), set(known)
    if not exact.issuperset(spelling.values()):
        is_switch = (TRUE | FALSE).issuperset(known)
        saved = {_as_saved_again(value, is_switch): value for value in known}
        for value in (value for value, usual in spelling.items() if usual not in exact):
            spelling[value] = saved.get(_as_saved_again(value, is_switch), spelling[value])
    return {value: prefix + usual for value, usual in spelling.items()}


def _as_saved_again(value: str, is_switch: bool) -> str | bool:
    """A spreadsheet drops a code's leading zeros, and has its own words for yes and no."""
    if is_switch and (value in TRUE or value in FALSE):
        return value in TRUE
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", value)


def texts_in(column: Column) -> list[str]:
    """A list of tokens is a text too."""
    cells = column.cells()
    listed = {cell: list_or_dict(cell) for cell in column.matching(r"""^\[(\]$|["'])""")}
    joined = {c: " ".join(map(str, tokens)) for c, tokens in listed.items() if tokens is not None}
    return list(map(joined.get, cells, cells)) if joined else cells
