"""How often each sense and each connective occurs in each file or folder, with intervals."""

import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from scipy.special import gammaincinv, ndtri, stdtrit

from crfrank.discourse.corpus.inputs import InputFormat
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.mentions import forms_in
from crfrank.discourse.corpus.texts import Texts
from crfrank.discourse.lexicon.taxonomies import prefixes
from crfrank.discourse.tagger.streaming import tag_pieces
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Relation, is_word
from crfrank.discourse.writers.documents import json_values
from crfrank.errors import InputError, Notice
from crfrank.formats.endings import COUNTS, CountFormat
from crfrank.formats.tables.writing import write_sheet
from crfrank.formats.text import open_output, source_name
from crfrank.models.parameters import check_choice, check_count
from crfrank.reports.plots import Rates
from crfrank.reports.tables import Table
from crfrank.rows.schema import SHEETS
from crfrank.runtime.files import PathName, refuse_overwriting
from crfrank.runtime.strings import folded, listing

Grouping = Literal["file", "folder", "all"]
Key = tuple[str, str]  # "sense" or "connective", and which

SENSE, CONNECTIVE = "sense", "connective"
TOTAL = "(all)"  # in place of a connective, and of a file or folder

_MOST_PLOTTED = 12
_TAIL = 0.025


class Count(NamedTuple):
    group: str  # the file or folder
    kind: str  # "sense" or "connective"
    name: str
    words: int  # in the group
    found: int
    expected: float | None  # if it was asked for; the rate and its interval then rest on it
    per_1000: float
    low: float
    high: float


@dataclass
class _FileCounts:
    words: int = 0
    found: Counter[Key] = field(default_factory=Counter)
    expected: Counter[Key] = field(default_factory=Counter)


@dataclass(frozen=True)
class Counts:
    """A row for each group under each sense and then each connective, the most frequent first."""

    rows: Sequence[Count]
    by: Grouping
    is_expected: bool
    files: Sequence[PathName]

    def write(self, output: PathName | None = None, to: CountFormat | None = None) -> None:
        """In the format `to`, or that of the name's ending, or as text to standard output."""
        to = COUNTS.choose(output, to)
        refuse_overwriting(output, self.files)
        if to in SHEETS:
            header = [self._group_header, "kind", "name", "words", "count"]
            header += [*["expected"] * self.is_expected, "per_1000", "low", "high"]
            cells = ([_rounded(c) for c in row if c is not None] for row in self.rows)
            write_sheet(output, header, cells, to)
            return
        style: Any = to
        with open_output(output) as stream:
            stream.write("\n\n".join(table.render(style) for table in self.tables()) + "\n")

    def tables(self) -> list[Table]:
        """One of senses, if the model has any, and one of connectives."""
        return [self._table(kind) for kind in dict.fromkeys(row.kind for row in self.rows)]

    def chart(self) -> Rates:
        """The most frequent senses, or without senses, connectives."""
        rows = [row for row in self.rows if row.kind == self.rows[0].kind]
        names = list(dict.fromkeys(row.name for row in rows))[:_MOST_PLOTTED]
        series = defaultdict(list)
        for row in rows:
            if row.name in names:
                series[row.group].append((row.per_1000, row.low, row.high))
        unit = f"{'expected ' * self.is_expected}per 1,000 words"
        return Rates(self._title(rows[0].kind), unit, names, series)

    @property
    def _group_header(self) -> str:
        return "texts" if self.by == "all" else self.by

    def _title(self, kind: str) -> str:
        return f"{kind.capitalize()}s" + f" by {self.by}" * (self.by != "all")

    def _table(self, kind: str) -> Table:
        headers = [kind, self._group_header, "words", "count", *["expected"] * self.is_expected]
        cells = [
            [row.name, row.group, *(cell for cell in row[3:] if cell is not None)]
            for row in self.rows
            if row.kind == kind
        ]
        rate = "expected count" if self.is_expected else "count"
        note = f"Low and high bound a 95% interval for the {rate} per 1,000 words."
        return Table(self._title(kind), [*headers, "per 1,000", "low", "high"], cells, note)


def _rounded(cell: Any) -> Any:
    return round(cell, 4) if isinstance(cell, float) else cell


