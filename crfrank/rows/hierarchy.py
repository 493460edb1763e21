"""A hierarchy of labels that a file declares."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet, lineage
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import quoted

Edge = tuple[str | None, str]  # parent and child; a root has no parent


@dataclass(frozen=True)
class Hierarchy:
    """A tree has its paths. Any other graph has each label's ancestors, and no separator."""

    separator: str | None
    paths: tuple[str, ...] = ()
    ancestors: Mapping[str, LabelSet] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by path, or by name in a graph

    @classmethod
    def from_edges(cls, edges: Iterable[Edge], source: PathName) -> "Hierarchy":
        parents: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for parent, child in edges:
            parents[child].update({parent: None} if parent else {})
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise InputError(f"{quoted(error.args[1][0])} is its own ancestor", source) from None
        limits.LABELS.check(len(order), source)
        is_tree = all(len(above) < 2 for above in parents.values())
        ancestors: dict[str, LabelSet] = {}
        for label in order:
            above = (name for parent in parents[label] for name in (*ancestors[parent], parent))
            ancestors[label] = tuple(dict.fromkeys(above))
            limit = limits.LABEL_DEPTH if is_tree else limits.SET_SIZE
            limit.check(len(ancestors[label]) + 1, source)
        if not is_tree:
            shared = next(label for label in order if len(parents[label]) > 1)
            warnings.warn(
                f"{source}: the hierarchy is not a tree ({quoted(shared)} has several parents), "
                "so labels are read flat, each together with its ancestors",
                Notice,
                stacklevel=2,
            )
            return cls(None, ancestors=ancestors)
        names = "\n".join(order)
        separator = next((s for s in (".", "/", " > ") if s.strip() not in names), " → ")
        return cls(separator, tuple(separator.join((*ancestors[n], n)) for n in order))

    def written_with(self, separator: str) -> "Hierarchy":
        """The same tree, for labels whose paths have this separator."""
        if not self.separator:
            return self
        new = {path: path.replace(self.separator, separator) for path in self.paths}
        descriptions = {new[path]: text for path, text in self.descriptions.items()}
        return Hierarchy(separator, tuple(new.values()), descriptions=descriptions)

    def to_dict(self) -> dict[str, str | None]:
        """Each path with its description, as an estimator's `taxonomy=` takes them."""
        return {path: self.descriptions.get(path) for path in self.paths or self.ancestors}

    @property
    def names(self) -> list[str]:
        """Every way to write a node: as its last step, or as its path."""
        if not self.separator:
            return list(self.ancestors)
        names = []
        for path in self.paths:
            steps = path.split(self.separator)
            names += steps + list(map(self.separator.join, lineage(tuple(steps))))
        return names
