"""How far two annotators agree, and a file of the items on which they do not."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.experiments.pairing import Pair, paired_rows
from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy, lineage
from crfrank.formats.answers import refuse_replacing_answers
from crfrank.formats.endings import DECISIONS
from crfrank.formats.items import (
    ANNOTATOR,
    CHOSEN_BY,
    COMMENT,
    COMMENT_BY,
    TIME,
    Items,
    read_items,
)
from crfrank.formats.tables.writing import write_sheet
from crfrank.rows.schema import ReadKeywords
from crfrank.rows.tables.label_cells import why_blanks_look_unlabelled
from crfrank.runtime.files import PathName, refuse_overwriting
from crfrank.runtime.strings import folded
from crfrank.scoring.kappa import Estimate, estimate, kappa_of, mean_of
from crfrank.scoring.metrics import number_distinct, row_scores

NO_LABEL = "(none)"
METRICS = ("kappa", "dice", "equal")


class LabelAgreement(NamedTuple):
    kappa: Estimate
    first: int  # the items to which the first annotator gave this label, or one below it
    second: int
    both: int


class DecidedItem(NamedTuple):
    """An item that both have decided."""

    rows: Pair
    labels: tuple[LabelSet, LabelSet]

    @property
    def is_disputed(self) -> bool:
        return set(self.labels[0]) != set(self.labels[1])


@dataclass(frozen=True, eq=False)
class Agreement:
    names: tuple[str, str]  # of the annotators, or else of their files
    files: tuple[Items, Items]
    decided: Sequence[DecidedItem]
    copied: Sequence[DecidedItem]  # with the labels of the annotators' input; not compared
    estimates: dict[str, list[Estimate]]  # each of `METRICS`, from depth 1 to the finest
    labels: dict[str, LabelAgreement]  # by whole path

    @property
    def kappa(self) -> list[float | None]:
        """By depth, with each distinct set of labels as one category."""
        return self._values("kappa")

    @property
    def dice(self) -> list[float | None]:
        return self._values("dice")

    @property
    def equal(self) -> list[float | None]:
        return self._values("equal")

    @property
    def disagreements(self) -> list[DecidedItem]:
        return [item for item in self.decided if item.is_disputed]

    def to_json(self) -> dict[str, Any]:
        return {
            "annotators": self.names,
            "n": len(self.decided),
            "disagreements": len(self.disagreements),
            **{metric: self._values(metric) for metric in METRICS},
            "intervals": {m: [e.interval for e in self.estimates[m]] for m in METRICS},
            "labels": {
                name: label._asdict() | {"kappa": label.kappa[0], "interval": label.kappa[1]}
                for name, label in self.labels.items()
            },
        }

    def write(self, output: PathName, *, with_agreed: bool = False) -> None:
        """The disagreements, for `annotate` to adjudicate. `with_agreed` adds the other items."""
        refuse_overwriting(output, [items.source for items in self.files])
        refuse_replacing_answers(output)
        first, chosen = self.files[0], self.disagreements
        if with_agreed:
            chosen += [item for item in self.decided if not item.is_disputed] + [*self.copied]
        own = set(map(first.note_column, (ANNOTATOR, COMMENT, TIME)))
        columns = {
            name: [self._cell(name, item) for item in chosen]
            for name in first.copied_columns
            if name not in own and not name.startswith((CHOSEN_BY, COMMENT_BY))
        }
        for side, (name, items) in enumerate(zip(self.names, self.files, strict=True)):
            labels = [first.cell_of(item.labels[side]) for item in chosen]
            columns[first.note_column(CHOSEN_BY + name)] = labels
            if comments := items.column(items.note_column(COMMENT)):
                said = ["".join(comments[row] for row in item.rows[side][:1]) for item in chosen]
                columns[first.note_column(COMMENT_BY + name)] = said
        rows = zip(*columns.values(), strict=True)
        write_sheet(output, list(columns), rows, DECISIONS.by_ending(output), keep_controls=True)

    def _cell(self, column: str, item: DecidedItem) -> str:
        """From the first file that has the item."""
        side = 0 if item.rows[0] else 1
        cells = self.files[side].copied_columns.get(column)
        return cells[item.rows[side][0]] if cells else ""

    def _values(self, metric: str) -> list[float | None]:
        return [found.value for found in self.estimates[metric]]


def agreement(
    first: PathName | Any,
    second: PathName | Any,
    output: PathName | None = None,
    *,
    with_agreed: bool = False,
    seed: int = 0,
    **reading: Unpack[ReadKeywords],
) -> Agreement:
    """Compare two annotators' tables or concordances, as `crfrank agreement` does.

    `output` gets the disagreements. Further keywords are those of `read_dataset`.
    """
    if with_agreed and not output:
        raise InputError("`with_agreed=True` adds to the file of `output=`, so name one")
    files = _read(first, reading), _read(second, reading)
    taxonomy, sets = _with_common_labels(files, reading.get("keep_case", False))
    decided, copied = _decided_and_copied(files, sets)
    pairs, pair_of_item = number_distinct(item.labels for item in decided)
    counts = np.bincount(pair_of_item)
    result = Agreement(
        _names(files),
        files,
        decided,
        copied,
        _by_depth(pairs, counts, taxonomy, seed),
        _by_label(pairs, counts, taxonomy, seed),
    )
    if output:
        result.write(output, with_agreed=with_agreed)
    return result


def _read(source: PathName | Any, reading: ReadKeywords) -> Items:
    """As in training, blanks are empty sets unless they look like unfinished work."""
    items = read_items(source, **reading)
    if all(labels is None for labels in items.labels):
        raise InputError("no row has labels: say where they are with `labels=`", items.source)
    if not items.blank_rows:
        return items
    if cause := why_blanks_look_unlabelled(np.array(items.blank_rows), len(items)):
        advice = "give `blank='unlabelled'` to leave them out, or `blank='empty'` to compare them"
        raise InputError(f"{cause}: {advice}", items.source)
    message = f"{items.source}: {len(items.blank_rows):,} blank label cells are read as empty sets"
    warnings.warn(f"{message} (`blank='unlabelled'` leaves them out)", Notice, stacklevel=3)
    blanks = set(items.blank_rows)
    return replace(items, labels=[() if r in blanks else s for r, s in enumerate(items.labels)])


def _with_common_labels(
    files: Sequence[Items], keep_case: bool
) -> tuple[Taxonomy, list[list[LabelSet | None]]]:
    """Both files' sets with one separator and spelling, and last steps as whole paths."""
    paths = [
        {name: Taxonomy(items.separator).path(name) for name in chain(*filter(None, items.labels))}
        for items in files
    ]
    spelling: dict[LabelPath, str] = {}

    def respelt(path: LabelPath) -> LabelPath:
        key = path if keep_case else tuple(map(folded, path))
        return tuple(spelling.setdefault(key[: n + 1], step) for n, step in enumerate(path))

    separators = {items.separator for items in files if items.separator is not None} or {"."}
    separator = " > " if len(separators) > 1 or "" in separators else separators.pop()
    names = [{name: separator.join(respelt(path)) for name, path in own.items()} for own in paths]
    deep = [{name for name in own.values() if separator in name} for own in names]
    # A file without any path may name the other file's labels by their last steps alone.
    taxonomies = [Taxonomy(separator, () if deep[s] else tuple(deep[1 - s])) for s in (0, 1)]

    @cache
    def translated(labels: LabelSet | None, side: int) -> LabelSet | None:
        placed = (taxonomies[side].path(names[side][name]) for name in labels or ())
        return labels and _most_specific(list(placed), separator)

    sets = [[translated(own, side) for own in items.labels] for side, items in enumerate(files)]
    return Taxonomy(separator), sets


