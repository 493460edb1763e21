"""A table as annotators see it: every cell is kept, and a row may still be undecided."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any, Unpack

from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy
from crfrank.formats.own import KEEP_CASE, marked_header, separator_option
from crfrank.formats.read import whole_table
from crfrank.formats.renames import with_renames
from crfrank.formats.tables.concordance import (
    NO_CONNECTIVE,
    UNDECIDED,
    ConcordanceColumns,
    read_verdict,
)
from crfrank.rows.dataset import Dataset
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.renaming import Renaming
from crfrank.rows.schema import TABLES, ReadKeywords, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.applying import apply_schema
from crfrank.rows.tables.guessing import Profile, guessed_role
from crfrank.rows.tables.inference import infer_schema
from crfrank.rows.tables.label_cells import label_cells
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import BLANKS, label_cell, split_cell, trimmed
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded

# The columns that say who decided what. See `Items.note_column`.
ANNOTATOR, COMMENT, TIME = "annotator", "comment", "time"
CHOSEN_BY, COMMENT_BY = "chosen by ", "comment by "  # a name follows


@dataclass(frozen=True, eq=False)
class Items:
    """The rows of a concordance, or of any other table."""

    data: Dataset  # of a concordance, only the ids and sentences
    columns: dict[str, list[str]]  # all but those of the labels
    labels: Sequence[LabelSet | None]  # as whole paths; None where a row is undecided
    blank_rows: Sequence[int]  # the undecided rows that might also mean the empty set
    separator: str | None  # as the input has it; None if nothing shows it, "" for flat labels
    declared: LabelSet  # the whole paths of a hierarchy, or else the names of 0/1 columns
    is_concordance: bool
    short_names: Mapping[str, str] = field(default_factory=dict)  # if the input has last steps
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by whole path

    def __len__(self) -> int:
        return len(self.data)

    @property
    def source(self) -> str:
        return self.data.source

    @property
    def label_column(self) -> str:
        """Where a copy of these rows has their labels."""
        if self.is_concordance:
            return "senses"
        named = [name for name in self.data.schema.columns(role.LABELS) if role.stated_role(name)]
        return named[0] if len(named) == 1 else role.LABELS

    def column(self, *names: str) -> Sequence[str] | None:
        """The first of these columns that the table has, whatever its letter case."""
        own = {folded(name): cells for name, cells in self.columns.items()}
        return next((own[name] for name in map(folded, names) if name in own), None)

    def note_column(self, name: str) -> str:
        """The header of a column that training must not take for a feature."""
        return name if self.is_concordance else role.with_stated_role(name, role.IGNORED)

    def columns_of(self, *roles: str) -> list[str]:
        return [name for name in self.data.schema.columns(*roles) if name in self.columns]

    @cached_property
    def id_column(self) -> str | None:
        """The column that names each row, if no name is blank or repeated."""
        names = self.columns_of(role.ID)
        return next((n for n in names if len(set(self.columns[n]) - {""}) == len(self)), None)

    @cached_property
    def ids(self) -> Sequence[str]:
        if self.id_column:
            return self.columns[self.id_column]
        return list(map(str, range(1, len(self) + 1)))

    @cached_property
    def text_column(self) -> str | None:
        """The column with the most text."""
        sizes = {name: sum(map(len, self.columns[name])) for name in self.columns_of(role.TEXT)}
        return max(sizes, key=sizes.__getitem__, default=None)

    @cached_property
    def headers(self) -> dict[str, str]:
        """Each column's name in a copy of any of the rows, which gives it the role it has here."""
        if self.is_concordance:
            return {name: name for name in self.columns}
        roles = self.data.schema.roles | dict.fromkeys(self.columns_of(role.ID), role.IGNORED)
        roles |= {self.id_column: role.ID} if self.id_column else {}
        columns = {name: Column.of(cells) for name, cells in self.columns.items()}
        headers = dict(zip(columns, marked_header(columns, roles), strict=True))
        for name, column in columns.items():
            plain = role.feature_name(name)
            if roles[name] == role.IGNORED and not role.stated_role(name):
                plain = f"input {name}" if name in (ANNOTATOR, COMMENT, TIME) else name
            elif role.stated_role(name) == roles[name] or _is_evident(name, column, roles[name]):
                continue
            headers[name] = role.with_stated_role(plain, roles[name])
        return headers

    @cached_property
    def id_header(self) -> str:
        """Where a copy of these rows has their `ids`."""
        if self.id_column:
            return self.headers[self.id_column]
        if not self.column("id"):
            return "id"
        return "row id" if self.is_concordance else self.note_column("row id")

    @cached_property
    def copied_columns(self) -> dict[str, Sequence[str]]:
        """The columns, under headers by which a copy of the rows is read alike with no option."""
        schema, options = self.data.schema, {}
        if not self.is_concordance and self.separator is not None:
            labels = {*self.declared, *chain(*filter(None, self.labels))}
            options = separator_option(labels or [self.separator.join("ab")], self.separator)
        options |= {KEEP_CASE: "true"} if schema.keep_case else {}
        copied = {self.headers[name]: cells for name, cells in self.columns.items()}
        stated = {name: [cell] * len(self) for name, cell in options.items()}
        return {self.id_header: self.ids, **copied, **stated}

    def cell_of(self, labels: LabelSet) -> str:
        """The cell of `label_column` that is read back as these labels, spelt as in the input."""
        if self.is_concordance:
            return "; ".join(labels) or NO_CONNECTIVE
        return label_cell([self.short_names.get(n, n) for n in labels], spaces_may_separate=True)

    def labels_in(self, cell: str) -> LabelSet | None:
        """The reverse of `cell_of`, for any table but a concordance. None if it is undecided."""
        if cell in BLANKS:
            return None
        paths = {name: path for path, name in self.short_names.items()}
        names = (trimmed(name, self.separator) for name in split_cell(cell, ";|,"))
        return tuple(paths.get(name, name) for name in names)


