"""Fitting a forest's weights to one training set, under one penalty after another."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from crfrank.forest.forest import Forest
from crfrank.forest.partial import unknown_in
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.likelihood import forest_constants
from crfrank.learn.linear import Fit, LinearProblem
from crfrank.learn.terms import DataTerm
from crfrank.runtime.workers import Workers

_COMBINATION_VARIANCE = 1 / 3  # a combination mostly follows from its labels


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
        self.forest, self.workers, self.max_iter = forest, workers, max_iter
        self.tol = _default_tol(term, forest.columns, adaptive) if tol is None else tol
        self.singleton_share = _singleton_share(counts)
        variances = np.ones(forest.columns)
        variances[len(forest.labels) :] = _COMBINATION_VARIANCE
        constants = forest_constants(forest, counts)
        self.problem = LinearProblem(term, constants, variances, adaptive, workers)

    def fit(self, l2: float, l1: float = 0.0, start: Fit | None = None) -> Fit:
        return self.problem.fit(l2, l1, self.tol, self.max_iter, start)


def _singleton_share(counts: Mapping[LabelSet, float]) -> float:
    """The share of rows with a set of several labels that no other row has, in whatever order.

    It estimates how often a new row will have a new set (Good-Turing). A partial set counts too,
    since it cannot show that another row has the same.
    """
    merged: defaultdict[frozenset[str], float] = defaultdict(float)
    unique = 0.0
    for labels, count in counts.items():
        if unknown_in(labels):
            unique += count
        else:
            merged[frozenset(labels)] += count
    unique += sum(count for labels, count in merged.items() if count <= 1 < len(labels))
    return unique / sum(counts.values())


def _default_tol(term: DataTerm, columns: int, adaptive: bool) -> float:
    """Full precision on small problems; on large ones, enough not to change the mean Dice.

    A changed prediction moves that mean less the more rows there are. The uniform objective gets
    more digits, since it is the one that people check against other tools.
    """
    rows = term.moments.rows
    cost = rows * len(term.moments.sums) * columns / (10_000 if adaptive else 150_000)
    return max(min(1e-10 * cost**4, 3e-7 * rows, 1e-3), 1e-12)
