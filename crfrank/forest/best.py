"""The best derivation of each row, and the k best."""

from typing import NamedTuple

import numpy as np

from crfrank.forest.blocks import BLOCK, gather_rows, get, new_block, put
from crfrank.forest.conditions import (
    Conditions,
    Tally,
    count_block,
    if_usable,
    is_usable,
    new_tally,
)
from crfrank.forest.graph import NO_OFFSET, Graph
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import filled, if_greater, larger

UNUSED = -1


class Best(NamedTuple):
    scores: np.ndarray  # float64; -inf where there is no such derivation
    terminals: np.ndarray  # int32, with one more axis: in rising order, then UNUSED


def max_pass(
    graph: Graph,
    scores: np.ndarray,
    offsets: np.ndarray,
    kept: int,
    most: int,
    conditions: Conditions | None = None,
) -> Best:
    """The best derivation of each row, as its terminals below `kept`, of which there are `most`.

    An offset of -inf forbids its edge.
    """
    best = Best(np.empty(len(scores)), np.full((len(scores), most), UNUSED, np.int32))
    offsets = offsets.astype(np.float32)
    if conditions is None and len(graph.free_sizes):
        _max_free_sets(graph.free_sizes, graph.columns, scores, offsets, best)
    else:
        _max_blocks(graph, new_tally(graph, conditions), scores, offsets, kept, best)
    return best


def k_best_pass(
    graph: Graph,
    scores: np.ndarray,
    offsets: np.ndarray,
    kept: int,
    most: int,
    k: int,
    conditions: Conditions | None = None,
) -> Best:
    """As `max_pass`, with the `k` best along a second axis."""
    shape = len(scores), k
    best = Best(np.full(shape, -np.inf), np.full((*shape, most), UNUSED, np.int32))
    _k_best_rows(
        graph, new_tally(graph, conditions), scores, offsets.astype(np.float64), kept, best
    )
    return best


@kernel
def _max_blocks(
    graph: Graph,
    tally: Tally | None,
    scores: np.ndarray,
    offsets: np.ndarray,
    kept: int,
    best: Best,
) -> None:
    root = len(graph.starts) - 2
    inside = new_block(root + scores.shape[1])
    choices = new_block(root)  # edge numbers, which float32 holds exactly within their limit
    pending = np.empty(root + 2, np.uint32)
    for first in range(0, len(scores), BLOCK):
        gather_rows(scores, first, inside)
        count_block(graph, tally, first)
        put(inside, graph.columns, filled(BLOCK, 0))
        for node in range(graph.columns + 1, root + 1):
            top, choice = filled(BLOCK, -np.inf), filled(BLOCK, graph.starts[node])
            for edge in range(graph.starts[node], graph.starts[node + 1]):
                score = get(inside, graph.left[edge]) + get(inside, graph.right[edge])
                if graph.offset[edge] != NO_OFFSET:
                    score += offsets[graph.offset[edge]]
                score = if_usable(graph, tally, node, edge, score, -np.inf)
                top, choice = larger(score, top), if_greater(score, top, edge, choice)
            put(inside, node, top)
            put(choices, node, choice)
        for lane in range(min(BLOCK, len(scores) - first)):
            best.scores[first + lane] = inside[root, lane]
            pending[0], waiting, found = root, 1, 0
            while waiting:
                waiting -= 1
                node = pending[waiting]
                if node < kept:
                    found = _insert(best.terminals[first + lane], found, node)
                elif node > graph.columns:
                    edge = int(choices[node, lane])
                    pending[waiting], pending[waiting + 1] = graph.left[edge], graph.right[edge]
                    waiting += 2


