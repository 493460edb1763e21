"""Which labels cost the most: the rows that miss each, or get it wrongly."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import LabelPath
from crfrank.scoring.metrics import LabelScores, known_part


@dataclass(frozen=True)
class Errors:
    """The rows with one kind of error in one label."""

    rows: list[int] = field(default_factory=list)  # the most confident first
    # The labels on the other side of those rows' errors. None counts the rows without one.
    partners: Counter[str | None] = field(default_factory=Counter)


@dataclass(frozen=True)
class LabelErrors:
    label: str
    scores: LabelScores
    missed: Errors = field(default_factory=Errors)
    added: Errors = field(default_factory=Errors)

    @property
    def cost(self) -> int:
        return len(self.missed.rows) + len(self.added.rows)


def label_errors(outcome: Outcome, labels: Sequence[str] | None = None) -> list[LabelErrors]:
    """For these nodes, or each label in gold or predicted, with the most errors first."""
    taxonomy, scores = outcome.taxonomy, outcome.scores.labels
    if labels is None:
        used = set().union(*map(taxonomy.reduce, {*outcome.gold, *outcome.predicted}))
        labels = sorted(scores.keys() & {taxonomy.name(taxonomy.path(label)) for label in used})
    found = {taxonomy.path(label): LabelErrors(label, scores[label]) for label in labels}

    def outside(own: Sequence[str], nodes: set[LabelPath]) -> list[str | None]:
        paths = map(taxonomy.path, taxonomy.reduce(own))
        return [taxonomy.name(path) for path in paths if path not in nodes] or [None]

    for row in wrong_rows(outcome):
        gold = outcome.gold[row]
        predicted = known_part(gold, outcome.predicted[row], taxonomy)
        wanted, given = taxonomy.nodes(gold), taxonomy.nodes(predicted)
        for path in (wanted ^ given) & found.keys():
            is_missed = path in wanted
            errors = found[path].missed if is_missed else found[path].added
            errors.rows.append(row)
            errors.partners.update(
                outside(predicted, wanted) if is_missed else outside(gold, given)
            )
    return sorted(found.values(), key=lambda each: -each.cost)


def wrong_rows(outcome: Outcome) -> list[int]:
    """The rows whose sets are not exactly right, the most confident first."""
    wrong = np.flatnonzero(~outcome.correct)
    if outcome.probabilities is not None:
        wrong = wrong[np.argsort(-np.asarray(outcome.probabilities)[wrong], kind="stable")]
    return wrong.tolist()
