"""What is known of rows' labels, and the conditions that this puts on a forest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from crfrank.forest.conditions import ABSENT, PRESENT, UNKNOWN, Conditions
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import LabelPath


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

    def conditions(self, forest: Forest) -> Conditions:
        cells = self.cells.copy()
        # Each label may meet only one requirement, so those that a lower one implies are dropped.
        columns_at: defaultdict[LabelPath, list[int]] = defaultdict(list)
        paths = list(map(forest.taxonomy.path, self.labels))
        for column in sorted(range(len(paths)), key=lambda column: len(paths[column])):
            path = paths[column]
            for depth in range(1, len(path) + 1):
                for above in columns_at.get(path[:depth], ()):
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
            if names := [repr(self.labels[at]) for at in np.flatnonzero(self.cells[row] == value)]:
                rest = f" and {len(names) - 5} more" if len(names) > 5 else ""
                parts.append(f"{verb} {', '.join(names[:5])}{rest}")
        return " and ".join(parts)
