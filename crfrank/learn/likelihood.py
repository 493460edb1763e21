"""The conditional likelihood of label sets in a forest, as a loss for `fit_linear`."""

from collections.abc import Mapping, Sequence

import numpy as np

from crfrank.forest.forest import Forest
from crfrank.forest.sums import sum_pass
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.linear import MatrixTerm, Penalty, Start
from crfrank.learn.products import Design

_NO_PENALTY = 1e-9  # keeps an intercept finite where the data would push it without end
_SLIGHT_PENALTY = 0.05  # leaves an unseen size the probability of a fraction of one row
_COMBINATION_PENALTY = 1.0  # the penalty on a combination's own intercept


def likelihood_term(
    forest: Forest, design: Design, sets: Sequence[LabelSet], row_weights: np.ndarray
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
        counts = observed * (rows.start == 0)  # the offsets of all rows, counted once
        return sums.losses @ row_weights[rows] - counts @ constants, sums.totals - counts

    cost = 6 * len(forest.graph.left) + 20 * forest.columns
    return MatrixTerm(design, row_weights, forest.columns, loss, cost)


def forest_penalty(
    forest: Forest, counts: Mapping[LabelSet, float], l2: float, l1: float = 0.0
) -> Penalty:
    """Intercepts of labels and sizes are free; those of combinations are penalised deviations."""
    # If a size is unseen, free intercepts of the others could push it to probability 0.
    free = _NO_PENALTY if len(set(map(len, counts))) == len(forest.sizes) else _SLIGHT_PENALTY
    constants = np.full(forest.n_constants, _COMBINATION_PENALTY)
    constants[: len(forest.labels)] = free
    constants[forest.columns : forest.columns + len(forest.sizes)] = free
    return Penalty(np.full(forest.columns, l2), constants, l1)


def prior_start(forest: Forest, counts: Mapping[LabelSet, float]) -> Start:
    """Constants under which labels and sizes are about as frequent as in training."""
    gold, offsets_used = forest.encode(list(counts))
    weights = np.fromiter(counts.values(), np.float64)
    total = weights.sum()
    seen = weights @ offsets_used
    by_node = np.bincount(gold.nodes, np.repeat(weights, np.diff(gold.starts)), forest.columns)
    seen[: forest.columns] = by_node[: forest.columns]
    shares = (seen + weights.min() / 2) / (total + weights.min())
    labels, sizes = len(forest.labels), slice(forest.columns, forest.columns + len(forest.sizes))
    constants = np.zeros(forest.n_constants)
    constants[:labels] = np.log(shares[:labels]) / (1 if forest.is_open else 2)
    no_scores, no_nodes = np.zeros((1, forest.columns), np.float32), np.empty(0, np.uint32)
    expected = sum_pass(forest.graph, no_scores, constants, no_nodes).totals
    constants[sizes] = np.log(shares[sizes] / np.maximum(expected[sizes], 1e-30))
    return Start(constants, total * shares * (1 - shares))
