"""A prior variance for each weight, which grows with the evidence that its feature matters.

Most features say nothing about most labels. One penalty for all weights must either let that
noise in or hold back the few telling features.
"""

import numpy as np

from crfrank.learn.linear import Evaluation, Moments
from crfrank.runtime.compiling import kernel

_TELLING = 2.0  # the z-score at which a weight's variance has doubled
_MOST_VARIANCE = 50.0
_NOISE = 0.8  # the mean magnitude of a z-score that is only noise


def relevance(moments: Moments, at_zero: Evaluation, curvatures: np.ndarray) -> np.ndarray:
    """A float32 array of (features, columns), from 1 to _MOST_VARIANCE.

    The evidence is the score test of each weight alone: at weights of zero, the gradient divided
    by its standard deviation. `curvatures` are those of the columns' intercepts.
    """
    _, slopes, gradient = at_zero
    per_feature, per_column = (
        np.float32(1 / np.sqrt(np.maximum(variances, 1e-12)))
        for variances in (moments.variances, curvatures)
    )
    return _variances(gradient, moments.means, np.float32(slopes), per_feature, per_column)


@kernel
def _variances(
    gradient: np.ndarray,
    means: np.ndarray,
    slopes: np.ndarray,
    per_feature: np.ndarray,
    per_column: np.ndarray,
) -> np.ndarray:
    features, columns = len(per_feature), len(per_column)
    variances, units = np.empty((features, columns), np.float32), np.zeros(columns, np.float32)
    for feature in range(features):
        for column in range(columns):
            centred = gradient[feature, column] - means[feature] * slopes[column]
            variances[feature, column] = centred * per_feature[feature] * per_column[column]
            units[column] += abs(variances[feature, column])
    # Where every feature is telling, as in dense vectors, only those that stand out gain.
    for column in range(columns):
        units[column] = _TELLING * max(units[column] / (max(features, 1) * _NOISE), 1)
    for feature in range(features):
        for column in range(columns):
            evidence = variances[feature, column] / units[column]
            variances[feature, column] = min(1 + evidence * evidence, _MOST_VARIANCE)
    return variances
