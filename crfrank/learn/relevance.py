"""Which weights a model gets, and a prior variance for each that grows with its evidence.

Most features say nothing about most labels. One penalty for all weights must either fit that
noise or shrink the few informative features too much.

The evidence is the score test of each weight alone: at weights of zero, its gradient divided by
the gradient's standard deviation. That needs only the sparse product YᵀX.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.learn.products import TAIL_COST, Entries, lists_few, padded
from crfrank.learn.terms import Moments
from crfrank.learn.weights import Layout, Weights
from crfrank.runtime import limits
from crfrank.runtime.compiling import inlined, kernel

_DOUBLING_Z = 2.0  # the z-score at which a weight's variance has doubled
_UNIT_GRADIENT, _CEILINGS = 0.028, (3, 500)  # these limit a variance
_NOISE = 0.8  # the mean magnitude of a z-score that is only noise
_USUAL_ROWS, _USUAL_SIGNAL = 3000, 20
_LEAST_GAIN = 0.001  # times √rows: the gradient² · variance from which a weight exists
# In multiply-adds of a full row: what the optimiser spends on a weight, and a product on a span.
_WEIGHT_COST, _SPAN_COST = 30, 40
_BYTES_PER_WEIGHT = 72  # in a fit: the optimiser's history, the gradients, the prior, the result
_CURVATURE_SHARE = 0.2  # near the optimum, of that at weights of zero
_VETO_ROWS, _VETO_GAIN = 1.5, 50  # the wrong rows that show a veto, and its variance
_VETO_CHANCE = 0.4  # times the log of the pairs tested: the z² that chance alone reaches


class Prior(NamedTuple):
    """Arrays are float32, with an entry for each weight that the layout stores."""

    layout: Layout  # with `padded` columns
    shared_precisions: np.ndarray  # what does not depend on the evidence; 0 if it does not exist
    gains: np.ndarray  # by how much its evidence raises a weight's variance
    curvatures: np.ndarray  # the loss's second derivative near the optimum, roughly

    def precisions(self, adaptivity: float) -> np.ndarray:
        """The inverse of each variance, which grows with the gain to this power."""
        # numpy vectorises these two functions, but not powers.
        return self.shared_precisions * np.exp(np.log(self.gains) * np.float32(-adaptivity))


class _ScoreTests(NamedTuple):
    """With c from YᵀX, the gradient g is c - mean · count, and z = g · per_feature · per_column."""

    means: np.ndarray
    per_feature: np.ndarray
    counts: np.ndarray
    per_column: np.ndarray


def uniform_prior(moments: Moments, curvatures: np.ndarray) -> Prior:
    """Every weight, with variance 1. `curvatures` are those of the columns' intercepts."""
    layout = Layout.dense(len(moments.sums), padded(len(curvatures)))
    limits.check_weights(layout.size, _BYTES_PER_WEIGHT)
    ones = np.ones(layout.size, np.float32)
    return Prior(layout, ones, ones, layout.outer(moments.variances, _CURVATURE_SHARE * curvatures))


def adaptive_prior(
    moments: Moments,
    cooccurrences: sparse.csr_array,
    counts: np.ndarray,
    curvatures: np.ndarray,
    variances: np.ndarray | float = 1.0,
    vetoes: sparse.csr_array | None = None,
) -> Prior:
    """`counts` and `curvatures` are those of the columns' intercepts.

    The `vetoes` exist, and have a large variance, whatever their evidence at zero.
    """
    columns = len(counts)
    per_feature, per_column = (
        (1 / np.sqrt(np.maximum(variances, 1e-12))).astype(np.float32)
        for variances in (moments.variances, curvatures)
    )
    tests = _ScoreTests(moments.means, per_feature, counts.astype(np.float32), per_column)
    if moments.is_dense:
        layout = Layout.dense(len(per_feature), padded(columns))
        limits.check_weights(layout.size, _BYTES_PER_WEIGHT)
        sums = np.pad(cooccurrences.toarray().T, ((0, 0), (0, layout.columns - columns))).ravel()
        exists = np.ones(layout.size, np.float32)
        layout.parts(exists)[0][:, columns:] = 0
    else:
        layout, sums, exists = _sparse_layout(
            moments, _selected(cooccurrences, tests, vetoes, _LEAST_GAIN * np.sqrt(moments.weight))
        )
    gradients = sums - layout.outer(tests.means, tests.counts)
    z = gradients * layout.outer(per_feature, per_column)
    variances = np.broadcast_to(variances, columns)
    if moments.is_dense:
        by_column = layout.parts(z)[0]
        variances = (
            variances * _size_factor(moments) * _signal_factor(by_column[:, :columns], curvatures)
        )
        # Where every feature is informative, as in dense vectors, only those that stand out gain.
        by_column /= np.maximum(np.abs(by_column).mean(axis=0) / _NOISE, 1)
    # In a long text, every rare word has a high z-score for the text's rare labels. Only those
    # with a large gradient, which are repeated there or shared with other texts, may gain much.
    ceilings = np.clip(np.square(gradients / np.float32(_UNIT_GRADIENT)), *_CEILINGS)
    gains = np.minimum(1 + np.square(z / np.float32(_DOUBLING_Z)), ceilings)
    if vetoes is not None and vetoes.nnz:
        gains[Weights.from_sparse(sparse.csr_array(vetoes.T)).in_layout(layout) > 0] = _VETO_GAIN
    exists *= layout.outer(np.ones_like(per_feature), 1 / variances)
    return Prior(layout, exists, gains, _curvatures(layout, moments, curvatures, sums))


