"""Whatever users pass as `known`, as conditions on a model's forest."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.conditions import ABSENT, UNKNOWN, Conditions, satisfiable
from crfrank.forest.forest import Forest
from crfrank.forest.known import Known
from crfrank.forest.taxonomy import Ancestors
from crfrank.rows.arrays.labels import known_cells
from crfrank.rows.dataset import Dataset


def read_conditions(
    known: Any, X: Any, rows: int, forest: Forest, names: Sequence[str], ancestors: Ancestors
) -> Conditions | None:
    """None if nothing is known. `names` are the model's labels, in the order of `classes_`."""
    if known is None:
        return None
    nodes = forest.taxonomy.nodes(names)
    if not isinstance(known, Dataset):
        given = _read(known, rows, names)
    elif known.labels is None:
        return None
    else:
        judged = [x for x in known.schema.labels or names if forest.taxonomy.path(x) in nodes]
        given = Known.of_sets(known.gold, judged, forest.taxonomy)
    if len(given.cells) != rows:
        raise InputError(f"X has {rows} rows, but known has {len(given.cells)}")
    for label, cells in zip(given.labels, given.cells.T, strict=True):
        if forest.taxonomy.path(label) not in nodes and cells.any():
            raise _error(X, cells.nonzero()[0][0], f"the model has no label {label!r}")
    if not given.cells.any():
        return None
    conditions = _with_descendants(given, ancestors).conditions(forest)
    if len(impossible := np.flatnonzero(~satisfiable(forest.graph, conditions))):
        cause = f"no set that the model allows {given.describe(impossible[0])}"
        if not forest.is_open:
            cause += '. With `combinations="open"`, it would also allow sets that training lacked'
        raise _error(X, impossible[0], cause)
    return conditions


def _read(known: Any, rows: int, names: Sequence[str]) -> Known:
    if isinstance(known, Mapping):
        alike = Known.of_rows([_read_row(known)])
        return alike._replace(cells=alike.cells.repeat(rows, axis=0))
    if isinstance(known, str | bytes) or not isinstance(known, Iterable):
        raise InputError("known must hold a dict for each row, as in [{'A': True, 'B': False}]")
    if len(getattr(known, "shape", ())) == 2:
        labels, matrix = list(map(str, getattr(known, "columns", names))), np.asarray(known)
        if matrix.shape[1:] != (len(labels),):
            raise InputError(f"a matrix `known` must be dense, with {len(labels)} columns")
        known = [dict(zip(labels, row, strict=True)) for row in matrix.tolist()]
    return Known.of_rows(list(map(_read_row, known)))


def _with_descendants(known: Known, ancestors: Ancestors) -> Known:
    """Where labels have several parents, a set that lacks one lacks all below it too."""
    columns = dict(zip(known.labels, (known.cells == ABSENT).T, strict=True))
    below = {
        label: np.where(np.any(lacks, axis=0), ABSENT, UNKNOWN).astype(np.int8)
        for label, above in ancestors.items()
        if (lacks := [columns[name] for name in above if name in columns])
    }
    return Known([*known.labels, *below], np.column_stack([known.cells, *below.values()]))


def _read_row(row: Any) -> dict[str, bool]:
    if row is None:
        return {}
    if isinstance(row, list | tuple | set | frozenset):
        return dict.fromkeys(map(str, row), True)
    if not isinstance(row, Mapping):
        raise InputError(f"each row of known must be a dict or a list of labels, not {row!r}")
    return {str(label): cell for label, cell in known_cells(row, "known").items()}


def _error(X: Any, row: int, cause: str) -> InputError:
    if isinstance(X, Dataset):
        line = None if X.lines is None else int(X.lines[row])
        return InputError(f"row {X.ids[row]}: {cause}", X.source, line)
    return InputError(f"row {row}: {cause}")