@kernel
def _max_free_sets(
    sizes: np.ndarray, labels: int, scores: np.ndarray, offsets: np.ndarray, best: Best
) -> None:
    """The best set of a size has the highest scores. Ties go to later labels, as in the graph."""
    most = sizes[-1]
    highest, owners = np.empty(most + 1, np.float32), np.empty(most + 1, np.int64)
    for row in range(len(scores)):
        found, lowest = 0, np.float32(-np.inf)
        for label in range(labels - 1, -1, -1):
            score = scores[row, np.uint64(label)]
            if score > lowest or found < most:
                place = found
                while place and highest[place - 1] < score:
                    highest[place], owners[place] = highest[place - 1], owners[place - 1]
                    place -= 1
                highest[place], owners[place] = score, label
                found = min(found + 1, most)
                lowest = highest[found - 1]
        best.scores[row], chosen, total, taken = -np.inf, sizes[0], 0.0, 0
        for place, size in enumerate(sizes):
            while taken < size:
                total += highest[taken]
                taken += 1
            if total + offsets[place] > best.scores[row]:
                best.scores[row], chosen = total + offsets[place], size
        for place in range(chosen):
            _insert(best.terminals[row], place, owners[place])


@kernel
def _k_best_rows(
    graph: Graph,
    tally: Tally | None,
    scores: np.ndarray,
    offsets: np.ndarray,
    kept: int,
    best: Best,
) -> None:
    root, k = len(graph.starts) - 2, best.scores.shape[1]
    lists = np.zeros((root + 1, k))  # each node's best scores, falling
    sources = np.zeros((root + 1, k, 3), np.uint32)  # the edge, and the rank in either child
    lengths = np.ones(root + 1, np.int64)
    pending = np.empty((root + 2, 2), np.uint32)
    for row in range(len(scores)):
        if row % BLOCK == 0:
            count_block(graph, tally, row)
        for column in range(graph.columns):
            lists[column, 0] = scores[row, column]
        for node in range(graph.columns + 1, root + 1):
            _merge_edges(graph, tally, row % BLOCK, offsets, node, lists, sources, lengths)
        for rank in range(lengths[root]):
            best.scores[row, rank] = lists[root, rank]
            pending[0, 0], pending[0, 1], waiting, found = root, rank, 1, 0
            while waiting:
                waiting -= 1
                node, place = pending[waiting, 0], pending[waiting, 1]
                if node < kept:
                    found = _insert(best.terminals[row, rank], found, node)
                elif node > graph.columns:
                    edge = sources[node, place, 0]
                    for side, child in enumerate((graph.left[edge], graph.right[edge])):
                        pending[waiting, 0] = child
                        pending[waiting, 1] = sources[node, place, side + 1]
                        waiting += 1


@inlined
def _merge_edges(
    graph: Graph,
    tally: Tally | None,
    lane: int,
    offsets: np.ndarray,
    node: int,
    lists: np.ndarray,
    sources: np.ndarray,
    lengths: np.ndarray,
) -> None:
    k, length = lists.shape[1], 0
    for edge in range(graph.starts[node], graph.starts[node + 1]):
        if not is_usable(graph, tally, node, edge, lane):
            continue
        left, right = graph.left[edge], graph.right[edge]
        offset = 0.0 if graph.offset[edge] == NO_OFFSET else offsets[graph.offset[edge]]
        for i in range(lengths[left]):
            # (i + 1) * (j + 1) pairs are at least as good as the pair (i, j).
            for j in range(min(lengths[right], k // (i + 1))):
                score = lists[left, i] + lists[right, j] + offset
                if length == k and score <= lists[node, k - 1]:
                    break
                length = min(length + 1, k)
                place = length - 1
                while place and lists[node, place - 1] < score:
                    lists[node, place] = lists[node, place - 1]
                    for part in range(3):
                        sources[node, place, part] = sources[node, place - 1, part]
                    place -= 1
                lists[node, place] = score
                sources[node, place, 0] = edge
                sources[node, place, 1], sources[node, place, 2] = i, j
    lengths[node] = length


@inlined
def _insert(ordered: np.ndarray, length: int, value: int) -> int:
    place = length
    while place and ordered[place - 1] > value:
        ordered[place] = ordered[place - 1]
        place -= 1
    ordered[place] = value
    return length + 1