def find_vetoes(
    moments: Moments, cooccurrences: sparse.csr_array, false_alarms: sparse.csr_array
) -> tuple[sparse.csr_array, float]:
    """(columns, features): where a feature rules a label out, which shows only in a fitted model.

    Its rows must have the label wrongly expected a few times more than they have it. Noisy rows
    always show some of those, so there are none unless the clearest is beyond chance. Those that
    are have so many wrong rows as the second result says, which is about the loss that they cause.
    """
    one_row = (
        np.sqrt(moments.squares / np.maximum(moments.counts, 1)) * moments.weight / moments.rows
    )
    per_row = np.divide(1, one_row, out=np.zeros(len(one_row), np.float32), where=moments.means > 0)
    vetoes = false_alarms.copy()
    found = Entries.of(vetoes)
    chance = _VETO_CHANCE * np.log1p(cooccurrences.nnz)
    wrong_rows = _mark_vetoes(found, Entries.of(cooccurrences), per_row, chance)
    vetoes.data = found.values * (wrong_rows > 0)
    vetoes.eliminate_zeros()
    return vetoes, wrong_rows


def _selected(
    cooccurrences: sparse.csr_array,
    tests: _ScoreTests,
    vetoes: sparse.csr_array | None,
    least: float,
) -> Entries:
    """For each column, the features that get a weight, with their entries of YᵀX."""
    vetoes = sparse.csr_array(cooccurrences.shape) if vetoes is None else vetoes
    # A frequent feature has a large gradient also for a frequent label that it never occurs with.
    means, least_means = np.abs(tests.means), np.sqrt(least) / np.maximum(tests.counts, 1e-9)
    falling = np.flatnonzero(means > least_means.min()).astype(np.int32)
    falling = falling[np.argsort(-means[falling], kind="stable")]
    frequent = np.searchsorted(-means[falling], -least_means)
    most = cooccurrences.nnz + vetoes.nnz + frequent.sum()
    selected = Entries.room(len(tests.counts) + 1, most)
    given = Entries.of(cooccurrences), Entries.of(vetoes)
    _select(*given, falling, frequent, tests, least, selected)
    return selected


def _sparse_layout(moments: Moments, selected: Entries) -> tuple[Layout, np.ndarray, np.ndarray]:
    """The layout, and for each of its places the entry of YᵀX, and whether a weight exists there.

    A feature is stored as a full row where that is less work than its weights alone.
    """
    rows, columns = moments.counts, padded(len(selected.starts) - 1)
    n_selected = np.bincount(selected.indices[: selected.starts[-1]], minlength=len(rows))
    as_tail = n_selected * (TAIL_COST * rows + _WEIGHT_COST) + _SPAN_COST * rows
    is_full = (columns * (rows + _WEIGHT_COST) <= as_tail) & (n_selected > 0)
    is_full &= not lists_few(rows @ n_selected / moments.rows, columns)
    starts = np.append(0, np.cumsum(n_selected * ~is_full))
    layout = Layout(columns, np.flatnonzero(is_full), starts, np.empty(starts[-1], np.int32))
    limits.check_weights(layout.size, _BYTES_PER_WEIGHT)
    sums, exists = np.zeros((2, layout.size), np.float32)
    _place(selected, layout.row_of_feature, columns, starts.copy(), layout.indices, sums, exists)
    return layout, sums, exists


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
    shares *= np.maximum(1 - shares, 0.1)
    shares *= layout.outer(moments.squares, 0.75 * _CURVATURE_SHARE * every_column)
    at_zero = moments.variances * np.where(is_count, np.float32(1.25), np.float32(1))
    return shares + layout.outer(at_zero, _CURVATURE_SHARE * of_intercepts)


