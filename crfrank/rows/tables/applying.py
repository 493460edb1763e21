"""Applying a schema: from a table to a dataset. Nothing is guessed here."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import Taxonomy
from crfrank.rows.dataset import Dataset
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.instances import Instances
from crfrank.rows.renaming import Renaming
from crfrank.rows.schema import TABLES, Mode, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.feature_cells import instances_of, with_decimal_mark
from crfrank.rows.tables.label_cells import (
    AMBIGUOUS,
    LabelCells,
    dots_are_guessed,
    has_some_columns,
    indicator_columns,
    label_cells,
    label_sets,
)
from crfrank.rows.tables.table import CellTable, Column


def apply_schema(
    table: CellTable, schema: Schema, options: ReadOptions, first_row: int = 1
) -> Dataset:
    """One row for each of the table's. Rows without an id are numbered from `first_row`."""
    table = table.named_like(schema.roles)
    if options.is_later:
        table = table.with_columns(schema.columns(role.TEXT))
    if not table.omits_zeros:
        in_features = set(table.features.names or ()) if table.features else ()
        numeric = schema.columns(role.NUMERIC)
        table = table.with_columns(n for n in numeric if role.feature_name(n) not in in_features)
    rows = range(first_row, first_row + len(table))
    data = Dataset(
        table.source,
        _without_ignored(instances_of(table, schema), table, options),
        _ids(_column(table, schema, role.ID), rows),
        groups=_groups(_column(table, schema, role.GROUP), rows, table.format),
        schema=replace(schema, blank=None) if schema.blank == AMBIGUOUS else schema,
        lines=table.lines,
    )
    found = label_cells(table, schema, options.mode)
    return data if found is None else _with_labels(data, found, table, schema.blank, options)


def _with_labels(
    data: Dataset, found: LabelCells, table: CellTable, blank: str | None, options: ReadOptions
) -> Dataset:
    schema, is_known_so_far = data.schema, options.mode is Mode.KNOWN
    separator, hierarchy = schema.path_separator or None, table.hierarchy
    if hierarchy:
        hierarchy = (
            hierarchy.written_with(separator) if separator else replace(hierarchy, separator=None)
        )
    labels, unknown, named = label_sets(found, replace(table, hierarchy=hierarchy), schema, options)
    blanks = found.blank_rows
    if is_known_so_far:  # the file may speak of inner nodes, which training had no labels for
        schema = replace(schema, labels=named)
    elif not any(labels) and (len(blanks) or unknown or table.format == "svmlight"):
        return data  # not labelled yet
    if blank in ("unlabelled", AMBIGUOUS) and len(blanks):
        unknown, every = list(unknown or [()] * len(table)), tuple(schema.labels)
        for row in blanks.tolist():
            unknown[row] = every
    hierarchy = hierarchy or Hierarchy(separator)
    data = replace(
        data,
        labels=labels,
        unknown=unknown,
        separator=hierarchy.separator,
        taxonomy=hierarchy.paths if hierarchy.separator else (),
        schema=schema,
        ancestors=hierarchy.ancestors,
        has_ambiguous_blanks=blank == AMBIGUOUS,
        descriptions=hierarchy.descriptions,
    )
    if is_known_so_far and indicator_columns(table, schema):
        return _with_unused_unknown(data, table, schema)
    return data


def _with_unused_unknown(data: Dataset, table: CellTable, schema: Schema) -> Dataset:
    """The labels that the table never uses, and has no column for, are unknown in all its rows."""
    columns = Renaming.of(schema).each(indicator_columns(table, schema))
    judged = {*columns, *chain.from_iterable(set(data.labels or ()))}
    unused = [label for label in schema.labels if label not in judged]
    if data.labels is None or not unused:
        return data
    unknown = data.unknown or [()] * len(data)
    widened = {own: tuple(dict.fromkeys([*own, *unused])) for own in set(unknown)}
    return replace(data, unknown=list(map(widened.__getitem__, unknown)))


def _column(table: CellTable, schema: Schema, wanted: str) -> Column | None:
    return next((table.columns[n] for n in schema.columns(wanted) if n in table.columns), None)


