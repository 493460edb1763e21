"""Learning curves, as in Versley's Figure 2: the same splits with ever more training data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, TypeVar, Unpack

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.answers import Answers
from crfrank.experiments.outcomes import choose_labels
from crfrank.experiments.plans import Plan, PlanOptions, plan_for
from crfrank.experiments.validation import CrossValidation, train_and_test, unfitted_copy
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.metrics import METRIC_NAMES

SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
_FREQUENT_LABELS = 12
Result = TypeVar("Result")


@dataclass(frozen=True)
class LearningCurve:
    plan: Plan[Any]
    unit: str  # what training sets are counted in, such as "rows" or "connectives"
    shares: list[float]
    sizes: list[int]  # the mean size of a training set at each share
    scores: dict[str, list[float]]  # by name, one for each share

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "plan"}


def learning_curve(
    model: Ranker,
    data: Dataset | Plan[Dataset],
    *,
    shares: Sequence[float] = SHARES,
    show_labels: int | str | Sequence[str] | None = None,
    n_jobs: int = -1,
    **options: Unpack[PlanOptions],
) -> LearningCurve:
    """Dice and exact match at the finest depth, and F1 for some labels, each as "F1 label".

    `show_labels` is as for `choose_labels`, and the other keywords as for `cross_validate`.
    """
    plan = plan_for(model, data, **options)
    which = _FREQUENT_LABELS if show_labels is None else show_labels
    labels = choose_labels(which, plan.tested.gold, plan.data.infer_taxonomy())

    def score(answers: list[Answers]) -> dict[str, float]:
        scores = CrossValidation.of(plan, answers).scores
        overall = {name: scores.at(metric) for metric, name in METRIC_NAMES.items()}
        return overall | {f"F1 {label}": scores.f1(label) for label in labels}

    task = partial(train_and_test, unfitted_copy(model, plan, n_jobs, len(shares)), plan)
    return trace_curve(task, score, plan, shares, n_jobs)


def trace_curve(
    task: Callable[[np.ndarray, np.ndarray], Result],
    score: Callable[[list[Result]], Mapping[str, float]],
    plan: Plan[Any],
    shares: Sequence[float],
    n_jobs: int = -1,
    unit: str = "rows",
    size: Callable[[np.ndarray], int] = len,
) -> LearningCurve:
    """Call `task(train, test)` for every share of every split, in parallel.

    `score` turns the results of one share, in the order of the splits, into named scores. `size`
    counts the units in a training set. A larger share of a split contains the smaller ones.
    """
    shares = sorted(set(shares))
    if not shares or not all(0 < share <= 1 for share in shares):
        raise InputError("a share of the training data must be above 0 and at most 1")
    random = np.random.default_rng(plan.seed)
    shuffled = [(random.permutation(train), test) for train, test in plan.splits]
    tasks = [
        (np.sort(train[: max(1, round(share * len(train)))]), test)
        for share in shares
        for train, test in shuffled
    ]
    results = run_tasks(task, tasks, "learning curve", n_jobs)
    points = [slice(start, start + len(shuffled)) for start in range(0, len(tasks), len(shuffled))]
    sizes = [round(fmean(size(train) for train, _ in tasks[point])) for point in points]
    scores = [score(results[point]) for point in points]
    by_name = {name: [point[name] for point in scores] for name in scores[-1]}
    return LearningCurve(plan, unit, shares, sizes, by_name)
