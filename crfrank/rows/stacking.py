"""Putting rows below each other, with their columns matched by name."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
from scipy import sparse

from crfrank.rows.instances import Instances


def stack_rows(parts: Iterable[Instances]) -> Instances:
    """The rows of all parts. Columns come in the order of first use, and are zero where absent."""
    stack = RowStack()
    for part in parts:
        stack.add(part)
    return stack.instances()


class RowStack:
    """For parts that arrive one by one. It does not keep each part's copy of the names."""

    def __init__(self) -> None:
        self._column_of: defaultdict[str, int] = defaultdict(count().__next__)
        self._blocks: list[np.ndarray | sparse.csr_array] = []
        self._texts: list[str] = []

    def add(self, part: Instances) -> None:
        values, names = part.values, part.names or ()
        columns = np.fromiter(map(self._column_of.__getitem__, names), np.int32, len(names))
        if not np.array_equal(columns, np.arange(len(names))):
            values = sparse.csr_array(values)
            values = self._widened(values, columns[values.indices])
        self._blocks.append(values)
        self._texts += part.texts or ()

    def instances(self) -> Instances:
        """Dense only if every part is dense and has all columns, in the same order."""
        names, blocks = list(self._column_of), self._blocks
        if all(isinstance(block, np.ndarray) and block.shape[1] == len(names) for block in blocks):
            values = np.concatenate(blocks)
        else:
            matrices = map(sparse.csr_array, blocks)
            values = sparse.vstack([self._widened(m, m.indices) for m in matrices], format="csr")
            values.sort_indices()
        return Instances(values, names, self._texts or None)

    def _widened(self, matrix: sparse.csr_array, indices: np.ndarray) -> sparse.csr_array:
        shape = matrix.shape[0], len(self._column_of)
        return sparse.csr_array((matrix.data, indices, matrix.indptr), shape=shape)
