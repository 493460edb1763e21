"""Whether groups of texts differ: rate ratios and trends, with intervals and p-values."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from crfrank.discourse.study.groups import NO_VALUE, Groups
from crfrank.discourse.study.sheets import CONNECTIVE, SENSE, Result
from crfrank.discourse.study.statistics import (
    Ratio,
    Sampled,
    count_interval,
    holm,
    rate_ratio,
    trend,
)
from crfrank.discourse.study.tallies import Key
from crfrank.errors import InputError, Notice
from crfrank.reports.plots import COLOURS, Ratios, Trend, Trends
from crfrank.reports.tables import Table
from crfrank.runtime.strings import folded, listing, quoted

_MOST_PAIRS = 200
_MOST_PLOTTED, _MOST_PANELS = 12, 6


class Comparison(NamedTuple):
    kind: str  # "sense" or "connective"
    name: str
    connective: str  # as in `Count`
    group: str  # in a trend, such as "year + 10"
    reference: str  # in a trend, "year"
    per_1000: float | None  # None in a trend
    reference_per_1000: float | None
    ratio: float
    low: float
    high: float
    p: float
    p_holm: float  # adjusted for all rows of the result


class _Contrast(NamedTuple):
    group: str
    reference: str
    members: Sequence[int]  # the two groups, or those along a trend
    values: Sequence[float] = ()  # in a trend

    def test(self, groups: Sequence[Sampled]) -> Ratio:
        return (
            trend(groups, self.values, _step(self.values)) if self.values else rate_ratio(*groups)
        )


class _PValue(float):
    def __format__(self, spec: str) -> str:
        return "<0.001" if self < 0.001 else super().__format__(spec)


@dataclass(frozen=True)
class Comparisons(Result):
    """What neither side has at all gets no row."""

    rows: Sequence[Comparison]

    def tables(self) -> list[Table]:
        return [self._table(kind) for kind in dict.fromkeys(row.kind for row in self.rows)]

    def chart(self) -> Ratios:
        """The most frequent senses, or without senses, connectives."""
        rows = [row for row in self.rows if row.kind == self.rows[0].kind]
        ratios: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for row in rows:
            crossed = self._is_crossed and row.kind == SENSE and not row.connective.startswith("(")
            name = row.name + f": {row.connective}" * crossed
            ratios[name][f"{row.group} against {row.reference}"] = row.ratio, row.low, row.high
        names = list(ratios)[:_MOST_PLOTTED]
        contrasts = list(dict.fromkeys(own for name in names for own in ratios[name]))
        if len(contrasts) > len(COLOURS):
            message = f"the plot has the first {len(COLOURS)} of {len(contrasts)} comparisons"
            warnings.warn(
                f"{message}: `where=` or `reference=` choose others", Notice, stacklevel=2
            )
        absent = (math.nan,) * 3
        series = {c: [ratios[n].get(c, absent) for n in names] for c in contrasts[: len(COLOURS)]}
        return Ratios(self._title(rows[0].kind), "rate ratio, with 95% intervals", names, series)

    def _table(self, kind: str) -> Table:
        crossed, has_rates = self._is_crossed and kind == SENSE, self.rows[0].per_1000 is not None
        headers = [kind, *[CONNECTIVE] * crossed, "group", "against"]
        headers += [*["per 1,000", "against"] * has_rates, "ratio", "low", "high", "p", "Holm's p"]
        cells = [
            [
                row.name,
                *[row.connective] * crossed,
                row.group,
                row.reference,
                *[row.per_1000, row.reference_per_1000] * has_rates,
                row.ratio,
                row.low,
                row.high,
                *map(_PValue, (row.p, row.p_holm)),
            ]
            for row in self.rows
            if row.kind == kind
        ]
        note = self._note(
            "Low and high bound a 95% interval for one ratio.",
            f"Holm's p allows for all {len(self.rows):,} comparisons.",
        )
        return Table(self._title(kind), headers, cells, note)

    def _long_table(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        fields = [name for name in Comparison._fields if name != CONNECTIVE or self._is_crossed]
        return fields, ([getattr(row, name) for name in fields] for row in self.rows)


def compare(counts: Result, keys: Sequence[Key], reference: str | None) -> Comparisons:
    groups, tallies = counts.groups, counts.groups.tallies
    contrasts = (
        _trends(groups) if groups.numbers and reference is None else _pairs(groups, reference)
    )
    if not contrasts:
        raise InputError(
            "a test needs two groups, each with two documents or more: choose them with `by=`"
        )
    rows: list[list[Any]] = []
    for key in keys:
        form, cells = tallies.spelling(key.form), groups.cells(key)
        for contrast in contrasts:
            own = [cells[group].sampled for group in contrast.members]
            if any(sampled.total for sampled in own):
                rates = [None] * 2 if contrast.values else [_per_1000(s.total, s) for s in own]
                names = SENSE if key.sense else CONNECTIVE, key.sense or form, form, *contrast[:2]
                rows.append([*names, *rates, *contrast.test(own)])
    if not rows:
        raise InputError("nothing was counted in these groups, so there is nothing to compare")
    adjusted = zip(rows, holm([row[-1] for row in rows]), strict=True)
    found = [Comparison._make([*row, p]) for row, p in adjusted]
    return Comparisons(groups, counts.made_by, counts.inputs, found)


def trend_chart(groups: Groups, keys: Sequence[Key], title: str, unit: str) -> Trends:
    """A panel for each key, with a series for each value of the other attributes."""
    panels: defaultdict[str, dict[str, Trend]] = defaultdict(dict)
    for key in keys[:_MOST_PANELS]:
        cells = groups.cells(key)
        for name, (members, values) in islice(_series(groups).items(), len(COLOURS)):
            own = [cells[group].sampled for group in members]
            rates = [[_per_1000(n, s) for n in (s.total, *count_interval(s))] for s in own]
            panels[groups.tallies.label(key)][name] = Trend(values, rates, _fitted(own, values))
    return Trends(title, groups.by[-1], unit, panels)


def _fitted(groups: Sequence[Sampled], values: Sequence[float]) -> Sequence[tuple[float, float]]:
    total, width = sum(own.total for own in groups), max(values) - min(values)
    if not total or not width or not 0 < (ratio := trend(groups, values, width).ratio) < math.inf:
        return ()
    grid = np.linspace(min(values), max(values), 50)
    at_groups, at_grid = (ratio ** ((np.array(x) - grid[0]) / width) for x in (values, grid))
    scale = 1000 * total / (at_groups @ [own.words.sum() for own in groups])
    return list(zip(grid, scale * at_grid, strict=True))


def _series(groups: Groups) -> dict[str, tuple[list[int], list[float]]]:
    """The groups that differ only in the last attribute, with their numbers."""
    series: defaultdict[str, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
    for group, number in enumerate(groups.numbers or ()):
        if number is not None:
            members, values = series[" / ".join(groups.values[group][:-1])]
            members.append(group)
            values.append(number)
    return series


def _trends(groups: Groups) -> list[_Contrast]:
    contrasts, sizes = [], groups.sizes
    for name, (members, values) in _series(groups).items():
        if len(set(values)) > 1 and sum(sizes[group] for group in members) > 2:
            along = " / ".join(filter(None, (name, groups.by[-1])))
            contrasts.append(_Contrast(f"{along} + {_step(values):g}", along, members, values))
    return contrasts


def _step(values: Sequence[float]) -> float:
    """A power of ten that fits into the range twice or more: a year, a decade or a century."""
    return float(10 ** math.floor(math.log10((max(values) - min(values)) / 2)))


def _pairs(groups: Groups, reference: str | None) -> list[_Contrast]:
    """Groups that differ in one attribute alone."""
    names = [" / ".join(values) for values in groups.values]
    large = [g for g, size in enumerate(groups.sizes) if size > 1]
    if len(large) > 1 and (small := [n for g, n in enumerate(names) if groups.sizes[g] < 2]):
        message = f"a group of one document cannot be tested: {listing(small)}"
        warnings.warn(message, Notice, stacklevel=4)
    large = [group for group in large if NO_VALUE not in groups.values[group]]
    if reference is not None and not any(
        folded(reference) in map(folded, v) for v in groups.values
    ):
        raise InputError(f"no group is {quoted(reference)}: there are {listing(names, 20)}")

    def pairs() -> Iterator[tuple[int, int]]:
        for a, b in combinations(large, 2):
            both = zip(groups.values[a], groups.values[b], strict=True)
            (first, second), *others = (pair for pair in both if pair[0] != pair[1])
            if not others and (reference is None or folded(reference) == folded(second)):
                yield a, b
            elif not others and folded(str(reference)) == folded(first):
                yield b, a

    chosen = list(islice(pairs(), None if reference else _MOST_PAIRS + 1))
    if reference is None and len(chosen) > _MOST_PAIRS:
        raise InputError(f"{len(large):,} groups make too many pairs: name one as `reference=`")
    return [_Contrast(names[a], names[b], (a, b)) for a, b in chosen]


def _per_1000(count: float, sampled: Sampled) -> float:
    return float(1000 * count / sampled.words.sum())
