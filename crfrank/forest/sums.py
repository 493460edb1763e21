"""Sums over all derivations: log Z, and the probability of passing through a node (its flow).

The fast kernel multiplies float32 numbers for a block of rows at once. It notices the rows for
which that range is too narrow, and those are done again with float64 logarithms.
"""

from typing import Any, NamedTuple

import numpy as np

from crfrank.forest.blocks import BLOCK, gather_rows, get, new_block, put, scatter_rows
from crfrank.forest.conditions import (
    Conditions,
    Tally,
    count_block,
    count_rows,
    if_usable,
    new_tally,
)
from crfrank.forest.free_sets import sum_free_sets
from crfrank.forest.graph import NO_OFFSET, Graph
from crfrank.forest.polynomials import CEILING, FLOOR, NEGLIGIBLE
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import (
    add_lanes,
    clamped_exp,
    filled,
    if_greater,
    larger,
    load,
    magnitude,
    other_precision,
    store,
)

_LARGEST_OFFSET = 80
_NEGLIGIBLE_LOG = -40
_FEW = 8  # rows that take logarithms together


class Gold(NamedTuple):
    """For each row, the nodes whose AND is its observed outcome."""

    starts: np.ndarray  # int64 (rows + 1,)
    nodes: np.ndarray  # uint32

    @classmethod
    def none(cls, rows: int) -> "Gold":
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.uint32))

    def rows(self, rows: slice) -> "Gold":
        return Gold(self.starts[rows.start : rows.stop + 1], self.nodes)

    def only_in(self, is_kept: np.ndarray) -> "Gold":
        """The same rows, of which only those that are kept have nodes."""
        lengths = np.diff(self.starts)
        nodes = self.nodes[is_kept.repeat(lengths)]
        return Gold(np.append(0, np.cumsum(lengths * is_kept)), nodes)


class Sums(NamedTuple):
    losses: np.ndarray  # float64 (rows,): log Z, less the log inside values of the gold nodes
    flows: np.ndarray  # float32 (rows, nodes asked for): from the root, less those from gold
    totals: np.ndarray  # float64: the flows of the terminals, then of the offsets, over all rows


class _Query(NamedTuple):
    scores: np.ndarray  # float32 (rows, at least columns)
    constants: np.ndarray  # float64
    gains: np.ndarray  # float32: for the first few offsets
    gold: Gold
    weights: np.ndarray  # float32 (rows,)
    nodes: np.ndarray  # uint32


_NO_GAINS = np.empty(0, np.float32)


def sum_pass(
    graph: Graph,
    scores: np.ndarray,
    constants: np.ndarray,
    nodes: np.ndarray,
    gold: Gold | None = None,
    weights: np.ndarray | None = None,
    gains: np.ndarray = _NO_GAINS,
    out: np.ndarray | None = None,
    conditions: Conditions | None = None,
) -> Sums:
    """One inside and one outside pass. With `gold`, flows are the derivatives of the losses.

    `constants` are an intercept for each terminal, then the offsets. A row's flows are
    multiplied by its weight, and those through an edge by the gain of its offset. With
    `conditions`, the sums are over the derivations that meet them.
    """
    rows = len(scores)
    weights = np.ones(rows, np.float32) if weights is None else weights
    query = _Query(scores, constants, gains, gold or Gold.none(rows), weights, nodes)
    flows = np.empty((rows, len(nodes)), np.float32) if out is None else out
    sums = Sums(np.empty(rows), flows, np.empty(len(constants)))
    tally = new_tally(graph, conditions)
    if conditions is None and len(graph.free_sizes) and _asks_for_labels_or_sizes(graph, nodes):
        _sum_without_graph(graph, query, sums)
        out_of_range = np.isnan(sums.losses)
    else:
        needs_second_pass = _sum_blocks(graph, query, tally, sums)
        out_of_range = np.isnan(sums.losses)
        if needs_second_pass:
            _sum_blocks(graph, query._replace(weights=weights * ~out_of_range), tally, sums)
    if out_of_range.any():
        _sum_logarithms(graph, query, tally, np.flatnonzero(out_of_range), sums)
    return sums


def _asks_for_labels_or_sizes(graph: Graph, nodes: np.ndarray) -> bool:
    size_nodes = graph.left[graph.starts[-2] :]
    return bool(nodes.max(initial=0) < graph.columns) or np.array_equal(nodes, size_nodes)


def _sum_without_graph(graph: Graph, query: _Query, sums: Sums) -> None:
    """As `_sum_blocks`, for a graph with `free_sizes`. The totals never include a NaN row."""
    scores, constants, gains, gold, weights, nodes = query
    rows, columns = len(scores), graph.columns
    is_every_label = np.array_equal(nodes, np.arange(columns))
    of_labels = sums.flows if is_every_label else np.empty((rows, columns), np.float32)
    of_sizes = np.empty((rows, len(graph.free_sizes)))
    of_all = sums._replace(flows=of_labels)
    sum_free_sets(graph.free_sizes, scores, constants, gains, gold, weights, of_all, of_sizes)
    if not is_every_label and len(nodes):
        sums.flows[:, : len(nodes)] = of_labels[:, nodes] if nodes[0] < columns else of_sizes


