"""Fitting a forest's weights to one training set, under one penalty after another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.likelihood import forest_penalty, prior_start
from crfrank.learn.linear import DataTerm, Fit, Moments, Start, evaluate_at_zero, fit_linear
from crfrank.learn.relevance import relevance
from crfrank.runtime.workers import Workers

_USUAL_ROWS = 3000
_COMBINATION_VARIANCE = 1 / 3  # a combination mostly follows from its labels


class Solution(NamedTuple):
    weights: np.ndarray
    constants: np.ndarray


def count_sets(sets: Sequence[LabelSet], weights: np.ndarray) -> dict[LabelSet, float]:
    if (weights == 1).all():
        return dict(Counter(sets))
    counts = dict.fromkeys(sets, 0.0)
    for labels, weight in zip(sets, weights.tolist(), strict=True):
        counts[labels] += weight
    return counts


class Trainer:
    """`term` is the likelihood of rows whose label sets have these `counts`, wherever they lie."""

    def __init__(
        self,
        forest: Forest,
        counts: Mapping[LabelSet, float],
        term: DataTerm,
        workers: Workers,
        tol: float | None,
        max_iter: int,
        adaptive: bool = False,
    ) -> None:
        self.forest, self.counts, self.term, self.workers = forest, counts, term, workers
        self.tol = _default_tol(term, forest.columns, adaptive) if tol is None else tol
        self.max_iter = max_iter
        self._prior = prior_start(forest, counts)
        self._variances: np.ndarray | float = 1.0
        if adaptive:
            at_zero = evaluate_at_zero(term, self._prior.constants, forest.columns)
            self._prior = self._prior._replace(evaluation=at_zero)
            curvatures = self._prior.curvatures[: forest.columns]
            self._variances = relevance(term.moments, at_zero, curvatures)
            self._variances *= np.float32(_allowance(term.moments))
            self._variances[:, len(forest.labels) :] *= _COMBINATION_VARIANCE

    def fit(self, l2: float, l1: float = 0.0, start: Solution | Fit | None = None) -> Fit:
        penalty = forest_penalty(self.forest, self.counts, l2, l1)
        penalty = penalty._replace(l2=penalty.l2.astype(np.float32) / self._variances)
        begin = self._prior
        if start is not None:
            begin = Start(start.constants, begin.curvatures, start.weights)
        return fit_linear(self.term, penalty, begin, self.workers, self.tol, self.max_iter)


def _allowance(moments: Moments) -> float:
    """More rows give more sparse features a high z-score, so variances shrink to make up for it.

    Dense features have no such long tail, and there the further rows can bear larger weights.
    """
    allowance = (_USUAL_ROWS / moments.weight) ** (1 / 3)
    if moments.entries > moments.rows * len(moments.sums) / 2:
        allowance = max(allowance, 1 / allowance)
    return float(np.clip(allowance, 0.3, 2.5))


def _default_tol(term: DataTerm, columns: int, adaptive: bool) -> float:
    """All the digits where they cost nothing; otherwise enough to leave the mean Dice in place.

    A changed prediction moves that mean less the more rows there are. The uniform objective gets
    more digits, since it is the one that people check against other tools.
    """
    rows = term.moments.rows
    cost = rows * len(term.moments.sums) * columns / (10_000 if adaptive else 150_000)
    return max(min(1e-10 * cost**4, 3e-7 * rows, 1e-3), 1e-12)
