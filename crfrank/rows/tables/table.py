"""What every reader makes of its source: columns of cells, which have no roles yet."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import compute

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.instances import Instances
from crfrank.rows.stacking import RowStack
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import MISSING, is_missing
from crfrank.runtime.strings import composed

Tags = LabelSet | str  # a string is a cell that is still to be split
_COLLECTIONS = list, dict, tuple, set, frozenset, np.ndarray


@dataclass(frozen=True, eq=False)
class Column:
    """Cells are Arrow strings, spelt as in a CSV file: blank if missing, and a list as JSON.

    Where the source has nothing but numbers or booleans, they stay a NumPy array. Conversions go
    through buffers, because `pyarrow.array` and `to_numpy` would import pandas.
    """

    values: Any
    is_categorical: bool = False  # by a frame's type

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Column":
        """The column of any Python values."""
        types = set(map(type, cells))
        if types and types <= {int, float, type(None)} and types != {type(None)}:
            largest = max((abs(cell) for cell in cells if type(cell) is int), default=0)
            if largest < (2**63 if types == {int} else 2**53):
                return cls(np.array(cells, np.int64 if types == {int} else float))
        if types == {list}:  # as `_as_cell` would, but several times quicker
            with suppress(orjson.JSONEncodeError):
                cells, types = list(map(bytes.decode, map(orjson.dumps, cells))), {str}
        strings = cells if types <= {str} else list(map(_as_cell, cells))
        return cls(pa.chunked_array([_arrow_strings(strings)]))

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        if all(p.is_numeric and p.values.dtype == parts[0].values.dtype for p in parts):
            values = np.concatenate([part.values for part in parts])
        else:
            spelt = (cls.of(part.cells()) if part.is_numeric else part for part in parts)
            values = pa.chunked_array([chunk for part in spelt for chunk in part.values.chunks])
        return cls(values, parts[0].is_categorical)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.values, np.ndarray)

    def cells(self) -> list[str]:
        """The cells without the spaces around them, and with composed accents."""
        if self.is_numeric:
            return list(map(_as_cell, self.values.tolist()))
        cells = list(map(str.strip, self.values.to_pylist()))
        return cells if all(map(str.isascii, cells)) else list(map(composed, cells))

    def __getitem__(self, rows: np.ndarray) -> "Column":
        if self.is_numeric:
            return replace(self, values=self.values[rows])
        indices = pa.Array.from_buffers(pa.int64(), len(rows), _buffers(rows.astype(np.int64)))
        return replace(self, values=self.values.take(indices))

    @cached_property
    def coded(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells, and for each row the position of its own."""
        if self.is_numeric:
            distinct, codes = np.unique(self.values, return_inverse=True)
            return Column(distinct).cells(), codes
        coded = self.values.dictionary_encode()
        codes = np.concatenate([np.from_dlpack(chunk.indices) for chunk in coded.chunks])
        return Column(coded.chunks[-1].dictionary).cells(), codes

    def counts(self) -> dict[str, int]:
        counts: defaultdict[str, int] = defaultdict(int)
        for cell, rows in zip(self.coded[0], np.bincount(self.coded[1]).tolist(), strict=True):
            counts[cell] += rows
        return counts

    def matching(self, pattern: str) -> Iterator[str]:
        """The cells in which a regular expression is found. Typed numbers match none."""
        for chunk in () if self.is_numeric else self.values.chunks:
            yield from Column(chunk.filter(compute.match_substring_regex(chunk, pattern))).cells()

    def plain_numbers(self, decimal: str) -> np.ndarray | None:
        """The values, if every cell is missing or a finite number as programs write one."""
        values = self.values
        if not self.is_numeric:
            if decimal == ",":
                if next(self.matching(r"\.\d"), None):
                    return None
                values = compute.replace_substring(values, ",", ".")
            try:
                values = np.concatenate(list(map(_floats, values.chunks)))
            except pa.ArrowInvalid:
                return None
        return None if np.isinf(values).any() else values


