"""Which weights a model gets, and a prior variance for each that grows with its evidence.

Most features say nothing about most labels. One penalty for all weights must either fit that
noise or shrink the few informative features too much.

The evidence is the score test of each weight alone: at weights of zero, its gradient divided by
the gradient's standard deviation. That needs only the sparse product YᵀX.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crfrank.learn.products import Entries, padded
from crfrank.learn.terms import TAIL_COST, DataTerm, Moments
from crfrank.learn.weights import Layout
from crfrank.runtime import limits
from crfrank.runtime.compiling import inlined, kernel

_DOUBLING_Z = 2.0  # the z-score at which a weight's variance has doubled
_UNIT_GRADIENT, _CEILINGS, _DENSE_CEILING = 0.028, (3, 500), 50  # these limit a variance
_NOISE = 0.8  # the mean magnitude of a z-score that is only noise
_USUAL_ROWS, _USUAL_SIGNAL = 3000, 20
_FEW_WEIGHTS = 100_000  # up to so many, choosing among them saves nothing
# In multiply-adds of a full row: what the optimiser spends on a weight, and a product on a span.
_WEIGHT_COST, _SPAN_COST = 30, 40
_BYTES_PER_WEIGHT = 72  # in a fit: the optimiser's history, the gradients, the prior, the result
_CURVATURE_SHARE = 0.2  # near the optimum, of that at weights of zero


class Prior(NamedTuple):
    """Arrays are float32, with an entry for each weight."""

    layout: Layout  # with `padded` columns
    precisions: np.ndarray  # the inverse of the prior variance
    curvatures: np.ndarray  # the loss's second derivative near the optimum, roughly


class _ScoreTests(NamedTuple):
    """With c from YᵀX, z = (c - mean · count) · per_feature · per_column."""

    means: np.ndarray
    per_feature: np.ndarray
    counts: np.ndarray
    per_column: np.ndarray
    least: float  # the |z| that a weight in the tail must pass


def uniform_prior(moments: Moments, curvatures: np.ndarray) -> Prior:
    """Every weight, with variance 1. `curvatures` are those of the columns' intercepts."""
    layout = Layout.dense(len(moments.sums), padded(len(curvatures)))
    limits.check_weights(layout.size, _BYTES_PER_WEIGHT)
    at_zero = layout.outer(moments.variances, _CURVATURE_SHARE * curvatures)
    return Prior(layout, np.ones(layout.size, np.float32), at_zero)


def adaptive_prior(
    term: DataTerm, counts: np.ndarray, curvatures: np.ndarray, column_variances: np.ndarray
) -> Prior:
    """`counts` and `curvatures` are those of the columns' intercepts."""
    moments, columns = term.moments, len(counts)
    per_feature, per_column = (
        (1 / np.sqrt(np.maximum(variances, 1e-12))).astype(np.float32)
        for variances in (moments.variances, curvatures)
    )
    least = max(np.sqrt(2 * np.log(columns)), 2.0)  # noise seldom passes it in any column
    tests = _ScoreTests(moments.means, per_feature, counts.astype(np.float32), per_column, least)
    pairs = Entries.of(term.cooccurrences(), slice(0, columns))
    n_selected = np.zeros(len(per_feature), np.int64)
    mean_magnitudes = _count_selected(pairs, tests, n_selected)

    layout = _choose_layout(moments, n_selected, padded(columns))
    limits.check_weights(layout.size, _BYTES_PER_WEIGHT)
    sums = np.zeros(layout.size, np.float32)
    places = layout.row_of_feature, layout.starts.copy(), layout.indices
    _place_selected(pairs, tests, *places, *layout.parts(sums))

    # Where every feature is informative, as in dense vectors, only those that stand out gain.
    units = _DOUBLING_Z * np.maximum(mean_magnitudes / _NOISE, 1)
    evidence = sums - layout.outer(tests.means, tests.counts)
    # In a long text, every rare word has a high z-score for the text's rare labels. Only those
    # with a large gradient, which are repeated there or shared with other texts, may gain much.
    ceilings = np.clip(np.square(evidence / _UNIT_GRADIENT), *_CEILINGS)
    evidence *= layout.outer(per_feature, per_column / units)
    variances = 1 + np.square(evidence, out=evidence)
    np.minimum(variances, _DENSE_CEILING if moments.is_dense else ceilings, out=variances)
    factors = _size_factor(moments) * np.pad(
        column_variances, (0, layout.columns - columns), "edge"
    )
    if moments.is_dense:
        factors *= _signal_factor(pairs, tests)
    variances *= layout.outer(np.ones_like(per_feature), factors)
    precisions = np.reciprocal(variances, out=variances)
    return Prior(layout, precisions, _curvatures(layout, moments, curvatures, sums))


