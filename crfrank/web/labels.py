"""The labels to choose from: those that are declared, and those that some row has."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any
from unicodedata import category

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy, lineage
from crfrank.formats.tables.concordance import one_line
from crfrank.rows.tables.tags import path_separator
from crfrank.runtime import limits
from crfrank.runtime.strings import folded
from crfrank.web.task import AnnotationTask

_LONGEST_NAME = 200


class LabelTree:
    def __init__(
        self, task: AnnotationTask, uses: Mapping[LabelSet, int], further: Iterable[str] = ()
    ) -> None:
        self._task, self.uses, self.descriptions = task, uses, task.descriptions
        names = [*task.declared, *sorted(task.label_names.union(further, *uses), key=folded)]
        self.separator = self._separator_for(names)
        self._split = Taxonomy(self.separator or None)
        # Each node's place among its siblings is that of its first mention.
        first: dict[LabelPath, int] = {}
        for name in names:
            for node in self._nodes_of(name):
                first.setdefault(node, len(first))
        self._paths = sorted(first, key=lambda path: [first[node] for node in lineage(path)])
        self._by_spelling = {tuple(map(folded, path)): path for path in reversed(self._paths)}

    @property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy(self._split.separator, tuple(map(self._split.name, self._paths)))

    def nodes(self) -> list[dict[str, Any]]:
        """In the order of a tree, each with the number of rows that have it or a label below."""
        counts = Counter[LabelPath]()
        for labels, rows in self.uses.items():
            counts.update({node: rows for label in labels for node in self._nodes_of(label)})
        return [
            {
                "name": self._split.name(path),
                "steps": path,
                "count": counts[path],
                "description": self.descriptions.get(self._split.name(path)),
            }
            for path in self._paths
        ]

    def checked(self, typed: Iterable[str]) -> LabelSet:
        """The labels in their usual spelling and order, without those above another."""
        typed = list(map(_checked_name, typed))
        limits.SET_SIZE.check(len(typed))
        for name in typed:
            self._refuse_unmeant_path(name)
        names = [self._task.normalised(name, self.separator) for name in typed]
        split = Taxonomy(self.separator or self._separator_for(names) or None)
        paths = list(dict.fromkeys(self._usual(split.path(name)) for name in names))
        above = {node for path in paths for node in lineage(path)[:-1]}
        return tuple(split.name(path) for path in paths if path not in above)

    def in_usual_order(self, labels: LabelSet, ticked: LabelSet) -> LabelSet:
        """The first label is the primary one, which a model's sets do not show."""
        orders = (own for own in self.uses if len(own) == len(labels) and set(own) == set(labels))
        usual = max(orders, key=self.uses.__getitem__, default=labels)
        return tuple(dict.fromkeys([*(label for label in ticked if label in usual), *usual]))

    def is_within(self, labels: LabelSet, node: str) -> bool:
        """Whether one of the labels is this node, or lies below it."""
        return any(self._split.path(node) in self._nodes_of(label) for label in labels)

    def _refuse_unmeant_path(self, typed: str) -> None:
        """Where dots make paths, training would take `App v2.0` for `0` below `App v2`."""
        if "." not in typed or tuple(map(folded, self._split.path(typed))) in self._by_spelling:
            return
        names = [*map(self._split.name, self._paths), typed]
        if "." not in (self.separator, self._separator_for(names)):
            return
        for name in [typed] if self.separator else names:
            if not all(path_separator([step.strip()]) for step in name.split(">")):
                raise InputError(
                    f"a dot divides these labels into steps, and would divide {name!r} too: "
                    "write the new label without one"
                )

    def _usual(self, path: LabelPath) -> LabelPath:
        for depth in range(len(path), 0, -1):
            if known := self._by_spelling.get(tuple(map(folded, path[:depth]))):
                return known + path[depth:]
        return path

    def _separator_for(self, names: list[str]) -> str | None:
        """As training will find it. None while no label has shown it."""
        if given := self._task.items.separator:
            return given
        found = path_separator(names)
        if given == "" and found == ".":
            return given
        return found if any(found in name for name in names) else None

    def _nodes_of(self, label: str) -> list[LabelPath]:
        return lineage(self._split.path(label))


def _checked_name(typed: str) -> str:
    name = one_line(typed)
    if not name or len(name) > _LONGEST_NAME or any(category(c) in ("Cc", "Cs") for c in name):
        raise InputError(f"a label has 1 to {_LONGEST_NAME} characters, and no control codes")
    return name
