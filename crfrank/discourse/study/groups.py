"""The documents in groups, each with its counts of one thing at a time."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crfrank.discourse.study.selection import Text, check_attributes
from crfrank.discourse.study.statistics import Sampled
from crfrank.discourse.study.tallies import Key, Tallies, dense
from crfrank.errors import InputError, Notice
from crfrank.rows.tables.cells import finite_number
from crfrank.rows.tables.tags import usual_spellings
from crfrank.runtime.strings import folded, listing, quoted

NO_VALUE = "(none)"
_FEWEST_FOR_TREND = 3  # values


class Cell(NamedTuple):
    """One key in one group."""

    found: int
    sampled: Sampled
    checked: int | None  # the rows that corrected it; None if its form was not sampled


class Groups:
    """`values` has each group's value of each attribute in `by`. Empty texts are in none."""

    def __init__(self, tallies: Tallies, by: Sequence[str], unit: str = "document") -> None:
        self.tallies, self.by = tallies, tuple(by)
        texts, words = tallies.texts, np.array(tallies.words)
        _check_words(texts, words)
        check_attributes(texts, [*by, unit])
        columns = [_column(texts, name) for name in by]
        rows = list(zip(*columns, strict=True))
        self.values = _in_order(row for row, size in zip(rows, words, strict=True) if size)
        place = {row: group for group, row in enumerate(self.values)}
        self._groups = np.array([place.get(row, 0) for row in rows])
        # A text that lacks the unit's attribute is a unit of its own.
        names = [folded(unit) != "document" and text.value(unit) for text in texts]
        units: dict[tuple[int, str | int], int] = {}
        self._units = np.array(
            [
                units.setdefault((group, name or at), len(units))
                for at, (group, name) in enumerate(zip(self._groups, names, strict=True))
            ]
        )
        self._words = np.bincount(self._units, words)
        self._members: list[list[int]] = [[] for _ in self.values]
        for (group, _), at in units.items():
            self._members[group] += [at] * bool(self._words[at])

    @property
    def sizes(self) -> list[int]:
        """The number of units in each group."""
        return list(map(len, self._members))

    @property
    def numbers(self) -> list[float | None] | None:
        """Each group's value of the last attribute, if that is a number with a few values."""
        last = [row[-1] for row in self.values]
        numbers = [None if value == NO_VALUE else _number(value) for value in last]
        is_numeric = numbers.count(None) == last.count(NO_VALUE)
        has_enough = len(set(numbers) - {None}) >= _FEWEST_FOR_TREND
        return numbers if is_numeric and has_enough and self.by[-1] != "document" else None

    def shared_attributes(self) -> list[dict[str, str]]:
        """For each group, the attributes in which all of its texts agree."""
        shared: dict[int, dict[str, str]] = {}
        for text, group, words in zip(
            self.tallies.texts, self._groups, self.tallies.words, strict=True
        ):
            if words:
                own = shared.get(group, text.attributes)
                shared[group] = {k: v for k, v in own.items() if text.attributes.get(k) == v}
        return [shared[group] for group in range(len(self.values))]

    def cells(self, key: Key) -> list[Cell]:
        size, tallies = len(self._units), self.tallies
        found = np.bincount(self._groups, dense(tallies.found.get(key), size))
        counts = np.bincount(self._units, dense(tallies.values.get(key), size))
        if not (correction := tallies.correction(key, self._groups)):
            return [
                Cell(int(found[group]), Sampled(counts[own], self._words[own]), None)
                for group, own in enumerate(self._members)
            ]
        corrected = np.maximum(counts + np.bincount(self._units, correction.change), 0)
        # What was tagged outside the sampled forms stays as it is, and so dilutes the variance.
        means = correction.mean + found - correction.tagged
        checking = correction.variance / np.maximum(means, 1e-9)
        return [
            Cell(
                int(found[group]),
                Sampled(corrected[own], self._words[own], counts[own], float(checking[group])),
                int(correction.rows[group]),
            )
            for group, own in enumerate(self._members)
        ]


def _check_words(texts: Sequence[Text], words: np.ndarray) -> None:
    if not words.any():
        raise InputError("there are no words to count", texts[0].file if texts else None)
    if empty := [text.name for text, size in zip(texts, words, strict=True) if not size]:
        warnings.warn(f"texts without words are left out: {listing(empty)}", Notice, stacklevel=4)


def _column(texts: Sequence[Text], attribute: str) -> list[str]:
    values = [text.value(attribute) or NO_VALUE for text in texts]
    if folded(attribute) == "document":  # two files may use the same ids
        uses = Counter(values)
        return [f"{t.file}:{v}" if uses[v] > 1 else v for t, v in zip(texts, values, strict=True)]
    if lacking := values.count(NO_VALUE):
        counted = f"{lacking:,} of {len(texts):,} texts have no {quoted(attribute)}"
        warnings.warn(f"{counted}, and count as {NO_VALUE}", Notice, stacklevel=4)
    if folded(attribute) in ("file", "folder"):
        return values
    return list(map(usual_spellings(Counter(values), ()).__getitem__, values))


def _in_order(rows: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Numbers ascend. Other values come as the texts have them."""
    distinct = list(dict.fromkeys(rows))
    ranks = []
    for column in zip(*distinct, strict=True):
        values = list(dict.fromkeys(column))
        if all(_number(value) is not None for value in values if value != NO_VALUE):
            values.sort(key=lambda value: _number(value) or 0)
        ranks.append({value: (value == NO_VALUE, at) for at, value in enumerate(values)})
    return sorted(distinct, key=lambda row: [rank[v] for rank, v in zip(ranks, row, strict=True)])


def _number(value: str) -> float | None:
    number = finite_number(value)
    return number if number == number else None
