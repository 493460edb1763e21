"""Instances from a table with text, numeric and categorical columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from crfrank.errors import InputError
from crfrank.formats import bulk
from crfrank.formats import roles as role
from crfrank.formats.options import ReadOptions
from crfrank.formats.parts import Part, marked_labels, with_categories, with_texts
from crfrank.formats.roles import quoted
from crfrank.formats.tables.cells import IS_MARKED, decimal_evidence, is_number, number
from crfrank.formats.tables.roles import sample_size, table_roles
from crfrank.formats.tables.sheet_rows import Row, is_total
from crfrank.formats.tables.sheets import Table, cell_text
from crfrank.formats.text import Block
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import narrowed
from crfrank.runtime import limits

_BATCH_CELLS = 200_000


def expected_names(options: ReadOptions) -> list[str]:
    """Column names by which to know the header."""
    chosen = [name for names in role.choices(options).values() for name in names]
    return [*role.ROLE_BY_NAME, *options.training.roles, *chosen]


def read(table: Table, options: ReadOptions) -> Iterator[Part]:
    width = len(table.header)
    limits.COLUMNS.check(width, table.source)
    sample = list(islice(table, sample_size(width)))
    if not sample:
        return
    reader = _Reader(table, sample, options)
    yield reader.from_rows(sample)
    if table.lines is None:
        while rows := list(islice(table, 1 + _BATCH_CELLS // width)):
            yield reader.from_rows(rows)
        return
    for block in table.lines.blocks():
        try:
            yield reader.from_block(block)
        except bulk.Irregular:
            if rows := table.rows_of(block):
                yield reader.from_rows(rows)


class _Reader:
    def __init__(self, table: Table, sample: list[Row], options: ReadOptions) -> None:
        self.table, self.source = table, table.source
        columns: list[Any] = list(zip(*(row.cells for row in sample), strict=True))
        roles = table_roles(table.header, columns, options, self.source)
        trained = role.trained_columns(table.header, options)
        self.names = [trained.get(position, name) for position, name in enumerate(table.header)]
        self.positions: dict[str, list[int]] = {}
        for position, given in enumerate(roles):
            self.positions.setdefault(given, []).append(position)
        pairs = [pair for pair in zip(self.names, roles, strict=True) if pair != ("", role.IGNORED)]
        self.roles = dict(pairs)
        self._refuse_repeats([name for name, given in pairs if given != role.IGNORED])
        # Texts are joined in the order that they had in training.
        order = {name: place for place, name in enumerate(options.training.roles)}
        self.at(role.TEXT).sort(key=lambda position: order.get(self.names[position], len(order)))
        self.decimal = options.decimal

    def at(self, wanted: str) -> list[int]:
        return self.positions.get(wanted, [])

    def from_block(self, block: Block) -> Part:
        kinds = {role.NUMERIC: bulk.NUMBER, role.MARK: bulk.BOOLEAN}
        types = {
            position: kinds.get(given, bulk.STRING)
            for given, positions in self.positions.items()
            for position in positions
            if given != role.IGNORED
        }
        delimiter, width = self.table.delimiter, len(self.names)
        last = block.text.rstrip(f'\n "{delimiter}').rpartition("\n")[2]
        if is_total(last.replace('"', "").split(delimiter)):
            raise bulk.Irregular
        columns = bulk.columns(block.text, delimiter, width, types, self.decimal or ".")
        rows = len(next(iter(columns.values())))
        values = bulk.matrix([columns[position] for position in self.at(role.NUMERIC)], rows)
        marks = bulk.matrix([columns[p].cast(bulk.NUMBER) for p in self.at(role.MARK)], rows)
        if self.decimal is None and (np.modf(values)[0] != 0).any():
            raise bulk.Irregular  # these are the first fractions, which settle the decimal mark
        cells = {p: _cleaned(columns[p]) for p, kind in types.items() if kind is bulk.STRING}
        first = next(iter(cells.values()), None)
        if any(self.table.header[position] in cells[position] for position in list(cells)[:1]):
            raise bulk.Irregular  # perhaps the header once more
        if first is None or "" in first:
            blank = np.isnan(values).all(axis=1) & np.isnan(marks).all(axis=1)
            if any(not any(c[row] for c in cells.values()) for row in np.flatnonzero(blank)):
                raise bulk.Irregular  # empty rows are skipped
        return self._part(values, marks == 1, cells)

    def from_rows(self, rows: list[Row]) -> Part:
        rows = [row for row in rows if row.cells != self.table.header]  # files joined with `cat`
        columns = list(zip(*(row.cells for row in rows), strict=True)) or [()] * len(self.names)
        numeric, marked = self.at(role.NUMERIC), self.at(role.MARK)
        self.decimal = self.decimal or self._decimal_mark(rows)
        values = np.empty((len(rows), len(numeric)))
        for place, position in enumerate(numeric):
            meaning = {cell: number(cell, self.decimal or ".") for cell in set(columns[position])}
            values[:, place] = self._converted(rows, position, meaning, self._no_number)
        marks = np.empty((len(rows), len(marked)), bool)
        for place, position in enumerate(marked):
            marks[:, place] = self._converted(rows, position, IS_MARKED, self._no_mark)
        return self._part(values, marks, dict(enumerate(columns)))

    def _part(self, values: np.ndarray, marks: np.ndarray, cells: dict[int, Any]) -> Part:
        names = [role.feature_name(self.names[position]) for position in self.at(role.NUMERIC)]
        categories = {
            self.names[p]: [None if cell in _NO_CATEGORY else cell for cell in cells[p]]
            for p in self.at(role.CATEGORICAL)
        }
        instances = with_categories(Instances(narrowed(values), names), categories)
        tags = [cells[position] for position in self.at(role.LABELS)]
        labels: Sequence[Any] | None = tags[0] if tags else None
        if self.at(role.MARK):
            labels = marked_labels(marks, [self.names[p] for p in self.at(role.MARK)])
        elif len(tags) > 1:
            labels = list(map("\n".join, zip(*tags, strict=True)))
        return Part(
            with_texts(instances, [cells[position] for position in self.at(role.TEXT)]),
            labels,
            next((cells[position] for position in self.at(role.ID)), None),
            next((cells[position] for position in self.at(role.GROUP)), None),
            self.roles,
        )

    def _converted(
        self, rows: list[Row], position: int, meaning: dict[str, Any], explain: Any
    ) -> list[Any]:
        values = [meaning.get(row.cells[position]) for row in rows]
        if None in values:
            line, cells = rows[values.index(None)]
            place = f"{quoted(cells[position])} in the column {quoted(self.names[position])}"
            raise InputError(f"{place} {explain(cells[position])}", self.source, line)
        return values

    def _no_number(self, cell: str) -> str:
        if is_number(cell):
            return f"does not have {self.decimal!r} as its decimal mark, as other cells do"
        return (
            "is not a number: correct it, or name the column in --categorical, --text or --ignore"
        )

    def _no_mark(self, cell: str) -> str:
        return "is neither 0 nor 1: correct it, or choose the label columns with --labels"

    def _decimal_mark(self, rows: list[Row]) -> str | None:
        """The mark that these rows show, if they have a fraction."""
        numeric = self.at(role.NUMERIC)
        mark, ambiguous = decimal_evidence(row.cells[p] for row in rows for p in numeric)
        if not ambiguous:
            return mark
        if self.table.delimiter != ";" and all("." in cell for cell in ambiguous):
            return "."
        line = next(row.line for row in rows if ambiguous[0] in row.cells)
        raise InputError(
            f"{quoted(ambiguous[0])} could be a fraction or thousands: "
            "name the decimal mark with --decimal . or --decimal ,",
            self.source,
            line,
        )

    def _refuse_repeats(self, names: list[str]) -> None:
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            cause = f"several columns are called {quoted(repeated[0])}: rename or --ignore them"
            raise InputError(cause, self.source)


_NO_CATEGORY = {"", "?", "#N/A", "<NA>", "NaN", "nan"}  # `none` and `NA` may well be categories


def _cleaned(column: Any) -> list[str]:
    return list(map(cell_text if bulk.any_start(column, "'") else str.strip, bulk.strings(column)))