def _is_evident(name: str, column: Column, given: str) -> bool:
    """Whether the column is guessed right from a few rows too, be it from its shortest cell."""
    cells = sorted(filter(None, column.coded[0]), key=len)
    samples = [cells[:3], cells[:2000], *([cell] for cell in cells[:100])]
    guesses = {guessed_role(name, Profile(own, Counter(own)), 0) for own in samples}
    return guesses == {given} and not role.stated_role(name)


def read_items(
    source: PathName | Any, *, may_add_labels: bool = False, **options: Unpack[ReadKeywords]
) -> Items:
    """The keywords are those of `read_dataset`. A column `connective` makes a concordance.

    With `may_add_labels`, `labels` may name a column that the table lacks.
    """
    chosen = with_renames(replace(ReadOptions(**options), labels_optional=True))
    table = whole_table(source, chosen)
    if (sentence := ConcordanceColumns(table.columns).sentence) is not None:
        return _concordance(table, list(table.columns)[sentence], chosen)
    if may_add_labels and len(chosen.labels) == 1 and _is_new(name := chosen.labels[0], table):
        header = name if name == role.LABELS else role.with_stated_role(name, role.LABELS)
        table = replace(table, columns={**table.columns, header: Column.of([""] * len(table))})
        chosen = replace(chosen, labels=(header,), blank="unlabelled")
    return _table(table, chosen)


def _is_new(name: str, table: CellTable) -> bool:
    """Whether this names no column of the table, and is no pattern, range or list of them."""
    is_plain = table.format in TABLES and not re.search(r"[*?,\[]|\.\.|\.xml$", name)
    return is_plain and not role.matching(name, list(table.columns))


