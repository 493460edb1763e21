"""Sums over all derivations: log Z, and the probability of passing through a node (its flow).

The fast kernel multiplies float32 numbers for a block of rows at once. It notices the rows for
which that range is too narrow, and those are done again with float64 logarithms.
"""

from typing import Any, NamedTuple

import numpy as np

from crfrank.forest.blocks import BLOCK, gather_rows, get, new_block, put, scatter_rows
from crfrank.forest.compiling import inlined, kernel
from crfrank.forest.graph import NO_OFFSET, Graph
from crfrank.forest.lanes import clamped_exp, filled, if_greater, larger, load, magnitude, store

# An inside value is off by at most _FLOOR, which moves no flow by more than _FLOOR * _CEILING.
_FLOOR, _CEILING = 1e-36, 1e28
_LARGEST_OFFSET = 80
_NEGLIGIBLE = 1e-18  # smaller flows become 0, since subnormal numbers slow later products


class Gold(NamedTuple):
    """For each row, the nodes whose AND is its observed outcome."""

    starts: np.ndarray  # int64 (rows + 1,)
    nodes: np.ndarray  # uint32

    @classmethod
    def none(cls, rows: int) -> "Gold":
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.uint32))

    def rows(self, rows: slice) -> "Gold":
        return Gold(self.starts[rows.start : rows.stop + 1], self.nodes)


class Sums(NamedTuple):
    losses: np.ndarray  # float64 (rows,): log Z, less the log inside values of the gold nodes
    flows: np.ndarray  # float32 (rows, nodes asked for): from the root, less those from gold
    totals: np.ndarray  # float64: the flows of the terminals, then of the offsets, over all rows


class _Query(NamedTuple):
    scores: np.ndarray  # float32 (rows, at least columns)
    intercepts: np.ndarray  # float32 (columns,), added to the scores
    offsets: np.ndarray  # float64
    gains: np.ndarray  # float32 (offsets,)
    gold: Gold
    weights: np.ndarray  # float32 (rows,)
    nodes: np.ndarray  # uint32


def sum_pass(
    graph: Graph,
    scores: np.ndarray,
    constants: np.ndarray,
    nodes: np.ndarray,
    gold: Gold | None = None,
    weights: np.ndarray | None = None,
    gains: np.ndarray | None = None,
    out: np.ndarray | None = None,
) -> Sums:
    """One inside and one outside pass. With `gold`, flows are the derivatives of the losses.

    `constants` are an intercept for each terminal, then the offsets. A row's flows are
    multiplied by its weight, and those through an edge by the gain of its offset.
    """
    rows, offsets = len(scores), np.asarray(constants[graph.columns :], np.float64)
    query = _Query(
        scores,
        constants[: graph.columns].astype(np.float32),
        offsets,
        np.ones(len(offsets), np.float32) if gains is None else gains.astype(np.float32),
        gold or Gold.none(rows),
        np.ones(rows, np.float32) if weights is None else weights,
        nodes,
    )
    flows = np.empty((rows, len(nodes)), np.float32) if out is None else out
    losses, totals = np.full(rows, np.nan), np.zeros(len(constants))
    if np.abs(offsets).max() < _LARGEST_OFFSET:
        heights = [max(len(graph.starts), scores.shape[1])] * 2 + [flows.shape[1], len(offsets)]
        blocks = tuple(map(new_block, (*heights, len(constants), 3)))
        _sum_blocks(graph, query, np.exp(offsets).astype(np.float32), blocks, losses, flows)
        totals += blocks[4][: len(constants)].sum(axis=1, dtype=np.float64)
    for_logarithms = np.isnan(losses)
    if for_logarithms.any():
        _sum_logarithms(graph, query, np.flatnonzero(for_logarithms), losses, flows, totals)
    return Sums(losses, flows, totals)


@kernel
def _sum_blocks(
    graph: Graph,
    query: _Query,
    factors: np.ndarray,
    blocks: tuple[np.ndarray, ...],
    losses: np.ndarray,
    flows: np.ndarray,
) -> None:
    inside, outside, asked, offset_flows, totals, per_row = blocks
    row_weights, peaks = per_row[0], per_row[1]
    root = len(graph.starts) - 2
    for first in range(0, len(losses), BLOCK):
        lanes = min(BLOCK, len(losses) - first)
        gather_rows(query.scores, first, inside)
        peak = _inside(graph, query.intercepts, factors, inside)
        for node in range(root + 1):
            put(outside, node, filled(BLOCK, 0))
        for lane in range(BLOCK):
            row_weights[lane] = query.weights[first + lane] if lane < lanes else 0
        for lane in range(lanes):
            losses[first + lane] = _seed(graph, query, first + lane, lane, inside, outside)
        peak = larger(peak, _outside(graph, factors, query.gains, inside, outside, offset_flows))
        store(peaks, 0, peak)
        for lane in range(lanes):
            if not peaks[lane] < _CEILING:
                losses[first + lane] = np.nan
        weight = load(row_weights, 0, peak)
        for column in range(graph.columns):
            flow = get(inside, column) * get(outside, column)
            put(totals, column, get(totals, column) + if_greater(_CEILING, peak, flow * weight, 0))
        for offset in range(len(factors)):
            flow, place = get(offset_flows, offset), graph.columns + offset
            put(totals, place, get(totals, place) + if_greater(_CEILING, peak, flow * weight, 0))
        for place, node in enumerate(query.nodes):
            flow = get(inside, node) * get(outside, node)
            put(asked, place, if_greater(magnitude(flow), _NEGLIGIBLE, flow * weight, 0))
        scatter_rows(asked, first, flows)


