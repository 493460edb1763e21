"""The parameters `never` and `requires`, and the training rows that break them."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from crfrank.errors import InputError, Notice
from crfrank.forest.partial import unknown_in
from crfrank.forest.rules import Pair, Rules
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.runtime.strings import listing


def checked_rules(never: Any, requires: Any) -> Rules:
    rules = Rules(_pairs("never", never), _pairs("requires", requires))
    for name in rules.neighbours:
        if broken := rules.broken_by([name], rules.neighbours):
            raise InputError(f"the rules leave no set with {name!r}: it would break '{broken}'")
    return rules


def _pairs(parameter: str, given: Any) -> tuple[Pair, ...]:
    given = () if given is None else given
    if not isinstance(given, list | tuple) or not all(map(_is_pair, given)):
        raise InputError(f"`{parameter}=` takes pairs of top-level classes, as in [('A', 'B')]")
    return tuple((str(first), str(second)) for first, second in given)


def _is_pair(names: Any) -> bool:
    is_two = isinstance(names, list | tuple) and len(names) == 2
    return is_two and all(isinstance(name, str | Integral) for name in names)


def check_classes(rules: Rules, labels: Iterable[str], taxonomy: Taxonomy) -> None:
    classes = set(taxonomy.classes(labels))
    if stray := [name for name in rules.neighbours if name not in classes]:
        raise InputError(
            f"a rule names {stray[0]!r}, which is no top-level class; "
            f"there are {listing(sorted(classes))}"
        )


def broken_rules(
    rules: Rules, sets: Sequence[LabelSet], labels: Iterable[str], taxonomy: Taxonomy
) -> dict[LabelSet, str | None]:
    """For each set, a rule that it breaks even if any of its unknown `labels` are added."""
    if not rules:
        return dict.fromkeys(sets)
    possible = set(labels).intersection
    return {
        each: rules.broken_by(
            taxonomy.classes(each), set(taxonomy.classes(possible(unknown_in(each))))
        )
        for each in set(sets)
    }


def rows_that_break(
    rules: Rules, sets: Sequence[LabelSet], ids: Sequence[Any], taxonomy: Taxonomy
) -> dict[int, str]:
    """For each such row, the rule. A notice names them by their `ids`."""
    broken_by = broken_rules(rules, sets, set().union(*set(sets)), taxonomy)
    broken = {row: rule for row, labels in enumerate(sets) if (rule := broken_by[labels])}
    by_rule = defaultdict(list)
    for row, rule in broken.items():
        by_rule[rule].append(str(ids[row]))
    for rule, names in by_rule.items():
        message = f"these training rows break the rule '{rule}', and are left out: "
        warnings.warn(message + listing(names, 20), Notice, stacklevel=4)
    return broken
