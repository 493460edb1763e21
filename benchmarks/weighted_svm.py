"""One-vs-all at its best for macro F1: SVMs whose penalty, class weights and cuts are tuned."""

import warnings
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.svm import LinearSVC

from crfrank.models.tuning.tuner import ENOUGH_ROWS, ENOUGH_ROWS_FOR_CUTS
from crfrank.scoring.folds import Split, first_splits

SHARED_CUTS = np.linspace(-1, 0.6, 33)
PRIOR_ROWS = (0, 2, 5, 20, np.inf)  # a label with so many rows has a cut halfway to the shared one


class Setting(NamedTuple):
    penalty: str
    C: float
    balance: float  # a label's rows weigh (other rows / its rows) to this power


# Heavier class weights need a lower C.
SETTINGS = [
    *(Setting("l2", C, 1) for C in (0.03, 0.2)),
    *(Setting("l2", C, 0.5) for C in (0.03, 0.2, 1.0)),
    Setting("l2", 1.0, 0),
    *(Setting("l1", 0.5, balance) for balance in (0, 0.5)),
    Setting("l1", 3.0, 0),
]


def predict_for_macro_f1(
    x: sparse.csr_matrix, gold: np.ndarray, splits: list[Split], test_x: sparse.csr_matrix
) -> tuple[np.ndarray, Setting]:
    """As in crfrank, the first splits choose the setting, and all of them the cuts."""
    first, further = first_splits(splits, ENOUGH_ROWS), first_splits(splits, ENOUGH_ROWS_FOR_CUTS)

    def held_out(setting: Setting, chosen: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(margins(x[fit], gold[fit], setting, x[held]), gold[held]) for fit, held in chosen]

    def rated(setting: Setting) -> tuple[float, Setting, list[Any]]:
        folds = held_out(setting, first)
        scores, right = _joined(folds)
        return macro_f1(scores > best_cuts(scores, right, 5), right), setting, folds

    _, setting, folds = max(map(rated, SETTINGS), key=lambda trial: trial[0])
    folds += held_out(setting, further[len(first) :])

    def across_folds(rule: tuple[float, bool]) -> float:
        """Each fold with the others' cuts, since a label's own cut fits its rows too well."""
        chosen = [
            decide(scores, best_cuts(*_joined(folds[:at] + folds[at + 1 :]), rule[0]), rule[1])
            for at, (scores, _) in enumerate(folds)
        ]
        return macro_f1(np.vstack(chosen), _joined(folds)[1])

    prior_rows, at_least_one = max(product(PRIOR_ROWS, (False, True)), key=across_folds)
    cuts = best_cuts(*_joined(folds), prior_rows)
    return decide(margins(x, gold, setting, test_x), cuts, at_least_one), setting


def margins(x: Any, gold: np.ndarray, setting: Setting, test_x: Any) -> np.ndarray:
    def of_label(right: np.ndarray) -> np.ndarray:
        if not right.any():
            return np.full(test_x.shape[0], -9.0)
        weight = ((~right).sum() / right.sum()) ** setting.balance
        dual = setting.penalty == "l2"
        svm = LinearSVC(setting.penalty, C=setting.C, class_weight={True: weight}, dual=dual)
        tol = 0.1 if dual else 0.01  # LIBLINEAR's own defaults
        return svm.set_params(tol=tol, random_state=0).fit(x, right).decision_function(test_x)

    with warnings.catch_warnings(action="ignore"):
        return np.column_stack(Parallel(-1, prefer="threads")(map(delayed(of_label), gold.T)))


def best_cuts(scores: np.ndarray, gold: np.ndarray, prior_rows: float) -> np.ndarray:
    """Each label's best cut, drawn towards the best shared one where it has few rows."""
    rows, labels = np.nonzero(scores > SHARED_CUTS[0])
    high, right, positives = scores[rows, labels], gold[rows, labels], gold.sum(axis=0)

    def f1s(cuts: np.ndarray) -> np.ndarray:
        passing = high > cuts[labels]
        hits, given = (np.bincount(labels[p], None, len(cuts)) for p in (passing & right, passing))
        with np.errstate(invalid="ignore"):
            return 2 * hits / (given + positives)

    table = np.array([f1s(np.full(len(positives), cut)) for cut in SHARED_CUTS])
    shared = SHARED_CUTS[np.nanmean(table, axis=1).argmax()]
    table = np.nan_to_num(table)
    is_best = table == table.max(axis=0)
    own = SHARED_CUTS @ is_best / is_best.sum(axis=0)
    trust = np.where(table.any(axis=0), positives / np.maximum(positives + prior_rows, 1), 0)
    return trust * own + (1 - trust) * shared


def decide(scores: np.ndarray, cuts: np.ndarray, at_least_one: bool) -> np.ndarray:
    chosen = scores > cuts
    if at_least_one:
        chosen[np.arange(len(scores)), (scores - cuts).argmax(axis=1)] = True
    return chosen


def macro_f1(chosen: np.ndarray, gold: np.ndarray) -> float:
    hits, both = (chosen & gold).sum(axis=0), chosen.sum(axis=0) + gold.sum(axis=0)
    return float(np.mean(2 * hits[both > 0] / both[both > 0]))


def _joined(folds: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    scores, gold = zip(*folds, strict=True)
    return np.vstack(scores), np.vstack(gold)
