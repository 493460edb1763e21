"""The conditional likelihood of label sets in a forest, as a data term."""

from collections.abc import Mapping, Sequence

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.conditions import satisfiable
from crfrank.forest.forest import Forest
from crfrank.forest.known import conditions_of_sets
from crfrank.forest.partial import Estimates, any_partial, unknown_in
from crfrank.forest.sums import Sums, sum_pass
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.linear import Constants
from crfrank.learn.listed import FreeSetsTerm
from crfrank.learn.products import Rows
from crfrank.learn.terms import MatrixTerm, Totals
from crfrank.runtime.workers import Workers

_NO_PENALTY = 1e-9  # keeps an intercept finite where the data would push it without end
_SLIGHT_PENALTY = 0.05  # leaves an unseen size the probability of a fraction of one row
_COMBINATION_PENALTY = 1.0  # on a combination's own intercept
_COMBINATION_VARIANCE = 1 / 3  # a combination mostly follows from its labels
_LEAST_LOG_SUM = -35


def likelihood_term(
    forest: Forest,
    matrix: Rows,
    sets: Sequence[LabelSet],
    row_weights: np.ndarray,
    workers: Workers,
) -> MatrixTerm:
    """Σ weight · -log P(set | row)."""
    loss = SetLikelihood(forest, sets, row_weights)
    cost = (6 * len(forest.graph.left) + 20 * forest.columns) * (3 if loss.partial else 1)
    kind = FreeSetsTerm if len(forest.graph.free_sizes) and not loss.partial else MatrixTerm
    return kind(matrix, row_weights, forest.targets(loss.present), loss, cost, workers)


class SetLikelihood:
    """The `RowLoss` of these sets. A partial set has the probability of all that it might be."""

    def __init__(self, forest: Forest, sets: Sequence[LabelSet], row_weights: np.ndarray) -> None:
        self.graph, self.row_weights = forest.graph, row_weights
        self.present, offsets_used = forest.encode(sets)
        self.partial = _PartialRows(forest, sets) if any_partial(sets) else None
        self.gold, is_complete = self.present, np.ones(len(sets), bool)
        if self.partial:
            is_complete[self.partial.rows] = False
            self.gold = self.present.only_in(is_complete)
        self.observed = offsets_used.T @ (row_weights * is_complete)
        self.columns = np.arange(forest.columns, dtype=np.uint32)

    def __call__(
        self, rows: slice, scores: np.ndarray, constants: np.ndarray, residuals: np.ndarray
    ) -> tuple[float, np.ndarray]:
        weights = self.row_weights[rows].astype(np.float32)
        query = self.graph, scores, constants, self.columns, self.gold.rows(rows), weights
        sums = sum_pass(*query, out=residuals)
        if self.partial:
            self.partial.subtract(rows, scores, constants, weights, sums)
        return self.less_observed(
            rows, sums.losses @ self.row_weights[rows], sums.totals, constants
        )

    def less_observed(
        self, rows: slice, loss: float, totals: np.ndarray, constants: np.ndarray
    ) -> Totals:
        """The offsets that all rows observed are counted once, with the first."""
        if rows.start:
            return loss, totals
        return loss - self.observed @ constants, totals - self.observed


class _PartialRows:
    """Their loss is log Z - log Z(known), and its derivatives are the differences of the flows."""

    def __init__(self, forest: Forest, sets: Sequence[LabelSet]) -> None:
        self.graph = forest.graph
        self.rows = np.flatnonzero([bool(unknown_in(labels)) for labels in sets])
        self.conditions = conditions_of_sets(forest, [sets[row] for row in self.rows.tolist()])
        if len(impossible := self.rows[~satisfiable(self.graph, self.conditions)]):
            raise InputError(
                f"no allowable set agrees with a training row that has {list(sets[impossible[0]])} "
                "and some unknown labels: allow more with `combinations=`"
            )

    def subtract(
        self,
        batch: slice,
        scores: np.ndarray,
        constants: np.ndarray,
        weights: np.ndarray,
        sums: Sums,
    ) -> None:
        """Take the sums over what is known from the `sums` over all sets, for a batch of rows."""
        own = slice(*np.searchsorted(self.rows, [batch.start, batch.stop]))
        rows = slice(None) if own.stop - own.start == len(scores) else self.rows[own] - batch.start
        columns = np.arange(self.graph.columns, dtype=np.uint32)
        query = self.graph, scores[rows], constants, columns, None, weights[rows]
        known = sum_pass(*query, conditions=self.conditions.rows(own))
        sums.losses[rows] -= known.losses
        sums.flows[rows, : len(columns)] -= known.flows
        sums.totals[:] -= known.totals


def forest_constants(forest: Forest, counts: Mapping[LabelSet, float]) -> Constants:
    """They start where labels and sizes are about as frequent as in training.

    Intercepts of labels and sizes are free; those of combinations are penalised deviations.
    """
    gold, offsets_used = forest.encode(list(counts))
    weights = np.fromiter(counts.values(), np.float64)
    total = weights.sum()
    seen = weights @ offsets_used
    seen[: forest.columns] = weights @ forest.targets(gold)
    labels, sizes = len(forest.labels), slice(forest.columns, forest.columns + len(forest.sizes))
    estimates = Estimates.of(counts, forest.labels) if any_partial(counts) else None
    if estimates:
        seen[sizes] = _spread_over(forest.sizes, estimates.sizes, weights)
    one_row = min(weights.min(), 1)
    shares = (seen + one_row / 2) / (total + one_row)
    curvatures = total * shares * (1 - shares)
    if estimates:
        shares[:labels] = np.maximum(shares[:labels], estimates.rates)
    start = np.zeros(forest.n_constants)
    start[:labels] = np.log(shares[:labels]) / (1 if forest.is_open else 2)
    if forest.is_open:
        # Sizes can make up for any common factor of the labels. The sum over sets of k labels is
        # about (e · Σ shares / k)^k, and this factor keeps it in float32's range.
        largest = max(forest.sizes[-1], 1)
        needed = np.log(largest / shares[:labels].sum()) - 1 + _LEAST_LOG_SUM / largest
        start[:labels] += max(needed, 0)
    no_scores, no_nodes = np.zeros((1, forest.columns), np.float32), np.empty(0, np.uint32)
    expected = sum_pass(forest.graph, no_scores, start, no_nodes).totals
    start[sizes] = np.log(shares[sizes] / np.maximum(expected[sizes], 1e-30))

    # If a size is unseen, free intercepts of the others could push it to probability 0.
    has_all_sizes = not estimates and len(set(map(len, counts))) == len(forest.sizes)
    free = _NO_PENALTY if has_all_sizes else _SLIGHT_PENALTY
    penalties = np.full(forest.n_constants, _COMBINATION_PENALTY)
    penalties[:labels] = penalties[sizes] = free
    # Features explain a row's labels much better than how many it has.
    left = np.full(forest.n_constants, 0.1)
    left[sizes] = 0.4
    variances = np.where(np.arange(forest.columns) < labels, 1, _COMBINATION_VARIANCE)
    return Constants(start, penalties, seen, curvatures, left, variances)


def _spread_over(sizes: Sequence[int], expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of each size, if a row's is shared by the two around its expected size."""
    return np.array([(weights * np.interp(expected, sizes, x)).sum() for x in np.eye(len(sizes))])
