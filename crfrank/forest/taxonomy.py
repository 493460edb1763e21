"""Where each label sits in the tree of labels."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from crfrank.errors import InputError, Notice
from crfrank.forest.partial import any_partial, label_set, unknown_in
from crfrank.runtime import limits

LabelSet = tuple[str, ...]
LabelPath = tuple[str, ...]
Ancestors = Mapping[str, Sequence[str]]  # of each label, in a hierarchy with several parents
TaxonomyNode = str | LabelPath  # a label, or the path of an inner node that is none


def lineage(path: LabelPath) -> list[LabelPath]:
    """The path's beginnings, from its first step to the whole."""
    return [path[:depth] for depth in range(1, len(path) + 1)]


@dataclass(frozen=True)
class Taxonomy:
    """Turns a label into its path of steps; the first step is its coarse class.

    With no separator, labels are flat. `declared` lists the paths of a hierarchy that the user
    stated, and also places labels that are given by their last step alone.
    """

    separator: str | None = "."
    declared: tuple[str, ...] = ()

    @classmethod
    def infer(
        cls,
        label_sets: Iterable[LabelSet],
        separator: str | None = ".",
        declared: Iterable[str] | None = None,
    ) -> "Taxonomy":
        """The taxonomy of these sets: flat, if they show that the separator marks no tree."""
        taxonomy = cls(separator or None, tuple(declared or ()))
        if taxonomy.declared or not taxonomy.separator:
            return taxonomy
        for labels in taxonomy._sets_with_an_inner_label(dict.fromkeys(label_sets)):
            if implied := taxonomy._implied(labels):
                warnings.warn(
                    f"{implied[0]!r} is listed together with a label below it, so {separator!r} "
                    "marks no taxonomy: labels are read flat (declare a taxonomy to keep the tree)",
                    Notice,
                    stacklevel=2,
                )
                return cls(separator=None)
        return taxonomy

    def path(self, label: str) -> LabelPath:
        if label not in self._paths:
            self._paths[label] = self._place(label)
        return self._paths[label]

    def classes(self, labels: Iterable[str]) -> tuple[str, ...]:
        """The coarse class of each label, sorted."""
        return tuple(sorted(map(self._class_of, labels)))

    def classes_of_each(self, sets: Iterable[LabelSet]) -> list[tuple[str, ...]]:
        class_of = self._class_of
        return [tuple(sorted(map(class_of, labels))) for labels in sets]

    def nodes(self, labels: Iterable[str]) -> set[LabelPath]:
        """The places of these labels and of all their ancestors."""
        return set().union(*map(self._places_of, labels))

    def name(self, path: LabelPath) -> str:
        """How a node is written, whether or not it occurs as a label."""
        return (self.separator or "").join(path)

    def reduce(self, labels: Sequence[str]) -> LabelSet:
        """The labels in their order, without repeats and without ancestors of another."""
        implied = self._implied(labels) if self.declared else ()
        kept = (label for label in dict.fromkeys(labels) if label not in implied)
        return label_set(kept, unknown_in(labels))

    def reduce_each(self, sets: Sequence[LabelSet]) -> list[LabelSet]:
        distinct = dict.fromkeys(sets)
        repeating = [labels for labels in distinct if len(set(labels)) < len(labels)]
        doubtful = repeating + (self._sets_with_an_inner_label(distinct) if self.declared else [])
        reduced = {labels: self.reduce(labels) for labels in doubtful}
        return list(map(reduced.get, sets, sets) if reduced else sets)

    def inner_labels(self, labels: Iterable[str]) -> set[str]:
        """Those of the labels that have another of them below."""
        return set(self._implied(list(labels)))

    def above(self, labels: Iterable[str]) -> set[LabelPath]:
        """The places that have one of the labels below them."""
        return set().union(*map(self._places_above, labels))

    def settle_unknown(self, sets: Sequence[LabelSet], labels: Iterable[str]) -> list[LabelSet]:
        """The sets with nothing unknown below an inner one of the `labels` that they lack.

        They stay as they are if some set lacks an inner label and has one below it, since then
        the inner label is a class of its own.
        """
        inner = set(map(self.path, self.inner_labels(labels)))
        settled = {}
        for each in dict.fromkeys(sets) if inner and any_partial(sets) else ():
            lacked = inner.difference(map(self.path, (*each, *unknown_in(each))))
            if not lacked.isdisjoint(self.above(each)):
                return list(sets)
            unknown = (x for x in unknown_in(each) if lacked.isdisjoint(self.above([x])))
            settled[each] = label_set(each, unknown)
        return list(map(settled.get, sets, sets) if settled else sets)

    def _sets_with_an_inner_label(self, sets: Collection[LabelSet]) -> list[LabelSet]:
        """The sets with a label that has another of these labels below it."""
        inner = self.inner_labels(set().union(*sets))
        return [labels for labels in sets if not inner.isdisjoint(labels)] if inner else []

    def _implied(self, labels: Sequence[str]) -> list[str]:
        if len(labels) < 2:
            return []
        above = self.above(labels)
        return [label for label in labels if self.path(label) in above]

    def _place(self, label: str) -> LabelPath:
        steps = self._split(label)
        places = self._places_by_last_step.get(label, set())
        if not places or steps in places:
            return steps
        # In `anger.anger` the bare name means the leaf, so only unrelated places are ambiguous.
        deepest = max(places, key=len)
        if any(deepest[: len(place)] != place for place in places):
            choices = " or ".join(sorted(map(self.name, places)))
            raise InputError(f"the label {label!r} could be {choices}: write its whole path")
        return deepest

    def _split(self, label: str) -> LabelPath:
        steps = tuple(label.split(self.separator)) if self.separator else (label,)
        if not all(steps):  # `.net`, `etc.`
            return (label,)
        limits.LABEL_DEPTH.check(len(steps))
        return steps

    @cached_property
    def _class_of(self) -> Callable[[str], str]:
        return cache(lambda label: self.path(label)[0])

    @cached_property
    def _places_of(self) -> Callable[[str], list[LabelPath]]:
        return cache(lambda label: lineage(self.path(label)))

    @cached_property
    def _places_above(self) -> Callable[[str], list[LabelPath]]:
        return cache(lambda label: self._places_of(label)[:-1])

    def __reduce__(self) -> tuple[type["Taxonomy"], tuple[str | None, tuple[str, ...]]]:
        return Taxonomy, (self.separator, self.declared)  # without the caches

    @cached_property
    def _paths(self) -> dict[str, LabelPath]:
        return {}

    @cached_property
    def _places_by_last_step(self) -> dict[str, set[LabelPath]]:
        listed = set(map(self._split, self.declared))
        listed_names = {path[-1] for path in listed}
        places = defaultdict(set)
        for path in listed:
            places[path[-1]].add(path)
            for place in lineage(path[:-1]):
                if place[-1] not in listed_names:
                    places[place[-1]].add(place)
        return dict(places)
