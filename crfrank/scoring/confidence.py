"""Whether probabilities can be trusted: calibration, and accuracy against coverage."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class CalibrationBin(NamedTuple):
    rows: int
    probability: float  # their mean
    accuracy: float


class CoveragePoint(NamedTuple):
    min_probability: float
    coverage: float  # the share of rows that reach it
    accuracy: float  # on those rows
    rows: int
    wrong: int
    low: float  # the accuracy's 95% interval
    high: float


def calibration_bins(
    probabilities: ArrayLike, correct: ArrayLike, n_bins: int = 10
) -> list[CalibrationBin]:
    """Bins of equal width; empty ones are left out."""
    claimed, right = np.asarray(probabilities, float), np.asarray(correct, float)
    bin_of_row = np.minimum((claimed * n_bins).astype(int), n_bins - 1)
    members = (bin_of_row == number for number in np.unique(bin_of_row))
    return [
        CalibrationBin(int(rows.sum()), float(claimed[rows].mean()), float(right[rows].mean()))
        for rows in members
    ]


def calibration_error(probabilities: ArrayLike, correct: ArrayLike, n_bins: int = 10) -> float:
    """The gap between probability and accuracy in a row's bin, averaged over rows."""
    rows, claimed, accuracy = np.transpose(calibration_bins(probabilities, correct, n_bins))
    return float(np.average(np.abs(claimed - accuracy), weights=rows))


def coverage_curve(
    probabilities: ArrayLike, correct: ArrayLike, thresholds: Iterable[float] = THRESHOLDS
) -> list[CoveragePoint]:
    """What abstaining below each threshold gives; those that no row reaches are left out."""
    claimed, right = np.asarray(probabilities, float), np.asarray(correct, float)
    points = []
    for threshold in thresholds:
        if rows := int(np.count_nonzero(kept := claimed >= threshold)):
            hits = int(right[kept].sum())
            shares = rows / len(claimed), hits / rows
            points.append(
                CoveragePoint(threshold, *shares, rows, rows - hits, *_interval(hits, rows))
            )
    return points


def _interval(hits: int, rows: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    low = scipy.special.betaincinv(hits, rows - hits + 1, 0.025) if hits else 0.0
    high = scipy.special.betaincinv(hits + 1, rows - hits, 0.975) if hits < rows else 1.0
    return float(low), float(high)
