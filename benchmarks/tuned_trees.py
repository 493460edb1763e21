"""Tree ensembles whose settings and way of deciding are tuned on crfrank's own folds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import ParameterGrid

from benchmarks.tuned_svm import RULES, decide, summed_dice_and_equal
from crfrank.scoring.folds import Split


class Answer(NamedTuple):
    """Arrays of (rows, labels)."""

    marginals: np.ndarray
    best_sets: np.ndarray | None = None  # 0/1, from a model of whole sets

    @property
    def scores(self) -> np.ndarray:
        """On this scale the SVM's thresholds are the probabilities from 0.15 to 0.7."""
        return 2 * self.marginals - 1.2


class Trees(NamedTuple):
    name: str
    answer: Callable[..., Answer]  # of training rows, their 0/1 labels, new rows and a setting
    grid: dict[str, list[Any]]


def _lightgbm(x: np.ndarray, y: np.ndarray, rows: np.ndarray, **setting: Any) -> Answer:
    fixed = {"learning_rate": 0.05, "colsample_bytree": 0.3, "max_bin": 63, "verbose": -1}
    models = (LGBMClassifier(**fixed, **setting, n_jobs=1).fit(x, column) for column in y.T)
    return Answer(np.column_stack([model.booster_.predict(rows) for model in models]))


_extra_trees = partial(ExtraTreesClassifier, 300, random_state=0)


def _trees_on_labels(x: np.ndarray, y: np.ndarray, rows: np.ndarray, **setting: Any) -> Answer:
    by_label = _extra_trees(**setting).fit(x, y).predict_proba(rows)
    return Answer(np.column_stack([chances[:, 1] for chances in by_label]))


def _trees_on_sets(x: np.ndarray, y: np.ndarray, rows: np.ndarray, **setting: Any) -> Answer:
    sets, numbers = np.unique(y, axis=0, return_inverse=True)
    chances = _extra_trees(**setting).fit(x, numbers).predict_proba(rows)
    return Answer(chances @ sets, sets[chances.argmax(axis=1)])


_FOREST_GRID = {"max_features": ["sqrt", 0.3], "min_samples_leaf": [1, 2, 4, 8]}
_BOOSTING_GRID = {"num_leaves": [6, 24], "n_estimators": [80, 240], "extra_trees": [False, True]}
TREES = (
    Trees("LightGBM", _lightgbm, _BOOSTING_GRID),
    Trees("Extra trees", _trees_on_labels, _FOREST_GRID),
    Trees("Extra trees on whole sets", _trees_on_sets, _FOREST_GRID),
)


def tune_trees(
    trees: Trees, x: np.ndarray, y: np.ndarray, folds: Sequence[Split], rows: np.ndarray
) -> list[np.ndarray]:
    """The 0/1 predictions for `rows`: when tuned for Dice, and when tuned for equal."""
    settings = list(ParameterGrid(trees.grid))
    totals = np.zeros((2, len(settings), len(RULES) + 1))  # the last rule takes the best set
    for train, held in folds:
        gold = sparse.csr_matrix(y[held])
        for place, setting in enumerate(settings):
            answer = trees.answer(x[train], y[train], x[held], **setting)
            totals[:, place, :-1] += summed_dice_and_equal(answer.scores, gold)
            if answer.best_sets is not None:  # as scores of ±1, which every threshold reads alike
                totals[:, place, -1] += summed_dice_and_equal(2 * answer.best_sets - 1, gold)[:, 0]
    predictions = []
    for grid in totals:
        place, rule = np.unravel_index(grid.argmax(), grid.shape)
        answer = trees.answer(x, y, rows, **settings[place])
        is_set = rule == len(RULES)
        predictions.append(answer.best_sets if is_set else decide(answer.scores, *RULES[rule]))
    return predictions
