"""Writing the formats with columns: CSV, TSV and ARFF."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from scipy import sparse

from crfrank.formats import roles as role
from crfrank.formats.labels import label_column
from crfrank.formats.tables.roles import guessed_role, sample_size
from crfrank.formats.tables.sheets import write_table
from crfrank.formats.text import folded
from crfrank.formats.writers.rows import (
    entries,
    has_own_ids,
    label_names,
    mention_loss,
    refuse_matches,
)
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.runtime import limits

_ARFF_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


class _Column(NamedTuple):
    name: str
    role: str
    cells: Sequence[Any]


def write_delimited(data: Dataset, stream: IO[str], delimiter: str) -> None:
    columns, numbers = _columns(data, with_ids=True)
    if data.labels is not None:
        columns.insert(1, _Column("labels", role.LABELS, label_column(data.labels)))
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
        misleads = guess != given or _is_special(name) or folded(name) in labels
        header.append(role.with_stated_role(name, given) if is_feature and misleads else name)
    write_table(stream, chain([header], rows()), delimiter)


def write_arff(data: Dataset, stream: IO[str]) -> None:
    """MEKA's dialect, which needs no second file. Mostly empty rows are written sparse."""
    labels, (columns, numbers) = label_names(data), _columns(data, has_own_ids(data))
    places = {label: place for place, label in enumerate(labels)}
    if any(list(tags) != sorted(tags) for tags in set(data.labels or ())):
        mention_loss("ARFF", "the order of a row's labels, which --primary relies on")

    def declared(name: str, given: str, kind: str) -> tuple[str, str]:
        misleads = given in (role.NUMERIC, role.CATEGORICAL) and (
            name in places or _is_special(name) or kind.count(",") == 1
        )
        return role.with_stated_role(name, given) if misleads else name, kind

    attributes = [(label, "{0,1}") for label in labels]
    attributes += [declared(column.name, column.role, _arff_type(column)) for column in columns]
    first = len(attributes)
    attributes += [declared(name, role.NUMERIC, "numeric") for name in numbers.names or ()]
    limits.COLUMNS.check(len(attributes), data.source)
    refuse_matches(
        "", (name for name, _ in attributes[len(labels) :] if name in places), "ARFF", "label"
    )
    stream.write(f"@relation 'instances: -C {len(labels)}'\n\n")
    stream.writelines(f"@attribute {_arff_text(name)} {kind}\n" for name, kind in attributes)
    stream.write("\n@data\n")
    is_sparse = 3 * (numbers.values != 0).sum() < len(data) * numbers.shape[1]
    for row, (used, values) in enumerate(entries(numbers.values)):
        marks = sorted(places[label] for label in data.labels[row]) if data.labels else []
        cells = dict.fromkeys(marks, "1")
        cells |= {at: _arff_text(c.cells[row]) for at, c in enumerate(columns, len(labels))}
        for place, value in zip(used, values, strict=True):
            cells[first + place] = "?" if value is None else str(value)
        if is_sparse:
            stream.write("{" + ",".join(f"{at} {cell}" for at, cell in cells.items()) + "}\n")
        else:
            stream.write(",".join(cells.get(at, "0") for at in range(len(attributes))) + "\n")


def _is_special(name: str) -> bool:
    """Whether a feature of this name would be taken for something else, or lose some of it."""
    return bool(role.role_by_name(name) or role.stated_role(name)) or name != name.strip()


def _arff_type(column: _Column) -> str:
    if column.role != role.CATEGORICAL:
        return "string"
    return "{" + ",".join(map(_arff_text, sorted(set(column.cells) - {None}))) + "}"


def _arff_text(cell: Any) -> str:
    if cell is None:
        return "?"
    text = str(cell)
    return text if re.fullmatch(r"[\w.+-]+", text) else f"'{text.translate(_ARFF_ESCAPES)}'"


def _columns(data: Dataset, with_ids: bool) -> tuple[list[_Column], Instances]:
    """The columns that are not numeric, and the features that are left."""
    named = {
        role.ID: data.ids if with_ids else None,
        role.GROUP: data.groups,
        role.TEXT: data.instances.texts,
    }
    columns = [_Column(given, given, cells) for given, cells in named.items() if cells is not None]
    left = dict(enumerate(data.instances.names or ()))
    for header, given in data.reading.get("roles", {}).items():
        if given == role.CATEGORICAL:
            name = role.feature_name(header)
            members = [place for place, feature in left.items() if feature.startswith(f"{name}=")]
            marks = sparse.csr_array(data.instances.with_columns(members).values)
            if members and (marks.data == 1).all() and marks.sum(axis=1).max() == 1:
                values = [left.pop(place)[len(name) + 1 :] for place in members]
                cells = [values[used[0]] if used else None for used, _ in entries(marks)]
                columns.append(_Column(name, given, cells))
    return columns, data.instances.with_columns(list(left))
