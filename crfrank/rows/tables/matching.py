"""Finding the columns and spellings of training again in a later table."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from crfrank.errors import InputError, Notice
from crfrank.rows.schema import SHEETS, TABLES, Mode, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.feature_cells import with_decimal_mark
from crfrank.rows.tables.guessing import Profile, guessed_roles
from crfrank.rows.tables.inference import with_options, with_separators
from crfrank.rows.tables.label_cells import (
    AMBIGUOUS,
    first_without_key,
    label_cells,
    why_blanks_look_unlabelled,
)
from crfrank.rows.tables.table import CellTable
from crfrank.runtime.strings import listing


def match_schema(table: CellTable, options: ReadOptions) -> Schema:
    return match_cells(table, match_columns(table, options), options)


def match_cells(table: CellTable, schema: Schema, options: ReadOptions) -> Schema:
    """The schema with this table's own marks, and with what its blank label cells mean."""
    table = table.named_like(schema.roles)
    schema = with_decimal_mark(table, schema, options)
    if (found := label_cells(table, schema, options.mode)) is None:
        return schema
    schema, _ = with_separators(schema, Counter(found.cells), table, options, None)
    if options.mode is Mode.KNOWN:
        return replace(schema, blank="unlabelled")
    # Rows to predict on need no labels, so this is asked only once the labels are used.
    is_ambiguous = why_blanks_look_unlabelled(found.blank_rows, len(table))
    if schema.blank is None and (is_ambiguous or first_without_key(table, schema)):
        return replace(schema, blank=AMBIGUOUS)
    return schema


def match_columns(table: CellTable, options: ReadOptions, *, find_labels: bool = True) -> Schema:
    """The schema of training, for the columns that a later table has and the ones it lacks."""
    trained = options.trained
    table = table.named_like(trained.roles)
    roles, categories = dict(table.roles), trained.categories
    if table.format in TABLES:
        roles |= role.given_roles(list(table.columns), roles, options, table.source)
        # Beside a column `id (numeric)`, one called `id` is no feature.
        taken = {*roles, *map(role.feature_name, roles)}
        if table.features is None and (new := [n for n in table.columns if n not in taken]):
            roles |= _roles_by_features(new, options)
            categories = categories or [n for n in options.trained_features if "=" in n]
        roles = _with_other_columns(table, roles, options, find_labels)
    roles |= _missing_columns(table, roles, options)
    order = [name for name in trained.roles if name in roles]  # texts are joined in this order
    roles = {name: roles[name] for name in [*order, *roles]}
    levels = role.named_columns(options.levels, list(roles)) or trained.levels
    schema = replace(
        trained, format=table.format, roles=roles, levels=levels, categories=categories
    )
    return with_options(schema, table, options)


def _roles_by_features(names: list[str], options: ReadOptions) -> dict[str, str]:
    """A model that was trained on named features finds them in columns of those names."""
    features = options.trained_features
    known = {name.partition(":")[0]: role.LIST for name in features if ":" in name}
    known |= {name.partition("=")[0]: role.CATEGORICAL for name in features if "=" in name}
    known |= dict.fromkeys(features, role.NUMERIC)
    return {name: known[name] for name in names if name in known}


def _with_other_columns(
    table: CellTable, given: dict[str, str], options: ReadOptions, find_labels: bool
) -> dict[str, str]:
    """Roles for columns that training lacked. Only ids, labels and a renamed text are kept."""
    trained = options.trained
    wanted = [name for name in table.columns if given.get(name) in (None, role.LABELS)]
    profiles = {name: Profile.of(table.columns[name], len(wanted)) for name in wanted}
    if find_labels and {role.LABELS, role.INDICATOR}.isdisjoint(given.values()):
        given |= {
            n: role.INDICATOR for n in wanted if n in trained.labels and profiles[n].is_binary
        }
    roles = guessed_roles(profiles, given, options, table.source, find_labels)
    useful = {role.ID, role.LABELS, role.INDICATOR}
    if not (options.trained_features or trained.columns(role.FEATURES, *role.USED)):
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
    trained = options.trained
    needed = trained.columns(*role.USED) if trained.format else []
    present = [role.feature_name(name) for name, given in roles.items() if given in role.USED]
    present += [name.partition(mark)[0] for name in present for mark in "=:"]
    if any(given == role.TEXT != trained.roles.get(n) for n, given in roles.items()):
        present += trained.columns(role.TEXT)  # under another name
    has_columns = table.features is None or table.format == "arff"
    if not has_columns:  # whatever its features omit is zero
        present += trained.columns(role.NUMERIC, role.CATEGORICAL, role.LIST)
    found = set(map(role.feature_name, present))
    lacking = [name for name in needed if role.feature_name(name) not in found]
    if lacking and len(lacking) == len(needed) and has_columns:
        hint = ": name the text's column with `text=`" if trained.columns(role.TEXT) else ""
        raise InputError(
            f"this file shares no feature with the model, which needs {listing(lacking, 5)}; "
            f"it has {listing(list(roles), 5)}{hint}",
            table.source,
        )
    if lacking:
        taken = "zero" if table.omits_zeros else "missing"
        message = f"{table.source} lacks {listing(lacking)}, which training had: taken as {taken}"
        warnings.warn(message, Notice, stacklevel=2)
    return {name: trained.roles[name] for name in lacking if name not in roles}