def _most_specific(paths: list[LabelPath], separator: str) -> LabelSet:
    above = {place for path in paths for place in lineage(path[:-1])}
    return tuple(separator.join(path) for path in dict.fromkeys(paths) if path not in above)


def _decided_and_copied(
    files: tuple[Items, Items], sets: list[list[LabelSet | None]]
) -> tuple[list[DecidedItem], list[DecidedItem]]:
    """The items that both have decided, and those whose labels were only copied from the input."""
    annotators = [items.column(items.note_column(ANNOTATOR)) for items in files]
    decided, copied, pairs = list[DecidedItem](), list[DecidedItem](), paired_rows(*files)
    for pair in pairs:
        found = [[own[row] for row in rows] for own, rows in zip(sets, pair, strict=True)]
        if None not in chain(*found):
            first, second = (tuple(dict.fromkeys(chain(*filter(None, own)))) for own in found)
            names = zip(annotators, pair, strict=True)
            is_copy = first == second and all(own and not own[rows[0]] for own, rows in names)
            (copied if is_copy else decided).append(DecidedItem(pair, (first, second)))
    if not decided:
        raise InputError(f"no item is decided both here and in {files[0].source}", files[1].source)
    for side, items in enumerate(files):
        paired = {row for pair in pairs for row in pair[side]}
        for row, name in enumerate(annotators[side] or ()):  # a blind annotator has no copies
            if not name and row not in paired and (labels := sets[side][row]) is not None:
                copied.append(DecidedItem(([], [row]) if side else ([row], []), (labels, labels)))
        compared = [row for item in decided for row in item.rows[side]]
        if left_out := len(items) - len(compared):
            message = f"{left_out:,} of {len(items):,} rows are not decided by both annotators"
            warnings.warn(f"{items.source}: {message}, and are not compared", Notice, stacklevel=3)
    return decided, copied


