"""Predicted label sets beside the gold ones, whether of rows or of connectives."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.rows.tables.roles import matching
from crfrank.runtime.strings import listing
from crfrank.scoring.bootstrap import Difference, paired_bootstrap
from crfrank.scoring.confidence import CoveragePoint, coverage_curve
from crfrank.scoring.metrics import Metric, Scores, evaluate, row_scores
from crfrank.scoring.ranking import RankingCounts


@dataclass(frozen=True, eq=False)
class Outcome:
    gold: Sequence[LabelSet]
    predicted: Sequence[LabelSet]
    taxonomy: Taxonomy
    probabilities: Sequence[float] | None = None  # of the predicted sets
    groups: Sequence[Hashable] | None = None  # the bootstrap resamples these whole
    prefix: bool = False  # see `scoring.metrics.evaluate`
    ranking: RankingCounts | None = None
    is_foreign: np.ndarray | None = None  # the rows that no least probability lets through
    abstained: np.ndarray | None = None  # under a model's `risk`

    @cached_property
    def scores(self) -> Scores:
        scores = evaluate(self.gold, self.predicted, self.taxonomy, prefix=self.prefix)
        if not (counts := self.ranking):
            return scores
        return replace(
            scores, precision_at=counts.precision_at, average_precision=counts.average_precision
        )

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each set is exactly right."""
        return row_scores(self.gold, self.predicted, self.taxonomy, "equal") == 1

    @cached_property
    def coverage(self) -> list[CoveragePoint]:
        """What `predict --min-probability` would give."""
        assert self.probabilities is not None
        is_foreign = False if self.is_foreign is None else self.is_foreign
        return coverage_curve(np.where(is_foreign, np.nan, self.probabilities), self.correct)

    @cached_property
    def at_risk(self) -> CoveragePoint | None:
        """What a model's `risk` gives, if it answers any row."""
        if self.abstained is None or self.probabilities is None or self.abstained.all():
            return None
        answered = np.where(self.abstained, np.nan, self.probabilities)
        return coverage_curve(answered, self.correct, [float(np.nanmin(answered))])[0]

    def row_scores(self, metric: Metric) -> np.ndarray:
        return row_scores(self.gold, self.predicted, self.taxonomy, metric, prefix=self.prefix)

    def difference(self, reference: "Outcome", metric: Metric, seed: int = 0) -> Difference:
        """How far this outcome lies above another on the same rows."""
        ours, theirs = self.row_scores(metric), reference.row_scores(metric)
        return paired_bootstrap(ours, theirs, self.groups, seed)


def choose_labels(
    which: int | str | Sequence[str],
    gold: Sequence[LabelSet],
    taxonomy: Taxonomy,
    predicted: Sequence[LabelSet] | None = None,
) -> list[str]:
    """So many of the most frequent labels, "all", or those that match names, as in "a,b*"."""
    labels = evaluate(gold, gold if predicted is None else predicted, taxonomy).labels
    names = list(labels)
    if isinstance(which, int) or (isinstance(which, str) and which.isdecimal()):
        frequent = set(sorted(names, key=lambda name: -labels[name].support)[: int(which)])
        return [name for name in names if name in frequent]
    if which == "all":
        return names
    if isinstance(which, str):
        which = [which] if which in names else list(filter(None, map(str.strip, which.split(","))))
    last_steps = [taxonomy.path(name)[-1] for name in names]
    chosen = []
    for pattern in which:
        if not (found := matching(pattern, names) or matching(pattern, last_steps)):
            raise InputError(f"no tested row has the label {pattern!r}; there are {listing(names)}")
        chosen += [names[place] for place in found]
    return list(dict.fromkeys(chosen))