def _curvatures(
    layout: Layout, moments: Moments, of_intercepts: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Once fitted, a label is far less certain in the rows of its features than at weights of 0.

    So for a feature that is mostly absent and otherwise positive, the curvature is taken from the
    share q of its rows that have the label: Σ value² · q (1 - q). That saves steps.
    """
    mean_square = moments.squares / moments.weight
    present = moments.counts / moments.rows
    is_count = (present < 0.5) & (moments.means > 0.5 * np.sqrt(present * mean_square))
    per_sum = np.divide(1, moments.sums, out=np.zeros(len(present)), where=is_count)
    every_column = np.ones(len(of_intercepts))
    shares = np.clip(sums * layout.outer(per_sum, every_column), 0, 1)
    shares *= np.maximum(1 - shares, 0.3)
    shares *= layout.outer(moments.squares, 0.75 * _CURVATURE_SHARE * every_column)
    at_zero = moments.variances * np.where(is_count, np.float32(0.25), np.float32(1))
    return shares + layout.outer(at_zero, _CURVATURE_SHARE * of_intercepts)


def _choose_layout(moments: Moments, n_selected: np.ndarray, columns: int) -> Layout:
    """A feature gets a full row where that is less work than its selected weights alone."""
    rows = moments.counts
    as_full = columns * (rows + _WEIGHT_COST)
    as_tail = n_selected * (TAIL_COST * rows + _WEIGHT_COST) + _SPAN_COST * rows
    is_full = (as_full <= as_tail) | (moments.is_dense or len(rows) * columns <= _FEW_WEIGHTS)
    starts = np.append(0, np.cumsum(n_selected * ~is_full))
    return Layout(columns, np.flatnonzero(is_full), starts, np.empty(starts[-1], np.int32))


def _size_factor(moments: Moments) -> float:
    """(3000 / rows)^(1/3), since more rows give more sparse features a high z-score by chance.

    Dense features have no rare ones among them, so there more rows allow larger weights.
    """
    factor = (_USUAL_ROWS / moments.weight) ** (1 / 3)
    return float(np.clip(max(factor, 1 / factor) if moments.is_dense else factor, 0.3, 2.5))


def _signal_factor(pairs: Entries, tests: _ScoreTests) -> float:
    """Dense features that separate the labels well need large weights, above all for rare labels.

    z² - 1 over a label's curvature estimates the squared distance between a feature's means with
    and without that label, in standard deviations. The signal is the sum over the features.
    """
    shape = len(tests.counts), len(tests.means)
    sums = sparse.csr_array((pairs.values, pairs.indices, pairs.starts), shape).toarray()
    z = (sums - np.outer(tests.counts, tests.means)) * np.outer(tests.per_column, tests.per_feature)
    signal = (np.square(z).sum() - z.size) / np.sum(tests.per_column**-2.0)
    return float(np.clip(signal / _USUAL_SIGNAL, 1, 10) ** 2.5)


@inlined
def _z_score(tests: _ScoreTests, feature: Any, column: int, total: Any) -> float:
    centred = total - tests.means[feature] * tests.counts[column]
    return centred * tests.per_feature[feature] * tests.per_column[column]


@kernel
def _count_selected(pairs: Entries, tests: _ScoreTests, n_selected: np.ndarray) -> np.ndarray:
    """Count each feature's large z-scores. Returns each column's mean |z| over all features."""
    magnitudes, if_all_absent = np.empty(len(tests.counts)), 0.0
    for each in range(len(n_selected)):
        if_all_absent += abs(tests.means[each]) * tests.per_feature[each]
    for column in range(len(magnitudes)):
        total = if_all_absent * tests.counts[column] * tests.per_column[column]
        for entry in range(np.uint64(pairs.starts[column]), np.uint64(pairs.starts[column + 1])):
            feature = np.uint32(pairs.indices[entry])
            magnitude = abs(_z_score(tests, feature, column, pairs.values[entry]))
            total += magnitude - abs(_z_score(tests, feature, column, np.float32(0)))
            n_selected[feature] += magnitude > tests.least
        magnitudes[column] = total / max(len(n_selected), 1)
    return magnitudes


@kernel
def _place_selected(
    pairs: Entries,
    tests: _ScoreTests,
    row_of_feature: np.ndarray,
    next_place: np.ndarray,
    tail_columns: np.ndarray,
    full: np.ndarray,
    tail: np.ndarray,
) -> None:
    """Write each weight's entry of YᵀX to its place, and the columns of the tail."""
    for column in range(len(tests.counts)):
        for entry in range(np.uint64(pairs.starts[column]), np.uint64(pairs.starts[column + 1])):
            feature, total = np.uint32(pairs.indices[entry]), pairs.values[entry]
            if row_of_feature[feature] >= 0:
                full[row_of_feature[feature], column] = total
            elif abs(_z_score(tests, feature, column, total)) > tests.least:
                tail[next_place[feature]], tail_columns[next_place[feature]] = total, column
                next_place[feature] += 1
