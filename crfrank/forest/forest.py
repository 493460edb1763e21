"""The forest of all allowable label sets."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count, repeat

import numpy as np
from scipy import sparse

from crfrank.forest.choosing import Chooser
from crfrank.forest.combinations import Allowable, Combination, name_combination
from crfrank.forest.graph import Edge, GraphBuilder, count_derivations
from crfrank.forest.sums import Gold
from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy, TaxonomyNode, lineage
from crfrank.forest.tied_classes import TiedClasses

_MANY_LABELS = 500  # from which `free_sets.py` is quicker than the graph


class Forest:
    """The root chooses a size, the size a combination, and the combination its labels.

    Columns are the labels, then the weighted combinations. Offsets are the sizes, then the plain
    combinations. *Constants* are an intercept for each column, then the offsets.

    A listed combination of an open size is reached both ways, so with the score or offset z it
    multiplies a set's weight by 1 + exp(z) instead of exp(z).
    """

    def __init__(
        self,
        labels: Iterable[str],
        taxonomy: Taxonomy,
        allowable: Allowable,
        inner_is_own: bool = True,
    ) -> None:
        """Unless `inner_is_own`, a label on an inner node means "some label below"."""
        self.taxonomy, self.allowable = taxonomy, allowable
        self.all_labels = sorted(labels, key=taxonomy.path)
        paths = list(map(taxonomy.path, self.all_labels))
        self._inner = taxonomy.above(self.all_labels)
        self.labels = [
            label
            for label, path in zip(self.all_labels, paths, strict=True)
            if inner_is_own or path not in self._inner
        ]
        self.columns = len(self.labels) + len(allowable.weighted)
        builder = GraphBuilder(self.columns)
        chooser = Chooser(builder, list(map(taxonomy.path, self.labels)))
        self._node_of_label = {label: terminal for terminal, label in enumerate(self.labels)}
        for label in sorted(set(self.all_labels).difference(self.labels)):
            self._node_of_label[label] = chooser.choose(taxonomy.path(label), 1)
        self._add_root(builder, chooser)
        self.graph, self._choices = builder.finish(), chooser.made
        is_free = allowable == Allowable((), (), allowable.open_sizes)
        if is_free and self._inner.isdisjoint(paths) and len(self.labels) >= _MANY_LABELS:
            self.graph = self.graph._replace(free_sizes=np.array(self.sizes, np.int64))

    def _add_root(self, builder: GraphBuilder, chooser: Chooser) -> None:
        allowable = self.allowable
        listed = allowable.weighted + allowable.plain
        factors = self._factors(chooser, listed)
        open_sizes = self.open_nodes = self._open_nodes(builder, chooser)
        self.sizes = sorted({*open_sizes, *map(len, factors)})
        self.plain = [c for c in allowable.plain if c in factors and self._needs_offset(chooser, c)]
        self._offset_of = {c: offset for offset, c in enumerate(self.plain, len(self.sizes))}
        self._node_of_combination: dict[Combination, int] = {}
        alternatives: dict[int, list[Edge]] = {size: [] for size in self.sizes}
        for size, node in open_sizes.items():
            alternatives[size].append(Edge(node, builder.empty))
        for column, combination in enumerate(allowable.weighted, len(self.labels)):
            alternatives[len(combination)].append(
                Edge(builder.all_of(factors[combination]), column)
            )
            if len(combination) in open_sizes:
                either_way = [Edge(column, builder.empty), Edge(builder.empty, builder.empty)]
                column = builder.any_of(either_way)
            self._node_of_combination[combination] = column
        for combination in filter(factors.__contains__, allowable.plain):
            *first, last = factors[combination] or [builder.empty]
            offset = (self._offset_of[combination],) if combination in self._offset_of else ()
            alternatives[len(combination)].append(Edge(last, builder.all_of(first), *offset))
        self.size_nodes = [builder.any_of(edges) for edges in alternatives.values()]
        builder.any_of(Edge(node, builder.empty, at) for at, node in enumerate(self.size_nodes))

    def _open_nodes(self, builder: GraphBuilder, chooser: Chooser) -> dict[int, int]:
        """The node of all allowable sets, for each open size that the labels can fill."""
        sizes = [size for size in self.allowable.open_sizes if size <= chooser.most(())]
        if sizes and self.allowable.rules:
            classes = self.taxonomy.classes(self.labels)
            nodes = TiedClasses(builder, chooser, self.allowable.rules, classes).choose(max(sizes))
            return {size: nodes[size] for size in sizes if size in nodes}
        # The largest first, which makes the most nodes at once.
        return {size: chooser.choose((), size) for size in reversed(sizes)}

    def _factors(
        self, chooser: Chooser, combinations: Sequence[Combination]
    ) -> dict[Combination, list[int]]:
        """The nodes whose AND is each combination, for those that the labels can fill."""
        parts = list(map(_counted, combinations))
        # Frequent parts come first, so that many combinations share their beginning.
        ranked = [part for part, _ in Counter(chain.from_iterable(parts)).most_common()]
        rank = {part: place for place, part in enumerate(ranked)}
        nodes = {
            (name, k): chooser.choose((name,), k)
            for name, k in ranked
            if k <= chooser.most((name,))
        }
        return {
            combination: list(map(nodes.__getitem__, sorted(own, key=rank.__getitem__)))
            for combination, own in zip(combinations, parts, strict=True)
            if all(map(nodes.__contains__, own))
        }

    def _needs_offset(self, chooser: Chooser, combination: Combination) -> bool:
        """The empty set has its size's intercept, and a class with one label has that label's."""
        if len(combination) != 1 or self.is_open:
            return bool(combination)
        return chooser.choose(combination, 1) >= self.columns

    @property
    def n_constants(self) -> int:
        return self.columns + len(self.sizes) + len(self.plain)

    @property
    def is_open(self) -> bool:
        return bool(self.allowable.open_sizes)

    def set_offsets(self, offsets: np.ndarray) -> np.ndarray:
        """The offsets under which a set's best derivation scores what all of them do together."""
        sizes, plain = np.split(offsets, [len(self.sizes)])
        return np.append(sizes, np.logaddexp(plain, 0)) if self.is_open else offsets

    def column_names(self) -> list[str]:
        return self.labels + [f"[{name_combination(each)}]" for each in self.allowable.weighted]

    def allows(self, labels: LabelSet) -> bool:
        """Whether a set, in which no label is below another, has a derivation."""
        if not all(map(self._node_of_label.__contains__, labels)):
            return False
        classes = self.taxonomy.classes(labels)
        is_open = len(labels) in self.allowable.open_sizes
        return classes in self._listed or (is_open and not self.allowable.rules.broken_by(classes))

    @cached_property
    def _listed(self) -> set[Combination]:
        return {*self.allowable.weighted, *self.allowable.plain}

    def constants_of(self, labels: LabelSet) -> list[int]:
        """The columns and offsets that score a set of `self.labels`, as places among constants."""
        columns = [self._node_of_label[label] for label in labels]
        combination = self.taxonomy.classes(labels)
        if combination in self._node_of_combination:
            columns.append(len(self.labels) + self.allowable.weighted.index(combination))
        return columns + self.encode([labels])[1].indices.tolist()

    def encode(self, sets: Sequence[LabelSet]) -> tuple[Gold, sparse.csr_array]:
        """Allowable sets as gold nodes, and as a 0/1 matrix over the constants with the offsets."""
        numbers = dict(zip(dict.fromkeys(sets), count()))
        rows = np.fromiter(map(numbers.__getitem__, sets), np.intp, len(sets))
        sizes = np.fromiter(map(len, numbers), np.intp, len(numbers))
        labels = map(self._node_of_label.__getitem__, chain.from_iterable(numbers))
        combinations = self.taxonomy.classes_of_each(numbers)
        of_combination, offset = (
            np.fromiter(map(table.get, combinations, repeat(-1)), np.intp, len(numbers))
            for table in (self._node_of_combination, self._offset_of)
        )
        nodes = _lists_with(sizes, np.fromiter(labels, np.intp, sizes.sum()), of_combination)
        offsets = _lists_with(np.ones_like(sizes), np.searchsorted(self.sizes, sizes), offset)
        (starts, nodes_by_row), (ends, places) = _repeated(*nodes, rows), _repeated(*offsets, rows)
        used = np.ones(len(places)), places + self.columns, ends
        gold = Gold(starts, nodes_by_row.astype(np.uint32))
        return gold, sparse.csr_array(used, (len(rows), self.n_constants))

    def targets(self, gold: Gold) -> sparse.csr_array:
        """(rows, columns): which columns each row has. Labels below an inner label share its 1."""
        shape = len(gold.starts) - 1, len(self.graph.starts) - 1
        nodes = sparse.csr_array((np.ones(len(gold.nodes)), gold.nodes, gold.starts), shape)
        if gold.nodes.max(initial=0) < self.columns:
            nodes.resize(shape[0], self.columns)
            return nodes
        below = {column: [column] for column in range(self.columns)}
        for column, combination in enumerate(self.allowable.weighted, len(self.labels)):
            below[self._node_of_combination[combination]] = [column]
        for terminal, path in enumerate(map(self.taxonomy.path, self.labels)):
            for place in lineage(path[:-1]):
                if (node := self._choices.get(place, {}).get(1, 0)) > self.columns:
                    below.setdefault(node, []).append(terminal)
        cells = [(1 / len(own), node, column) for node, own in below.items() for column in own]
        shares, *places = zip(*cells, strict=True)
        return nodes @ sparse.csr_array((shares, places), (shape[1], self.columns))

    def nodes_at_or_below(self, label: TaxonomyNode) -> list[int]:
        """Nodes whose flows add up to the probability of this label or any below it."""
        place: LabelPath = self.taxonomy.path(label) if isinstance(label, str) else label
        if place in self._inner:
            return [node for k, node in self._choices.get(place, {}).items() if k]
        return [self._node_of_label[label]] if label in self._node_of_label else []

    @cached_property
    def n_derivations(self) -> int:
        return count_derivations(self.graph)


def _counted(combination: Combination) -> list[tuple[str, int]]:
    names = dict.fromkeys(combination, 1)
    return list((names if len(names) == len(combination) else Counter(combination)).items())


def _lists_with(
    lengths: np.ndarray, items: np.ndarray, extras: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lists, given as lengths and items, each with its extra item unless that is negative."""
    has_extra = extras >= 0
    return lengths + has_extra, np.insert(items, np.cumsum(lengths)[has_extra], extras[has_extra])


def _repeated(
    lengths: np.ndarray, items: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`[lists[row] for row in rows]` as one array, and before it where each row starts."""
    starts = np.append(0, np.cumsum(lengths[rows]))
    shifts = np.cumsum(lengths)[rows] - starts[1:]
    return starts, items[np.arange(starts[-1]) + np.repeat(shifts, lengths[rows])]
