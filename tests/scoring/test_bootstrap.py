import numpy as np
import pytest
from scipy import stats

from crfrank.scoring.bootstrap import paired_bootstrap

FIRST, SECOND = np.random.default_rng(0).integers(0, 3, (2, 400)) / 2


def test_interval_matches_scipy():
    expected = stats.bootstrap([FIRST - SECOND], np.mean, method="percentile").confidence_interval
    difference = paired_bootstrap(FIRST, SECOND)
    assert difference.mean == pytest.approx(FIRST.mean() - SECOND.mean())
    assert (difference.low, difference.high) == pytest.approx(tuple(expected), abs=0.008)


def test_copies_within_a_group_add_no_certainty():
    groups = np.repeat(np.arange(400), 8).tolist()
    copied = paired_bootstrap(np.repeat(FIRST, 8), np.repeat(SECOND, 8), groups)
    assert copied == pytest.approx(paired_bootstrap(FIRST, SECOND))


@pytest.mark.parametrize("groups", [1, 9])
def test_too_few_groups_give_no_interval(groups):
    difference = paired_bootstrap(FIRST + 0.25, FIRST, [row % groups for row in range(400)])
    assert (difference, str(difference)) == ((0.25, None, None), "+0.250")
