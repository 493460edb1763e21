"""How good the label sets and their probabilities are, and what tuning costs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit

from benchmarks.contenders import CRF, CRF_FOR_DICE, estimator, ours, train_liblinear
from benchmarks.measure import Ratio, isolated, mean_ratio
from benchmarks.problems import STANDARD, Problem, load
from benchmarks.sections import Settings
from benchmarks.trials import load_kernels, trial
from benchmarks.tuned_svm import tune_svm
from crfrank.experiments.tables import Table
from crfrank.scoring.confidence import calibration_error

TUNED = [ours(f'crfrank, tune="{metric}"', tune=metric) for metric in ("dice", "equal")]


def tune(settings: Settings) -> Iterator[Table]:
    names = settings.among(STANDARD)
    own = [[trial(contender, name) for contender in TUNED] for name in names]
    if settings.ours_only:
        rows = [
            [name, dice.fit, dice.dice, equal.equal]
            for name, (dice, equal) in zip(names, own, strict=True)
        ]
        yield Table("Tuned", ["Set", "Seconds", "Dice", "Equal"], rows)
        return
    rows, ahead = [], np.zeros(2, int)
    for name, (dice, equal) in zip(names, own, strict=True):
        svm = isolated(partial(tune_svm, load(name)))
        scores = [dice.dice, svm.dice, equal.equal, svm.equal]
        rows.append([name, *scores, dice.fit, svm.seconds, Ratio(svm.seconds / dice.fit)])
        ahead += [dice.dice > svm.dice, equal.equal > svm.equal]
    yield Table(
        "Tuned, against a tuned one-vs-all SVM",
        [
            "Set",
            *("Dice: crfrank", "SVM", "Equal: crfrank", "SVM"),
            *("Seconds: crfrank", "SVM", "Speed-up"),
        ],
        rows,
        f"crfrank is ahead on {ahead[0]} of {len(rows)} sets in Dice and on {ahead[1]} in equal "
        f"(target: all). Geometric mean speed-up {mean_ratio(row[-1] for row in rows):} "
        "(target: 4x).",
    )


def delicious(settings: Settings) -> Iterator[Table]:
    problem = load("delicious")
    rows = []
    for contender in (CRF, CRF_FOR_DICE):
        result = trial(contender, "delicious")
        rows.append([contender.name, result.fit, result.dice, result.unseen])
    if not settings.ours_only:
        svm = isolated(partial(tune_svm, problem))
        rows.append(["tuned one-vs-all SVM", svm.seconds, svm.dice, None])
    yield Table(
        "delicious: 983 labels, and nearly every set new",
        ["Model", "Seconds", "Dice", "Predicted sets unseen in training"],
        rows,
        f"{problem.unseen_share(problem.test_labels):.0%} of the test sets are unseen in training. "
        "Target: Dice ahead of the SVM.",
    )


def calibration(settings: Settings) -> Iterator[Table]:
    load_kernels()
    rows = [
        [name, *isolated(partial(_calibration_row, load(name)))]
        for name in settings.among(STANDARD)
    ]
    columns = ["claimed", "right", "error"]
    yield Table(
        "Calibration of the most probable set",
        ["Set", *(f"{who}: {what}" for who in ("crfrank", "Logistic") for what in columns)],
        rows,
        "The mean probability, the share of sets that are right, and the expected calibration "
        "error over ten bins. The peer multiplies one logistic regression per label.",
    )


def _calibration_row(problem: Problem) -> list[float]:
    ranked = estimator(problem).fit(problem.x, problem.labels).rank(problem.test_x, 1)
    own_sets, own_probabilities = zip(*(best for (best,) in ranked), strict=True)
    logistic = train_liblinear(sparse.csr_matrix(problem.x), problem.indicator, "-s 7")
    scores = logistic(problem.test_x)
    peer = problem.sets_of(scores > 0), expit(abs(scores)).prod(axis=1)
    row = []
    for sets, probabilities in [(own_sets, own_probabilities), peer]:
        right = [set(a) == set(b) for a, b in zip(sets, problem.test_labels, strict=True)]
        row += [np.mean(probabilities), np.mean(right), calibration_error(probabilities, right)]
    return row
