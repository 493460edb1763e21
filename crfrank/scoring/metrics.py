"""Dice and exact match ("equal") at each depth of the taxonomy, and scores per label."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise, repeat
from typing import Any, Literal

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.forest.partial import any_partial, unknown_in
from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy, lineage

Metric = Literal["dice", "equal"]
METRIC_NAMES: dict[Metric, str] = {"dice": "Dice", "equal": "equal"}
_Places = Callable[[LabelPath], Iterable[LabelPath]]  # where in the taxonomy a label counts


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    support: int  # rows that have the label in gold

    @classmethod
    def from_counts(cls, hits: int, gold: int, predicted: int) -> "LabelScores":
        return cls(
            precision=hits / max(predicted, 1),
            recall=hits / max(gold, 1),
            f1=2 * hits / max(gold + predicted, 1),
            support=gold,
        )


@dataclass(frozen=True)
class Scores:
    n: int
    dice: list[float]  # from depth 1 to the finest
    equal: list[float]
    micro_f1: float  # both averages are over the labels in gold or predicted, without ancestors
    macro_f1: float
    labels: dict[str, LabelScores]  # by whole path; an inner node counts the labels below it
    # From a model's probabilities, if it has any: see `scoring.ranking`.
    precision_at: dict[int, float] | None = None
    average_precision: float | None = None

    def at(self, metric: Metric, depth: int | None = None) -> float:
        """The score at a depth; by default, and past the deepest label, at the finest."""
        by_depth = self.dice if metric == "dice" else self.equal
        return by_depth[:depth][-1]

    def f1(self, label: str) -> float:
        return self.labels[label].f1 if label in self.labels else 0.0

    def to_json(self) -> dict[str, Any]:
        document = {name: value for name, value in vars(self).items() if value is not None}
        if self.precision_at:
            document["precision_at"] = {str(k): share for k, share in self.precision_at.items()}
        return document | {"labels": {name: vars(own).copy() for name, own in self.labels.items()}}


def evaluate(
    gold: Sequence[LabelSet],
    predicted: Sequence[LabelSet],
    taxonomy: Taxonomy,
    *,
    prefix: bool = False,
) -> Scores:
    """Score predicted sets against gold ones. A label that gold leaves unknown counts neither way.

    `prefix` gives Dice and equal as Versley (2011) computed them: a predicted label is right if
    a gold label is a prefix of it, and labels that coincide at a depth are not merged.
    """
    if not len(gold):
        raise InputError("there are no rows to score")
    pairs = _Pairs(gold, predicted, taxonomy)
    finest = max(map(len, pairs.paths), default=1)
    dice = [pairs.dice(depth, prefix) for depth in range(1, finest + 1)]
    given, with_ancestors = pairs.tally(lambda path: [path]), pairs.tally(lineage)
    totals = [sum(counts[column] for counts in given.values()) for column in range(3)]
    f1s = [LabelScores.from_counts(*counts).f1 for counts in given.values()]
    return Scores(
        n=len(gold),
        dice=[float(np.average(scores, weights=pairs.counts)) for scores in dice],
        equal=[float(np.average(scores == 1, weights=pairs.counts)) for scores in dice],
        micro_f1=LabelScores.from_counts(*totals).f1,
        macro_f1=sum(f1s) / max(len(f1s), 1),
        labels={
            taxonomy.name(path): LabelScores.from_counts(*counts)
            for path, counts in with_ancestors.items()
        },
    )


def row_scores(
    gold: Sequence[LabelSet],
    predicted: Sequence[LabelSet],
    taxonomy: Taxonomy,
    metric: Metric,
    depth: int | None = None,
    *,
    prefix: bool = False,
) -> np.ndarray:
    """Each row's Dice or equal, with paths cut to `depth` steps (by default, whole)."""
    if metric not in ("dice", "equal"):
        raise InputError(f"the metric must be 'dice' or 'equal', not {metric!r}")
    pairs = _Pairs(gold, predicted, taxonomy)
    dice = pairs.dice(depth, prefix)[pairs.of_row]
    return dice if metric == "dice" else (dice == 1).astype(float)


def number_distinct(items: Iterable[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct items in order of appearance, and each item's place among them."""
    places: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, items), np.int64)
    return list(places), codes


