"""Which combinations of coarse classes are allowable, and which get terms of their own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.runtime import limits

# Sorted coarse classes. A class is named once for each fine label that it gives.
Combination = tuple[str, ...]
Wish = str | int | Sequence[Sequence[str]]

_FEWEST_ROWS, _SMALLEST_SHARE = 10, 1 / 200  # of a combination with a column of weights
_MOST_LONERS = 0.5  # the share of rows with a combination of their own that "seen" can bear


@dataclass(frozen=True)
class Allowable:
    """Sets of the `open_sizes` are all allowable; other sets, if their combination is listed."""

    weighted: tuple[Combination, ...]  # listed, with a column of weights
    plain: tuple[Combination, ...]  # listed, with at most an intercept
    open_sizes: tuple[int, ...] = ()

    @property
    def sizes(self) -> list[int]:
        return sorted({*self.open_sizes, *map(len, self.weighted + self.plain)})


def name_combination(combination: Combination) -> str:
    return " + ".join(combination) or "(no label)"


def choose_allowable(
    counts: Mapping[LabelSet, float], taxonomy: Taxonomy, wish: Wish = "auto"
) -> Allowable:
    """The combinations for training sets with these counts.

    `wish` is "seen", "open", "auto" for one of those two, a largest size, or a list.
    """
    seen: Counter[Combination] = Counter()
    for labels, count in counts.items():
        seen[taxonomy.classes(labels)] += count  # type: ignore[assignment]
    total = sum(seen.values())
    if wish == "auto":
        # The rows with a combination of their own estimate how many new rows will have one.
        loners = sum(count for count in seen.values() if count <= 1)
        is_varied = len(seen) > 1 / _SMALLEST_SHARE and loners > _MOST_LONERS * total
        wish = "open" if is_varied else "seen"
    # A class with one label would repeat that label's column.
    paths = set(map(taxonomy.path, set().union(*counts)))
    members = Counter(path[0] for path in paths)
    fewest = max(_FEWEST_ROWS, _SMALLEST_SHARE * total)
    weighted = tuple(
        combination
        for combination, count in sorted(seen.items())
        if count >= fewest and (len(combination) > 1 or any(members[c] > 1 for c in combination))
    )
    if wish == "open" or isinstance(wish, int):
        return Allowable(weighted, (), _open_sizes(seen, wish, len(paths)))
    listed = set(seen) if wish == "seen" else _listed(wish, seen, taxonomy)
    limits.COMBINATIONS.check(len(listed))
    return Allowable(weighted, tuple(sorted(listed.difference(weighted))))


def _open_sizes(seen: Counter[Combination], wish: Wish, labels: int) -> tuple[int, ...]:
    sizes = set(map(len, seen))
    if not isinstance(wish, int):
        return tuple(sorted(sizes))
    if max(sizes) > wish:
        raise InputError(f"combinations allows {wish} labels, but a training row has {max(sizes)}")
    limits.SET_SIZE.check(min(wish, labels))
    return tuple(range(min(*sizes, 1), min(wish, labels) + 1))


def _listed(
    wish: Sequence[Sequence[str]], seen: Counter[Combination], taxonomy: Taxonomy
) -> set[Combination]:
    listed = {taxonomy.classes(classes) for classes in wish}
    if missing := sorted(seen.keys() - listed):
        raise InputError(
            f"the training data have the combination {name_combination(missing[0])}, "
            "which is not in the list of allowable ones"
        )
    return listed
