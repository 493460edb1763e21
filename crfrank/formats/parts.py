"""The rows that a reader makes of one block of a file, and joining them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.hierarchy import Hierarchy
from crfrank.formats.roles import feature_name
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features

Tags = LabelSet | str  # a string is a cell that is still to be split


@dataclass(frozen=True, eq=False)
class Part:
    """A column that the block lacks is None, and so is a cell that one row lacks."""

    instances: Instances
    labels: Sequence[Tags | None] | None = None
    ids: Sequence[str | int | None] | None = None
    groups: Sequence[str | None] | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    unlabelled_line: int | None = None  # of the first row whose labels are None
    hierarchy: Hierarchy | None = None  # if the file itself declares one
    omits_zeros: bool = False  # the file has columns, but its rows are sparse


def no_features(rows: int) -> Instances:
    return Instances(sparse.csr_array((rows, 0), dtype=np.float32), [])


def with_texts(instances: Instances, columns: Sequence[Sequence[str]]) -> Instances:
    if len(columns) > 1:
        columns = [["\n".join(filter(None, cells)) for cells in zip(*columns, strict=True)]]
    return replace(instances, texts=columns[0]) if columns else instances


def with_categories(instances: Instances, columns: Mapping[str, Sequence[str | None]]) -> Instances:
    """Add a feature `column=value` for each cell that is not empty."""
    if not columns:
        return instances
    pairs = zip(map(feature_name, columns), columns.values(), strict=True)
    named = [[cell and f"{name}={cell}" for cell in cells] for name, cells in pairs]
    added = from_named_features(list(filter(None, row)) for row in zip(*named, strict=True))
    values = sparse.hstack([sparse.csr_array(instances.values), added.values], format="csr")
    return Instances(values, [*(instances.names or ()), *(added.names or ())], instances.texts)


def marked_labels(marks: np.ndarray | sparse.csr_array, names: Sequence[str]) -> list[LabelSet]:
    """For each row of a 0/1 matrix, the names of its ones."""
    matrix = sparse.csr_array(marks).sorted_indices()
    marked = [names[column] for column in matrix.indices.tolist()]
    return [tuple(marked[start:end]) for start, end in pairwise(matrix.indptr.tolist())]


def join(parts: Iterable[Part]) -> Part:
    """All rows in one part, with features matched by name."""
    columns: defaultdict[str, int] = defaultdict(count().__next__)
    kept: list[Part] = []
    distinct: dict[Tags | None, Tags | None] = {}
    for part in parts:
        values, names = part.instances.values, part.instances.names or ()
        places = np.fromiter(map(columns.__getitem__, names), np.int32, len(names))
        if not np.array_equal(places, np.arange(len(names))):
            values = sparse.csr_array(values)
            values = _with_width(values, len(columns), places[values.indices])
            values.sort_indices()
        # Each part has its own copy of names and labels, which would outweigh its values.
        labels = part.labels and list(map(distinct.setdefault, part.labels, part.labels))
        instances = Instances(values, None, part.instances.texts)
        kept.append(replace(part, instances=instances, labels=labels))

    def chained(cells: list[Any], absent: Any = None) -> Any:
        if all(column is None for column in cells):
            return None
        pairs = zip(cells, kept, strict=True)
        return list(chain.from_iterable(c or [absent] * len(p.instances) for c, p in pairs))

    values = _stacked([part.instances.values for part in kept], len(columns))
    return replace(
        kept[-1],
        instances=Instances(values, list(columns), chained([p.instances.texts for p in kept], "")),
        labels=chained([part.labels for part in kept]),
        ids=chained([part.ids for part in kept]),
        groups=chained([part.groups for part in kept]),
        unlabelled_line=next(filter(None, (part.unlabelled_line for part in kept)), None),
    )


def _stacked(blocks: list[Any], width: int) -> np.ndarray | sparse.csr_array:
    if all(isinstance(block, np.ndarray) and block.shape[1] == width for block in blocks):
        return np.concatenate(blocks)
    matrices = map(sparse.csr_array, blocks)
    return sparse.vstack([_with_width(m, width, m.indices) for m in matrices], format="csr")


def _with_width(matrix: sparse.csr_array, width: int, indices: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((matrix.data, indices, matrix.indptr), shape=(matrix.shape[0], width))
