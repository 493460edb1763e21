"""The nodes "choose k labels of any classes" for an open forest with rules.

Classes that rules tie together are decided one by one: the set has this class, or it does not.
Either answer settles some others, and what remains often falls into groups that are not tied.
So a hundred classes that all require one more take two cases, not 2^100. Each class that is taken
also leaves room for fewer labels, and no rule matters among the choices for the last.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from crfrank.errors import InputError
from crfrank.forest.choosing import Chooser
from crfrank.forest.graph import GraphBuilder
from crfrank.forest.rules import Rules
from crfrank.runtime import limits

BySize = dict[int, int]  # a node for each number of labels that is possible
Classes = int  # a set of classes, with a bit for each

_QUICK_CASES = limits.RULE_CASES._replace(most=4_000)


@lru_cache(maxsize=1)
def can_open_quickly(rules: Rules, largest: int) -> bool:
    """Whether the rules make so few cases that an open forest costs little time."""
    named = sorted(rules.neighbours)
    builder = GraphBuilder(len(named))
    chooser = Chooser(builder, [(name,) for name in named])
    try:
        TiedClasses(builder, chooser, rules, named, _QUICK_CASES).choose(largest)
    except InputError:
        return False
    return True


class TiedClasses:
    """In the methods, `room` is the largest number of labels that is asked for."""

    def __init__(
        self,
        builder: GraphBuilder,
        chooser: Chooser,
        rules: Rules,
        classes: Collection[str],
        most_cases: limits.Limit = limits.RULE_CASES,
    ) -> None:
        self._builder, self._chooser, self._most_cases = builder, chooser, most_cases
        given = set(classes)
        possible = {name for name in given if not rules.broken_by([name], given)}
        self._named = sorted(possible & rules.neighbours.keys())
        self._others = sorted(possible.difference(self._named))
        bits = {name: 1 << place for place, name in enumerate(self._named)}

        def as_bits(names: Iterable[str]) -> Classes:
            return sum(bits.get(name, 0) for name in set(names))

        self._neighbours = [as_bits(rules.neighbours[name]) for name in self._named]
        needs = [rules.needed_by([name]) for name in self._named]
        self._needs = list(map(as_bits, needs))
        self._excludes = [as_bits(rules.excluded_by(needed)) for needed in needs]
        self._needed_for = [0] * len(needs)
        for place, needed in enumerate(self._needs):
            for other in _members(needed):
                self._needed_for[other] |= 1 << place
        self._has_needs = sum(1 << place for place, own in enumerate(needs) if len(own) > 1)
        # Each with the room that it was made for.
        self._groups: dict[Classes, tuple[int, BySize]] = {}
        self._untied: dict[Classes, tuple[int, BySize]] = {}

    def choose(self, room: int) -> BySize:
        """The sets that break no rule."""
        others = [self._optional(name, room) for name in self._others]
        return self._product([*others, self._any_of((1 << len(self._named)) - 1, room)], room)

    def _any_of(self, free: Classes, room: int) -> BySize:
        if room == 1:
            needy = _members(free & self._has_needs)
            free -= sum(1 << at for at in needy if (self._needs[at] & free).bit_count() > 1)
        if room <= 1:
            return self._any_untied(free if room else 0, room)
        groups = list(self._split(free))
        untied = self._any_untied(free - sum(groups), room)
        return self._product([untied, *(self._any_tied(group, room) for group in groups)], room)

    def _any_tied(self, group: Classes, room: int) -> BySize:
        if group in self._groups and self._groups[group][0] >= room:
            return self._groups[group][1]
        limits.TIED_CLASSES.check(group.bit_count())
        self._most_cases.check(len(self._groups))
        chosen = max(_members(group), key=lambda at: (group & self._neighbours[at]).bit_count())
        nodes = self._any_of(group & ~self._needed_for[chosen], room)
        present = group & self._needs[chosen]
        if present.bit_count() <= room:
            free = group - present
            for excluded in _members(self._excludes[chosen]):
                free &= ~self._needed_for[excluded]
            parts = [self._at_least_one(self._named[at], room) for at in _members(present)]
            within = self._product([*parts, self._any_of(free, room - len(parts))], room)
            either = {
                size: self._builder.any_pair([nodes[size], within[size]], [self._builder.empty] * 2)
                for size in sorted(nodes.keys() & within.keys())
            }
            nodes = nodes | within | either
        self._groups[group] = room, nodes
        return nodes

    def _any_untied(self, classes: Classes, room: int) -> BySize:
        """They are halved at round places, so that sets which differ little share most nodes."""
        if not classes:
            return {0: self._builder.empty}
        if classes in self._untied and self._untied[classes][0] >= room:
            return self._untied[classes][1]
        first, last = (classes & -classes).bit_length() - 1, classes.bit_length() - 1
        if first == last:
            nodes = self._optional(self._named[first], room)
        else:
            digit = (first ^ last).bit_length() - 1
            lower = classes & (1 << (last >> digit << digit)) - 1
            halves = [self._any_untied(half, room) for half in (lower, classes - lower)]
            nodes = self._product(halves, room)
        self._untied[classes] = room, nodes
        return nodes

    def _split(self, left: Classes) -> Iterator[Classes]:
        """The groups of several classes between which there is no rule."""
        while left:
            group = waiting = left & -left
            left -= group
            while waiting:
                place = waiting.bit_length() - 1
                tied = left & self._neighbours[place]
                group, left, waiting = group | tied, left - tied, waiting - (1 << place) + tied
            if group & group - 1:
                yield group

    def _optional(self, name: str, room: int) -> BySize:
        return {0: self._builder.empty} | self._at_least_one(name, room)

    def _at_least_one(self, name: str, room: int) -> BySize:
        most = min(self._chooser.most((name,)), room)
        return {size: self._chooser.choose((name,), size) for size in range(1, most + 1)}

    def _product(self, parts: list[BySize], room: int) -> BySize:
        if len(parts) == 1:
            return {size: node for size, node in parts[0].items() if size <= room}
        half, empty = len(parts) // 2, self._builder.empty
        first, second = self._product(parts[:half], room), self._product(parts[half:], room)
        if first == {0: empty} or second == {0: empty}:
            return second if first == {0: empty} else first
        product = {0: empty} if 0 in first and 0 in second else {}
        for size in range(1, min(room, max(first, default=0) + max(second, default=0)) + 1):
            if pairs := [(first[k], second[size - k]) for k in sorted(first) if size - k in second]:
                product[size] = self._builder.any_pair(*zip(*pairs, strict=True))
        return product


def _members(classes: Classes) -> Iterator[int]:
    while classes:
        lowest = classes & -classes
        yield lowest.bit_length() - 1
        classes -= lowest
