"""The schema of training rows, and finding its columns again in later ones."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.rows.renaming import Renaming, renames_for
from crfrank.rows.schema import SHEETS, TABLES, ReadOptions, Schema
from crfrank.rows.tables import feature_cells, label_cells
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.guessing import Profile, guessed_roles, list_marks
from crfrank.rows.tables.table import CellTable, Tags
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
    return rows.gather(_summarise_cells, _with_spellings, schema, options)


def infer_roles(rows: TrainingRows, options: ReadOptions, *, find_labels: bool = True) -> Schema:
    return rows.gather(_summarise_columns, _with_roles, options, find_labels)


class _ColumnSummary(NamedTuple):
    header: CellTable  # without its rows
    profiles: dict[str, Profile]
    has_features: bool
    has_labels: bool


def _summarise_columns(table: CellTable, *_: Any) -> _ColumnSummary:
    columns = table.columns if table.format in TABLES else {}
    profiles = {name: Profile.of(column, len(columns)) for name, column in columns.items()}
    return _ColumnSummary(
        _header(table), profiles, table.features is not None, table.labels is not None
    )


def _header(table: CellTable) -> CellTable:
    return replace(table, lines=(), columns={}, features=None, labels=None, unknown=None)


def _with_roles(summaries: list[_ColumnSummary], options: ReadOptions, find_labels: bool) -> Schema:
    table, profiles, rows = summaries[0].header, dict[str, Profile](), 0
    for summary in summaries:
        names = role.known_names(summary.profiles, profiles)
        own = {names.get(name, name): profile for name, profile in summary.profiles.items()}
        size = max((len(profile.sample) for profile in own.values()), default=0)
        for name in profiles | own:
            old = profiles.get(name) or Profile([""] * rows, Counter())
            new = own.get(name) or Profile([""] * size, Counter())
            profiles[name] = Profile(
                old.sample + new.sample, old.counts + new.counts, new.is_categorical
            )
        rows += size
    roles = dict(table.roles)
    if table.format in TABLES:
        # Beside named features, `ignore` may mean some of those.
        of_columns = [p for p in options.ignore if role.matching(p, list(profiles))]
        chosen = replace(options, ignore=of_columns) if summaries[0].has_features else options
        given = roles | role.given_roles(list(profiles), roles, chosen, table.source)
        find_labels = find_labels and not summaries[0].has_labels
        roles = guessed_roles(profiles, given, options, table.source, find_labels)
        roles |= {name: role.FEATURES for name in given if given[name] == role.FEATURES}
    lists = [name for name in profiles if roles[name] == role.LIST]
    schema = Schema(
        table.format, roles, list_marks={n: list_marks(profiles[n].counts) for n in lists}
    )
    return _with_options(schema, table, options)


def _with_options(schema: Schema, table: CellTable, options: ReadOptions) -> Schema:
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
    header: CellTable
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
        _header(table),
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
    _report_blanks(blanks, int(starts[-1]), schema, table)
    schema = replace(schema, labels=schema.columns(role.INDICATOR))  # even if one is never 1
    schema, uses = with_separators(schema, counts, table, options, table.source)
    schema = _with_new_names(schema, uses, options)
    spelling = label_cells.label_spellings(uses, schema, table)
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
    if not len(blanks) or (schema.blank is None and label_cells.first_without_key(table, schema)):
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


def match_schema(table: CellTable, options: ReadOptions, *, find_labels: bool = True) -> Schema:
    """The schema of training, for the columns that a later table has and the ones it lacks."""
    trained = options.training
    assert trained
    table = table.named_like(trained.roles)
    roles, categories = dict(table.roles), trained.categories
    if table.format in TABLES:
        roles |= role.given_roles(list(table.columns), roles, options, table.source)
        # Beside a column `id (numeric)`, one called `id` is no feature.
        taken = {*roles, *map(role.feature_name, roles)}
        if table.features is None and (new := [n for n in table.columns if n not in taken]):
            roles |= _roles_by_features(new, options)
            categories = categories or [n for n in options.training_features if "=" in n]
        roles = _with_other_columns(table, roles, options, find_labels)
    roles |= _missing_columns(table, roles, options)
    order = [name for name in trained.roles if name in roles]  # texts are joined in this order
    roles = {name: roles[name] for name in [*order, *roles]}
    schema = replace(trained, format=table.format, roles=roles, categories=categories)
    return _with_options(schema, table, options)


def _roles_by_features(names: list[str], options: ReadOptions) -> dict[str, str]:
    """A model that was trained on named features finds them in columns of those names."""
    features = options.training_features
    known = {name.partition(":")[0]: role.LIST for name in features if ":" in name}
    known |= {name.partition("=")[0]: role.CATEGORICAL for name in features if "=" in name}
    known |= dict.fromkeys(features, role.NUMERIC)
    return {name: known[name] for name in names if name in known}


def _with_other_columns(
    table: CellTable, given: dict[str, str], options: ReadOptions, find_labels: bool
) -> dict[str, str]:
    """Roles for columns that training lacked. Only ids, labels and a renamed text are kept."""
    trained = options.training
    assert trained
    wanted = [name for name in table.columns if given.get(name) in (None, role.LABELS)]
    profiles = {name: Profile.of(table.columns[name], len(wanted)) for name in wanted}
    if find_labels and {role.LABELS, role.INDICATOR}.isdisjoint(given.values()):
        given |= {
            n: role.INDICATOR for n in wanted if n in trained.labels and profiles[n].is_binary
        }
    roles = guessed_roles(profiles, given, options, table.source, find_labels)
    useful = {role.ID, role.LABELS, role.INDICATOR}
    if not (options.training_features or trained.columns(role.FEATURES, *role.USED)):
        useful.update(role.USED)  # the model knows its features by position
    elif trained.format not in (*SHEETS, "frame") and role.TEXT not in given.values():
        # These formats leave the user no choice of a name for the text.
        useful.update([role.TEXT] if trained.columns(role.TEXT) or not trained.format else [])
    new = {n: r if r in useful else role.IGNORED for n, r in roles.items() if n not in given}
    if trained.columns(role.TEXT) and role.TEXT not in given.values():
        new |= {name: role.TEXT for name in new if name.lower() == role.TEXT}
    for name in given.keys() & wanted:  # label columns are 0/1 columns if they were in training
        new[name] = (
            trained.roles[name]
            if name in trained.columns(role.LABELS, role.INDICATOR)
            else roles[name]
        )
    return given | new


def _missing_columns(
    table: CellTable, roles: Mapping[str, str], options: ReadOptions
) -> dict[str, str]:
    """The columns that a model needs and a later table lacks. Their cells count as blank."""
    assert options.training
    needed = options.training.columns(*role.USED) if options.training.format else []
    present = [role.feature_name(name) for name, given in roles.items() if given in role.USED]
    present += [name.partition(mark)[0] for name in present for mark in "=:"]
    if any(given == role.TEXT != options.trained_roles.get(n) for n, given in roles.items()):
        present += options.training.columns(role.TEXT)  # under another name
    has_columns = table.features is None or table.format == "arff"
    if not has_columns:  # whatever its features omit is zero
        present += options.training.columns(role.NUMERIC, role.CATEGORICAL, role.LIST)
    found = set(map(role.feature_name, present))
    lacking = [name for name in needed if role.feature_name(name) not in found]
    if lacking and len(lacking) == len(needed) and has_columns:
        hint = (
            ": name the text's column with `text=`" if options.training.columns(role.TEXT) else ""
        )
        raise InputError(
            f"this file shares no feature with the model, which needs {listing(lacking, 5)}; "
            f"it has {listing(list(roles), 5)}{hint}",
            table.source,
        )
    if lacking:
        taken = "zero" if table.omits_zeros else "missing"
        message = f"{table.source} lacks {listing(lacking)}, which training had: taken as {taken}"
        warnings.warn(message, Notice, stacklevel=2)
    return {name: options.training.roles[name] for name in lacking if name not in roles}
