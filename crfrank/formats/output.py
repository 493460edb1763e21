"""What the writers share: rows as plain Python values, and messages on what does not fit."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, pairwise, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.formats.own import OPTION_COLUMNS, case_option, marked_header, separator_option
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.inference import infer_schema
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import label_cell
from crfrank.runtime import limits
from crfrank.runtime.strings import quoted

_ROWS_AT_ONCE = 1_000
_CELLS_TO_REREAD = 20_000_000

Number = int | float | None  # None is a missing value


class OutputColumn(NamedTuple):
    name: str
    role: str
    cells: Any


def entries(values: Any) -> Iterator[tuple[list[int], list[Number]]]:
    """The columns and values of each row, without its zeros."""
    for first in range(0, values.shape[0], _ROWS_AT_ONCE):
        block = sparse.csr_array(values[first : first + _ROWS_AT_ONCE]).sorted_indices()
        columns, numbers = block.indices.tolist(), _plain(block.data)
        for start, end in pairwise(block.indptr.tolist()):
            yield columns[start:end], numbers[start:end]


def _plain(data: np.ndarray) -> list[Number]:
    numbers = data.astype(object)
    whole = (np.abs(data) < 1e15) & (data == np.trunc(data))
    numbers[whole] = data[whole].astype(np.int64)
    numbers[np.isnan(data)] = None
    return numbers.tolist()


def written_labels(data: Dataset) -> Sequence[Any]:
    """Each row's labels: a list, or where some are unknown, an object with 1 or null."""
    rows = zip(data.labels or (), data.unknown or repeat(()), strict=False)
    return [
        dict.fromkeys(own, 1) | dict.fromkeys(unknown) if unknown else own for own, unknown in rows
    ]


def label_column(data: Dataset) -> list[str]:
    """A column of cells that is read back as the same sets."""
    rows = written_labels(data)
    cells = list(map(label_cell, rows))
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=Notice):
        table = CellTable(data.source, "csv", range(len(cells)), {role.LABELS: Column.of(cells)})
        if infer_schema(table, ReadOptions(keep_case=True)).tag_marks in ("", ";"):
            return cells
    return [json.dumps(labels, ensure_ascii=False) for labels in rows]


def label_names(data: Dataset) -> list[str]:
    return sorted(set(chain.from_iterable(data.labels or ())))


def has_own_ids(data: Dataset) -> bool:
    return any(str(given) != str(row) for row, given in enumerate(data.ids, 1))


def split_columns(data: Dataset, with_ids: bool) -> tuple[list[OutputColumn], Instances]:
    """The id, group, text and category columns, and the numeric features that remain."""
    named = {
        role.ID: data.ids if with_ids else None,
        role.GROUP: data.groups,
        role.TEXT: data.instances.texts,
    }
    columns = [
        OutputColumn(given, given, cells) for given, cells in named.items() if cells is not None
    ]
    left = dict(enumerate(data.instances.names or ()))
    for header, given in data.schema.roles.items():
        if given == role.CATEGORICAL:
            name = role.feature_name(header)
            members = [place for place, feature in left.items() if feature.startswith(f"{name}=")]
            marks = sparse.csr_array(data.instances.with_columns(members).values)
            if members and (marks.data == 1).all() and marks.sum(axis=1).max() == 1:
                values = [left.pop(place)[len(name) + 1 :] for place in members]
                cells = [values[used[0]] if used else None for used, _ in entries(marks)]
                columns.append(OutputColumn(name, given, cells))
    return columns, data.instances.with_columns(list(left))


def table_columns(
    data: Dataset, labels: Sequence[Any] | None
) -> tuple[list[str], list[OutputColumn], Instances]:
    """`split_columns` with the labels and options, and a header that is read back as these."""
    columns, numbers = split_columns(data, with_ids=True)
    if labels:
        columns.insert(1, OutputColumn(role.LABELS, role.LABELS, labels))
    width = len(columns) + numbers.shape[1]
    limits.COLUMNS.check(width, data.source)
    rows = max(2_000, _CELLS_TO_REREAD // width)
    matrix = sparse.csr_array(numbers.values[:rows]).toarray().T
    numeric = map(OutputColumn, numbers.names or (), repeat(role.NUMERIC), matrix)
    named, roles = {}, {}
    for place, (name, given, cells) in enumerate(chain(columns, numeric)):
        refuse_matches(r"^\s|^$", [name], "a table", "feature")
        if given in (role.NUMERIC, role.CATEGORICAL) and is_reserved_name(name):
            name = role.with_stated_role(name, given)
        named[name] = Column.of(list(cells[:rows])) if place < len(columns) else Column(cells)
        roles[name] = given
    header, options = marked_header(named, roles), option_columns(data)
    header[len(columns) : len(columns)] = options
    columns += [OutputColumn(n, role.IGNORED, [cell] * len(data)) for n, cell in options.items()]
    return header, columns, numbers


def option_columns(data: Dataset) -> dict[str, str]:
    """What reading must be told of these labels and categories, as one cell for every row."""
    labels = label_names(data)
    categories = [name.partition("=") for name in data.schema.categories]
    values = [[value for _, _, value in own] for _, own in groupby(categories, itemgetter(0))]
    return case_option(labels, *values) | separator_option(labels, data.separator)


def is_reserved_name(name: str) -> bool:
    """Whether a feature of this name would be read back in another role, or under another name."""
    is_named = role.role_by_name(name) or role.stated_role(name) or name in OPTION_COLUMNS
    return bool(is_named) or name != name.strip()


def refuse_text(data: Dataset, format: str) -> None:
    if any(data.instances.texts or ()):
        cause = f"{format} cannot hold text: leave it out with `ignore=`, or write JSON Lines"
        raise InputError(cause, data.source)


def refuse_matches(pattern: str, texts: Iterable[str], format: str, what: str) -> None:
    for text in filter(re.compile(pattern).search, texts):
        raise InputError(f"{format} cannot hold the {what} {quoted(text)}: write JSON Lines")


def warn_of_loss(format: str, what: str) -> None:
    warnings.warn(f"{format} has no place for {what}", Notice, stacklevel=2)
