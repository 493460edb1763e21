"""Versley's Table 3 for any data: baselines, one-vs-all, the greedy learner and the CRF."""

import warnings
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from crfrank.errors import InputError
from crfrank.experiments.answers import Answers, predict_answers
from crfrank.experiments.comparison import Comparison
from crfrank.experiments.plans import Plan, PlanOptions, plan_for
from crfrank.experiments.sweep import held_out_choices
from crfrank.experiments.validation import (
    CrossValidation,
    cross_validate,
    timed_fit,
    unfitted_copy,
)
from crfrank.models.base import Ranker
from crfrank.models.baselines import MostFrequentSet, RandomSet
from crfrank.models.crf import CRFRanker
from crfrank.models.greedy import GreedyRanker
from crfrank.models.one_vs_all import OneVsAll
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks
from crfrank.runtime.progress import track
from crfrank.scoring.metrics import Metric

_INNER_FOLDS = 3
_WARM_UP_ROWS = 64


def benchmark(
    data: Dataset | Plan[Dataset],
    *,
    metric: Metric = "dice",
    n_jobs: int = -1,
    probabilities: bool = False,
    **settings: Any,
) -> Comparison:
    """Cross-validate every system, and measure each against one-vs-all.

    `settings` are the keywords of `cross_validate`, and parameters for the learners that have them.
    One-vs-all and "CRF tuned" are tuned for `metric`, unless `l2` or `tune=None` is given.
    "CRF+bias" has the given `bias`, or else one that is chosen on folds of each training set.
    """
    if "decode" in settings:
        raise InputError("a benchmark shows both ways to decode, so it takes no `decode=`")
    if settings.get("risk"):
        raise InputError("a benchmark scores every row, so it takes no `risk=`")
    options = {name: settings.pop(name) for name in PlanOptions.__annotations__ if name in settings}
    seed = data.seed if isinstance(data, Plan) else options.get("seed", 0)
    defaults = {"tune": None if "l2" in settings else metric, "random_state": seed}
    crf, greedy, one_vs_all = CRFRanker(), GreedyRanker(), OneVsAll()
    _set_where_accepted(defaults | settings, crf, greedy, one_vs_all)
    plan = plan_for(crf, data, **options)
    plain = clone(crf).set_params(tune=None, bias=0.0)
    for model in (greedy, one_vs_all, plain):
        _warm_up(model, plan)
    others = {
        "random": RandomSet(random_state=seed),
        "most frequent set": MostFrequentSet(),
        "greedy": greedy,
        "one-vs-all": one_vs_all,
    }
    outcomes = {
        name: cross_validate(model, plan, n_jobs=n_jobs, ranking=False)
        for name, model in track(others.items(), "other systems")
    }
    outcomes |= crf_outcomes(plain, plan, crf.bias or None, metric, n_jobs, probabilities)
    if crf.tune:
        outcomes["CRF tuned"] = cross_validate(crf, plan, n_jobs=n_jobs, ranking=False)
    references = {name: "one-vs-all" for name in outcomes if name != "one-vs-all"}
    return Comparison("Benchmark", outcomes, references, crf)


def _set_where_accepted(settings: dict[str, Any], *learners: Ranker) -> None:
    for name, value in settings.items():
        if not (takers := [learner for learner in learners if name in learner.get_params()]):
            raise InputError(f"no learner in the benchmark takes `{name}=`")
        for learner in takers:
            learner.set_params(**{name: value})


def crf_outcomes(
    model: CRFRanker,
    plan: Plan[Dataset],
    bias: float | None,
    metric: Metric = "dice",
    n_jobs: int = -1,
    probabilities: bool = False,
) -> dict[str, CrossValidation]:
    """One fit per split, decoded three ways: as it is, with a bias, and for expected Dice."""
    plan = plan_for(model, plan)
    model = unfitted_copy(model, plan, n_jobs)
    task = partial(_decode_three_ways, model, plan, bias, metric, probabilities)
    per_split = run_tasks(task, plan.splits, "CRF", n_jobs)
    return {
        name: CrossValidation.of(plan, [answers[name] for answers in per_split])
        for name in per_split[0]
    }


def _decode_three_ways(
    model: CRFRanker,
    plan: Plan[Dataset],
    bias: float | None,
    metric: Metric,
    probabilities: bool,
    train: np.ndarray,
    test: np.ndarray,
) -> dict[str, Answers]:
    rows, instances = plan.data[train], plan.tested.instances[test]
    fitted, fit_seconds = timed_fit(model, rows)
    start = perf_counter()
    if bias is None:
        bias = _bias_from_inner_folds(model, rows, metric, plan.seed)
    tuning_seconds = perf_counter() - start
    answers = {}
    for name, offset, decode, seconds in [
        ("CRF", 0.0, "map", fit_seconds),
        ("CRF+bias", bias, "map", fit_seconds + tuning_seconds),
        ("CRF expected Dice", 0.0, "dice", fit_seconds),
    ]:
        fitted.set_params(bias=offset, decode=decode)
        answers[name] = predict_answers(fitted, instances, seconds, probabilities and name == "CRF")
    return answers


def _bias_from_inner_folds(model: CRFRanker, rows: Dataset, metric: Metric, seed: int) -> float:
    if all(len(labels) < 2 for labels in rows.gold) or len(rows) < 2:
        return 0.0
    inner = Plan.inner(rows, _INNER_FOLDS, seed)
    if not all(any(rows.gold[row] for row in train) for train, _ in inner.splits):
        return 0.0
    return held_out_choices(model, inner, model.n_jobs or 1).bias_scores(metric).choose_bias()[0]


def _warm_up(model: Ranker, plan: Plan[Dataset]) -> None:
    """Load the kernels, so that no system's fit time includes that."""
    labelled = np.flatnonzero(list(map(len, plan.data.gold)))
    with warnings.catch_warnings(action="ignore"):
        timed_fit(unfitted_copy(model, plan, n_jobs=1), plan.data[labelled[:_WARM_UP_ROWS]])
