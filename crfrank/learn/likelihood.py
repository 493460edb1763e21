"""The conditional likelihood of label sets in a forest, as a data term."""

from collections.abc import Mapping, Sequence

import numpy as np

from crfrank.forest.forest import Forest
from crfrank.forest.sums import sum_pass
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.linear import Constants
from crfrank.learn.products import Matrix
from crfrank.learn.terms import MatrixTerm
from crfrank.runtime.workers import Workers

_NO_PENALTY = 1e-9  # keeps an intercept finite where the data would push it without end
_SLIGHT_PENALTY = 0.05  # leaves an unseen size the probability of a fraction of one row
_COMBINATION_PENALTY = 1.0  # on a combination's own intercept
_LEAST_LOG_SUM = -35


def likelihood_term(
    forest: Forest,
    matrix: Matrix,
    sets: Sequence[LabelSet],
    row_weights: np.ndarray,
    workers: Workers,
) -> MatrixTerm:
    """Σ weight · -log P(set | row)."""
    gold, offsets_used = forest.encode(sets)
    weights = row_weights.astype(np.float32)
    columns = np.arange(forest.columns, dtype=np.uint32)
    observed = offsets_used.T @ row_weights

    def loss(
        rows: slice, scores: np.ndarray, constants: np.ndarray, residuals: np.ndarray
    ) -> tuple[float, np.ndarray]:
        sums = sum_pass(
            forest.graph, scores, constants, columns, gold.rows(rows), weights[rows], out=residuals
        )
        loss = sums.losses @ row_weights[rows]
        if rows.start:
            return loss, sums.totals
        return loss - observed @ constants, sums.totals - observed  # of all rows, counted once

    cost = 6 * len(forest.graph.left) + 20 * forest.columns
    return MatrixTerm(matrix, row_weights, forest.targets(gold), loss, cost, workers)


def forest_constants(forest: Forest, counts: Mapping[LabelSet, float]) -> Constants:
    """They start where labels and sizes are about as frequent as in training.

    Intercepts of labels and sizes are free; those of combinations are penalised deviations.
    """
    gold, offsets_used = forest.encode(list(counts))
    weights = np.fromiter(counts.values(), np.float64)
    total = weights.sum()
    seen = weights @ offsets_used
    seen[: forest.columns] = weights @ forest.targets(gold)
    one_row = min(weights.min(), 1)
    shares = (seen + one_row / 2) / (total + one_row)
    labels, sizes = len(forest.labels), slice(forest.columns, forest.columns + len(forest.sizes))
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
    free = _NO_PENALTY if len(set(map(len, counts))) == len(forest.sizes) else _SLIGHT_PENALTY
    penalties = np.full(forest.n_constants, _COMBINATION_PENALTY)
    penalties[:labels] = penalties[sizes] = free
    # Features explain a row's labels much better than how many it has.
    left = np.full(forest.n_constants, 0.1)
    left[sizes] = 0.4
    return Constants(start, penalties, seen, total * shares * (1 - shares), left)
