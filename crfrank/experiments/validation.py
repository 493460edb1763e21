"""Fitting a model afresh on each split of a plan, and collecting what it says of the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean
from time import perf_counter
from typing import NamedTuple, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone

from crfrank.errors import InputError
from crfrank.experiments.plans import Plan
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.base import Ranker
from crfrank.models.crf import CRFRanker
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.bias import BiasChoices
from crfrank.scoring.metrics import Scores

_MARGINALS_AT_ONCE = 500_000
Model = TypeVar("Model", bound=Ranker)


class Answers(NamedTuple):
    """What one split's model says of its test rows."""

    predicted: list[LabelSet]
    probabilities: list[float] | None  # of those sets
    fit_seconds: float
    choices: BiasChoices | None = None  # what other biases would give


@dataclass(frozen=True, eq=False)
class Outcome:
    """A prediction for each tested row, from a model that did not train on it."""

    plan: Plan
    predicted: list[LabelSet]
    probabilities: list[float] | None = None
    fit_seconds: float = 0.0  # for one split, on average
    choices: BiasChoices | None = None

    @classmethod
    def of_splits(cls, plan: Plan, answers: Sequence[Answers]) -> "Outcome":
        predicted, probabilities, seconds, choices = zip(*answers, strict=True)
        in_order = None if None in probabilities else plan.in_row_order(probabilities)
        joined = None
        if None not in choices:
            joined = BiasChoices(
                plan.in_row_order(part.single for part in choices),
                plan.in_row_order(part.multi for part in choices),
                np.array(plan.in_row_order(part.margin.tolist() for part in choices)),
            )
        return cls(plan, plan.in_row_order(predicted), in_order, fmean(seconds), joined)

    @cached_property
    def scores(self) -> Scores:
        return self.plan.score(self.predicted)


def cross_validate(
    model: Ranker, plan: Plan, n_jobs: int = -1, *, probabilities: bool = False
) -> Outcome:
    model = configured(model, plan, n_jobs, len(plan.splits))
    task = partial(train_and_test, model, plan, probabilities=probabilities)
    return Outcome.of_splits(plan, run_tasks(task, plan.splits, "fitting", n_jobs))


def configured(model: Model, plan: Plan, n_jobs: int = -1, n_tasks: int = 1) -> Model:
    """An unfitted copy that reads labels as the plan does, and takes its share of the cores."""
    taxonomy = plan.taxonomy
    model = clone(model).set_params(
        separator=taxonomy.separator, taxonomy=taxonomy.declared or None
    )
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=max(1, effective_n_jobs(n_jobs) // n_tasks))
    return model


def train_and_test(
    model: Ranker, plan: Plan, train: np.ndarray, test: np.ndarray, *, probabilities: bool = False
) -> Answers:
    rows = plan.data[train]
    if not any(rows.gold) and any(plan.data.gold):  # as at the start of a learning curve
        return Answers([()] * len(test), None, 0.0)
    fitted, seconds = fit_rows(model, rows)
    return ask(fitted, plan.tested.instances[test], seconds, probabilities)


def ask(fitted: Ranker, instances: Instances, fit_seconds: float, probabilities: bool) -> Answers:
    """The predicted sets; with `probabilities`, also the rest of what a report shows."""
    if not probabilities:
        return Answers(fitted.predict_sets(instances), None, fit_seconds)
    choices = fitted.bias_choices(instances) if isinstance(fitted, CRFRanker) else None
    return Answers(*sets_and_probabilities(fitted, instances), fit_seconds, choices)


def fit_rows(model: Model, rows: Dataset) -> tuple[Model, float]:
    """A fitted copy of the model, and the seconds that took."""
    if not any(rows.gold):
        raise InputError("a training set has no row with a label", rows.source)
    start = perf_counter()
    fitted = clone(model).fit(rows.instances, rows.gold, groups=rows.groups)
    return fitted, perf_counter() - start


def sets_and_probabilities(
    model: Ranker, instances: Instances
) -> tuple[list[LabelSet], list[float] | None]:
    sets, chances = [], []
    step = 1 + _MARGINALS_AT_ONCE // len(model.label_names_)
    for start in range(0, len(instances), step):
        for row in model.predict_rows(instances[start : start + step]):
            sets.append(row.labels)
            if row.probability is not None:
                chances.append(row.probability)
    return sets, chances or None
