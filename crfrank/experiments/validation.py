"""Scoring a model on labelled rows: as it is, or fitted afresh on each split of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from time import perf_counter
from typing import Any, Self, TypeVar, Unpack

import numpy as np
from joblib import effective_n_jobs

from crfrank.errors import InputError
from crfrank.experiments.answers import Answers, bias_choices, predict_answers, ranked_answers
from crfrank.experiments.drift import DriftWatch
from crfrank.experiments.outcomes import Outcome
from crfrank.experiments.plans import Plan, PlanOptions, plan_for, unknown_labels
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.bias import BiasChoices, BiasScores
from crfrank.scoring.confidence import calibration_error
from crfrank.scoring.copies import with_copies
from crfrank.scoring.metrics import Metric

Model = TypeVar("Model", bound=Ranker)


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelEvaluation(Outcome):
    data: Dataset
    unknown_labels: dict[str, int]

    def to_json(self) -> dict[str, Any]:
        document = self.scores.to_json() | {"unknown_labels": self.unknown_labels}
        if self.probabilities is not None:
            document["coverage"] = [point._asdict() for point in self.coverage]
            document["calibration_error"] = calibration_error(self.probabilities, self.correct)
        if self.abstained is not None:
            document["at_risk"] = self.at_risk and self.at_risk._asdict()
        return document


def evaluate_model(model: Ranker, data: Dataset) -> ModelEvaluation:
    """Score a fitted model. One that was trained on first labels alone is scored on those."""
    taxonomy, data = model.taxonomy_, data.labelled()
    if model.schema_.primary:
        data = data.primary_only(taxonomy)
    unknown = unknown_labels(model.label_names_, data, taxonomy)
    answers = ranked_answers(model, data)
    if found := answers.familiarities:
        drift = DriftWatch()
        drift.add(found.values)
        drift.warn(data.source)
    return ModelEvaluation(
        data.gold,
        answers.predicted,
        taxonomy,
        answers.probabilities,
        data.groups,
        ranking=answers.ranking,
        is_foreign=found.is_foreign if found else None,
        abstained=answers.abstained if model.risk_rule_ else None,
        data=data,
        unknown_labels=unknown,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation(Outcome):
    """A prediction for each tested row, from a model that did not train on it."""

    plan: Plan[Dataset]
    fit_seconds: float  # for one split, on average
    choices: BiasChoices | None

    @classmethod
    def of(cls, plan: Plan[Dataset], answers: Sequence[Answers]) -> Self:
        predicted, probabilities, seconds, choices, rankings, found, abstained = zip(
            *answers, strict=True
        )
        is_foreign = [own and own.is_foreign for own in found]

        def in_order(masks: Sequence[Any]) -> np.ndarray | None:
            return None if any(mask is None for mask in masks) else np.array(plan.in_order(masks))

        joined = None
        if None not in choices:
            joined = BiasChoices(
                plan.in_order(part.single for part in choices),
                plan.in_order(part.multi for part in choices),
                np.array(plan.in_order(part.margin.tolist() for part in choices)),
            )
        return cls(
            gold=plan.tested.gold,
            predicted=plan.in_order(predicted),
            taxonomy=plan.data.infer_taxonomy(),
            probabilities=None if None in probabilities else plan.in_order(probabilities),
            groups=with_copies(plan.tested.instances, plan.tested.groups),
            prefix=plan.prefix,
            ranking=None if None in rankings else sum(rankings[1:], rankings[0]),
            is_foreign=in_order(is_foreign),
            abstained=in_order(abstained),
            plan=plan,
            fit_seconds=fmean(seconds),
            choices=joined,
        )

    def bias_scores(self, metric: Metric) -> BiasScores:
        assert self.choices is not None
        return self.choices.score(self.gold, self.taxonomy, metric, prefix=self.prefix)


def cross_validate(
    model: Ranker,
    data: Dataset | Plan[Dataset],
    *,
    n_jobs: int = -1,
    probabilities: bool = False,
    ranking: bool = True,
    **options: Unpack[PlanOptions],
) -> CrossValidation:
    """Fit a copy of the model on each of `folds=10` training sets, and predict the other rows.

    `test=` gives rows to test on in place of folds, `primary=True` keeps each row's first label
    alone, and `seed=0` shuffles the folds. `probabilities` adds what a report shows of
    them. `ranking=False` saves the time for precision at k and average precision.
    """
    plan = plan_for(model, data, **options)
    model = unfitted_copy(model, plan, n_jobs)
    task = partial(train_and_test, model, plan, probabilities=probabilities, ranking=ranking)
    return CrossValidation.of(plan, run_tasks(task, plan.splits, "fitting", n_jobs))


def unfitted_copy(model: Model, plan: Plan[Dataset], n_jobs: int, fits_per_split: int = 1) -> Model:
    """An unfitted copy with its share of the cores, for a plan from `plan_for`."""
    # Whether labels are paths is decided on all rows, since a single fold might decide otherwise.
    model = _clone(model).set_params(separator=plan.data.separator)
    if "n_jobs" in model.get_params():
        fits = max(1, fits_per_split * len(plan.splits))
        model.set_params(n_jobs=max(1, effective_n_jobs(n_jobs) // fits))
    return model


def train_and_test(
    model: Ranker,
    plan: Plan[Dataset],
    train: np.ndarray,
    test: np.ndarray,
    *,
    probabilities: bool = False,
    ranking: bool = False,
) -> Answers:
    rows = plan.data[train]
    if not any(rows.gold) and any(plan.data.gold):  # as at the start of a learning curve
        return Answers([()] * len(test), None, 0.0)
    fitted, seconds = timed_fit(model, rows)
    tested = plan.tested[test]
    if ranking:
        choices = bias_choices(fitted, tested.instances) if probabilities else None
        answers = ranked_answers(fitted, tested)._replace(fit_seconds=seconds, choices=choices)
    else:
        answers = predict_answers(fitted, tested.instances, seconds, probabilities)
    return answers if fitted.risk_rule_ else answers._replace(abstained=None)


def timed_fit(model: Model, rows: Dataset) -> tuple[Model, float]:
    """A fitted copy of the model, and the seconds that took."""
    if not any(rows.gold):
        raise InputError("a training set has no row with a label", rows.source)
    start = perf_counter()
    return _clone(model).fit(rows), perf_counter() - start


def _clone(model: Model) -> Model:
    from sklearn.base import clone  # a second to import, which scoring a saved model can spare

    return clone(model)