def _size_factor(moments: Moments) -> float:
    """Dense features need larger weights both for few rows and for many."""
    factor = (_USUAL_ROWS / moments.weight) ** (1 / 3)
    return float(min(max(factor, 1 / factor), 2.5))


def _signal_factor(z: np.ndarray, curvatures: np.ndarray) -> float:
    """Dense features that separate the labels well need large weights, above all for rare labels.

    z² - 1 over a label's curvature estimates the squared distance between a feature's means with
    and without that label, in standard deviations. The signal is the sum over the features.
    """
    signal = (np.square(z, dtype=np.float64).sum() - z.size) / max(curvatures.sum(), 1e-12)
    return float(np.clip(signal / _USUAL_SIGNAL, 1, 10) ** 2.5)


@inlined
def _gain(tests: _ScoreTests, feature: np.uint32, column: int, total: float) -> float:
    """gradient² · variance, which is about what the weight alone would gain."""
    gradient = total - tests.means[feature] * tests.counts[column]
    z = gradient * tests.per_feature[feature] * tests.per_column[column]
    ceiling = min(max((gradient / _UNIT_GRADIENT) ** 2, _CEILINGS[0]), _CEILINGS[1])
    return gradient**2 * min(1 + (z / _DOUBLING_Z) ** 2, ceiling)


@kernel
def _select(
    cooccurrences: Entries,
    vetoes: Entries,
    falling: np.ndarray,
    frequent: np.ndarray,
    tests: _ScoreTests,
    least: float,
    selected: Entries,
) -> None:
    """A column also tests its first `frequent` features in the order `falling`."""
    last_vetoes, last_tested = np.full((2, len(tests.means)), -1, np.int32)
    end = 0
    for column in range(len(frequent)):
        own_vetoes = vetoes.indices[vetoes.starts[column] : vetoes.starts[column + 1]]
        last_vetoes[own_vetoes] = column
        for entry in range(cooccurrences.starts[column], cooccurrences.starts[column + 1]):
            feature, total = np.uint32(cooccurrences.indices[entry]), cooccurrences.values[entry]
            last_tested[feature] = column
            selected.indices[end], selected.values[end] = feature, total
            end += (_gain(tests, feature, column, total) > least) | (last_vetoes[feature] == column)
        for features in (own_vetoes, falling[: frequent[column]]):
            for feature in features:
                if last_tested[feature] != column:
                    last_tested[feature] = column
                    selected.indices[end], selected.values[end] = feature, 0
                    end += 1
        selected.starts[column + 1] = end


@kernel
def _mark_vetoes(
    false_alarms: Entries, cooccurrences: Entries, per_row: np.ndarray, chance: float
) -> float:
    """Turn each of the `false_alarms` into 1 for a veto, or 0. Returns the clear ones' rows."""
    totals, wrong_rows = np.zeros(len(per_row), np.float32), 0.0
    for column in range(len(false_alarms.starts) - 1):
        own = range(cooccurrences.starts[column], cooccurrences.starts[column + 1])
        for entry in own:
            totals[cooccurrences.indices[entry]] = cooccurrences.values[entry]
        for entry in range(false_alarms.starts[column], false_alarms.starts[column + 1]):
            feature = false_alarms.indices[entry]
            wrong = false_alarms.values[entry] * per_row[feature]
            right = abs(totals[feature]) * per_row[feature]
            false_alarms.values[entry] = wrong - right > _VETO_ROWS
            if false_alarms.values[entry] and (wrong - right) ** 2 > chance * (wrong + right):
                wrong_rows += wrong - right
        for entry in own:
            totals[cooccurrences.indices[entry]] = 0
    return wrong_rows


@kernel
def _place(
    selected: Entries,
    row_of_feature: np.ndarray,
    width: int,
    next_in_tail: np.ndarray,
    tail_columns: np.ndarray,
    sums: np.ndarray,
    exists: np.ndarray,
) -> None:
    """Write each weight's entry of YᵀX to its place, and the columns of the tail."""
    border = len(sums) - len(tail_columns)
    for column in range(len(selected.starts) - 1):
        for entry in range(selected.starts[column], selected.starts[column + 1]):
            feature = np.uint32(selected.indices[entry])
            place = np.int64(row_of_feature[feature]) * width + column
            if row_of_feature[feature] < 0:
                place = border + next_in_tail[feature]
                tail_columns[next_in_tail[feature]] = column
                next_in_tail[feature] += 1
            sums[place], exists[place] = selected.values[entry], 1