def _concordance(table: CellTable, sentence: str, options: ReadOptions) -> Items:
    columns = {name: column.cells() for name, column in table.columns.items()}
    given = role.given_roles(list(columns), {}, options, table.source)
    named = [name for name in columns if given.get(name) == role.LABELS]
    named = named or [list(columns)[at] for at in ConcordanceColumns(columns).senses]
    sense_cells = [columns.pop(name) for name in named] or [[""] * len(table)]
    roles = {name: role.ID for name in columns if folded(name) == folded(options.id or "id")}
    schema = Schema(table.format, roles | {sentence: role.TEXT})
    hierarchy = table.hierarchy and table.hierarchy.written_with(".")
    declared = (hierarchy.paths or tuple(hierarchy.ancestors)) if hierarchy else ()
    taxonomy = Taxonomy(".", declared)

    @cache
    def labels_in(*cells: str) -> LabelSet | None:
        paths = read_verdict(cells).labels
        paths = paths and Renaming(options.renames, ".").each(paths)
        return paths and tuple(dict.fromkeys(taxonomy.name(taxonomy.path(p)) for p in paths))

    labels = list(map(labels_in, *sense_cells))
    data, descriptions = (
        apply_schema(table, schema, options),
        hierarchy.descriptions if hierarchy else {},
    )
    return Items(data, columns, labels, (), ".", declared, True, descriptions=descriptions)


def _table(table: CellTable, options: ReadOptions) -> Items:
    meaning, options = options.blank or table.blank, replace(options, blank="empty")
    schema = infer_schema(table, options)
    data = apply_schema(table, schema, options)
    label_columns = schema.columns(role.LABELS, role.INDICATOR)
    columns = {n: column.cells() for n, column in table.columns.items() if n not in label_columns}

    found = label_cells(table, schema)
    blanks = set(found.blank_rows.tolist() if found else range(len(table)))
    written = (table.columns[name].cells() for name in schema.columns(role.LABELS))
    undecided = {row for cells in written for row in blanks if cells[row] == UNDECIDED}
    undecided.update(row for row, unknown in enumerate(data.unknown or ()) if unknown)
    ambiguous = sorted(blanks - undecided) if meaning is None else []
    if meaning != "empty" or found is None:
        undecided |= blanks

    separator, declared, whole = _whole_paths(data, table, options)
    labels = [
        None if row in undecided else tuple(map(whole.__getitem__, own))
        for row, own in enumerate(data.labels or [()] * len(table))
    ]
    short_names = {}
    if separator and whole and not any(separator in name for name in whole):
        last_steps = {path: path.rsplit(separator, 1)[-1] for path in (*declared, *whole.values())}
        uses = Counter(last_steps.values())
        short_names = {path: step for path, step in last_steps.items() if uses[step] == 1}
    hierarchy, join = table.hierarchy or Hierarchy(None), (separator or "").join
    path = Taxonomy(hierarchy.separator).path
    descriptions = {join(path(name)): own for name, own in hierarchy.descriptions.items()}
    return Items(
        data, columns, labels, ambiguous, separator, declared, False, short_names, descriptions
    )


def _whole_paths(
    data: Dataset, table: CellTable, options: ReadOptions
) -> tuple[str | None, LabelSet, dict[str, str]]:
    """The separator, the declared paths, and each label's own path."""
    hierarchy, marks = (
        table.hierarchy,
        Renaming.of(data.schema).each(data.schema.columns(role.INDICATOR)),
    )
    declared: list[LabelPath] = [(name,) for name in hierarchy.ancestors] if hierarchy else []
    if hierarchy and hierarchy.separator:
        declared = list(map(Taxonomy(hierarchy.separator).path, hierarchy.paths))
    path = Taxonomy(data.separator, data.taxonomy).path
    paths = {name: path(name) for name in set(marks).union(*data.labels or ())}
    declared = declared or [paths[name] for name in marks]
    every = [*declared, *paths.values()]
    has_dots = any("." in step for steps in every for step in steps)
    separator: str | None = "" if has_dots else None
    stated = table.path_separator if options.path_separator is None else options.path_separator
    if data.separator and any(data.separator in name for name in paths):
        separator = data.separator
    elif stated is not None:
        separator = " > " if stated == ">" else stated
    elif hierarchy and any(len(steps) > 1 for steps in every):
        has_spaces = any(" " in path for path in hierarchy.paths)
        separator = " > " if has_dots or has_spaces else "."
    join = (separator or "").join
    return separator, tuple(map(join, declared)), {name: join(p) for name, p in paths.items()}