@kernel
def _sum_blocks(graph: Graph, query: _Query, tally: Tally | None, sums: Sums) -> bool:
    """Rows out of range get the loss NaN. Returns whether the totals already include such a row."""
    root, rows, needs_second_pass = len(graph.starts) - 2, len(sums.losses), False
    inside, outside = new_block(root + query.scores.shape[1]), new_block(root)
    asked, totals = new_block(sums.flows.shape[1]), new_block(len(sums.totals))
    per_row = new_block(2)
    intercepts = query.constants[: graph.columns].astype(np.float32)
    factors, gained, floor = _factors(query.constants[graph.columns :], query.gains)
    for first in range(0, rows, BLOCK):
        lanes = min(BLOCK, rows - first)
        gather_rows(query.scores, first, inside)
        count_block(graph, tally, first)
        peak = larger(_inside(graph, tally, intercepts, factors, inside), floor)
        for lane in range(BLOCK):
            per_row[0, lane] = query.weights[first + lane] if lane < lanes else 0
        for lane in range(lanes):
            sums.losses[first + lane] = _seed(graph, query, first + lane, lane, inside, outside)
        weight = if_greater(CEILING, peak, get(per_row, 0), 0)
        put(per_row, 0, weight)
        peak = larger(peak, _outside(graph, tally, gained, weight, inside, outside, totals))
        put(per_row, 1, peak)
        for lane in range(lanes):
            if not per_row[1, lane] < CEILING:
                sums.losses[first + lane] = np.nan
                needs_second_pass |= per_row[0, lane] > 0
        for place in range(len(query.nodes)):
            flow = get(inside, query.nodes[place]) * get(outside, query.nodes[place])
            put(asked, place, if_greater(magnitude(flow), NEGLIGIBLE, flow * weight, 0))
        scatter_rows(asked, first, sums.flows)
        for node in range(root + 1):
            put(outside, node, filled(BLOCK, 0))
    for place in range(len(sums.totals)):
        sums.totals[place] = add_lanes(get(totals, place))
    return needs_second_pass


