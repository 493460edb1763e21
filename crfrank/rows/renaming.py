"""New names for labels. Several labels that get one name are merged."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from crfrank.forest.taxonomy import LabelSet
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.schema import ReadOptions, Schema
from crfrank.runtime.strings import folded


class Renaming:
    """Gives a label its new name, or "" to drop it. A renamed node takes those below it along."""

    def __init__(
        self, names: Mapping[str, str], separator: str | None, keep_case: bool = False
    ) -> None:
        self._names, self._separator = names, separator
        self._folded = {} if keep_case else {folded(old): old for old in names}

    @classmethod
    def of(cls, schema: Schema) -> "Renaming":
        return cls(schema.renames, schema.path_separator, schema.keep_case)

    def __call__(self, label: str) -> str:
        if not self._names or (found := self._longest_match(label)) is None:
            return label
        old, below = found
        return self._names[old] and (self._separator or "").join([self._names[old], *below])

    def each(self, labels: Iterable[str]) -> LabelSet:
        return tuple(dict.fromkeys(filter(None, map(self, labels))))

    def unknown(self, unknown: Sequence[LabelSet], sets: Sequence[LabelSet]) -> Sequence[LabelSet]:
        """Each row's unknown labels. A merged label is known once the row has any part of it."""
        if not self._names:
            return unknown
        renamed = {labels: self.each(labels) for labels in set(unknown)}
        rows = zip(unknown, sets, strict=True)
        return [tuple(x for x in renamed[own] if x not in known) for own, known in rows]

    def unmatched(self, labels: Iterable[str]) -> list[str]:
        """The old names that none of these labels has."""
        matched = {found[0] for found in map(self._longest_match, labels) if found}
        return [old for old in self._names if old not in matched]

    def _longest_match(self, label: str) -> tuple[str, list[str]] | None:
        """The old name of the label or its nearest renamed ancestor, and the steps below it."""
        steps = label.split(self._separator) if self._separator else [label]
        for depth in range(len(steps), 0, -1):
            name = (self._separator or "").join(steps[:depth])
            if (old := name if name in self._names else self._folded.get(folded(name))) is not None:
                return old, steps[depth:]
        return None


def renames_for(options: ReadOptions) -> dict[str, str]:
    """Those of the options, and those of training whose old names the model has no use for."""
    trained = options.trained
    kept = {old: new for old, new in trained.renames.items() if old not in trained.labels}
    return kept | dict(options.renames)


def renamed_hierarchy(hierarchy: Hierarchy, renames: Mapping[str, str]) -> Hierarchy:
    """In a hierarchy, a node may also be renamed by its last step alone."""
    if not renames:
        return hierarchy
    separator, step = hierarchy.separator, Renaming(renames, None)
    whole = Renaming(renames, separator)

    def renamed(path: str) -> str:
        if not separator or whole(path) != path:
            return whole(path)
        steps = list(map(step, path.split(separator)))
        return separator.join(steps) if all(steps) else ""

    paths = tuple(dict.fromkeys(filter(None, map(renamed, hierarchy.paths))))
    ancestors: dict[str, LabelSet] = {}
    for label, above in hierarchy.ancestors.items():
        if new := step(label):
            merged = (*ancestors.get(new, ()), *step.each(above))
            ancestors[new] = tuple(name for name in dict.fromkeys(merged) if name != new)
    descriptions = {renamed(path): text for path, text in hierarchy.descriptions.items()}
    descriptions.pop("", None)
    return replace(hierarchy, paths=paths, ancestors=ancestors, descriptions=descriptions)
