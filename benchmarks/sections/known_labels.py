"""What unknown cells cost in training, and what a known label gains in prediction."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks.contenders import estimator
from benchmarks.measure import Ratio, Seconds, timed_when_compiled
from benchmarks.problems import STANDARD, Problem, load
from benchmarks.sections import Settings
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.reports.tables import Table
from crfrank.scoring.metrics import row_scores

SEVERAL_LABELS = ("enron", "yeast", "tmc2007-500", "bibtex")  # a row has two or more, on average


def unknown(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(STANDARD):
        problem = load(name)
        whole = problem.indicator.toarray().astype(np.float32)
        half = np.where(np.random.default_rng(0).random(whole.shape) < 0.5, np.nan, whole)
        (all_seconds, all_dice), (seconds, dice), (_, as_zero) = (
            _fit_and_score(problem, y) for y in (whole, half, np.nan_to_num(half))
        )
        ratio = Ratio(seconds / all_seconds)
        times = Seconds(all_seconds), Seconds(seconds), ratio
        rows.append([name, all_dice, dice, dice - all_dice, as_zero, *times])
    yield Table(
        "Half of the 0/1 cells unknown, at random",
        [
            *("Set", "Dice: all known", "Half unknown", "Difference", "Unknown read as 0"),
            *("Seconds: all known", "Half unknown", "Ratio"),
        ],
        rows,
    )


def _fit_and_score(problem: Problem, y: np.ndarray) -> tuple[float, float]:
    model = estimator(problem, "CRFRanker", decode="dice")
    seconds, _ = timed_when_compiled(partial(model.fit, problem.x, y), budget=1.5, most=3)
    return seconds, problem.score(problem.sets_of(model.predict(problem.test_x)))[0]


def revealed(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(SEVERAL_LABELS):
        problem, random = load(name), np.random.default_rng(0)
        crf, ova = (
            estimator(problem, kind, tune="dice").fit(problem.x, problem.labels)
            for kind in ("CRFRanker", "OneVsAll")
        )
        usable = [[x for x in labels if x in crf.label_names_] for labels in problem.test_labels]
        tested = [row for row, labels in enumerate(usable) if labels]
        shown = [usable[row][random.integers(len(usable[row]))] for row in tested]
        x, gold = problem.test_x[tested], [problem.test_labels[row] for row in tested]
        free_seconds, free = timed_when_compiled(partial(crf.predict_sets, x), budget=0.2)
        known = [{label: True} for label in shown]
        seconds, given = timed_when_compiled(partial(crf.predict_sets, x, known=known), budget=0.2)
        dice = [_dice_of_others(gold, sets, shown) for sets in (ova.predict_sets(x), free, given)]
        rows.append([name, *dice, dice[2] - dice[0], Ratio(seconds / free_seconds)])
    yield Table(
        "One true label revealed: Dice on the other labels",
        ["Set", "One-vs-all", "CRF", "CRF, given the label", "Gain", "Time, against none known"],
        rows,
    )


def _dice_of_others(
    gold: Sequence[LabelSet], predicted: Sequence[LabelSet], shown: Sequence[str]
) -> float:
    gold, predicted = (
        [tuple(x for x in labels if x != label) for labels, label in zip(sets, shown, strict=True)]
        for sets in (gold, predicted)
    )
    return float(row_scores(gold, predicted, Taxonomy(separator=None), "dice").mean())
