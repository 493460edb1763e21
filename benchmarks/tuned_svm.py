"""The strongest ordinary one-vs-all: an SVM whose C, threshold and "at least one" are tuned."""

from itertools import product
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.contenders import train_liblinear
from benchmarks.measure import Seconds
from benchmarks.problems import Problem
from crfrank.models.tuning.tuner import ENOUGH_ROWS
from crfrank.scoring.folds import first_splits, tuning_folds

COSTS = (0.1, 0.3, 1.0, 3.0, 10.0)
THRESHOLDS = np.linspace(-0.9, 0.2, 23)
RULES = list(product(THRESHOLDS, (False, True)))  # a threshold, and whether one label is a must


class TunedSvm(NamedTuple):
    seconds: Seconds  # the grid, and one fit on all training rows
    dice: float  # when tuned for Dice
    equal: float  # when tuned for equal


def tune_svm(problem: Problem) -> TunedSvm:
    x, indicator = sparse.csr_matrix(problem.x), problem.indicator
    train_liblinear(x[:20], indicator[:20])(x[:20])  # so that no first call is timed
    start = perf_counter()
    totals = np.zeros((2, len(COSTS), len(RULES)))
    # The folds that crfrank's own tuning uses.
    for train, held_out in first_splits(tuning_folds(problem.labels, 0, None), ENOUGH_ROWS):
        for place, cost in enumerate(COSTS):
            scores = train_liblinear(x[train], indicator[train], f"-s 1 -c {cost}")(x[held_out])
            totals[:, place] += summed_dice_and_equal(scores, indicator[held_out])

    models, results = {}, []
    for metric, grid in enumerate(totals):
        place, rule = np.unravel_index(grid.argmax(), grid.shape)
        if place not in models:
            models[place] = train_liblinear(x, indicator, f"-s 1 -c {COSTS[place]}")
        if metric == 0:
            seconds = Seconds(perf_counter() - start)
        predicted = decide(models[place](problem.test_x), *RULES[rule])
        results.append(problem.score(problem.sets_of(predicted))[metric])
    return TunedSvm(seconds, *results)


def decide(scores: np.ndarray, threshold: float, at_least_one: bool) -> np.ndarray:
    chosen = scores > threshold
    if at_least_one:
        chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
    return chosen


def summed_dice_and_equal(scores: np.ndarray, gold: sparse.csr_matrix) -> np.ndarray:
    """(2, rules): sums over rows. From counts, so that scoring costs the peer little."""
    rows, (gold_rows, gold_labels) = len(scores), gold.nonzero()
    gold_sizes = np.bincount(gold_rows, minlength=rows)
    gold_scores = scores[gold_rows, gold_labels]
    best_is_gold = np.asarray(gold[np.arange(rows), scores.argmax(axis=1)]).ravel()
    high_rows, high_labels = np.nonzero(scores > THRESHOLDS[0])
    high_scores = scores[high_rows, high_labels]
    sums = []
    for threshold, at_least_one in RULES:
        sizes = np.bincount(high_rows[high_scores > threshold], minlength=rows)
        hits = np.bincount(gold_rows[gold_scores > threshold], minlength=rows)
        if at_least_one:
            hits, sizes = np.where(sizes, hits, best_is_gold), np.maximum(sizes, 1)
        both = sizes + gold_sizes
        dice = np.where(both, 2 * hits / np.maximum(both, 1), 1)
        sums.append((dice.sum(), (dice == 1).sum()))
    return np.transpose(sums)
