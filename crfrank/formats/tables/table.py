"""Instances from a table with text, numeric and categorical columns, and back into one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from crfrank.errors import InputError
from crfrank.formats import bulk
from crfrank.formats import roles as role
from crfrank.formats.labels import label_column
from crfrank.formats.options import ReadOptions
from crfrank.formats.output import (
    OutputColumn,
    entries,
    is_reserved_name,
    label_names,
    refuse_matches,
    split_columns,
)
from crfrank.formats.parts import Part, marked_labels, with_categories, with_texts
from crfrank.formats.tables.cells import IS_MARKED, decimal_evidence, is_number, number
from crfrank.formats.tables.roles import guessed_role, sample_size, table_roles
from crfrank.formats.tables.sheets import (
    Sheet,
    SheetRow,
    cell_text,
    delimited_sheet,
    is_total,
    workbook_sheet,
    write_table,
)
from crfrank.formats.text import Block, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import narrowed
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded, quoted

_BATCH_CELLS = 200_000

_NO_CATEGORY = {"", "?", "#N/A", "<NA>", "NaN", "nan"}  # `none` and `NA` may well be categories


def read(lines: LineReader, options: ReadOptions) -> Iterator[Part]:
    return read_sheet(delimited_sheet(lines, expected_names(options)), options)


def read_workbook(path: PathName, options: ReadOptions) -> Iterator[Part]:
    return read_sheet(workbook_sheet(path, expected_names(options)), options)


def expected_names(options: ReadOptions) -> list[str]:
    """Column names that help to recognise the header row."""
    chosen = [name for names in role.choices(options).values() for name in names]
    return [*role.ROLE_BY_NAME, *options.training.roles, *chosen]


def read_sheet(sheet: Sheet, options: ReadOptions) -> Iterator[Part]:
    width = len(sheet.header)
    limits.COLUMNS.check(width, sheet.source)
    sample = list(islice(sheet, sample_size(width)))
    if not sample:
        return
    reader = _TableReader(sheet, sample, options)
    yield reader.from_rows(sample)
    if sheet.lines is None:
        while rows := list(islice(sheet, 1 + _BATCH_CELLS // width)):
            yield reader.from_rows(rows)
        return
    for block in sheet.lines.blocks():
        try:
            yield reader.from_block(block)
        except bulk.Irregular:
            if rows := sheet.rows_of(block):
                yield reader.from_rows(rows)


class _TableReader:
    def __init__(self, sheet: Sheet, sample: list[SheetRow], options: ReadOptions) -> None:
        self.sheet, self.source = sheet, sheet.source
        columns: list[Any] = list(zip(*(row.cells for row in sample), strict=True))
        roles = table_roles(sheet.header, columns, options, self.source)
        trained = role.trained_columns(sheet.header, options)
        self.names = [trained.get(position, name) for position, name in enumerate(sheet.header)]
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
        delimiter, width = self.sheet.delimiter, len(self.names)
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
        if any(self.sheet.header[position] in cells[position] for position in list(cells)[:1]):
            raise bulk.Irregular  # the header may be repeated in this block
        if first is None or "" in first:
            blank = np.isnan(values).all(axis=1) & np.isnan(marks).all(axis=1)
            if any(not any(c[row] for c in cells.values()) for row in np.flatnonzero(blank)):
                raise bulk.Irregular  # empty rows are skipped
        return self._part(values, marks == 1, cells)

    def from_rows(self, rows: list[SheetRow]) -> Part:
        rows = [row for row in rows if row.cells != self.sheet.header]  # files joined with `cat`
        columns = list(zip(*(row.cells for row in rows), strict=True)) or [()] * len(self.names)
        numeric, marked = self.at(role.NUMERIC), self.at(role.MARK)
        self.decimal = self.decimal or self._decimal_mark(rows)
        values = np.empty((len(rows), len(numeric)))
        for place, position in enumerate(numeric):
            value_of = {cell: number(cell, self.decimal or ".") for cell in set(columns[position])}
            values[:, place] = self._converted(rows, position, value_of, self._why_not_a_number)
        marks = np.empty((len(rows), len(marked)), bool)
        for place, position in enumerate(marked):
            marks[:, place] = self._converted(rows, position, IS_MARKED, self._why_not_a_mark)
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
        self, rows: list[SheetRow], position: int, value_of: dict[str, Any], explain: Any
    ) -> list[Any]:
        values = [value_of.get(row.cells[position]) for row in rows]
        if None in values:
            line, cells = rows[values.index(None)]
            place = f"{quoted(cells[position])} in the column {quoted(self.names[position])}"
            raise InputError(f"{place} {explain(cells[position])}", self.source, line)
        return values

    def _why_not_a_number(self, cell: str) -> str:
        if is_number(cell):
            return f"does not have {self.decimal!r} as its decimal mark, as other cells do"
        return "is not a number: correct it, or use `categorical=`, `text=` or `ignore=`"

    def _why_not_a_mark(self, cell: str) -> str:
        return "is neither 0 nor 1: correct it, or choose the label columns with `labels=`"

    def _decimal_mark(self, rows: list[SheetRow]) -> str | None:
        """The mark that these rows show, if they have a fraction."""
        numeric = self.at(role.NUMERIC)
        mark, ambiguous = decimal_evidence(row.cells[p] for row in rows for p in numeric)
        if not ambiguous:
            return mark
        if self.sheet.delimiter != ";" and all("." in cell for cell in ambiguous):
            return "."
        line = next(row.line for row in rows if ambiguous[0] in row.cells)
        raise InputError(
            f"{quoted(ambiguous[0])} could be a fraction or thousands: "
            "name the decimal mark with `decimal='.'` or `decimal=','`",
            self.source,
            line,
        )

    def _refuse_repeats(self, names: list[str]) -> None:
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            cause = (
                f"several columns are called {quoted(repeated[0])}: rename them, or use `ignore=`"
            )
            raise InputError(cause, self.source)


def _cleaned(column: Any) -> list[str]:
    return list(map(cell_text if bulk.any_start(column, "'") else str.strip, bulk.strings(column)))


def write(data: Dataset, stream: IO[str], delimiter: str) -> None:
    columns, numbers = split_columns(data, with_ids=True)
    if data.labels is not None:
        columns.insert(1, OutputColumn("labels", role.LABELS, label_column(data.labels)))
    roles = [(column.name, column.role) for column in columns]
    roles += [(name, role.NUMERIC) for name in numbers.names or ()]
    limits.COLUMNS.check(len(roles), data.source)
    refuse_matches(r"^\s|^$", (name for name, _ in roles), "a table", "feature")

    def rows() -> Iterator[list[Any]]:
        for row, (places, values) in enumerate(entries(numbers.values)):
            cells: list[Any] = [0] * numbers.shape[1]
            for place, value in zip(places, values, strict=True):
                cells[place] = value
            yield [column.cells[row] for column in columns] + cells

    sample = zip(*islice(rows(), sample_size(len(roles))), strict=True)
    header, labels = [], set(map(folded, label_names(data)))
    for position, ((name, given), cells) in enumerate(zip(roles, sample, strict=True)):
        guess = guessed_role(name, ["" if cell is None else str(cell) for cell in cells], position)
        is_feature = given in (role.NUMERIC, role.CATEGORICAL)
        is_ambiguous = guess != given or is_reserved_name(name) or folded(name) in labels
        header.append(role.with_stated_role(name, given) if is_feature and is_ambiguous else name)
    write_table(stream, chain([header], rows()), delimiter)