@dataclass(frozen=True, eq=False)
class CellTable:
    """Some rows of a source. The fields after `columns` hold what its format says by itself."""

    source: str
    format: str
    lines: Sequence[int] | np.ndarray  # where each row starts
    columns: dict[str, Column] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    features: Instances | None = None  # named numbers that the format has outside any column
    omits_zeros: bool = False  # a number that `features` lacks is zero, and not missing
    labels: Sequence[Tags] | None = None  # where the format has them outside any column
    unknown: Sequence[LabelSet] | None = None  # for each row, the labels that are unknown
    absent: Mapping[str, int] = field(default_factory=dict)  # the first line that lacks a column
    hierarchy: Hierarchy | None = None
    tag_marks: str = ""
    path_separator: str | None = None
    keep_case: bool = False
    blank: str | None = None
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: np.ndarray) -> "CellTable":
        return replace(
            self,
            lines=np.asarray(self.lines)[rows],
            columns={name: column[rows] for name, column in self.columns.items()},
            features=self.features and self.features[rows],
            labels=self.labels and [self.labels[row] for row in rows],
            unknown=self.unknown and [self.unknown[row] for row in rows],
        )

    def gather(self, summarise: Callable[..., Any], decide: Callable[..., Any], *given: Any) -> Any:
        """As `TrainingRows.gather`, with this table as the only shard."""
        return decide([summarise(self, *given)], *given)

    def named_like(self, roles: Mapping[str, str]) -> "CellTable":
        """The table with its columns' names spelt as in a schema."""
        # Beside `features`, the key `text` is never the column `text (numeric)`.
        known = roles if self.features is None else [n for n in roles if not role.stated_role(n)]
        names = role.known_names(self.columns, set(known))
        return replace(self, columns={names.get(n, n): c for n, c in self.columns.items()})

    def with_columns(self, names: Iterable[str]) -> "CellTable":
        """The table with a blank column for each of the names that it lacks."""
        lacking = [name for name in names if name not in self.columns]
        if not lacking:
            return self
        blank = dict.fromkeys(lacking, Column.of([""] * len(self)))
        absent = {**self.absent, **dict.fromkeys(lacking, self.lines[0])}
        return replace(self, columns=self.columns | blank, absent=absent)

    def error(self, cause: str, cells: Sequence[Any], cell: Any) -> InputError:
        """An error in the first row that has this cell."""
        return InputError(cause, self.source, int(self.lines[cells.index(cell)]))


def feature_table(
    source: str,
    format: str,
    lines: list[int],
    features: Instances,
    labels: Sequence[Tags],
    groups: list[str],
) -> CellTable:
    """The table of a format that lists each row's features, and has no other column."""
    columns = {role.GROUP: Column.of(groups)} if any(groups) else {}
    roles = {name: name for name in columns}
    return CellTable(
        source, format, lines, columns, roles, features, omits_zeros=True, labels=labels
    )


def join(tables: Iterable[CellTable]) -> CellTable:
    """All rows in one table, with columns and features matched by name."""
    features, has_features = RowStack(), False
    distinct: dict[Tags, Tags] = {}
    parts: list[CellTable] = []
    names: dict[str, str] = {}
    for table in tables:
        table = table.named_like(names)
        names |= dict.fromkeys(table.columns, "")
        features.add(table.features or Instances(np.empty((len(table), 0), np.float32)))
        has_features |= table.features is not None
        # Share names and labels: each table's own copies would take more memory than its values.
        labels = table.labels and list(map(distinct.setdefault, table.labels, table.labels))
        parts.append(replace(table, features=None, labels=labels))
    parts = [part.with_columns(names) for part in parts]

    def chained(cells: list[Any], blank: Tags) -> Any:
        rows = (own or [blank] * len(part) for own, part in zip(cells, parts, strict=True))
        return list(chain.from_iterable(rows)) if any(cells) else None

    return replace(
        parts[0],
        lines=np.concatenate([part.lines for part in parts]),
        columns={name: Column.joined([part.columns[name] for part in parts]) for name in names},
        roles={name: given for part in parts for name, given in part.roles.items()},
        features=features.instances() if has_features else None,
        labels=chained([part.labels for part in parts], ""),
        unknown=chained([part.unknown for part in parts], ()),
        blank=next(filter(None, (part.blank for part in parts)), None),
        absent={name: line for part in parts[::-1] for name, line in part.absent.items()},
    )


def _as_cell(cell: Any) -> str:
    if isinstance(cell, _COLLECTIONS):
        try:
            return orjson.dumps(cell, _as_json, orjson.OPT_NON_STR_KEYS).decode()
        except orjson.JSONEncodeError:
            return repr(cell)
    if is_missing(cell):
        return ""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _as_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _arrow_strings(cells: Sequence[str]) -> Any:
    text = "".join(cells)
    sized = cells if text.isascii() else [cell.encode(errors="replace") for cell in cells]
    ends = np.fromiter(chain([0], map(len, sized)), np.int64, len(cells) + 1).cumsum()
    buffers = _buffers(ends, text.encode(errors="replace"))
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers)


def _buffers(*contents: Any) -> list[Any]:
    return [None, *map(pa.py_buffer, contents)]


def _floats(strings: Any) -> np.ndarray:
    try:
        return np.from_dlpack(strings.cast(pa.float64()))
    except pa.ArrowInvalid:
        is_missing = compute.is_in(strings, _arrow_strings(sorted(MISSING)))
        filled = compute.if_else(is_missing, _arrow_strings(["nan"])[0], strings)
        return np.from_dlpack(filled.cast(pa.float64()))
