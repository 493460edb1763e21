"""A frame as X, and a column of cells as y, read as a file would be."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.schema import Mode, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.applying import apply_schema
from crfrank.rows.tables.cells import list_or_dict
from crfrank.rows.tables.checks import report_new_values
from crfrank.rows.tables.frames import from_frame, from_records
from crfrank.rows.tables.inference import infer_schema
from crfrank.rows.tables.matching import match_cells, match_columns
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import tag_marks
from crfrank.runtime.strings import listing

_ADVICE = "these are options of `read_dataset`, which takes a frame with its labels"


def training_frame(X: Any) -> Dataset:
    table, options = _table(X), ReadOptions()
    if not len(table):
        raise InputError("X has no rows")
    schema = infer_schema(table, options, find_labels=False)
    if not schema.columns(role.FEATURES, *role.USED):  # so numbers taken for ids were features
        options = ReadOptions(
            numeric=[n for n, column in table.columns.items() if column.is_numeric]
        )
        schema = infer_schema(table, options, find_labels=False)
    if unused := schema.columns(role.ID, role.GROUP, role.IGNORED):
        roles = ", ".join(f"{name!r} ({schema.roles[name]})" for name in unused[:8])
        message = f"X has columns that are no features: {roles}; `read_dataset` takes other roles"
        warnings.warn(message, Notice, stacklevel=4)
    return apply_schema(table, schema, options)


def frame_for_model(X: Any, options: ReadOptions, *, by_name: bool, by_position: bool) -> Instances:
    """X for a model that was fitted on a frame (`by_name`), a bare matrix, or something else."""
    table, trained = _table(X), options.trained
    if by_name:
        present = table.named_like(trained.roles).columns
        if absent := [name for name in trained.columns(*role.USED) if name not in present]:
            raise InputError(f"X lacks columns that the model was trained on: {listing(absent)}")
    elif by_position:
        table = replace(table, roles=dict.fromkeys(table.columns, role.NUMERIC))
    schema = match_columns(table, options, find_labels=False)
    features = {name: schema.roles[name] for name in schema.columns(*role.USED)}
    schema = match_cells(table, replace(schema, roles=features, levels=[]), options)
    data = apply_schema(table, schema, options)
    report_new_values(data, options)
    return data.instances


def _table(X: Any) -> CellTable:
    if len(getattr(X, "shape", ())) < 2:
        return from_records(list(map(dict, X)), "X", "frame", range(1, len(X) + 1))
    if not isinstance(X, np.ndarray):
        return from_frame(X, "X")
    columns = {str(place): Column.of(cells) for place, cells in enumerate(X.T.tolist())}
    return CellTable("X", "frame", range(1, len(X) + 1), columns)


def tagged_rows(cells: list[Any], trained: Schema | None) -> Dataset | None:
    """The labels in a column of strings, unless each string is just one class."""
    column, options = Column.of(cells), ReadOptions()
    distinct = column.coded[0]
    table = CellTable("y", "frame", range(1, len(cells) + 1), {role.LABELS: column})
    try:
        if not trained and not any(not cell or list_or_dict(cell) is not None for cell in distinct):
            with warnings.catch_warnings(action="ignore", category=Notice):
                if not tag_marks(distinct, source="y"):
                    return None
        if trained:
            options = ReadOptions(mode=Mode.LATER, trained=trained)
            schema = match_cells(table, replace(trained, roles={role.LABELS: role.LABELS}), options)
        else:
            schema = infer_schema(table, options)
        data = apply_schema(table, schema, options)
    except InputError as error:
        cause = f"{error.cause} ({_ADVICE}); or give each row a list of its labels"
        raise InputError(cause if "=" in error.cause else error.cause, "y", error.line) from error
    return data if data.labels else replace(data, labels=[()] * len(cells))
