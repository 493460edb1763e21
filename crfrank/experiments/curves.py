"""Versley's Figure 2 for any data: each label's F1 as the training set grows."""

from collections.abc import Sequence
from functools import partial

from crfrank.experiments.learning import SHARES, LearningCurve, learning_curve
from crfrank.experiments.plans import Plan
from crfrank.experiments.validation import Answers, Outcome, configured, train_and_test
from crfrank.models.base import Ranker
from crfrank.reports.scores import label_f1
from crfrank.scoring.metrics import METRIC_NAMES


def label_curves(
    model: Ranker,
    plan: Plan,
    labels: Sequence[str],
    shares: Sequence[float] = SHARES,
    n_jobs: int = -1,
) -> LearningCurve:
    """Dice and equal at the finest depth, and F1 for these labels, each under `f1_name(label)`."""

    def score(answers: list[Answers]) -> dict[str, float]:
        scores = Outcome.of_splits(plan, answers).scores
        overall = {name: scores.at(metric) for metric, name in METRIC_NAMES.items()}
        return overall | {f1_name(label): label_f1(scores, label) for label in labels}

    model = configured(model, plan, n_jobs, len(shares) * len(plan.splits))
    task = partial(train_and_test, model, plan)
    return learning_curve(task, score, plan.splits, shares, seed=plan.seed, n_jobs=n_jobs)


def f1_name(label: str) -> str:
    return f"F1 {label}"