def _names(files: tuple[Items, Items]) -> tuple[str, str]:
    def annotator(items: Items) -> str:
        names = set(items.column(items.note_column(ANNOTATOR)) or ()) - {""}
        return names.pop() if len(names) == 1 else Path(items.source).stem

    first, second = map(annotator, files)
    return (first, second) if folded(first) != folded(second) else ("A", "B")


SetPairs = Sequence[tuple[LabelSet, LabelSet]]  # the distinct pairs of the annotators' sets


def _by_depth(
    pairs: SetPairs, counts: np.ndarray, taxonomy: Taxonomy, seed: int
) -> dict[str, list[Estimate]]:
    first, second = zip(*pairs, strict=True)
    paths = [list(map(taxonomy.path, labels)) for labels in first + second]
    estimates: dict[str, list[Estimate]] = {metric: [] for metric in METRICS}
    for depth in range(1, max(map(len, chain(*paths)), default=1) + 1):
        _, categories = number_distinct(frozenset(path[:depth] for path in own) for own in paths)
        dice = row_scores(first, second, taxonomy, "dice", depth)
        statistics = kappa_of(*np.split(categories, 2)), mean_of(dice), mean_of(dice == 1)
        for metric, statistic in zip(METRICS, statistics, strict=True):
            estimates[metric].append(estimate(statistic, counts, seed))
    return estimates


def _by_label(
    pairs: SetPairs, counts: np.ndarray, taxonomy: Taxonomy, seed: int
) -> dict[str, LabelAgreement]:
    def nodes(labels: LabelSet) -> set[LabelPath]:
        paths = map(taxonomy.path, labels)
        return {place for path in paths for place in lineage(path)} or {()}

    first, second, both = (Counter[LabelPath]() for _ in range(3))
    for (ours, theirs), rows in zip(pairs, counts.tolist(), strict=True):
        first.update(dict.fromkeys(nodes(ours), rows))
        second.update(dict.fromkeys(nodes(theirs), rows))
        both.update(dict.fromkeys(nodes(ours) & nodes(theirs), rows))
    kappa = kappa_of(np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0]))

    @cache  # rare labels often have the same counts
    def of_counts(a: int, b: int, shared: int) -> LabelAgreement:
        table = np.array([shared, a - shared, b - shared, counts.sum() - a - b + shared])
        return LabelAgreement(estimate(kappa, table, seed), a, b, shared)

    return {
        taxonomy.name(path) or NO_LABEL: of_counts(first[path], second[path], both[path])
        for path in sorted(first | second)
    }
