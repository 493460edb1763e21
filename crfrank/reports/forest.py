"""The forest as a table and as a picture: combinations, their shared choices, and labels."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from crfrank.forest.combinations import Combination, name_combination
from crfrank.forest.forest import Forest
from crfrank.reports.plots import COLOURS, GREY, Chart
from crfrank.reports.tables import Table, shortened

_MOST_COMBINATIONS = 14
_MOST_LABELS = 30
_LONGEST_NAME = 44
_INCHES_PER_CHARACTER, _INCHES_PER_ROW, _INCHES_BETWEEN = 0.075, 0.34, 0.9
_COLOURS = {"OR": COLOURS[0], "AND": COLOURS[1], "label": COLOURS[2], "left out": GREY}
_ROOT, _COMBINATIONS, _CHOICES, _LABELS = range(4)


def describe_forest(forest: Forest) -> dict[str, Any]:
    return {
        "sizes": forest.sizes,
        "open_sizes": [size for size in forest.allowable.open_sizes if size in forest.sizes],
        "combinations_with_weights": list(map(list, forest.allowable.weighted)),
        "other_combinations": list(map(list, forest.allowable.plain)),
        "edges": len(forest.graph.left),
    }


def forest_table(forest: Forest) -> Table:
    facts = describe_forest(forest)
    rows = [
        [
            size,
            sum(len(each) == size for each in facts["combinations_with_weights"]),
            sum(len(each) == size for each in facts["other_combinations"]),
            ("all within the rules" if forest.allowable.rules else "all")
            if size in facts["open_sizes"]
            else "those combinations",
        ]
        for size in forest.sizes
    ]
    note = f"{facts['edges']:,} edges"
    if not forest.is_open:
        note += f" hold {forest.n_derivations:,} label sets"
    headers = ["labels in a set", "combinations with weights", "without", "allowable sets"]
    return Table("Forest", headers, rows, note + ".")


class _Box(NamedTuple):
    layer: int
    text: str
    kind: str


@dataclass
class ForestDrawing(Chart):
    """Nodes in layers from the root on the left to the labels on the right."""

    title: str = "Forest"
    children: defaultdict[_Box, list[_Box]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, forest: Forest) -> "ForestDrawing":
        drawing = cls()
        allowable = forest.allowable
        listed = sorted(allowable.weighted, key=len) + sorted(allowable.plain, key=len)
        shown = sorted(listed[:_MOST_COMBINATIONS], key=lambda each: (len(each), each))
        members = defaultdict(list)
        for label in forest.labels:
            members[forest.taxonomy.path(label)[0]].append(label)
        most_per_class = max(2, _MOST_LABELS // max(len(set().union(*shown)), 1))
        alternatives = [drawing._add(combination, members, most_per_class) for combination in shown]
        if rest := len(listed) - len(shown):
            alternatives.append(_Box(_COMBINATIONS, f"{rest:,} more combinations", "left out"))
        if sizes := describe_forest(forest)["open_sizes"]:
            span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
            free = _Box(_COMBINATIONS, f"any {span} of {len(forest.labels):,} labels", "OR")
            alternatives.append(free)
        drawing.children[_Box(_ROOT, "label set", "OR")] = alternatives
        return drawing

    def _add(
        self, combination: Combination, members: dict[str, list[str]], most_per_class: int
    ) -> _Box:
        node = _Box(_COMBINATIONS, name_combination(combination), "AND")
        has_tree = any(len(labels) > 1 for labels in members.values())
        for name, k in Counter(combination).items():
            labels = [_Box(_LABELS, label, "label") for label in members[name]]
            if len(labels) > most_per_class:
                rest = _Box(
                    _LABELS, f"{len(labels) - most_per_class + 1:,} more in {name}", "left out"
                )
                labels[most_per_class - 1 :] = [rest]
            if has_tree:
                choice = _Box(_CHOICES, f"{k} of {name}", "OR")
                self.children[choice], labels = labels, [choice]
            self.children[node] += labels
        return node

    @property
    def layers(self) -> list[list[_Box]]:
        nodes = dict.fromkeys(
            node for parent, below in self.children.items() for node in (*below, parent)
        )
        root = next(node for node in nodes if node.layer == _ROOT)
        rest = [[node for node in nodes if node.layer == at] for at in (_CHOICES, _LABELS)]
        return [layer for layer in ([root], self.children[root], *rest) if layer]

    @property
    def inches(self) -> tuple[float, float]:
        layers = self.layers
        width = sum(map(_width, layers)) + _INCHES_BETWEEN * (len(layers) - 1)
        return width, _INCHES_PER_ROW * (max(map(len, layers)) + 1)

    def draw(self, axes: Any) -> None:
        width, height = self.inches
        places = self._places(height)
        for node, (left, right, y) in places.items():
            colour = _COLOURS[node.kind]
            axes.barh(y, right - left, 0.24, left, color="white", edgecolor=colour, zorder=2)
            text = shortened(node.text, _LONGEST_NAME)
            axes.text((left + right) / 2, y, text, ha="center", va="center", size=8.5)
            for child in self.children.get(node, ()):
                end, _, end_y = places[child]
                axes.plot([right, end], [y, end_y], color=colour, linewidth=0.7, zorder=1)
        meanings = {"OR": "OR: one of", "AND": "AND: all of", "label": "label"}
        keys = [axes.plot([], [], color=_COLOURS[kind])[0] for kind in meanings]
        axes.legend(keys, meanings.values(), loc="upper left", bbox_to_anchor=(0, 0), ncols=3)
        axes.set(xlim=(-0.02, width + 0.02), ylim=(height, 0), position=(0, 0, 1, 1))
        axes.set_axis_off()

    def _places(self, height: float) -> dict[_Box, tuple[float, float, float]]:
        """Each node's left, right and middle. A choice is placed close to its labels."""
        places: dict[_Box, tuple[float, float, float]] = {}
        right = self.inches[0]
        for layer in reversed(self.layers):
            left = right - _width(layer)
            ys = [height * (row + 0.5) / len(layer) for row in range(len(layer))]
            if layer[0].layer == _CHOICES:
                wanted = {n: fmean(places[child][2] for child in self.children[n]) for n in layer}
                at_labels = sorted(wanted.values())
                layer = sorted(layer, key=wanted.__getitem__)
                ys = at_labels if len(set(at_labels)) == len(at_labels) else ys
            places |= {node: (left, right, y) for node, y in zip(layer, ys, strict=True)}
            right = left - _INCHES_BETWEEN
        return places


def _width(layer: list[_Box]) -> float:
    return 0.2 + _INCHES_PER_CHARACTER * min(max(len(node.text) for node in layer), _LONGEST_NAME)
