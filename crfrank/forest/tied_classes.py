"""The nodes "choose k labels of any classes" for an open forest with rules.

Classes that rules tie together are decided one by one: the set has this class, or it does not.
Either answer settles some others, and what remains often falls into groups that are not tied.
So a hundred classes that all require one more take two cases, not 2^100.
"""

from collections.abc import Iterator, Sequence

from crfrank.forest.choosing import Chooser
from crfrank.forest.graph import GraphBuilder
from crfrank.forest.rules import Rules
from crfrank.runtime import limits

BySize = dict[int, int]  # a node for each number of labels that is possible


class TiedClasses:
    def __init__(self, builder: GraphBuilder, chooser: Chooser, rules: Rules, largest: int) -> None:
        self._builder, self._chooser, self._rules, self._largest = builder, chooser, rules, largest
        self._groups: dict[frozenset[str], BySize] = {}
        self._needs: dict[str, set[str]] = {}

    def choose(self, classes: frozenset[str]) -> BySize:
        """The sets over these classes that break no rule, up to the largest size."""
        self._needs = {name: self._rules.needed_by([name]) for name in classes}
        possible = (name for name in classes if not self._rules.broken_by([name], classes))
        return self._any_of(frozenset(possible))

    def _any_of(self, free: frozenset[str], present: Sequence[str] = ()) -> BySize:
        parts = list(map(self._at_least_one, present))
        for group in self._split(free):
            if group not in self._groups:
                self._groups[group] = self._decide(group)
            parts.append(self._groups[group])
        return self._product(parts)

    def _decide(self, group: frozenset[str]) -> BySize:
        rules, needs = self._rules, self._needs
        if len(group) == 1:
            return {0: self._builder.empty} | self._at_least_one(*group)
        limits.TIED_CLASSES.check(len(group))
        limits.RULE_CASES.check(len(self._groups))
        chosen = max(
            sorted(group), key=lambda name: len(group.intersection(rules.neighbours[name]))
        )
        without = self._any_of(frozenset(name for name in group if chosen not in needs[name]))
        present, excluded = group & needs[chosen], rules.excluded_by(needs[chosen])
        free = frozenset(name for name in group - present if excluded.isdisjoint(needs[name]))
        within = self._any_of(free, sorted(present))
        either = {
            size: self._builder.any_pair([without[size], within[size]], [self._builder.empty] * 2)
            for size in sorted(without.keys() & within.keys())
        }
        return without | within | either

    def _split(self, classes: frozenset[str]) -> Iterator[frozenset[str]]:
        """The groups between which there is no rule."""
        left = set(classes)
        for first in sorted(classes):
            group = [first] if first in left else []
            left.discard(first)
            for name in group:  # which grows meanwhile
                group += (tied := left.intersection(self._rules.neighbours.get(name, ())))
                left -= tied
            if group:
                yield frozenset(group)

    def _at_least_one(self, name: str) -> BySize:
        most = min(self._chooser.most((name,)), self._largest)
        return {size: self._chooser.choose((name,), size) for size in range(1, most + 1)}

    def _product(self, parts: list[BySize]) -> BySize:
        if len(parts) < 2:
            return parts[0] if parts else {0: self._builder.empty}
        half = len(parts) // 2
        first, second = self._product(parts[:half]), self._product(parts[half:])
        product = {0: self._builder.empty} if 0 in first and 0 in second else {}
        for size in range(1, self._largest + 1):
            if pairs := [(first[k], second[size - k]) for k in sorted(first) if size - k in second]:
                product[size] = self._builder.any_pair(*zip(*pairs, strict=True))
        return product
