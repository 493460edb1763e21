"""A prior variance for each weight, which grows with the evidence that its feature matters.

Most features say nothing about most labels. One penalty for all weights must either let that
noise in or hold back the few informative features.
"""

import numpy as np

from crfrank.learn.linear import DataTerm, Moments, Start, evaluate_at_zero
from crfrank.runtime.compiling import kernel

_DOUBLING_Z = 2.0  # the z-score at which a weight's variance has doubled
_MOST_VARIANCE = 50.0
_USUAL_ROWS = 3000
_NOISE = 0.8  # the mean magnitude of a z-score that is only noise


def adaptive_variances(term: DataTerm, start: Start, columns: int) -> tuple[np.ndarray, Start]:
    """Float32 variances of (features, columns), and `start` with the gradient that gave them.

    The evidence is the score test of each weight alone: at weights of zero, the gradient divided
    by its standard deviation.
    """
    moments, at_zero = term.moments, evaluate_at_zero(term, start.constants, columns)
    per_feature, per_column = (
        np.float32(1 / np.sqrt(np.maximum(variances, 1e-12)))
        for variances in (moments.variances, start.curvatures[:columns])
    )
    of_constants = np.float32(at_zero.constant_gradient)
    variances = _variances(at_zero.gradient, moments.means, of_constants, per_feature, per_column)
    variances *= np.float32(_size_factor(moments))
    return variances, start._replace(evaluation=at_zero)


def _size_factor(moments: Moments) -> float:
    """(3000 / rows)^(1/3), since more rows give more sparse features a high z-score by chance.

    Dense features have no rare ones among them, so there more rows allow larger weights.
    """
    factor = (_USUAL_ROWS / moments.weight) ** (1 / 3)
    if moments.entries > moments.rows * len(moments.sums) / 2:
        factor = max(factor, 1 / factor)
    return float(np.clip(factor, 0.3, 2.5))


@kernel
def _variances(
    gradient: np.ndarray,
    means: np.ndarray,
    constant_gradient: np.ndarray,
    per_feature: np.ndarray,
    per_column: np.ndarray,
) -> np.ndarray:
    features, columns = len(per_feature), len(per_column)
    variances, units = np.empty((features, columns), np.float32), np.zeros(columns, np.float32)
    for feature in range(features):
        for column in range(columns):
            centred = gradient[feature, column] - means[feature] * constant_gradient[column]
            variances[feature, column] = centred * per_feature[feature] * per_column[column]
            units[column] += abs(variances[feature, column])
    # Where every feature is informative, as in dense vectors, only those that stand out gain.
    for column in range(columns):
        units[column] = _DOUBLING_Z * max(units[column] / (max(features, 1) * _NOISE), 1)
    for feature in range(features):
        for column in range(columns):
            evidence = variances[feature, column] / units[column]
            variances[feature, column] = min(1 + evidence * evidence, _MOST_VARIANCE)
    return variances
