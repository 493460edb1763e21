"""Reading instance files and frames, whole or in batches."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from crfrank.corpora import locate as corpora
from crfrank.errors import InputError
from crfrank.formats import published
from crfrank.formats.endings import format_by_ending
from crfrank.formats.exports import are_annotators_files, without_tool_layout
from crfrank.formats.hierarchy import read_hierarchy
from crfrank.formats.new_data import (
    FittedModel,
    Trained,
    labels_updating,
    options_like,
    options_updating,
    usable_batches,
)
from crfrank.formats.own import with_own_layout
from crfrank.formats.recognise import format_by_content, format_module
from crfrank.formats.renames import rename_files, with_renames
from crfrank.formats.text import LineReader, source_name
from crfrank.rows.arrays.inputs import is_frame
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.renaming import renamed_hierarchy, renames_for
from crfrank.rows.schema import FORMATS, SHEETS, ReadKeywords, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.applying import apply_schema, whole_dataset
from crfrank.rows.tables.checks import report_new_values
from crfrank.rows.tables.frames import from_frame
from crfrank.rows.tables.inference import infer_schema
from crfrank.rows.tables.matching import match_cells, match_columns, match_schema
from crfrank.rows.tables.merging import Tables, merge
from crfrank.rows.tables.table import CellTable, join
from crfrank.runtime.files import PathName
from crfrank.runtime.memory import collector_paused
from crfrank.runtime.progress import track


def read_dataset(
    source: PathName | Any,
    *,
    like: Trained | None = None,
    updating: FittedModel | None = None,
    use_known: bool = False,
    **options: Unpack[ReadKeywords],
) -> Dataset:
    """Read a file, standard input (`-`), a named corpus such as `enron:train`, or a frame.

    A list of these is read as one training set, even if they were labelled for different labels.
    An empty list gives the labels of `taxonomy=` without any row.

    With `like`, a fitted model or a training set, the rows are read by its schema, and need no
    labels. With `updating`, a fitted model, they are training rows: the columns that it knows
    keep their roles, and new columns and labels are welcome. With `use_known`, label cells hold
    only what is known so far.

    The other keywords are named like the command's flags, and `ReadOptions` explains them.
    """
    chosen = with_renames(ReadOptions(**options))
    chosen = chosen if like is None else options_like(like, chosen, use_known)
    chosen = options_updating(updating, chosen) if updating else chosen
    if isinstance(source, list) and not source and chosen.taxonomy:
        return _without_rows(chosen.taxonomy, chosen)
    with collector_paused():  # there are many new objects and no cycles among them
        sources = source if isinstance(source, list | tuple) and source else [source]
        tables = [join(track(_tables(each, chosen), "reading")) for each in sources]
        tables = [join(tables)] if are_annotators_files(tables) else tables
        tables = [_laid_out(table, chosen) for table in tables]
        if use_known and like is None:
            chosen = _like_itself(Tables(tables), chosen, use_known)
        inferred = None if chosen.is_later else infer_schema(Tables(tables), chosen)
        parts = [whole_dataset(t, inferred or match_schema(t, chosen), chosen) for t in tables]
        (data,) = usable_batches(like, [merge(parts) if len(parts) > 1 else parts[0]])
    report_new_values(data, chosen)
    return labels_updating(updating, data) if updating else data


def _without_rows(taxonomy: PathName, options: ReadOptions) -> Dataset:
    hierarchy = read_hierarchy(taxonomy, options.path_separator, options.encoding)
    described = renamed_hierarchy(hierarchy, options.renames).to_dict()
    return Dataset(
        source_name(taxonomy),
        Instances(np.empty((0, 0), np.float32), texts=[]),
        ids=[],
        labels=[],
        separator=hierarchy.separator,
        taxonomy=tuple(described),
        schema=Schema(roles={role.TEXT: role.TEXT}, renames=dict(options.renames)),
        descriptions={path: text for path, text in described.items() if text},
    )


def read_batches(
    source: PathName,
    *,
    like: Trained | None = None,
    use_known: bool = False,
    **options: Unpack[ReadKeywords],
) -> Iterator[Dataset]:
    """The rows of `read_dataset`, a few megabytes at a time, or as they arrive on standard input.

    Each batch names its own features, and labels are optional. Without `like`, the first batch
    settles the schema.
    """
    chosen = with_renames(replace(ReadOptions(**options), labels_optional=True))
    chosen = chosen if like is None else options_like(like, chosen, use_known)
    return usable_batches(like, _batches(source, chosen, use_known), is_live=source == "-")


def _batches(source: PathName, options: ReadOptions, use_known: bool) -> Iterator[Dataset]:
    schema, seen, first_row = None, dict[str, None](), 1
    for table in _tables(source, options, is_live=source == "-"):
        # A JSON key of an earlier batch stays a column, so that all rows are read alike.
        table = _laid_out(table, options).with_columns(seen)
        if not options.is_later:
            options = _like_itself(Tables([table]), options, use_known)
        if schema is None or len(table.columns) > len(seen):
            schema, seen = match_columns(table, options), dict.fromkeys(table.columns)
        batch = apply_schema(table, match_cells(table, schema, options), options, first_row)
        if first_row == 1:
            report_new_values(batch, options)
        schema, first_row = replace(schema, decimal=batch.schema.decimal), first_row + len(batch)
        yield batch


def _like_itself(rows: Tables, options: ReadOptions, use_known: bool) -> ReadOptions:
    """Without a model, rows are matched with their own schema. Blanks raise no question."""
    blank = options.blank or rows.tables[0].blank or "empty"
    return options_like(infer_schema(rows, replace(options, blank=blank)), options, use_known)


def whole_table(source: PathName | Any, options: ReadOptions) -> CellTable:
    return _laid_out(join(track(_tables(source, options), "reading")), options)


def _laid_out(table: CellTable, options: ReadOptions) -> CellTable:
    """The table with what its header shows of the program that wrote it."""
    return without_tool_layout(with_own_layout(table), options)


def input_files(source: PathName, options: ReadOptions) -> list[PathName]:
    """The files that reading a source may open."""
    files = corpora.instance_files(source)
    folders = {Path(file).parent for file in files if file != "-"}
    patterns = "*.xml", *published.SIDE_FILES
    beside = [file for folder in folders for name in patterns for file in folder.glob(name)]
    lists = [name for name in options.labels if name.lower().endswith(".xml")]
    files = ["/dev/stdin" if file == "-" else file for file in files]
    return [*files, *beside, *lists, *rename_files(options), *filter(None, [options.taxonomy])]


def _tables(
    source: PathName | Any, options: ReadOptions, is_live: bool = False
) -> Iterator[CellTable]:
    hierarchy, name, is_empty = None, "the frame" if is_frame(source) else source_name(source), True
    if options.taxonomy:
        hierarchy = read_hierarchy(options.taxonomy, options.path_separator, options.encoding)
    for file in [source] if is_frame(source) else corpora.instance_files(source):
        tables = [from_frame(file, name)] if is_frame(file) else tables_in(file, options, is_live)
        for table in filter(len, tables):
            is_empty = False
            declared = hierarchy or table.hierarchy
            declared = declared and renamed_hierarchy(declared, renames_for(options))
            yield replace(table, source=name, hierarchy=declared)
    if is_empty:
        raise InputError("there are no instances in this file", name)


def tables_in(file: PathName, options: ReadOptions, is_live: bool = False) -> Iterator[CellTable]:
    named = format_by_ending(file)
    format: Any = options.format or (named if named in FORMATS else None)
    if format in ("xlsx", "parquet"):
        return format_module(format).read_file(file, options)
    lines = LineReader(file, options.encoding, is_live)
    is_described = not options.header and (options.labels or options.levels or options.text)
    if format in (None, *SHEETS) and not is_described and (reader := published.reader_for(lines)):
        return reader.read(lines, replace(options, format=format or "tsv"))
    format = format or format_by_content([text for _, text in lines.peek(200)], options)
    return format_module(format).read(lines, replace(options, format=format))
