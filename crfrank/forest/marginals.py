"""The probabilities of nodes of the taxonomy, from the flows through a forest."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import TaxonomyNode
from crfrank.runtime.compiling import kernel


class MarginalQuery(NamedTuple):
    """Which flows to add up. With many labels it is slow to build, so requests share one."""

    nodes: np.ndarray  # uint32: of the forest
    starts: np.ndarray | None  # int64 (asked + 1,): where their nodes begin; None if one each
    is_partition: bool  # whether every set has exactly one of the nodes

    @classmethod
    def of(cls, forest: Forest, asked: Sequence[TaxonomyNode]) -> "MarginalQuery":
        if not asked:
            return _NOTHING
        before, query = _latest.get(forest, ([], _NOTHING))
        if before != (asked := list(asked)):
            _latest[forest] = asked, (query := cls._built(forest, asked))
        return query

    @classmethod
    def _built(cls, forest: Forest, asked: Sequence[TaxonomyNode]) -> Self:
        groups = list(map(forest.nodes_at_or_below, asked))
        nodes = np.fromiter(chain.from_iterable(groups), np.uint32)
        sizes = np.fromiter(map(len, groups), np.int64)
        starts = np.append(0, sizes.cumsum()) if (sizes != 1).any() else None
        has_all_labels = np.array_equal(np.sort(nodes), np.arange(len(forest.labels)))
        return cls(nodes, starts, forest.sizes == [1] and has_all_labels)

    def probabilities(self, flows: np.ndarray) -> np.ndarray:
        """float64 (rows, asked), from the flows through `nodes`."""
        if self.starts is not None:
            _add_runs(flows, self.starts, sums := np.empty((len(flows), len(self.starts) - 1)))
            flows = sums
        flows = np.ascontiguousarray(flows, np.float64)
        if self.is_partition:
            flows /= flows.sum(axis=1, keepdims=True)  # scikit-learn expects float64's precision
        return np.minimum(flows, 1, out=flows)


@kernel
def _add_runs(flows: np.ndarray, starts: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(flows)):
        for run in range(len(starts) - 1):
            total = 0.0
            for place in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
                total += flows[row, place]
            sums[row, run] = total


_NOTHING = MarginalQuery(np.empty(0, np.uint32), None, False)
_latest: WeakKeyDictionary[Forest, tuple[list[TaxonomyNode], MarginalQuery]] = WeakKeyDictionary()
