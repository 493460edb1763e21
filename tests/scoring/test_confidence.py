import pytest
from scipy.stats import binomtest

from crfrank.scoring.confidence import calibration_error, coverage_curve

PROBABILITIES = [1.0, 0.9, 0.25, 0.25, 0.25, 0.25]
CORRECT = [1, 0, 1, 0, 0, 0]


def test_calibration_error_weights_bins_by_their_rows():
    assert calibration_error(PROBABILITIES, CORRECT) == pytest.approx(0.45 * 2 / 6)


def test_coverage_keeps_rows_at_the_threshold():
    points = coverage_curve(PROBABILITIES, CORRECT, [0.25, 0.9, 1.0, 1.1])
    assert [p[:3] for p in points] == [(0.25, 1, 2 / 6), (0.9, 2 / 6, 0.5), (1.0, 1 / 6, 1)]
    for point in points:
        interval = binomtest(point.rows - point.wrong, point.rows).proportion_ci()
        assert (point.low, point.high) == pytest.approx(interval)
