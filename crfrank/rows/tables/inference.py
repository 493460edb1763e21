"""Inferring the schema of training rows. After this, it is only matched and applied."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import Taxonomy
from crfrank.rows.renaming import Renaming, renames_for
from crfrank.rows.schema import TABLES, ReadOptions, Schema
from crfrank.rows.tables import checks, feature_cells, label_cells
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.guessing import (
    Profile,
    guessed_roles,
    level_columns,
    list_marks,
    sampled_rows,
)
from crfrank.rows.tables.table import CellTable, Tags, join
from crfrank.rows.tables.tags import path_separator, tag_marks, trimmed, value_uses
from crfrank.runtime.strings import listing

# If other files suggest that so many of a file's rows have a label, its absence is not by chance.
_FEWEST_EXPECTED_USES = 10


class TrainingRows(Protocol):
    """A table, or shards that lie on other machines."""

    def gather(self, summarise: Callable[..., Any], decide: Callable[..., Any], *given: Any) -> Any:
        """`decide([summarise(table, *given) for table in shards], *given)`"""


def infer_schema(rows: TrainingRows, options: ReadOptions, *, find_labels: bool = True) -> Schema:
    """First the columns' roles, and then how the cells of those columns are spelt."""
    schema = infer_roles(rows, options, find_labels=find_labels)
    schema = rows.gather(_summarise_cells, _with_spellings, schema, options)
    if isinstance(rows, CellTable):  # of several files, each has its own decimal mark
        return feature_cells.with_decimal_mark(rows, schema, options)
    return schema


def infer_roles(rows: TrainingRows, options: ReadOptions, *, find_labels: bool = True) -> Schema:
    return rows.gather(_summarise_columns, _with_roles, options, find_labels)


class _ColumnSummary(NamedTuple):
    sample: CellTable
    profiles: dict[str, Profile]


def _summarise_columns(table: CellTable, *_: Any) -> _ColumnSummary:
    columns = table.columns if table.format in TABLES else {}
    profiles = {name: Profile.of(column, len(columns)) for name, column in columns.items()}
    return _ColumnSummary(table[sampled_rows(len(table), len(columns))], profiles)


def _with_roles(summaries: list[_ColumnSummary], options: ReadOptions, find_labels: bool) -> Schema:
    sample, profiles = summaries[0]
    if summaries[1:]:
        sample, profiles = join(summary.sample for summary in summaries), _merged(summaries)
    given = roles = dict(sample.roles)
    if sample.format in TABLES:
        # Beside named features, `ignore` may mean some of those.
        of_columns = [p for p in options.ignore if role.matching(p, list(profiles))]
        chosen = options if sample.features is None else replace(options, ignore=of_columns)
        given = roles | role.given_roles(list(profiles), roles, chosen, sample.source)
        find_labels = find_labels and sample.labels is None
        roles = guessed_roles(profiles, given, options, sample.source, find_labels)
        roles |= {name: role.FEATURES for name in given if given[name] == role.FEATURES}
    marks = {n: list_marks(own.counts) for n, own in profiles.items() if roles[n] == role.LIST}
    schema = with_options(Schema(sample.format, roles, list_marks=marks), sample, options)
    labels = [name for name in schema.columns(role.LABELS) if name in profiles]
    levels = role.named_columns(options.levels, labels) or options.trained.levels
    if not levels and schema.path_separator != "":
        levels = level_columns({name: profiles[name] for name in labels})
    schema = replace(schema, levels=levels if set(levels) == set(labels) else [])
    return checks.without_leaks(sample, schema, given.keys())


def _merged(summaries: list[_ColumnSummary]) -> dict[str, Profile]:
    """The profiles of several files, with blanks where a file lacks a column."""
    profiles, rows = dict[str, Profile](), 0
    for sample, own in summaries:
        names = role.known_names(own, profiles)
        own = {names.get(name, name): profile for name, profile in own.items()}
        for name in profiles | own:
            old = profiles.get(name) or Profile([""] * rows, Counter())
            new = own.get(name) or Profile([""] * len(sample), Counter())
            profiles[name] = Profile(
                old.sample + new.sample, old.counts + new.counts, new.is_categorical
            )
        rows += len(sample)
    return profiles


def with_options(schema: Schema, table: CellTable, options: ReadOptions) -> Schema:
    """An option overrides what the format says, which overrides what training had."""

    def chosen(name: str) -> Any:
        values = (getattr(holder, name, None) for holder in (options, table, schema))
        return next((value for value in values if value is not None), None)

    return replace(
        schema,
        keep_case=options.keep_case or table.keep_case or schema.keep_case,
        renames=renames_for(options),
        **{name: chosen(name) for name in ("decimal", "tag_separator", "path_separator", "blank")},
    )


class _CellSummary(NamedTuple):
    header: CellTable  # without its rows
    rows: int
    labels: Counter[Tags]
    blank_rows: np.ndarray
    categories: dict[str, Mapping[str, int]]  # each column's cells
    decimal: str | None
    has_own_label_columns: bool  # these show which labels it was labelled for


def _summarise_cells(table: CellTable, schema: Schema, _: ReadOptions) -> _CellSummary:
    table = table.named_like(schema.roles)
    found = label_cells.label_cells(table, schema) or label_cells.LabelCells(())
    names = filter(table.columns.__contains__, schema.columns(role.CATEGORICAL, role.LIST))
    return _CellSummary(
        replace(table, lines=(), columns={}, features=None, labels=None, unknown=None),
        len(table),
        Counter(found.cells),
        found.blank_rows,
        {name: table.columns[name].counts() for name in names},
        feature_cells.shown_decimal(table, schema),
        bool(schema.columns(role.INDICATOR)) or label_cells.has_some_columns(table, schema),
    )


