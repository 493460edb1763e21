"""Why a row's most probable set beats the second."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.matrices import csr_rows
from crfrank.features.rbf import RbfFeatures
from crfrank.features.vectoriser import FeatureRows
from crfrank.forest.conditions import Conditions
from crfrank.forest.forest import Forest
from crfrank.forest.posterior import Posterior, Ranking
from crfrank.learn.factored import Factored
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
    vectoriser, constants = (
        scorer.vectoriser,
        np.append(scorer.intercepts, forest.set_offsets(offsets)),
    )
    explanations, terms_of = [], cache(forest.constants_of)
    for start in range(0, len(instances), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        batch = vectoriser.rows(instances[rows])
        scores = scorer.linear_map.scores(batch)
        posterior = Posterior(forest, scores, offsets, conditions and conditions.rows(rows))
        for row, ranked in enumerate(posterior.ranked(max(k, 2))):
            if len(ranked) < 2:
                explanations.append(Explanation(ranked, 0.0, []))
                continue
            (first, first_prior), (second, second_prior) = (
                _linear_form(forest, terms_of(labels), scores[row], constants)
                for labels, _ in ranked[:2]
            )
            parts = defaultdict(float, {PRIOR: first_prior - second_prior})
            for name, share in _shares(scorer, batch, row, first - second):
                parts[name] += share
            listed = [part for part in parts.items() if part[1] or part[0] == PRIOR]
            listed.sort(key=lambda part: -abs(part[1]))
            explanations.append(Explanation(ranked[:k], sum(parts.values()), listed))
    return explanations


def _shares(
    scorer: LinearScorer, batch: FeatureRows, row: int, coefficients: np.ndarray
) -> Iterator[tuple[str, float]]:
    """Of a row's features in `scores @ coefficients`. A word's share includes its n-grams'."""
    matrix, weights = batch.matrix, scorer.weights
    if isinstance(matrix, Factored):
        assert batch.words
        words, values = _entries(matrix.words, row)
        shares = values * (times(matrix.spellings[words], weights) @ coefficients)
        yield from zip(
            [f"text:{word}" for word in batch.words.chosen(words).to_list()],
            shares.tolist(),
            strict=True,
        )
        matrix = matrix.direct
    features, values = _entries(matrix, row)
    one_each = csr_rows(values, features, np.arange(len(values) + 1), matrix.shape[1])
    shares = times(one_each, weights) @ coefficients
    if kernel := scorer.vectoriser.kernel:
        total = shares.sum()
        features, shares = _without_kernel(kernel, scorer, matrix[[row]], coefficients)
        yield PRIOR, float(total - shares.sum())
    yield from zip(
        map(scorer.feature_names.__getitem__, features.tolist()), shares.tolist(), strict=True
    )
    if batch.matches is not None and scorer.match_weights is not None and scorer.vectoriser.names:
        columns, values = _entries(batch.matches, row)
        kinds, labels = np.divmod(columns, scorer.match_weights.shape[1])
        shares = values * scorer.match_weights[kinds, labels] * coefficients[labels]
        for kind, label, share in zip(
            kinds.tolist(), labels.tolist(), shares.tolist(), strict=True
        ):
            yield scorer.vectoriser.names.describe(kind, label), share


def _entries(matrix: Matrix, row: int) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(matrix, np.ndarray):
        return np.flatnonzero(matrix[row]), matrix[row][matrix[row] != 0]
    entries = slice(*matrix.indptr[row : row + 2])
    return matrix.indices[entries], matrix.data[entries]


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
