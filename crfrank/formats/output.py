"""What the writers share: rows as plain Python values, and messages on what does not fit."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.guessing import Profile, guessed_role
from crfrank.rows.tables.table import Column
from crfrank.rows.tables.tags import label_cell, tag_marks
from crfrank.runtime import limits
from crfrank.runtime.strings import folded, quoted

_ROWS_AT_ONCE = 1_000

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
        if tag_marks(set(cells), source=data.source) in ("", ";"):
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
    """`split_columns` with the labels, and a header that states any role that is not evident."""
    columns, numbers = split_columns(data, with_ids=True)
    if labels:
        columns.insert(1, OutputColumn(role.LABELS, role.LABELS, labels))
    width = len(columns) + numbers.shape[1]
    limits.COLUMNS.check(width, data.source)
    matrix = sparse.csc_array(numbers.values)
    numeric = (
        OutputColumn(name, role.NUMERIC, matrix[:, [place]].toarray().ravel())
        for place, name in enumerate(numbers.names or ())
    )
    header, taken = [], set(map(folded, label_names(data)))
    for position, (name, given, cells) in enumerate(chain(columns, numeric)):
        refuse_matches(r"^\s|^$", [name], "a table", "feature")
        if given in (role.NUMERIC, role.CATEGORICAL):
            column = Column(cells) if given == role.NUMERIC else Column.of(cells)
            guess = guessed_role(name, Profile.of(column, width), position)
            if guess != given or is_reserved_name(name) or folded(name) in taken:
                name = role.with_stated_role(name, given)
        header.append(name)
    return header, columns, numbers


def is_reserved_name(name: str) -> bool:
    """Whether a feature of this name would be read back in another role, or under another name."""
    return bool(role.role_by_name(name) or role.stated_role(name)) or name != name.strip()


def refuse_text(data: Dataset, format: str) -> None:
    if any(data.instances.texts or ()):
        cause = f"{format} cannot hold text: leave it out with `ignore=`, or write JSON Lines"
        raise InputError(cause, data.source)


def refuse_matches(pattern: str, texts: Iterable[str], format: str, what: str) -> None:
    for text in filter(re.compile(pattern).search, texts):
        raise InputError(f"{format} cannot hold the {what} {quoted(text)}: write JSON Lines")


def warn_of_loss(format: str, what: str) -> None:
    warnings.warn(f"{format} has no place for {what}", Notice, stacklevel=2)
