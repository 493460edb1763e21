"""Versley's Table 3 for any data: baselines, one-vs-all, the greedy learner and the CRF."""

import warnings
from collections.abc import Mapping
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.base import clone

from crfrank.experiments.comparison import Comparison
from crfrank.experiments.plans import Plan
from crfrank.experiments.sweep import held_out_choices
from crfrank.experiments.validation import (
    Answers,
    Outcome,
    ask,
    configured,
    cross_validate,
    fit_rows,
)
from crfrank.models.base import Ranker
from crfrank.models.baselines import MostFrequentSet, RandomSet
from crfrank.models.crf import CRFRanker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks
from crfrank.runtime.progress import track
from crfrank.scoring.bias import best_bias
from crfrank.scoring.folds import inner_folds
from crfrank.scoring.metrics import Metric

_INNER_FOLDS = 3
_WARM_UP_ROWS = 64


def compare(
    plan: Plan,
    crf: CRFRanker,
    rivals: Mapping[str, Ranker],
    metric: Metric = "dice",
    n_jobs: int = -1,
    *,
    probabilities: bool = False,
) -> Comparison:
    """Measure every system against the last of the `rivals`, or else the most frequent set.

    CRF+bias has the bias of `crf` or, if that is 0, the best for `metric` in each training set.
    """
    others = {"random": RandomSet(random_state=plan.seed), "most frequent set": MostFrequentSet()}
    others |= rivals
    plain = clone(crf).set_params(tune=None, bias=0.0, decode="map")
    for model in (*rivals.values(), plain):
        _warm_up(model, plan)
    outcomes = {
        name: cross_validate(model, plan, n_jobs)
        for name, model in track(others.items(), "other systems")
    }
    outcomes |= crf_outcomes(
        plain, plan, crf.bias or None, metric, n_jobs, probabilities=probabilities
    )
    if crf.tune:
        outcomes["CRF tuned"] = cross_validate(crf, plan, n_jobs)
    reference = list(others)[-1]
    return Comparison(
        "Benchmark", outcomes, {name: reference for name in outcomes if name != reference}
    )


def crf_outcomes(
    model: CRFRanker,
    plan: Plan,
    bias: float | None,
    metric: Metric = "dice",
    n_jobs: int = -1,
    *,
    probabilities: bool = False,
) -> dict[str, Outcome]:
    """One fit per split, read three ways: as it is, with a bias, and for expected Dice."""
    model = configured(model, plan, n_jobs, len(plan.splits)).set_params(tune=None)
    task = partial(_read_three_ways, model, plan, bias, metric, probabilities)
    per_split = run_tasks(task, plan.splits, "CRF", n_jobs)
    return {
        name: Outcome.of_splits(plan, [readings[name] for readings in per_split])
        for name in per_split[0]
    }


def _read_three_ways(
    model: CRFRanker,
    plan: Plan,
    bias: float | None,
    metric: Metric,
    probabilities: bool,
    train: np.ndarray,
    test: np.ndarray,
) -> dict[str, Answers]:
    rows, instances = plan.data[train], plan.tested.instances[test]
    fitted, fit_seconds = fit_rows(model, rows)
    start = perf_counter()
    if bias is None:
        bias = _choose_bias(model, rows, plan, metric)
    tuning_seconds = perf_counter() - start
    readings = {}
    for name, offset, decode, seconds in [
        ("CRF", 0.0, "map", fit_seconds),
        ("CRF+bias", bias, "map", fit_seconds + tuning_seconds),
        ("CRF expected Dice", 0.0, "dice", fit_seconds),
    ]:
        fitted.set_params(bias=offset, decode=decode)
        readings[name] = ask(fitted, instances, seconds, probabilities and name == "CRF")
    return readings


def _choose_bias(model: CRFRanker, rows: Dataset, plan: Plan, metric: Metric) -> float:
    if all(len(labels) < 2 for labels in rows.gold) or len(rows) < 2:
        return 0.0
    inner = Plan(rows, inner_folds(rows.gold, _INNER_FOLDS, plan.seed, rows.groups))
    if not all(any(rows.gold[row] for row in train) for train, _ in inner.splits):
        return 0.0
    choices, _ = held_out_choices(model, inner, model.n_jobs or 1)
    return best_bias(choices, rows.gold, inner.taxonomy, metric)[0]


def _warm_up(model: Ranker, plan: Plan) -> None:
    """Load the kernels, so that no system's fit time includes that."""
    labelled = np.flatnonzero(list(map(len, plan.data.gold)))
    with warnings.catch_warnings(action="ignore"):
        fit_rows(configured(model, plan), plan.data[labelled[:_WARM_UP_ROWS]])
