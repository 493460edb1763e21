"""Finding wrong labels: the rows whose sets fit worst, by models that never saw those rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, Unpack

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.misspellings import corrections
from crfrank.experiments.plans import Plan, PlanOptions, plan_for
from crfrank.experiments.reasons import Reasons, reasons_for
from crfrank.experiments.validation import timed_fit, unfitted_copy
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.crf import CRFRanker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks

_SURE = 0.9  # the probability past which a suggestion casts doubt on a label that is new
_LEAST_PROBABILITY = 1e-300  # keeps the doubt finite where a set breaks a rule


class AuditedRow(NamedTuple):
    row: int  # its position in the data
    id: str | int
    labels: LabelSet
    probability: float  # of exactly those labels
    doubt: float  # the log of how much likelier they are by chance than for this row
    suggested: LabelSet
    suggested_probability: float
    reasons: Reasons  # features, and how much they favour the suggested labels over the given
    unseen: LabelSet  # labels that no training row had

    @property
    def is_disputed(self) -> bool:
        return self.doubt > 0 and set(self.suggested) != set(self.labels)


@dataclass(frozen=True, eq=False)
class Audit:
    rows: list[AuditedRow]  # the likeliest labelling error first
    plan: Plan[Dataset]


def audit(
    model: CRFRanker,
    data: Dataset | Plan[Dataset],
    *,
    n_jobs: int = -1,
    **options: Unpack[PlanOptions],
) -> Audit:
    """Rank the rows by doubt. The keywords are those of `cross_validate`.

    A set's probability alone would put every large or rare set first. So it is compared with that
    of drawing the same labels by chance, each as often as it occurs.
    """
    if not isinstance(model, CRFRanker):
        raise InputError(f"an audit needs the set probabilities of a CRFRanker, not {model!r}")
    plan = plan_for(model, data, **options)
    plan.tested.refuse_unknown("an audit judges whole sets")
    model = unfitted_copy(model, plan, n_jobs).set_params(risk=None)  # every row is judged
    if model.combinations == "auto":  # a combination is not wrong for being new
        sets = plan.data.infer_taxonomy().reduce_each([*plan.data.gold, *plan.tested.gold])
        model.set_params(combinations=max(1, *map(len, sets)))
    per_split = run_tasks(partial(_audit_split, model, plan), plan.splits, "fitting", n_jobs)
    return Audit(sorted(plan.in_order(per_split), key=lambda row: -row.doubt), plan)


def _audit_split(
    model: CRFRanker, plan: Plan[Dataset], train: np.ndarray, test: np.ndarray
) -> list[AuditedRow]:
    trained, tested = plan.data[train], plan.tested[test]
    fitted, _ = timed_fit(model, trained)
    taxonomy, instances = fitted.taxonomy_, tested.instances
    given, known = taxonomy.reduce_each(tested.gold), set(fitted.forest_.all_labels)
    known_sets = [tuple(label for label in labels if label in known) for labels in given]
    by_chance = _log_probabilities_by_chance(known_sets, taxonomy.reduce_each(trained.gold))
    probabilities = fitted.set_probabilities(instances, known_sets)
    doubts = by_chance - np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    batches = fitted.map_predictions(lambda batch: batch, instances)
    suggested = [labels for batch in batches for labels in batch.sets]
    of_suggested = [each for batch in batches for each in batch.probabilities or ()]
    unseen = [tuple(label for label in labels if label not in known) for labels in given]
    for at in filter(unseen.__getitem__, range(len(given))):
        # The model cannot weigh a new label, but it can be sure of another in its place.
        is_replaced = not set(suggested[at]) <= set(given[at])
        odds = (1 - _SURE) / max(1 - of_suggested[at], 1 / len(trained))
        against = math.log(max(odds, 1)) if is_replaced else 0.0
        # Without its unseen labels a set may have a size that the forest lacks.
        if against or not probabilities[at]:
            doubts[at] = max(doubts[at], against) if probabilities[at] else against
        probabilities[at] = 0.0
    for at, correction in corrections(fitted, instances, given, trained.gold).items():
        if correction.log_odds > doubts[at]:
            suggested[at], of_suggested[at], doubts[at] = correction
    reasons = reasons_for(fitted, instances, known_sets, suggested)
    rows = []
    for at, row in enumerate(test.tolist()):
        own = row, tested.ids[at], tested.gold[at], float(probabilities[at]), float(doubts[at])
        rows.append(AuditedRow(*own, suggested[at], of_suggested[at], reasons[at], unseen[at]))
    return rows


def _log_probabilities_by_chance(
    sets: Sequence[LabelSet], trained: Sequence[LabelSet]
) -> np.ndarray:
    """For each set, that of drawing its size and then its labels, each as often as in training.

    A declared label may have no row there, and then counts as half of one.
    """
    sizes, labels = Counter(map(len, trained)), Counter(chain.from_iterable(trained))
    total = labels.total()
    return np.array(
        [
            math.log((sizes[len(own)] + 0.5) / len(trained))
            + math.lgamma(len(own) + 1)  # the orders in which they can be drawn
            + sum(math.log((labels[label] or 0.5) / total) for label in own)
            for own in sets
        ]
    )
