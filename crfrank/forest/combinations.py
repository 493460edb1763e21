"""Which combinations of coarse classes are allowable, and which get terms of their own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.partial import Estimates, any_partial, unknown_in
from crfrank.forest.rules import NO_RULES, Rules
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.forest.tied_classes import can_open_quickly
from crfrank.runtime import limits

# Sorted coarse classes. A class is named once for each fine label that it gives.
Combination = tuple[str, ...]
Combinations = str | int | Sequence[Sequence[str]]

_FEWEST_ROWS, _SMALLEST_SHARE = 10, 1 / 200  # of a combination with a column of weights
_MOST_SINGLETONS = 0.5  # past this share of rows with a unique combination, "auto" is open
_LARGEST_WITHOUT_ROWS = 3


@dataclass(frozen=True)
class Allowable:
    """Sets of the `open_sizes` are all allowable; other sets, if their combination is listed.

    No allowable set breaks one of the `rules`.
    """

    weighted: tuple[Combination, ...]  # listed, with a column of weights
    plain: tuple[Combination, ...]  # listed, with at most an intercept
    open_sizes: tuple[int, ...] = ()
    rules: Rules = NO_RULES

    @property
    def sizes(self) -> list[int]:
        return sorted({*self.open_sizes, *map(len, self.weighted + self.plain)})


def name_combination(combination: Combination) -> str:
    return " + ".join(combination) or "(no label)"


def choose_allowable(
    counts: Mapping[LabelSet, float],
    taxonomy: Taxonomy,
    combinations: Combinations = "auto",
    rules: Rules = NO_RULES,
) -> Allowable:
    """The combinations for training sets with these counts, none of which breaks a rule.

    `combinations` is "seen", "open", "auto" for one of those two, a largest size, or a list.
    A partial set has the combination of the labels that it is known to have, but earns it no
    weights: on enron, weights for such fragments cost .02 in Dice.
    """
    if not counts:
        if not isinstance(combinations, str | int):
            return Allowable((), tuple(sorted(_listed(combinations, set(), taxonomy))), (), rules)
        largest = combinations if isinstance(combinations, int) else _LARGEST_WITHOUT_ROWS
        return Allowable((), (), tuple(range(1, largest + 1)), rules)
    seen = count_combinations(counts, taxonomy, rules)
    complete, surely_seen = counts, seen
    if any_partial(counts):
        complete = {labels: count for labels, count in counts.items() if not unknown_in(labels)}
        surely_seen = count_combinations(complete, taxonomy, rules)
    total = sum(seen.values())
    if combinations == "auto":
        # The rows with a combination of their own estimate how many new rows will have one.
        singletons = sum(count for count in seen.values() if count <= 1)
        is_varied = len(seen) > 1 / _SMALLEST_SHARE and singletons > _MOST_SINGLETONS * total
        is_varied = is_varied and can_open_quickly(rules, max(map(len, seen)))
        is_mostly_partial = sum(complete.values()) < total / 2
        combinations = "open" if is_varied or is_mostly_partial else "seen"
    # A class with one label would repeat that label's column.
    paths = set(map(taxonomy.path, set().union(*counts)))
    members = Counter(path[0] for path in paths)
    fewest = max(_FEWEST_ROWS, _SMALLEST_SHARE * total)
    weighted = tuple(
        combination
        for combination, count in sorted(surely_seen.items())
        if count >= fewest and (len(combination) > 1 or any(members[c] > 1 for c in combination))
    )
    if combinations == "open" or isinstance(combinations, int):
        sizes = set(map(len, seen))
        if complete is not counts and combinations == "open":
            sizes = set(range(min(sizes), max(*sizes, _largest_size(counts)) + 1))
        return Allowable(weighted, (), _open_sizes(sizes, combinations, len(paths)), rules)
    listed = set(seen)
    if combinations != "seen":
        listed = _listed(combinations, set(surely_seen), taxonomy)
        listed = {combination for combination in listed if not rules.broken_by(combination)}
    limits.COMBINATIONS.check(len(listed))
    return Allowable(weighted, tuple(sorted(listed.difference(weighted))), (), rules)


def count_combinations(
    counts: Mapping[LabelSet, float], taxonomy: Taxonomy, rules: Rules
) -> dict[Combination, float]:
    combinations = taxonomy.classes_of_each(counts)
    if rules.requires:
        combinations = list(map(rules.completed, combinations))
    seen: dict[Combination, float] = {}
    for combination, count in zip(combinations, counts.values(), strict=True):
        seen[combination] = seen.get(combination, 0) + count
    return seen


def _largest_size(counts: Mapping[LabelSet, float]) -> int:
    """No partial set shows its size, so this is the largest that one of them can expect."""
    expected = Estimates.of(counts, sorted(set().union(*counts))).sizes
    return min(int(np.ceil(expected.max())), limits.SET_SIZE.most)


def _open_sizes(sizes: set[int], combinations: Combinations, labels: int) -> tuple[int, ...]:
    if not isinstance(combinations, int):
        return tuple(sorted(sizes))
    if max(sizes) > combinations:
        raise InputError(
            f"combinations allows {combinations} labels, but a training row has {max(sizes)}"
        )
    limits.SET_SIZE.check(min(combinations, labels))
    return tuple(range(min(*sizes, 1), min(combinations, labels) + 1))


def _listed(
    combinations: Sequence[Sequence[str]], seen: set[Combination], taxonomy: Taxonomy
) -> set[Combination]:
    listed = {taxonomy.classes(classes) for classes in combinations}
    if missing := sorted(seen - listed):
        raise InputError(
            f"the training data have the combination {name_combination(missing[0])}, "
            "which is not in the list of allowable ones"
        )
    return listed