def _ids(column: Column | None, rows: range) -> Sequence[str | int]:
    if column is None:
        return rows
    cells: list[Any] = column.cells()
    if column.is_numeric:
        cells = [int(cell) if cell.lstrip("-").isdecimal() else cell for cell in cells]
    if "" not in cells:
        return cells
    return [row if cell == "" else cell for row, cell in zip(rows, cells, strict=True)]


def _groups(column: Column | None, rows: range, format: str) -> list[str] | None:
    cells = column.cells() if column else []
    if not any(cells) or (format == "crfsuite" and len(set(cells)) == 1):  # a single sequence
        return None
    return [group or f"row {row}" for row, group in zip(rows, cells, strict=True)]


def _without_ignored(instances: Instances, table: CellTable, options: ReadOptions) -> Instances:
    """Where features are not columns of a table, `ignore` names features and their groups."""
    if not options.ignore or table.features is None or table.format == "arff":
        return instances
    names, ignored = list(instances.names or ()), set()
    for pattern in options.ignore:
        found = role.matching(pattern, names) + role.matching(f"{pattern}[=:]*", names)
        if not (found or role.matching(pattern, list(table.columns)) or options.is_later):
            raise role.no_such_column(pattern, [*table.columns, *names], table.source)
        ignored.update(found)
    return instances.with_columns([place for place in range(len(names)) if place not in ignored])


def whole_dataset(table: CellTable, schema: Schema, options: ReadOptions) -> Dataset:
    """Like `apply_schema`, but rows may be left out or joined, as training needs them."""
    table = table.named_like(schema.roles)
    data = apply_schema(table, with_decimal_mark(table, schema, options), options)
    if data.labels is None and not options.labels_optional:
        cause = "no row has a label: say where the labels are with `labels=`"
        raise InputError(cause, table.source)
    if options.blank or not options.is_later:
        data = data.labelled()
    if table.format in TABLES and not data.unknown:
        data = _with_joined_rows(data, dots_are_guessed(schema, table, options))
    lacks_columns = has_some_columns(table, options.trained if options.is_later else schema)
    lacks_columns |= options.is_later and bool(indicator_columns(table, schema))
    if options.unused == "unknown" or (options.unused is None and lacks_columns):
        return _with_unused_unknown(data, table, data.schema)
    return data


def _with_joined_rows(data: Dataset, may_be_flat: bool) -> Dataset:
    """One row for each id, where a database join has repeated a row for each of its labels."""
    texts, labels = data.instances.texts, data.labels
    if not labels or max(map(len, labels)) > 1 or len(set(data.ids)) == len(data):
        return data
    first_of: dict[str | int, int] = {}
    firsts = [first_of.setdefault(row_id, row) for row, row_id in enumerate(data.ids)]
    repeats = ((row, first) for row, first in enumerate(firsts) if row != first)
    if texts and not all(texts[row] and texts[row] == texts[first] for row, first in repeats):
        return data
    values = sparse.csr_array(data.instances.values, copy=True)
    values.data[np.isnan(values.data)] = np.inf  # missing equals missing
    if (values != values[firsts]).nnz:
        return data
    joined: dict[int, list[str]] = {first: [] for first in first_of.values()}
    for first, own in zip(firsts, labels, strict=True):
        joined[first] += own
    sets = [tuple(dict.fromkeys(own)) for own in joined.values()]
    # Without a text, one label twice shows that the rows of an id are separate events.
    are_events = not texts and sum(map(len, sets)) < sum(map(len, labels))
    if are_events or (max(map(len, sets)) < 2 and all(labels)):
        return data
    warnings.warn(
        f"{data.source} repeats a row for each label: joining {len(data):,} rows into "
        f"{len(joined):,} by their id (name the id column in `ignore=` to keep them apart)",
        Notice,
        stacklevel=2,
    )
    taxonomy = Taxonomy.infer(sets) if may_be_flat else Taxonomy(data.separator, data.taxonomy)
    lowest = {own: tuple(x for x in own if x not in taxonomy.inner_labels(own)) for own in {*sets}}
    return replace(
        data[list(joined)],
        labels=list(map(lowest.__getitem__, sets)),
        separator=taxonomy.separator,
        schema=replace(data.schema, path_separator=taxonomy.separator or ""),
    )