def count_connectives(
    tagger: ConnectiveTagger,
    files: PathName | Iterable[PathName],
    *,
    by: Grouping = "file",
    connective: str | Sequence[str] | None = None,
    depth: int | None = None,
    expected: bool = False,
    most: int | None = None,
    format: InputFormat | None = None,
    encoding: str = "utf-8",
    reparse: bool = False,
    jobs: int | None = None,
) -> Counts:
    """Tag files and folders, and count as `crfrank connectives count` does.

    `connective` counts only those, and their senses. `depth` keeps so many steps of a sense.
    `expected` adds up each sense's probabilities. `most` keeps that many senses and connectives.
    """
    check_choice("by", by, get_args(Grouping))
    check_count("depth", depth or 0)
    check_count("most", most or 0)
    if expected and not tagger.sense_names:
        raise InputError("this model was trained without senses, so it takes no `expected=True`")
    forms = forms_in(connective or ())
    texts = Texts(files, format=format, encoding=encoding)
    sources = texts.files
    parts = tag_pieces(
        tagger.without_learned_arguments(),
        texts.pieces(),
        partial(_piece_counts, forms, depth or None),
        reparse=reparse,
        top=int(expected),
        keep_lines=False,
        n_jobs=jobs or -1,
    )
    counted = _by_file(json_values(parts), sources)
    groups = defaultdict(list)
    for file, own in counted.items():
        groups[{"file": file, "folder": str(Path(file).parent), "all": TOTAL}[by]].append(own)
    keys = _most_frequent(counted.values(), most)
    seen = {folded(name) for own in counted.values() for _, name in own.found}
    if unseen := [form for form in forms if form not in seen]:
        warnings.warn(f"the model finds no {listing(unseen)} in these texts", Notice, stacklevel=2)
    rows = [_count(group, key, own, expected) for key in keys for group, own in groups.items()]
    return Counts(rows, by, expected, sources)


def _piece_counts(forms: Sequence[str], depth: int | None, piece: Piece) -> str:
    """A line of JSON: the file, its words, and what each connective adds to the counts."""
    document = piece.document
    # The parts of a contraction such as "im" are one word, and share their span.
    words = len({span for token, span in enumerate(document.spans) if is_word(document, token)})
    items: list[tuple[str, str, int, float]] = []
    for relation in document.relations:
        form = document.form(relation.connective)
        if not forms or folded(form) in forms:
            items += [(CONNECTIVE, TOTAL, 1, 1), (CONNECTIVE, form, 1, 1)]
            items += [
                (SENSE, prefixes(sense)[:depth][-1], sense in relation.senses, probability)
                for sense, probability in _sense_probabilities(relation).items()
            ]
    return json.dumps([piece.file, words, items]) + "\n"


def _sense_probabilities(relation: Relation) -> Mapping[str, float]:
    """Each sense's probability, or without marginals, 1 for those that were chosen."""
    if not relation.marginals:
        return dict.fromkeys(relation.senses, 1.0)
    # The marginal of a sense such as Temporal includes those below it, which count on their own.
    probabilities = dict(relation.marginals)
    for sense in sorted(probabilities, reverse=True):
        for above in filter(probabilities.__contains__, prefixes(sense)[:-1]):
            probabilities[above] = max(probabilities[above] - probabilities[sense], 0.0)
    return probabilities


def _by_file(pieces: Iterable[Any], sources: Sequence[PathName]) -> dict[str, _FileCounts]:
    counted = {source_name(source): _FileCounts() for source in sources}
    for file, words, items in pieces:
        own = counted[file]
        own.words += words
        for kind, name, found, expected in items:
            own.found[kind, name] += found
            own.expected[kind, name] += expected
    empty = [file for file, own in counted.items() if not own.words]
    if len(empty) == len(counted):
        raise InputError("there are no words to count", next(iter(empty), None))
    if empty:
        warnings.warn(f"files without words are left out: {listing(empty)}", Notice, stacklevel=3)
    return {file: own for file, own in counted.items() if own.words}


def _most_frequent(counted: Iterable[_FileCounts], most: int | None) -> list[Key]:
    totals = Counter[Key]()
    for own in counted:
        totals.update(own.expected)
    del totals[CONNECTIVE, TOTAL]
    keys = sorted(totals, key=lambda key: (-totals[key], key))
    senses, forms = (
        [k for k in keys if k[0] == kind][: most or None] for kind in (SENSE, CONNECTIVE)
    )
    return [*senses, (CONNECTIVE, TOTAL), *forms]


def _count(group: str, key: Key, files: Sequence[_FileCounts], is_expected: bool) -> Count:
    counts, sizes = [own.expected[key] for own in files], [own.words for own in files]
    total, words = float(sum(counts)), sum(sizes)
    rates = (1000 * count / words for count in (total, *count_interval(counts, sizes)))
    found = sum(own.found[key] for own in files)
    return Count(group, *key, words, found, total if is_expected else None, *rates)


def count_interval(counts: Sequence[float], words: Sequence[int]) -> tuple[float, float]:
    """A 95% interval for the total of these texts' counts.

    For one text it is Poisson's exact interval. Texts differ more than Poisson's law allows, so for
    several, the counts are taken in units of the dispersion: the variance between the texts, times
    Student's correction for having few of them, over the total.
    """
    total, texts, dispersion = sum(counts), len(counts), 1.0
    if total and texts > 1:
        rate = total / sum(words)
        squares = sum((count - rate * size) ** 2 for count, size in zip(counts, words, strict=True))
        correction = texts / (texts - 1) * (stdtrit(texts - 1, _TAIL) / ndtri(_TAIL)) ** 2
        dispersion = max(1.0, correction * squares / total)
    events = total / dispersion
    low = gammaincinv(events, _TAIL) if total else 0.0
    return float(dispersion * low), float(dispersion * gammaincinv(events + 1, 1 - _TAIL))