def _with_spellings(shards: list[_CellSummary], schema: Schema, options: ReadOptions) -> Schema:
    table, categories = shards[0].header, list[str]()
    for name in schema.columns(role.CATEGORICAL, role.LIST):
        cells = sum((Counter(shard.categories.get(name)) for shard in shards), Counter[str]())
        values = feature_cells.category_values(list(cells), name, schema)
        uses = value_uses(values, list(cells.values()))
        categories += feature_cells.category_spellings(uses, name, schema, table.format).values()
    decimal = schema.decimal or next(filter(None, (shard.decimal for shard in shards)), None)
    schema = replace(schema, decimal=decimal, categories=sorted(set(categories)))
    counts = sum((shard.labels for shard in shards), Counter[Tags]())
    if not counts.keys() - {""}:
        return schema
    starts = np.cumsum([0, *(shard.rows for shard in shards)])
    blanks = np.concatenate([s.blank_rows + at for s, at in zip(shards, starts, strict=False)])
    for shard in shards if schema.blank is None else ():
        if line := label_cells.first_without_key(shard.header, schema):
            cause = "this row does not say what its labels are, though others do: [] says none"
            cause += ", and `blank='unlabelled'` leaves it out"
            raise InputError(cause, shard.header.source, line)
    _report_blanks(blanks, int(starts[-1]), schema, table)
    schema = replace(schema, labels=schema.columns(role.INDICATOR))  # even if one is never 1
    schema, uses = with_separators(schema, counts, table, options, table.source)
    schema = _with_new_names(schema, uses, options)
    spelling = label_cells.label_spellings(uses, schema, table)
    if label_cells.dots_are_guessed(schema, table, options) and "." in "".join(spelling.values()):
        split = label_cells.split_cells(counts, schema).values()
        sets = (tuple(map(spelling.__getitem__, label_cells.present(tags))) for tags in split)
        schema = replace(schema, path_separator=Taxonomy.infer(sets).separator or "")
    checks.ask_about_pieces(counts, uses, schema, table)
    if len(shards) > 1 and options.unused is None:
        _ask_about_unused(shards, {tag: (spelling[tag], uses[tag]) for tag in uses}, schema)
    return replace(schema, labels=sorted({*schema.labels, *spelling.values()} - {""}))


def _with_new_names(schema: Schema, tags: Iterable[str], options: ReadOptions) -> Schema:
    renaming = Renaming.of(schema)
    labels = [*schema.labels, *(trimmed(tag, schema.path_separator) for tag in tags)]
    if options.rename and (unmatched := renaming.unmatched(labels)):
        warnings.warn(f"no row has {listing(unmatched)} to rename", Notice, stacklevel=2)
    return replace(schema, labels=list(renaming.each(schema.labels)))


def _ask_about_unused(
    shards: list[_CellSummary], uses: Mapping[str, tuple[str, int]], schema: Schema
) -> None:
    """A file that never uses a common label of the others may not have been labelled for it."""
    rows = sum(shard.rows for shard in shards)
    for shard in shards:
        split = label_cells.split_cells(shard.labels, schema).values()
        if shard.has_own_label_columns or any(0 in votes.values() for votes in split):
            continue
        own = {uses[tag][0] for tags in split for tag in tags if tag in uses}
        fewest = _FEWEST_EXPECTED_USES * (rows - shard.rows) / shard.rows
        if expected := {
            label for label, n in uses.values() if label and label not in own and n >= fewest
        }:
            raise InputError(
                f"no row has {listing(sorted(expected))}, unlike many in other files: give "
                "`unused='unknown'` if this file was not labelled for these, "
                "`unused='absent'` if they apply to none of its rows, "
                "or `rename='OLD=NEW'` if it has other names for them",
                shard.header.source,
            )


def _report_blanks(blanks: np.ndarray, rows: int, schema: Schema, table: CellTable) -> None:
    if not len(blanks):
        return
    if schema.blank is None and (cause := label_cells.why_blanks_look_unlabelled(blanks, rows)):
        raise InputError(
            f"{cause}: give `blank='unlabelled'` to leave them out, "
            "or `blank='empty'` if no label applies to them",
            table.source,
        )
    counted = f"{table.source}: {len(blanks):,} of {rows:,} rows"
    if schema.blank == "unlabelled":
        warnings.warn(f"{counted} are not labelled, and are left out", Notice, stacklevel=2)
    elif schema.blank is None:
        message = "have a blank for their labels, which is read as the empty set"
        warnings.warn(f"{counted} {message} (`blank='unlabelled'` leaves them out)", Notice, 2)


def with_separators(
    schema: Schema,
    counts: Counter[Tags],
    table: CellTable,
    options: ReadOptions,
    source: str | None,
) -> tuple[Schema, Counter[str]]:
    """The schema with what separates tags and their steps, and how often each tag is used.

    A later file may use another separator, if splitting at it gives known labels.
    """
    if schema.tag_separator is None:
        cells = (cell for cell in counts if isinstance(cell, str))
        skip = (schema.path_separator or "").strip()
        found = table.tag_marks or tag_marks(
            cells, [*schema.labels, *schema.renames], skip=skip, source=source
        )
        schema = replace(schema, tag_marks="".join(dict.fromkeys(schema.tag_marks + found)))
    uses = label_cells.tag_uses(label_cells.split_cells(counts, schema), counts)
    separator = path_separator([*schema.labels, *uses], schema.path_separator)
    if table.hierarchy and schema.path_separator != "":
        is_settled = options.taxonomy and (options.path_separator or separator not in ("", "."))
        separator = separator if is_settled else table.hierarchy.separator or ""
    return replace(schema, path_separator=separator), uses
