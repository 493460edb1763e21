"""Why a row's most probable set beats the second."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.rbf import RbfFeatures
from crfrank.forest.conditions import Conditions
from crfrank.forest.forest import Forest
from crfrank.forest.posterior import Posterior, Ranking
from crfrank.learn.products import Matrix, times
from crfrank.models.linear_scorer import LinearScorer
from crfrank.rows.instances import Instances

PRIOR = "(intercepts)"
_ROWS_AT_ONCE = 512


class Explanation(NamedTuple):
    ranked: Ranking
    difference: float  # the first set's score less the second's: the log of their odds
    parts: list[tuple[str, float]]  # features and PRIOR, largest first; they add up to it


def explain_rows(
    forest: Forest,
    scorer: LinearScorer,
    offsets: np.ndarray,
    instances: Instances,
    k: int,
    conditions: Conditions | None = None,
) -> list[Explanation]:
    names, constants = scorer.vectoriser.feature_names(), np.append(scorer.intercepts, offsets)
    explanations, terms_of = [], cache(forest.constants_of)
    for start in range(0, len(instances), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        batch = scorer.vectoriser.transform(instances[rows])
        scores, matrix = times(batch, scorer.weights) + scorer.intercepts, sparse.csr_array(batch)
        posterior = Posterior(forest, scores, offsets, conditions and conditions.rows(rows))
        for row, ranked in enumerate(posterior.ranked(max(k, 2))):
            if len(ranked) < 2:
                explanations.append(Explanation(ranked, 0.0, []))
                continue
            (first, first_prior), (second, second_prior) = (
                _linear_form(forest, terms_of(labels), scores[row], constants)
                for labels, _ in ranked[:2]
            )
            entries = slice(*matrix.indptr[row : row + 2])
            features = matrix.indices[entries]
            shares = matrix.data[entries] * (scorer.weights.matrix[features] @ (first - second))
            prior = first_prior - second_prior
            if kernel := scorer.vectoriser.kernel:
                total = shares.sum()
                features, shares = _without_kernel(kernel, scorer, batch[[row]], first - second)
                prior += float(total - shares.sum())
            parts = [(names[at], x) for at, x in zip(features, shares.tolist(), strict=True) if x]
            parts.append((PRIOR, prior))
            parts.sort(key=lambda part: -abs(part[1]))
            explanations.append(Explanation(ranked[:k], sum(share for _, share in parts), parts))
    return explanations


def _without_kernel(
    kernel: RbfFeatures, scorer: LinearScorer, row: Matrix, coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Features and their shares, with what the similarities add given to the kernel's inputs."""
    weights = scorer.weights.matrix @ coefficients
    shares = (sparse.csr_array(row).toarray()[0] * weights)[: -len(kernel)]
    shares[kernel.inputs] += kernel.attribute(row, weights[-len(kernel) :])
    features = np.flatnonzero(shares)
    return features, shares[features]


def _linear_form(
    forest: Forest, terms: list[int], scores: np.ndarray, constants: np.ndarray
) -> tuple[np.ndarray, float]:
    """How much each column's features count in a set's score, and the rest of that score."""
    coefficients = np.zeros(forest.columns)
    coefficients[[term for term in terms if term < forest.columns]] = 1
    prior = float(constants[terms].sum())
    for column in terms:
        if forest.is_open and len(forest.labels) <= column < forest.columns:
            # This column counts as log(1 + exp(score)): its features share what they add to that.
            intercept, score = constants[column], float(scores[column])
            without, with_features = np.logaddexp(0, [intercept, score])
            coefficients[column] = (with_features - without) / (score - intercept or 1)
            prior += float(without - intercept)
    return coefficients, prior
