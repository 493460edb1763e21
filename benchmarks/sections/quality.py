"""How good the label sets and their probabilities are, and what tuning costs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit

from benchmarks.contenders import CRF, FOR_DICE, FOR_EQUAL, ours, train_liblinear
from benchmarks.measure import Ratio, isolated, mean_ratio
from benchmarks.problems import STANDARD, TEXTS, Problem, load, read_splits
from benchmarks.sections import Settings
from benchmarks.trials import trial
from benchmarks.tuned_svm import tune_svm
from crfrank import CRFRanker
from crfrank.reports.tables import Table
from crfrank.scoring.metrics import evaluate

EVERY_SET = (
    *dict.fromkeys(STANDARD + TEXTS),
    *("emotions", "delicious", "enron_corr", "imclef07a", "diatoms", "cellcycle_fun", "eisen_fun"),
)


def tune(settings: Settings) -> Iterator[Table]:
    rows, ahead = [], np.zeros(2, int)
    for name in settings.among(STANDARD):
        dice, equal = trial(FOR_DICE, name), trial(FOR_EQUAL, name)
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
        f"crfrank is ahead on {ahead[0]} of {len(rows)} sets in Dice and on {ahead[1]} in equal. "
        f"Geometric mean speed-up {mean_ratio(row[-1] for row in rows):}.",
    )


def forest(settings: Settings) -> Iterator[Table]:
    models = {
        "One-vs-all, uniform penalty": ("OneVsAll", False),
        "One-vs-all, adaptive": ("OneVsAll", True),
        "CRF, uniform penalty": ("CRFRanker", False),
        "CRF, adaptive": ("CRFRanker", True),
    }
    names = settings.among(STANDARD)
    scores = np.array(
        [[_tuned_scores(name, *model) for model in models.values()] for name in names]
    )
    rows = [
        [name, *(f"{dice:.3f} / {equal:.3f}" for dice, equal in row)]
        for name, row in zip([*names, "mean"], [*scores, scores.mean(axis=0)], strict=True)
    ]
    gains = scores[:, 3] - scores[:, 1]
    losses = [name for name, gain in zip(names, gains, strict=True) if gain.min() < 0]
    yield Table(
        "Dice / equal, with and without the forest and the adaptive penalty",
        ["Set", *models],
        rows,
        f"Under the adaptive penalty the forest adds {gains[:, 0].mean():+.3f} Dice and "
        f"{gains[:, 1].mean():+.3f} equal on average. "
        f"It loses in at least one of them on: {', '.join(losses) or 'no set'}.",
    )


def _tuned_scores(name: str, kind: str, adaptive: bool) -> tuple[float, float]:
    dice, equal = (
        trial(ours(f"{kind}, tuned for {goal}", kind, tune=goal, adaptive=adaptive), name)
        for goal in ("dice", "equal")
    )
    return dice.dice, equal.equal


def defaults(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(EVERY_SET):
        train, test = read_splits(name)
        default, for_dice, for_equal = (
            CRFRanker(tune=tune, kernel="linear").fit(train) for tune in (None, "dice", "equal")
        )
        own, dice, equal = (
            evaluate(test.gold, model.predict_sets(test), model.taxonomy_)
            for model in (default, for_dice, for_equal)
        )
        figures = own.at("dice"), dice.at("dice"), own.at("equal"), equal.at("equal")
        rows.append([name, default.decode_, *figures])
    shares = {row[0]: row[2] / row[3] for row in rows}
    gaps = {row[0]: row[5] - row[4] for row in rows}
    lowest, widest = min(shares, key=shares.get), max(gaps, key=gaps.get)
    yield Table(
        "The default, against the tuned linear model",
        ["Set", "Decoder", "Dice: default", "tuned", "Equal: default", "tuned"],
        rows,
        f"At worst the default has {shares[lowest]:.0%} of the tuned Dice ({lowest}), and "
        f"{gaps[widest]:.3f} less in equal ({widest}).",
    )


def calibration(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(STANDARD):
        own = [trial(contender, name).calibration for contender in (CRF, FOR_DICE, FOR_EQUAL)]
        peer = isolated(partial(_logistic_calibration, load(name)))
        rows.append([name, len(load(name).test_labels), *own, peer])
    yield Table(
        "Calibration error of the most probable set",
        ["Set", "Test rows", "Default", "Tuned for Dice", "Tuned for equal", "Logistic one-vs-all"],
        rows,
    )


def _logistic_calibration(problem: Problem) -> float:
    """A set's probability is the product of one logistic regression per label."""
    logistic = train_liblinear(sparse.csr_matrix(problem.x), problem.indicator, "-s 7 -c 10")
    scores = logistic(problem.test_x)
    return problem.calibration_error(problem.sets_of(scores > 0), expit(abs(scores)).prod(axis=1))