@inlined
def _inside(graph: Graph, intercepts: np.ndarray, factors: np.ndarray, inside: np.ndarray) -> Any:
    """Turn the scores in `inside` into each node's sum. Returns each row's largest."""
    peak = filled(BLOCK, 1)
    for column in range(graph.columns):
        total = clamped_exp(get(inside, column) + intercepts[column])
        put(inside, column, total)
        peak = larger(total, peak)
    put(inside, graph.columns, filled(BLOCK, 1))
    for node in range(graph.columns + 1, len(graph.starts) - 1):
        total = filled(BLOCK, _FLOOR)
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            left, right = get(inside, graph.left[edge]), get(inside, graph.right[edge])
            if graph.offset[edge] == NO_OFFSET:
                total += left * right
            else:
                total += left * right * factors[np.uint32(graph.offset[edge])]
        put(inside, node, total)
        peak = larger(total, peak)
    return peak


@inlined
def _seed(
    graph: Graph, query: _Query, row: int, lane: int, inside: np.ndarray, outside: np.ndarray
) -> float:
    """Start a flow of 1 at the root, and of -1 at each gold node. Returns the row's loss."""
    root = len(graph.starts) - 2
    outside[root, lane] = np.float32(1) / inside[root, lane]
    loss = np.log(np.float64(inside[root, lane]))
    for node in query.gold.nodes[query.gold.starts[row] : query.gold.starts[row + 1]]:
        outside[node, lane] -= np.float32(1) / inside[node, lane]
        if node < graph.columns:
            loss -= query.scores[row, node] + query.intercepts[node]
        else:
            loss -= np.log(np.float64(inside[node, lane]))
    return loss


@inlined
def _outside(
    graph: Graph,
    factors: np.ndarray,
    gains: np.ndarray,
    inside: np.ndarray,
    outside: np.ndarray,
    offset_flows: np.ndarray,
) -> Any:
    """Hand the seeds in `outside` down to the terminals. Returns each row's largest value."""
    peak = filled(BLOCK, 0)
    for node in range(len(graph.starts) - 2, -1, -1):
        above = get(outside, node)
        peak = larger(magnitude(above), peak)
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            left, right, share = graph.left[edge], graph.right[edge], above
            left_sum, right_sum = get(inside, left), get(inside, right)
            if graph.offset[edge] != NO_OFFSET:
                offset = np.uint32(graph.offset[edge])
                share = above * (factors[offset] * gains[offset])
                peak = larger(share, peak)
                put(offset_flows, offset, left_sum * right_sum * share)
            put(outside, left, get(outside, left) + share * right_sum)
            if right != graph.columns:
                put(outside, right, get(outside, right) + share * left_sum)
    return peak


@kernel
def _sum_logarithms(
    graph: Graph,
    query: _Query,
    rows: np.ndarray,
    losses: np.ndarray,
    flows: np.ndarray,
    totals: np.ndarray,
) -> None:
    root = len(graph.starts) - 2
    inside, through, of_edge = np.zeros(root + 1), np.zeros(root + 1), np.zeros(len(graph.left))
    for row in rows:
        for column in range(graph.columns):
            inside[column] = np.float64(query.scores[row, column]) + query.intercepts[column]
        for node in range(graph.columns + 1, root + 1):
            edges = range(graph.starts[node], graph.starts[node + 1])
            best, total = -np.inf, 0.0
            for edge in edges:
                of_edge[edge] = inside[graph.left[edge]] + inside[graph.right[edge]]
                if graph.offset[edge] != NO_OFFSET:
                    of_edge[edge] += query.offsets[graph.offset[edge]]
                best = max(best, of_edge[edge])
            for edge in edges:
                of_edge[edge] = np.exp(of_edge[edge] - best)
                total += of_edge[edge]
            for edge in edges:
                of_edge[edge] /= total
            inside[node] = best + np.log(total)
        through[:] = 0
        through[root], losses[row] = query.weights[row], inside[root]
        for node in query.gold.nodes[query.gold.starts[row] : query.gold.starts[row + 1]]:
            through[node] -= query.weights[row]
            losses[row] -= inside[node]
        for node in range(root, graph.columns, -1):
            for edge in range(graph.starts[node], graph.starts[node + 1]):
                flow = through[node] * of_edge[edge]
                if graph.offset[edge] != NO_OFFSET:
                    flow *= query.gains[graph.offset[edge]]
                    totals[graph.columns + graph.offset[edge]] += flow
                through[graph.left[edge]] += flow
                through[graph.right[edge]] += flow
        for column in range(graph.columns):
            totals[column] += through[column]
        for place, node in enumerate(query.nodes):
            flows[row, place] = through[node]
