"""An AND/OR graph in flat arrays. It knows nothing of labels."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from crfrank.runtime import limits

NO_OFFSET = -1


class Graph(NamedTuple):
    """Nodes `0 .. columns - 1` are terminals, each scored by one column of a row's scores.

    Node `columns` is the empty derivation. Each later node is an OR over its edges, and each
    edge is the AND of two earlier nodes. The last node is the root. A derivation scores the sum
    of its terminals and of its edges' offsets.
    """

    columns: int
    starts: np.ndarray  # uint32 (nodes + 1,): where each node's edges begin
    left: np.ndarray  # uint32 (edges,)
    right: np.ndarray  # uint32 (edges,)
    offset: np.ndarray  # int32 (edges,): NO_OFFSET, or an index that no other edge has
    # int64, rising. If there are any, the derivations are all sets of terminals of these sizes, and
    # the root has an edge and an offset for each size, in this order.
    free_sizes: np.ndarray = np.empty(0, np.int64)


class Edge(NamedTuple):
    left: int
    right: int
    offset: int = NO_OFFSET


class GraphBuilder:
    """Numbers nodes as they are added, so that children precede their parents."""

    def __init__(self, columns: int) -> None:
        self.empty = columns
        self._left: list[int] = []
        self._right: list[int] = []
        self._offsets: dict[int, int] = {}  # by edge
        self._starts = [0] * (columns + 2)
        self._products: dict[tuple[int, int], int] = {}

    def any_of(self, edges: Iterable[Edge]) -> int:
        """A new OR node."""
        left, right, offsets = zip(*edges, strict=True)
        self._offsets.update(zip(count(len(self._left)), offsets))
        return self.any_pair(left, right)

    def any_pair(self, left: Iterable[int], right: Iterable[int]) -> int:
        """A new OR node with an edge for each pair of nodes, and no offsets."""
        self._left += left
        self._right += right
        limits.FOREST_EDGES.check(len(self._left))
        self._starts.append(len(self._left))
        return len(self._starts) - 2

    def all_of(self, nodes: Iterable[int]) -> int:
        """The AND of these nodes. Lists that begin alike share their beginning."""
        product = self.empty
        for node in nodes:
            if product == self.empty:
                product = node
                continue
            pair = product, node
            if pair not in self._products:
                self._products[pair] = self.any_pair([product], [node])
            product = self._products[pair]
        return product

    def finish(self) -> Graph:
        offset = np.full(len(self._left), NO_OFFSET, np.int32)
        offset[list(self._offsets)] = list(self._offsets.values())
        starts, left, right = (
            np.array(part, np.uint32) for part in (self._starts, self._left, self._right)
        )
        return Graph(self.empty, starts, left, right, offset)


def count_derivations(graph: Graph) -> int:
    starts, left, right = (part.tolist() for part in (graph.starts, graph.left, graph.right))
    counts = [1] * (graph.columns + 1)
    for node in range(len(counts), len(starts) - 1):
        edges = range(starts[node], starts[node + 1])
        counts.append(sum(counts[left[edge]] * counts[right[edge]] for edge in edges))
    return counts[-1]
