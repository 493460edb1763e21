"""The score at every value of the multi-label bias, from one fit per split."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.answers import Answers
from crfrank.experiments.plans import Plan, PlanOptions, plan_for
from crfrank.experiments.validation import CrossValidation, timed_fit, unfitted_copy
from crfrank.models.crf import CRFRanker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.bias import BiasCurve, BiasScores
from crfrank.scoring.bootstrap import Difference, paired_bootstrap
from crfrank.scoring.folds import Split
from crfrank.scoring.metrics import METRIC_NAMES, Metric

_HOLDOUT_PARTS = 10


@dataclass(frozen=True, eq=False)
class Sweep:
    metric: Metric  # what the bias was chosen for
    curves: dict[Metric, BiasCurve]
    several: BiasCurve  # the share of rows that get more than one label
    bias: float  # chosen on all tested rows
    unbiased: CrossValidation
    held_out: dict[Metric, float]  # each part of those rows with the bias that the others chose
    gains: dict[Metric, Difference]  # of `held_out` over a bias of 0

    def to_json(self, biases: np.ndarray) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "bias": self.bias,
            "unbiased": {metric: float(curve.at(0)) for metric, curve in self.curves.items()},
            "held_out": self.held_out,
            "gain": {metric: gain._asdict() for metric, gain in self.gains.items()},
            "curve": {
                "bias": biases.tolist(),
                **{metric: curve.at(biases).tolist() for metric, curve in self.curves.items()},
                "several": self.several.at(biases).tolist(),
            },
        }


def sweep(
    model: CRFRanker,
    data: Dataset | Plan[Dataset],
    *,
    metric: Metric = "dice",
    n_jobs: int = -1,
    probabilities: bool = False,
    **options: Unpack[PlanOptions],
) -> Sweep:
    """Score every bias, and choose one for `metric`. The rest is as for `cross_validate`."""
    if not isinstance(model, CRFRanker):
        raise InputError(f"only a CRFRanker has a bias to sweep, and this is {model!r}")
    if model.bias or model.decode in ("dice", "mixed"):
        cause = 'a sweep tries every bias itself, so it takes no `bias=` or `decode="dice"`'
        raise InputError(cause)
    plan = plan_for(model, data, **options)
    parts = _splits_for_choosing(plan)
    unbiased = held_out_choices(model, plan, n_jobs, probabilities)
    deciding = unbiased.bias_scores(metric)
    margin = deciding.margin
    bias_of_row = np.empty(len(margin))
    for others, part in parts:
        bias_of_row[part], _ = deciding[others].choose_bias()
    scores = {name: unbiased.bias_scores(name) for name in METRIC_NAMES}
    return Sweep(
        metric=metric,
        curves={name: rows.curve() for name, rows in scores.items()},
        several=BiasScores(np.zeros(len(margin)), np.ones(len(margin)), margin).curve(),
        bias=deciding.choose_bias()[0],
        unbiased=unbiased,
        held_out={name: float(rows.at(bias_of_row).mean()) for name, rows in scores.items()},
        gains={
            name: paired_bootstrap(rows.at(bias_of_row), rows.at(0), unbiased.groups, plan.seed)
            for name, rows in scores.items()
        },
    )


def held_out_choices(
    model: CRFRanker, plan: Plan[Dataset], n_jobs: int, probabilities: bool = False
) -> CrossValidation:
    """The set that each tested row gets without a bias, and the two that it can get with one."""
    task = partial(_choices, unfitted_copy(model, plan, n_jobs), plan, probabilities)
    return CrossValidation.of(plan, run_tasks(task, plan.splits, "fitting", n_jobs))


def _choices(
    model: CRFRanker, plan: Plan[Dataset], probabilities: bool, train: np.ndarray, test: np.ndarray
) -> Answers:
    fitted, seconds = timed_fit(model, plan.data[train])
    instances = plan.tested.instances[test]
    choices = fitted.bias_choices(instances)
    of_best = [best[1] for (best,) in fitted.rank(instances, 1)] if probabilities else None
    return Answers(choices.predict(0), of_best, seconds, choices)


def _splits_for_choosing(plan: Plan[Dataset]) -> list[Split]:
    """Splits of the tested rows into those that choose a bias and those that are scored with it."""
    tested = plan.tested
    if len(plan.splits) > 1:
        return [(np.delete(np.arange(len(tested)), test), test) for _, test in plan.splits]
    if len(tested) < 2:
        raise InputError("one row cannot both choose a bias and score it", tested.source)
    return list(Plan.inner(tested, _HOLDOUT_PARTS, plan.seed).splits)