def indicator(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    """The 0/1 matrix with these columns in each row."""
    return _rows_of_ones(np.fromiter(chain.from_iterable(rows), np.int64), map(len, rows), width)


class _Pairs:
    """The distinct pairs of a gold and a predicted set, which are far fewer than the rows."""

    def __init__(
        self, gold: Sequence[LabelSet], predicted: Sequence[LabelSet], taxonomy: Taxonomy
    ) -> None:
        if len(gold) != len(predicted):
            raise InputError(f"{len(gold)} gold sets, but {len(predicted)} predicted ones")
        if any_partial(gold):
            predicted = list(map(known_part, gold, predicted, repeat(taxonomy)))
        sets, codes = number_distinct(map(tuple, [*gold, *predicted]))
        sets = taxonomy.reduce_each(sets)
        self.paths, columns = number_distinct(map(taxonomy.path, chain.from_iterable(sets)))
        self._members = _rows_of_ones(columns, map(len, sets), len(self.paths))
        keys = codes[: len(gold)] * len(sets) + codes[len(gold) :]
        keys, self.of_row, self.counts = np.unique(keys, return_inverse=True, return_counts=True)
        self._gold, self._predicted = np.divmod(keys, len(sets))

    def dice(self, depth: int | None, prefix: bool) -> np.ndarray:
        if prefix:
            gold, predicted = self._listed(depth)
            hits = np.array(list(map(_prefix_matches, gold, predicted)))
            sizes = np.add(list(map(len, gold)), list(map(len, predicted)))
        else:
            _, marks = self._marked(lambda path: [path[:depth]])
            hits, in_gold, in_predicted = (own.sum(axis=1) for own in marks)
            sizes = in_gold + in_predicted
        return np.where(sizes == 0, 1.0, 2 * hits / np.maximum(sizes, 1))

    def tally(self, places_of: _Places) -> dict[LabelPath, list[int]]:
        """Per place, in tree order: the rows that have it on both sides, in gold, and predicted."""
        places, marks = self._marked(places_of)
        rows = np.column_stack([self.counts @ own for own in marks])
        return dict(sorted(zip(places, rows.tolist(), strict=True)))

    def _marked(self, places_of: _Places) -> tuple[list[LabelPath], list[sparse.csr_array]]:
        """The places, and (pairs, places) matrices: on both sides, in gold, and predicted."""
        of_paths = [list(places_of(path)) for path in self.paths]
        places, columns = number_distinct(chain.from_iterable(of_paths))
        marks = self._members @ _rows_of_ones(columns, map(len, of_paths), len(places)) > 0
        gold, predicted = marks[self._gold], marks[self._predicted]
        return places, [gold * predicted, gold, predicted]

    def _listed(self, depth: int | None) -> list[list[list[LabelPath]]]:
        """Each pair's gold paths, and its predicted ones. Those that coincide are not merged."""
        cut, columns = [path[:depth] for path in self.paths], self._members.indices.tolist()
        sets = [[cut[at] for at in set(columns[a:b])] for a, b in pairwise(self._members.indptr)]
        return [[sets[at] for at in side.tolist()] for side in (self._gold, self._predicted)]


def known_part(gold: LabelSet, predicted: LabelSet, taxonomy: Taxonomy) -> LabelSet:
    """The predicted labels that gold can judge. An unknown one stands for a gold label above it."""
    unknown, judged = unknown_in(gold), []
    for label in predicted:
        if label in unknown:
            above = taxonomy.above([label])
            judged += [own for own in gold if taxonomy.path(own) in above]
        else:
            judged.append(label)
    return tuple(judged)


def _rows_of_ones(columns: np.ndarray, lengths: Iterable[int], width: int) -> sparse.csr_array:
    ends = np.cumsum([0, *lengths])
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(ends) - 1, width))


def _prefix_matches(gold: Sequence[LabelPath], predicted: Sequence[LabelPath]) -> int:
    """Pair each gold path with one predicted path at or below it, the longest gold path first."""
    unmatched = list(predicted)
    for wanted in sorted(gold, key=len, reverse=True):
        if match := next((path for path in unmatched if path[: len(wanted)] == wanted), None):
            unmatched.remove(match)
    return len(predicted) - len(unmatched)
