"""What is known of rows' labels, and the conditions that this puts on a forest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from crfrank.forest.conditions import ABSENT, PRESENT, UNKNOWN, Conditions
from crfrank.forest.forest import Forest
from crfrank.forest.partial import membership, unknown_in
from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy, lineage


class Known(NamedTuple):
    """A node of the taxonomy is present in a set that has it, or has a label below it."""

    labels: Sequence[str]  # any nodes of the taxonomy
    cells: np.ndarray  # int8 (rows, labels): PRESENT, UNKNOWN or ABSENT

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, bool]]) -> "Known":
        columns = dict(zip(dict.fromkeys(chain.from_iterable(rows)), count()))
        cells = np.zeros((len(rows), len(columns)), np.int8)
        at_row = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        at_column = np.fromiter(map(columns.__getitem__, chain.from_iterable(rows)), np.intp)
        is_present = np.fromiter(chain.from_iterable(row.values() for row in rows), bool)
        cells[at_row, at_column] = np.where(is_present, PRESENT, ABSENT)
        return cls(list(columns), cells)

    @classmethod
    def of_sets(
        cls, sets: Sequence[LabelSet], labels: Sequence[str], taxonomy: Taxonomy
    ) -> "Known":
        """Each set lacks those of the `labels` that it neither has nor leaves unknown."""
        n_judged, labels = len(set(labels)), list(dict.fromkeys(chain(labels, *set(sets))))
        label_at = {taxonomy.path(label): label for label in labels}
        implied = {
            each: [label_at[path] for path in taxonomy.above(each) if path in label_at]
            for each in set(sets)
        }
        is_open = membership(list(map(unknown_in, sets)), labels)
        is_open |= membership(list(map(implied.__getitem__, sets)), labels)
        is_open[:, n_judged:] = True
        cells = np.where(is_open, np.int8(UNKNOWN), np.int8(ABSENT))
        cells[membership(sets, labels)] = PRESENT
        return cls(labels, cells)

    def conditions(self, forest: Forest) -> Conditions:
        cells = self.cells.copy()
        # Each label may meet only one requirement, so those that a lower one implies are dropped.
        columns_at: defaultdict[LabelPath, list[int]] = defaultdict(list)
        paths = list(map(forest.taxonomy.path, self.labels))
        for column in sorted(range(len(paths)), key=lambda column: len(paths[column])):
            path = paths[column]
            for place in lineage(path):
                for above in columns_at.get(place, ()):
                    is_implied = (cells[:, above] == PRESENT) & (cells[:, column] == PRESENT)
                    cells[is_implied, above] = UNKNOWN
            columns_at[path].append(column)
        nodes = list(map(forest.nodes_at_or_below, self.labels))
        return Conditions(
            np.repeat(cells, list(map(len, nodes)), axis=1),
            np.fromiter(chain.from_iterable(nodes), np.uint32),
            (cells == PRESENT).sum(axis=1),
        )

    def describe(self, row: int) -> str:
        """As in "has A and B and lacks C"."""
        parts = []
        for verb, value in (("has", PRESENT), ("lacks", ABSENT)):
            if names := [
                repr(self.labels[at]) for at in np.flatnonzero(self.cells[row] == value).tolist()
            ]:
                rest = f" and {len(names) - 5} more" if len(names) > 5 else ""
                parts.append(f"{verb} {', '.join(names[:5])}{rest}")
        return " and ".join(parts)


def conditions_of_sets(forest: Forest, sets: Sequence[LabelSet]) -> Conditions:
    """For each partial set, the conditions that the sets which it might be all meet.

    Such a set has each of its labels or one below, and lacks every label that it does not name.
    """
    labels, paths = forest.labels, list(map(forest.taxonomy.path, forest.labels))
    present = Known.of_rows([dict.fromkeys(each, True) for each in sets])
    is_possible = membership(sets, labels) | membership(list(map(unknown_in, sets)), labels)
    for label in set(present.labels).difference(labels):  # these mean "some label below"
        place = forest.taxonomy.path(label)
        rows = present.cells[:, present.labels.index(label)] == PRESENT
        is_possible[rows] |= np.array([path[: len(place)] == place for path in paths])
    cells = np.where(is_possible, np.int8(UNKNOWN), np.int8(ABSENT))
    required = present.conditions(forest)
    is_inner = required.nodes >= len(labels)
    at_row, at_node = np.nonzero(required.cells * ~is_inner)
    cells[at_row, required.nodes[at_node]] = PRESENT
    return Conditions(
        np.hstack([cells, required.cells[:, is_inner]]),
        np.append(np.arange(len(labels), dtype=np.uint32), required.nodes[is_inner]),
        required.required,
    )
