"""Label sets that leave some labels unknown."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count, repeat
from typing import Any, NamedTuple, Self

import numpy as np


class PartialSet(tuple[str, ...]):
    """The labels that a row is known to have. It may have any of `unknown` too, and no other.

    It equals only another with the same unknown labels, so counting sets keeps the two apart.
    """

    unknown: tuple[str, ...]
    _hash: int

    def __new__(cls, labels: Iterable[str], unknown: tuple[str, ...]) -> Self:
        self = super().__new__(cls, labels)
        self.unknown, self._hash = unknown, hash((tuple(self), unknown))
        return self

    def __eq__(self, other: object) -> bool:
        return unknown_in(other) == self.unknown and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return PartialSet, (tuple(self), self.unknown)

    def __repr__(self) -> str:
        return f"PartialSet({tuple(self)}, unknown={self.unknown})"


def label_set(labels: Iterable[str], unknown: Iterable[str]) -> tuple[str, ...]:
    """A `PartialSet`, or a plain tuple if nothing is unknown."""
    unknown = tuple(unknown)
    return PartialSet(labels, unknown) if unknown else tuple(labels)


def unknown_in(labels: object) -> tuple[str, ...]:
    return labels.unknown if isinstance(labels, PartialSet) else ()


def any_partial(sets: Iterable[object]) -> bool:
    return PartialSet in set(map(type, sets))


def never_absent(sets: Sequence[tuple[str, ...]]) -> dict[str, int]:
    """The labels that some sets have and all the others leave unknown, and how many those are."""
    counts = Counter(sets if any_partial(sets) else ())
    possible = set().union(*map(unknown_in, counts)).intersection(chain.from_iterable(counts))
    for labels in counts:
        possible = possible and possible.intersection((*labels, *unknown_in(labels)))
    return {x: sum(n for own, n in counts.items() if x not in own) for x in sorted(possible)}


def membership(sets: Sequence[Collection[str]], labels: Sequence[str]) -> np.ndarray:
    """(sets, labels): whether each set has each label. Other labels in the sets are ignored."""
    columns, distinct = dict(zip(labels, count())), {id(each): each for each in sets}
    members = map(columns.get, chain.from_iterable(distinct.values()), repeat(len(labels)))
    rows = np.repeat(np.arange(len(distinct)), list(map(len, distinct.values())))
    matrix = np.zeros((len(distinct), len(labels) + 1), bool)
    matrix[rows, np.fromiter(members, np.intp, len(rows))] = True
    places = dict(zip(distinct, count()))
    return matrix[[places[id(each)] for each in sets], :-1]


class Estimates(NamedTuple):
    """What counted sets would be if each unknown label were as frequent as where it is known."""

    rates: np.ndarray  # (labels,)
    sizes: np.ndarray  # (sets,): the expected number of labels

    @classmethod
    def of(cls, counts: Mapping[tuple[str, ...], float], labels: Sequence[str]) -> "Estimates":
        sets, weights = list(counts), np.fromiter(counts.values(), np.float64)
        unknown = membership(list(map(unknown_in, sets)), labels)
        present = np.einsum("s,sl->l", weights, membership(sets, labels))
        known = np.einsum("s,sl->l", weights, ~unknown)
        one_row = min(weights.min(), 1)
        rates = (present + one_row / 2) / (known + one_row)
        return cls(rates, np.einsum("sl,l->s", unknown, rates) + list(map(len, sets)))
