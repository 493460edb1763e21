"""Rules on which coarse classes a set may have together."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

Pair = tuple[str, str]


@dataclass(frozen=True)
class Rules:
    never: tuple[Pair, ...] = ()  # no set has both
    requires: tuple[Pair, ...] = ()  # a set that has the first has the second

    def __bool__(self) -> bool:
        return bool(self.never or self.requires)

    def needed_by(self, classes: Iterable[str]) -> set[str]:
        """These classes and all that they require, directly or not."""
        needed = added = set(classes)
        while added := {b for a in added for b in self._required.get(a, ())} - needed:
            needed = needed | added
        return needed

    def excluded_by(self, classes: Iterable[str]) -> set[str]:
        return {b for a in classes for b in self._excluded.get(a, ())}

    def broken_by(self, classes: Collection[str], unknown: Collection[str] = ()) -> str | None:
        """A rule that a set with these classes breaks, whichever `unknown` ones are added."""
        if not self:
            return None
        needed = self.needed_by(classes)
        for first in sorted(needed):
            for second in self._required.get(first, ()):
                if second not in classes and second not in unknown:
                    return f"{first} requires {second}"
            for second in self._excluded.get(first, ()):
                if second in needed:
                    return f"{first} never {second}"
        return None

    def completed(self, classes: Collection[str]) -> tuple[str, ...]:
        """A combination together with the classes that it requires and lacks."""
        return tuple(sorted([*classes, *self.needed_by(classes).difference(classes)]))

    @cached_property
    def neighbours(self) -> dict[str, list[str]]:
        """For each class that a rule names, the others that share a rule with it."""
        return _by_first(_both_ways(self.never + self.requires))

    @cached_property
    def _required(self) -> dict[str, list[str]]:
        return _by_first(self.requires)

    @cached_property
    def _excluded(self) -> dict[str, list[str]]:
        return _by_first(_both_ways(self.never))


NO_RULES = Rules()


def _both_ways(pairs: tuple[Pair, ...]) -> list[Pair]:
    return [*pairs, *((second, first) for first, second in pairs)]


def _by_first(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    seconds = defaultdict(list)
    for first, second in dict.fromkeys(pairs):
        seconds[first].append(second)
    return dict(seconds)