@kernel
def _factors(offsets: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """exp(offsets) without and with gains, and a peak that fails all rows if one is too large."""
    factors, gained = np.empty(len(offsets), np.float32), np.empty(len(offsets), np.float32)
    peak = 0.0
    for place in range(len(offsets)):
        factors[place] = np.exp(offsets[place])
        gained[place] = factors[place] * (gains[place] if place < len(gains) else 1)
        if abs(offsets[place]) > _LARGEST_OFFSET:
            peak = np.inf
    return factors, gained, peak


@inlined
def _inside(
    graph: Graph,
    tally: Tally | None,
    intercepts: np.ndarray,
    factors: np.ndarray,
    inside: np.ndarray,
) -> Any:
    """Turn the scores in `inside` into each node's sum. Returns each row's largest."""
    peak = filled(BLOCK, 1)
    for column in range(graph.columns):
        total = clamped_exp(get(inside, column) + intercepts[column])
        put(inside, column, total)
        peak = larger(total, peak)
    put(inside, graph.columns, filled(BLOCK, 1))
    for node in range(graph.columns + 1, len(graph.starts) - 1):
        total = filled(BLOCK, FLOOR)
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            left, right = get(inside, graph.left[edge]), get(inside, graph.right[edge])
            left = if_usable(graph, tally, node, edge, left, 0.0)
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
    for place in range(query.gold.starts[row], query.gold.starts[row + 1]):
        node = query.gold.nodes[place]
        outside[node, lane] -= np.float32(1) / inside[node, lane]
        if node < graph.columns:
            loss -= query.scores[row, node] + query.constants[node]
        else:
            loss -= np.log(np.float64(inside[node, lane]))
    return loss


@inlined
def _outside(
    graph: Graph,
    tally: Tally | None,
    factors: np.ndarray,
    weight: Any,
    inside: np.ndarray,
    outside: np.ndarray,
    totals: np.ndarray,
) -> Any:
    """Propagate the seeds in `outside` down to the terminals. Returns each row's largest value."""
    peak = filled(BLOCK, 0)
    for node in range(len(graph.starts) - 2, graph.columns, -1):
        above = get(outside, node)
        peak = larger(magnitude(above), peak)
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            left, right = graph.left[edge], graph.right[edge]
            share = if_usable(graph, tally, node, edge, above, 0.0)
            left_sum, right_sum = get(inside, left), get(inside, right)
            if graph.offset[edge] != NO_OFFSET:
                offset = np.uint32(graph.offset[edge])
                share *= factors[offset]
                peak = larger(share, peak)
                _count(totals, graph.columns + offset, left_sum * right_sum * share, weight)
            put(outside, left, get(outside, left) + share * right_sum)
            if right != graph.columns:
                put(outside, right, get(outside, right) + share * left_sum)
    for column in range(graph.columns):
        peak = larger(magnitude(get(outside, column)), peak)
        _count(totals, column, get(inside, column) * get(outside, column), weight)
    return peak


@inlined
def _count(totals: np.ndarray, place: int, flow: Any, weight: Any) -> None:
    """Add the weighted flow. Weight 0 leaves a row out, even if its flow is not finite."""
    # Choosing between the old and the new total would become a masked store, which is slow on AMD.
    put(totals, place, get(totals, place) + if_greater(weight, 0, flow * weight, 0))


@kernel
def _sum_logarithms(
    graph: Graph, query: _Query, tally: Tally | None, rows: np.ndarray, sums: Sums
) -> None:
    """The same sums for some rows, `_FEW` at a time. Spare lanes repeat the last row."""
    root = len(graph.starts) - 2
    inside, flows = np.zeros((root + 1, _FEW)), np.zeros((root + 1, _FEW), np.float32)
    peaks, masses = np.zeros((root + 1, _FEW)), np.zeros((root + 1, _FEW), np.float32)
    for first in range(0, len(rows), _FEW):
        own = rows[first : first + _FEW]
        for lane in range(_FEW):
            scores = query.scores[own[min(lane, len(own) - 1)]]
            for column in range(graph.columns):
                inside[column, lane] = scores[column] + query.constants[column]
        count_rows(graph, tally, own)
        _log_inside(graph, tally, query.constants, inside, peaks, masses)
        flows[:] = 0
        for lane, row in enumerate(own):
            flows[root, lane], sums.losses[row] = query.weights[row], inside[root, lane]
            for node in query.gold.nodes[query.gold.starts[row] : query.gold.starts[row + 1]]:
                flows[node, lane] -= query.weights[row]
                sums.losses[row] -= inside[node, lane]
        _log_outside(graph, tally, query, inside, peaks, masses, flows, sums.totals)
        for lane, row in enumerate(own):
            for column in range(graph.columns):
                sums.totals[column] += flows[column, lane]
            for place, node in enumerate(query.nodes):
                sums.flows[row, place] = flows[node, lane]


@inlined
def _log_inside(
    graph: Graph,
    tally: Tally | None,
    constants: np.ndarray,
    inside: np.ndarray,
    peaks: np.ndarray,
    masses: np.ndarray,
) -> None:
    """A node's sum is exp(peak) · mass, where the peak is the score of its best edge."""
    for node in range(graph.columns + 1, len(graph.starts) - 1):
        edges = range(graph.starts[node], graph.starts[node + 1])
        peak, mass = other_precision(filled(_FEW, -np.inf)), filled(_FEW, 0)
        for edge in edges:
            peak = larger(_log_score(graph, tally, constants, inside, node, edge), peak)
        for edge in edges:
            mass += _exp_of_gap(_log_score(graph, tally, constants, inside, node, edge) - peak)
        store(peaks, node * _FEW, peak)
        store(masses, node * _FEW, mass)
        for lane in range(_FEW):
            inside[node, lane] = peaks[node, lane] + np.log(masses[node, lane])


@inlined
def _log_outside(
    graph: Graph,
    tally: Tally | None,
    query: _Query,
    inside: np.ndarray,
    peaks: np.ndarray,
    masses: np.ndarray,
    flows: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Share each node's flow among its edges."""
    single = filled(_FEW, 0)
    for node in range(len(graph.starts) - 2, graph.columns, -1):
        peak = load(peaks, node * _FEW, other_precision(single))
        share = load(flows, node * _FEW, single) / load(masses, node * _FEW, single)
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            score = _log_score(graph, tally, query.constants, inside, node, edge)
            flow = share * _exp_of_gap(score - peak)
            flow = if_greater(magnitude(flow), NEGLIGIBLE, flow, 0)
            if graph.offset[edge] != NO_OFFSET:
                if graph.offset[edge] < len(query.gains):
                    flow *= query.gains[graph.offset[edge]]
                totals[graph.columns + graph.offset[edge]] += add_lanes(flow)
            left, right = graph.left[edge] * _FEW, graph.right[edge] * _FEW
            store(flows, left, load(flows, left, single) + flow)
            store(flows, right, load(flows, right, single) + flow)


@inlined
def _log_score(
    graph: Graph,
    tally: Tally | None,
    constants: np.ndarray,
    inside: np.ndarray,
    node: int,
    edge: int,
) -> Any:
    double = other_precision(filled(_FEW, 0))
    score = load(inside, graph.left[edge] * _FEW, double)
    score += load(inside, graph.right[edge] * _FEW, double)
    if graph.offset[edge] != NO_OFFSET:
        score += constants[graph.columns + graph.offset[edge]]
    if tally is not None:
        score += other_precision(if_usable(graph, tally, node, edge, filled(_FEW, 0), -np.inf))
    return score


@inlined
def _exp_of_gap(gap: Any) -> Any:
    single = other_precision(gap)
    return if_greater(single, _NEGLIGIBLE_LOG, clamped_exp(single), 0)
