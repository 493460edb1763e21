"""Restricting each row to the derivations that pass through some nodes and avoid others.

For each node and row, count the most required nodes that a derivation of it can hold without a
forbidden one. A derivation of the root holds them all if and only if each of its edges reaches
its node's count. So the other passes stay exact by leaving out the edges that fall short.
"""

from typing import Any, NamedTuple

import numpy as np

from crfrank.forest.blocks import BLOCK, get, put
from crfrank.forest.graph import Graph
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import aligned_zeros, filled, if_greater, larger, load

ABSENT, UNKNOWN, PRESENT = -1, 0, 1
_MARKS = np.array([-np.inf, 0, 1], np.float32)  # what each of these adds to a node's count


class Conditions(NamedTuple):
    """A requirement may mark several nodes, if no derivation passes through two of them."""

    cells: np.ndarray  # int8 (rows, marked nodes): PRESENT, UNKNOWN or ABSENT
    nodes: np.ndarray  # uint32 (marked nodes,)
    required: np.ndarray  # (rows,): how many requirements each row has

    def rows(self, rows: Any) -> "Conditions":
        return Conditions(self.cells[rows], self.nodes, self.required[rows])


class Tally(NamedTuple):
    """The conditions as kernels take them, with room for the counts of one block of rows.

    Kernels take None in its place, and Numba then compiles them without any trace of it.
    """

    cells: np.ndarray
    nodes: np.ndarray
    held: np.ndarray  # float32 (nodes, BLOCK): with the node's own mark; -inf if it is ruled out
    short: np.ndarray  # float32 (nodes, BLOCK): the most that an edge holds if it falls short


def new_tally(graph: Graph, conditions: Conditions | None) -> Tally | None:
    if conditions is None:
        return None
    held, short = aligned_zeros(2, len(graph.starts) - 1, BLOCK)
    return Tally(np.ascontiguousarray(conditions.cells), conditions.nodes, held, short)


def satisfiable(graph: Graph, conditions: Conditions) -> np.ndarray:
    """Which rows have a derivation that meets their conditions. Other passes take only those."""
    held = np.empty(len(conditions.cells), np.float32)
    _count_at_root(graph, new_tally(graph, conditions), held)
    return held == conditions.required


@kernel
def _count_at_root(graph: Graph, tally: Tally, held: np.ndarray) -> None:
    for first in range(0, len(held), BLOCK):
        count_block(graph, tally, first)
        for lane in range(min(BLOCK, len(held) - first)):
            held[first + lane] = tally.held[-1, lane]


@inlined
def count_block(graph: Graph, tally: Tally | None, first: int) -> None:
    """Count for the rows from `first` on. Spare lanes repeat the last row."""
    if tally is not None:
        _clear(tally)
        for lane in range(BLOCK):
            _mark(tally, min(first + lane, len(tally.cells) - 1), lane)
        _count(graph, tally)


@inlined
def count_rows(graph: Graph, tally: Tally | None, rows: np.ndarray) -> None:
    """Count for these rows, in the first lanes."""
    if tally is not None:
        _clear(tally)
        for lane in range(len(rows)):
            _mark(tally, rows[lane], lane)
        _count(graph, tally)


@inlined
def if_usable(
    graph: Graph, tally: Tally | None, node: Any, edge: Any, then: Any, otherwise: float
) -> Any:
    """The float32 lanes `then` for the rows in which this edge of the node does not fall short."""
    if tally is None:
        return then
    held = load(tally.held, graph.left[edge] * BLOCK, then)
    held += load(tally.held, graph.right[edge] * BLOCK, then)
    return if_greater(held, load(tally.short, node * BLOCK, then), then, otherwise)


@inlined
def is_usable(graph: Graph, tally: Tally | None, node: Any, edge: Any, lane: int) -> bool:
    if tally is None:
        return True
    held = tally.held[graph.left[edge], lane] + tally.held[graph.right[edge], lane]
    return held > tally.short[node, lane]


@inlined
def _clear(tally: Tally) -> None:
    for node in range(len(tally.held)):
        put(tally.held, node, filled(BLOCK, 0))


@inlined
def _mark(tally: Tally, row: int, lane: int) -> None:
    for place in range(len(tally.nodes)):
        tally.held[tally.nodes[place], lane] += _MARKS[tally.cells[row, place] - ABSENT]


@inlined
def _count(graph: Graph, tally: Tally) -> None:
    """Turn the marks in `held` into counts."""
    for node in range(graph.columns + 1, len(graph.starts) - 1):
        most = filled(BLOCK, -np.inf)
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            held = get(tally.held, graph.left[edge]) + get(tally.held, graph.right[edge])
            most = larger(held, most)
        put(tally.short, node, most - 1)
        put(tally.held, node, most + get(tally.held, node))
