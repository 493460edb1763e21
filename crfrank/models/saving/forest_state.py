"""A forest in a model file: its labels and what is allowable, from which it is built again."""

from itertools import chain
from typing import Any

from crfrank.forest.combinations import Allowable
from crfrank.forest.forest import Forest
from crfrank.forest.rule_settings import checked_rules
from crfrank.forest.taxonomy import Taxonomy
from crfrank.runtime.state import State, expect


def forest_to_state(forest: Forest) -> State:
    allowable = forest.allowable
    return {
        "labels": forest.all_labels,
        "inner_is_own": forest.labels == forest.all_labels,
        "weighted": allowable.weighted,
        "plain": allowable.plain,
        "open_sizes": allowable.open_sizes,
        "never": allowable.rules.never,
        "requires": allowable.rules.requires,
    }


def forest_from_state(state: State, labels: list[str], taxonomy: Taxonomy) -> Forest:
    weighted, plain = (tuple(map(tuple, state[key])) for key in ("weighted", "plain"))
    expect(all(map(is_combination, chain(weighted, plain))), "combinations")
    sizes = tuple(state["open_sizes"])
    expect(all(type(size) is int and size >= 0 for size in sizes), "sizes")
    allowable = Allowable(weighted, plain, sizes, checked_rules(state["never"], state["requires"]))
    forest = Forest(labels, taxonomy, allowable, bool(state["inner_is_own"]))
    expect(forest.sizes[-1] > 0, "sizes")
    return forest


def is_combination(classes: Any) -> bool:
    is_list = isinstance(classes, list | tuple | set | frozenset)
    return is_list and all(isinstance(name, str) for name in classes)
