"""The score at every value of the multi-label bias, from one fit per split."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.plans import Plan
from crfrank.experiments.validation import Answers, Outcome, configured, fit_rows
from crfrank.models.crf import CRFRanker
from crfrank.reports.plots import Lines
from crfrank.reports.tables import Table
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.bias import BiasChoices, BiasCurve, bias_curve, switching_curve
from crfrank.scoring.bootstrap import Difference, paired_bootstrap
from crfrank.scoring.folds import Split, inner_folds
from crfrank.scoring.metrics import METRIC_NAMES, Metric

_HOLDOUT_PARTS = 10
_CHART_POINTS = 1000


@dataclass(frozen=True, eq=False)
class Sweep:
    metric: Metric  # what the bias was chosen for
    curves: dict[Metric, BiasCurve]
    several: BiasCurve  # the share of rows that get more than one label
    bias: float  # the best on all tested rows
    unbiased: Outcome
    held_out: dict[Metric, float]  # each part of those rows under the best bias on the other parts
    gains: dict[Metric, Difference]  # of `held_out` over a bias of 0

    def grid(self, steps: int = 13, span: tuple[float, float] | None = None) -> np.ndarray:
        """Evenly spaced values; by default around 0 and the chosen bias."""
        return np.linspace(*(span or _span_around(self.bias)), steps)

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

    def tables(self, biases: np.ndarray) -> list[Table]:
        plan = self.unbiased.plan
        names = [METRIC_NAMES[metric] for metric in self.curves]
        columns = [curve.at(biases).tolist() for curve in (*self.curves.values(), self.several)]
        gold_share = np.mean([len(labels) > 1 for labels in plan.reduced_gold])
        curve = Table(
            f"Bias sweep: {plan.describe()}",
            ["bias", *names, "several labels"],
            list(zip(biases.tolist(), *columns, strict=True)),
            f"In gold, the share of rows with several labels is {gold_share:.3f}.",
        )
        choice = Table(
            f"Best bias for {METRIC_NAMES[self.metric]}: {self.bias:z.3f}",
            ["", "no bias", "chosen bias", "gain [95% interval]"],
            [
                [name, float(self.curves[metric].at(0)), self.held_out[metric], gain]
                for name, (metric, gain) in zip(names, self.gains.items(), strict=True)
            ],
            "Each part of the tested rows is scored with the bias that the other parts chose."
            + ("" if self.gains[self.metric].low > 0 else " There is no clear gain over no bias."),
        )
        return [curve, choice]

    def chart(self, span: tuple[float, float] | None = None) -> Lines:
        mark = self.bias, f"chosen: {self.bias:z.2f}"
        return _chart(self.curves, span or _span_around(self.bias), mark)


def bias_chart(plan: Plan, choices: BiasChoices) -> Lines:
    """How the most probable sets would score under each bias."""
    curves = {
        name: bias_curve(choices, plan.tested.gold, plan.taxonomy, name, prefix=plan.prefix)
        for name in METRIC_NAMES
    }
    return _chart(curves, _span_around(curves["dice"].best()[0]), (0.0, "no bias"))


def _span_around(bias: float) -> tuple[float, float]:
    reach = 3 * max(1, math.ceil(abs(bias) / 2))
    return -reach, reach


def _chart(
    curves: dict[Metric, BiasCurve], span: tuple[float, float], mark: tuple[float, str]
) -> Lines:
    biases = np.linspace(*span, _CHART_POINTS)
    return Lines(
        "Bias sweep",
        "bias towards sets with several labels",
        "score at the finest depth",
        biases.tolist(),
        {METRIC_NAMES[name]: curve.at(biases).tolist() for name, curve in curves.items()},
        marker=None,
        mark=mark if span[0] <= mark[0] <= span[1] else None,
    )


def sweep_bias(
    model: CRFRanker,
    plan: Plan,
    metric: Metric = "dice",
    n_jobs: int = -1,
    *,
    probabilities: bool = False,
) -> Sweep:
    parts = _parts(plan)
    choices, unbiased = held_out_choices(model, plan, n_jobs, probabilities=probabilities)
    margin = np.asarray(choices.margin, float)
    sides = {
        name: (plan.score_rows(choices.single, name), plan.score_rows(choices.multi, name))
        for name in METRIC_NAMES
    }
    single, multi = sides[metric]
    bias_of_row = np.empty(len(margin))
    for others, part in parts:
        bias_of_row[part], _ = switching_curve(single[others], multi[others], margin[others]).best()

    def scores_under(bias: float | np.ndarray, name: Metric) -> np.ndarray:
        return np.where(bias > margin, sides[name][1], sides[name][0])

    held_out = {name: scores_under(bias_of_row, name) for name in sides}
    curves = {name: switching_curve(*pair, margin) for name, pair in sides.items()}
    return Sweep(
        metric=metric,
        curves=curves,
        several=switching_curve(np.zeros(len(margin)), np.ones(len(margin)), margin),
        bias=curves[metric].best()[0],
        unbiased=unbiased,
        held_out={name: float(scores.mean()) for name, scores in held_out.items()},
        gains={
            name: paired_bootstrap(scores, scores_under(0, name), plan.tested.groups, plan.seed)
            for name, scores in held_out.items()
        },
    )


def held_out_choices(
    model: CRFRanker, plan: Plan, n_jobs: int = -1, *, probabilities: bool = False
) -> tuple[BiasChoices, Outcome]:
    """The two sets that each tested row can get, and the one that it gets without a bias."""
    model = configured(model, plan, n_jobs, len(plan.splits))
    task = partial(_choices, model, plan, probabilities)
    outcome = Outcome.of_splits(plan, run_tasks(task, plan.splits, "fitting", n_jobs))
    assert outcome.choices is not None
    return outcome.choices, outcome


def _choices(
    model: CRFRanker, plan: Plan, probabilities: bool, train: np.ndarray, test: np.ndarray
) -> Answers:
    fitted, seconds = fit_rows(model, plan.data[train])
    instances = plan.tested.instances[test]
    choices = fitted.bias_choices(instances)
    chances = [best[1] for (best,) in fitted.rank(instances, 1)] if probabilities else None
    return Answers(choices.predict(0), chances, seconds, choices)


def _parts(plan: Plan) -> list[Split]:
    """Splits of the tested rows into those that choose a bias and those that are scored with it."""
    tested = plan.tested
    if len(plan.splits) > 1:
        return [(np.delete(np.arange(len(tested)), test), test) for _, test in plan.splits]
    if len(tested) < 2:
        raise InputError("one row cannot both choose a bias and score it", tested.source)
    return inner_folds(tested.gold, _HOLDOUT_PARTS, plan.seed, tested.groups)
