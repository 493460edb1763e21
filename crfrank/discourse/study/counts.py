"""How often each sense and each connective occurs in each group of texts, with intervals."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from crfrank.discourse.corpus.texts import TextKeywords
from crfrank.discourse.study.checked import read_checked
from crfrank.discourse.study.comparisons import Comparisons, compare, trend_chart
from crfrank.discourse.study.forms import Forms, spelling_key
from crfrank.discourse.study.groups import Groups
from crfrank.discourse.study.scanning import Tagging, made_by, only_marked, scan
from crfrank.discourse.study.selection import Conditions, Where, check_senses, split_list
from crfrank.discourse.study.sheets import CONNECTIVE, SENSE, Result, apart_from
from crfrank.discourse.study.sources import Sources
from crfrank.discourse.study.statistics import count_interval
from crfrank.discourse.study.tallies import Key, Question, Tallies
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.errors import InputError, Notice
from crfrank.models.parameters import check_count
from crfrank.reports.plots import Rates, Trends
from crfrank.reports.tables import Table
from crfrank.runtime.files import PathName, path_list
from crfrank.runtime.strings import folded, listing

_MOST_PLOTTED = 12


class Count(NamedTuple):
    group: str  # its values, joined by " / "
    kind: str  # "sense" or "connective"
    name: str
    words: int  # in the group
    found: int
    expected: float | None  # if it was asked for; the rate and its interval then rest on it
    per_1000: float
    low: float
    high: float
    connective: str  # "(all)" for a sense, unless it is crossed with the connectives
    values: tuple[str, ...]  # the group's, one for each attribute in `by`
    documents: int
    corrected: float | None  # if its connectives were sampled; the rate then rests on it
    checked: int | None  # the rows of the sample that corrected it


@dataclass(frozen=True)
class Counts(Result):
    """A row for each group under each sense and then each connective, the most frequent first."""

    keys: Sequence[Key]
    rows: Sequence[Count]

    def compare(self, reference: str | None = None) -> Comparisons:
        """Rate ratios between the groups, or of each to `reference`. A number gets its trend."""
        return compare(self, self.keys, reference)

    def tables(self) -> list[Table]:
        """One of senses, if there are any, and one of connectives."""
        return [self._table(kind) for kind in dict.fromkeys(row.kind for row in self.rows)]

    def chart(self) -> Rates | Trends:
        """The most frequent senses, or without senses, connectives."""
        kind = self.rows[0].kind
        keys = [key for key in self.keys if bool(key.sense) == (kind == SENSE)][:_MOST_PLOTTED]
        unit = f"{self._basis} per 1,000 words".removeprefix("count ")
        if self.groups.numbers:
            return trend_chart(self.groups, keys, self._title(kind), unit)
        series = defaultdict(list)
        for row in self.rows[: len(keys) * len(self.groups.values)]:
            series[row.group].append((row.per_1000, row.low, row.high))
        return Rates(self._title(kind), unit, list(map(self.groups.tallies.label, keys)), series)

    @property
    def _basis(self) -> str:
        tallies = self.groups.tallies
        return (
            "expected " * tallies.question.expected + "corrected " * bool(tallies.samples) + "count"
        )

    @property
    def _group_headers(self) -> list[str]:
        return ["texts" if name == "all" else name for name in self.groups.by]

    @property
    def _count_fields(self) -> dict[str, str]:
        """The fields of `Count` that stand between its names and its rate, by their headers."""
        tallies = self.groups.tallies
        further = ["expected"] * tallies.question.expected
        further += ["checked", "corrected"] * bool(tallies.samples)
        return {"words": "words", "count": "found", **{name: name for name in further}}

    def _figures(self, row: Count) -> list[Any]:
        return [
            *map(row.__getattribute__, self._count_fields.values()),
            row.per_1000,
            row.low,
            row.high,
        ]

    def _table(self, kind: str) -> Table:
        crossed = self._is_crossed and kind == SENSE
        headers = [kind, *[CONNECTIVE] * crossed, *self._group_headers, *self._count_fields]
        cells = [
            [row.name, *[row.connective] * crossed, *row.values, *self._figures(row)]
            for row in self.rows
            if row.kind == kind
        ]
        forms = [form for checked in self.groups.tallies.samples for form in checked.sample.forms]
        note = self._note(
            f"Low and high bound a 95% interval for the {self._basis} per 1,000 words.",
            f"Only uses of {', '.join(dict.fromkeys(forms))} are corrected." * bool(forms),
        )
        return Table(self._title(kind), [*headers, "per 1,000", "low", "high"], cells, note)

    def _long_table(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        """Counts of single files or documents come with their attributes, for a regression."""
        own = ["kind", "name", *[CONNECTIVE] * self._is_crossed, *self._count_fields]
        own += ["per_1000", "low", "high", "documents"]
        by = list(map(folded, self.groups.by))
        shared = dict(zip(self.groups.values, self.groups.shared_attributes(), strict=True))
        names = dict.fromkeys(n for group in shared.values() for n in group if folded(n) not in by)
        names = names if {"file", "document"}.intersection(by) else {}
        rows = (
            [
                *row.values,
                row.kind,
                row.name,
                *[row.connective] * self._is_crossed,
                *self._figures(row),
                row.documents,
                *map(shared[row.values].get, names),
            ]
            for row in self.rows
        )
        return [*apart_from(own, self._group_headers), *own, *apart_from(own, names)], rows


def count_connectives(
    tagger: ConnectiveTagger | None,
    files: PathName | Iterable[PathName],
    *,
    by: str | Sequence[str] = "file",
    connective: str | Sequence[str] | None = None,
    sense: str | Sequence[str] | None = None,
    where: Conditions = None,
    depth: int | None = None,
    cross: bool = False,
    expected: bool = False,
    prepositions: bool = True,
    checked: PathName | Iterable[PathName] = (),
    unit: str = "document",
    most: int | None = None,
    reparse: bool = False,
    jobs: int | None = None,
    **reading: Unpack[TextKeywords],
) -> Counts:
    """Count as `crfrank connectives count` does. Without a tagger, what the files mark counts.

    `by` names attributes of the texts, or "file", "folder", "document" or "all". `connective`,
    `sense` and `where` count only those. `depth` keeps so many steps of a sense, and `cross` counts
    each for each connective. `expected` adds up the senses' probabilities. `checked` is a decided
    concordance, or several. Texts with the same value of `unit` are not taken to be independent.
    `most` keeps that many senses and connectives.
    """
    check_count("depth", depth or 0)
    check_count("most", most or 0)
    if not (by := split_list(by)):
        raise InputError("`by=` takes attributes such as genre, or file, folder, document or all")
    forms = Forms(connective) if connective else None
    question = Question(
        forms, split_list(sense), Where(where), depth or None, cross, expected, prepositions
    )
    samples = [
        read_checked(file, reading.get("encoding", "utf-8")) for file in path_list(checked or ())
    ]
    _check_question(question, tagger, bool(samples))
    sources = Sources(files, reading)
    sources.check_attributes([*by, unit, *question.where.attributes])

    tallies = Tallies(question, samples, tagger.sense_names if tagger else ())
    pieces = scan(sources.pieces(), tallies.sought)
    if tagger:
        pieces = Tagging(
            tagger, question.where, forms and tallies.sought, reparse, int(expected), jobs
        )(pieces)
    for piece in pieces if tagger else only_marked(pieces):
        tallies.add(piece)
    tallies.finish(tagger.training.sentences if tagger else ())
    _report(tallies, tagger)

    groups, keys = Groups(tallies, by, unit), _most_frequent(tallies, most or None)
    origin = [made_by(tagger, tallies.made_by)]
    origin += (f"checked against {len(c.senses):,} rows of {Path(c.file).name}" for c in samples)
    inputs = [*sources.inputs, *(own.file for own in samples)]
    return Counts(
        groups, "; ".join(origin), inputs, keys, [r for k in keys for r in _rows(groups, k)]
    )


def _check_question(question: Question, tagger: ConnectiveTagger | None, is_checked: bool) -> None:
    if question.expected and is_checked:
        raise InputError(
            "`checked=` corrects the counts themselves, so it takes no `expected=True`"
        )
    if tagger and question.expected and not tagger.sense_names:
        raise InputError("this model was trained without senses, so it takes no `expected=True`")
    if tagger and not is_checked:
        check_senses(question.senses, tagger.sense_names)


def _report(tallies: Tallies, tagger: ConnectiveTagger | None) -> None:
    question = tallies.question
    if question.where.written and not tallies.texts:
        raise InputError(f"no text has {' and '.join(question.where.written)}")
    check_senses(question.senses, tallies.senses)
    names = question.forms.names if question.forms else ()
    if unseen := [name for name in names if spelling_key(name) not in tallies.seen_forms]:
        finds = "the model finds" if tagger else "there is"
        warnings.warn(f"{finds} no {listing(unseen)} in these texts", Notice, stacklevel=3)


def _most_frequent(tallies: Tallies, most: int | None) -> list[Key]:
    keys = sorted(tallies.keys, key=lambda key: (-tallies.total(key), tallies.label(key)))
    senses = [key for key in keys if key.sense and not key.form][:most]
    forms = [key for key in keys if key.form and not key.sense][:most]
    if tallies.question.cross:
        crossed = [key for key in keys if key.sense and key.form]
        senses = [
            k for s in senses for k in [s, *[c for c in crossed if c.sense == s.sense][:most]]
        ]
    return [*senses, Key(), *forms]


def _rows(groups: Groups, key: Key) -> Iterable[Count]:
    kind, form = SENSE if key.sense else CONNECTIVE, groups.tallies.spelling(key.form)
    for values, (found, sampled, checked) in zip(groups.values, groups.cells(key), strict=True):
        total, words = sampled.total, int(sampled.words.sum())
        per_1000, low, high = (1000 * count / words for count in (total, *count_interval(sampled)))
        yield Count(
            " / ".join(values),
            kind,
            key.sense or form,
            words,
            found,
            total if groups.tallies.question.expected else None,
            per_1000,
            low,
            high,
            form,
            values,
            len(sampled.words),
            None if checked is None else total,
            checked,
        )
