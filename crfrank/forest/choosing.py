"""The shared nodes "choose k labels at or below this place in the taxonomy"."""

from collections import defaultdict
from collections.abc import Sequence

from crfrank.forest.graph import Edge, GraphBuilder
from crfrank.forest.taxonomy import LabelPath, lineage


class Chooser:
    """Builds each such node when it is first needed. Label `i` is terminal `i`.

    A place gives itself or labels below it, never both. Siblings are halved again and again,
    which takes fewer edges than adding them one by one.
    """

    def __init__(self, builder: GraphBuilder, paths: Sequence[LabelPath]) -> None:
        self._builder = builder
        self._terminals = {path: terminal for terminal, path in enumerate(paths)}
        self._children: defaultdict[LabelPath, list[LabelPath]] = defaultdict(list)
        for place in sorted({place for path in paths for place in lineage(path)}):
            self._children[place[:-1]].append(place)
        self._leaves_before: dict[LabelPath, list[int]] = {}
        self._count_leaves(())
        self._runs: dict[tuple[LabelPath, int, int], list[int]] = {}
        self.made: defaultdict[LabelPath, dict[int, int]] = defaultdict(dict)  # nodes, by their k

    def most(self, place: LabelPath) -> int:
        """How many labels the place can give at once."""
        if place in self._leaves_before:
            return self._leaves_before[place][-1]
        return int(place in self._terminals)

    def choose(self, place: LabelPath, k: int) -> int:
        made = self.made[place]
        if k not in made:
            made[k] = self._make(place, k)
        return made[k]

    def _make(self, place: LabelPath, k: int) -> int:
        if k == 0:
            return self._builder.empty
        if place not in self._children:
            return self._terminals[place]
        below = self._choose_in_run(place, 0, len(self._children[place]), [k])[0]
        if k > 1 or place not in self._terminals:
            return below
        return self._either([self._terminals[place], below])

    def _choose_in_run(
        self, parent: LabelPath, start: int, stop: int, ks: Sequence[int]
    ) -> list[int]:
        """For each k, which must rise from at least 1, the node for the children in this range.

        Nodes that share their children are made together, so that the kernels find those cached.
        """
        if stop - start == 1:
            return [self.choose(self._children[parent][start], k) for k in ks]
        middle, nodes = (start + stop) // 2, []
        first, second = (
            self._up_to(parent, start, middle, ks[-1]),
            self._up_to(parent, middle, stop, ks[-1]),
        )
        for k in ks:
            fewest, most = max(k - len(second) + 1, 0), min(k, len(first) - 1)
            left, right = first[fewest : most + 1], second[k - most : k - fewest + 1][::-1]
            if not fewest:  # the kernels skip work on an empty right side
                left[0], right[0] = right[0], left[0]
            nodes.append(self._builder.any_pair(left, right))
        return nodes

    def _up_to(self, parent: LabelPath, start: int, stop: int, k: int) -> list[int]:
        """The nodes that choose 0, 1... labels from these children: at least to k, or to all."""
        nodes = self._runs.setdefault((parent, start, stop), [self._builder.empty])
        before = self._leaves_before[parent]
        if missing := range(len(nodes), min(k, before[stop] - before[start]) + 1):
            nodes += self._choose_in_run(parent, start, stop, missing)
        return nodes

    def _either(self, nodes: list[int]) -> int:
        return self._builder.any_of(Edge(node, self._builder.empty) for node in nodes)

    def _count_leaves(self, place: LabelPath) -> int:
        if place not in self._children:
            return 1
        before = self._leaves_before[place] = [0]
        for child in self._children[place]:
            before.append(before[-1] + self._count_leaves(child))
        return before[-1]
