import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.forest.taxonomy import Taxonomy
from crfrank.scoring.bias import BiasChoices, BiasScores
from crfrank.scoring.metrics import row_scores

FLAT = Taxonomy(None)
singles = st.sampled_from([(), ("a",), ("b",)])
multis = st.sampled_from([("a", "b"), ("a", "c"), ("a", "b", "c")])
margins = st.sampled_from([-np.inf, -2, -1, 0, 1, 2, np.inf])
rows = st.lists(
    st.tuples(singles, multis, margins, singles | multis, st.integers(1, 3)), min_size=1
)


@given(rows, st.sampled_from(["dice", "equal"]))
def test_the_curve_matches_predicting_at_each_bias(rows, metric):
    single, multi, margin, gold, weights = map(list, zip(*rows, strict=True))
    choices = BiasChoices(single, multi, np.array(margin, float))

    def score(bias):
        return np.average(row_scores(gold, choices.predict(bias), FLAT, metric), weights=weights)

    grid = np.arange(-3, 3.5, 0.5)
    expected = [score(bias) for bias in grid]
    scores = choices.score(gold, FLAT, metric)
    assert scores.curve(weights).at(grid) == pytest.approx(expected)
    assert [np.average(scores.at(b), weights=weights) for b in grid] == pytest.approx(expected)


def switching(*kinds):
    """So many rows at each margin, which gain (1) or lose (-1) by getting several labels."""
    counts, margins, gains = map(np.array, zip(*kinds, strict=True))
    gain = np.repeat(gains, counts)
    return BiasScores(1.0 * (gain < 0), 1.0 * (gain > 0), np.repeat(margins, counts).astype(float))


@pytest.mark.parametrize(
    ("kinds", "bias"),
    [
        ([(50, 1.05, 1), (50, 3, -1)], 1.5),  # the first whose neighbours all gain too
        ([(50, -1.05, -1)], -1.5),
        ([(50, 20.05, 1)], 20.5),
        ([(50, 1, -1)], 0),
        ([(50, np.inf, 1)], 0),
    ],
)
def test_the_smallest_bias_with_the_whole_gain_is_chosen(kinds, bias):
    assert switching(*kinds).choose_bias()[0] == bias


@pytest.mark.parametrize("kinds", [[(26, 1, 1), (24, 1, -1)], [(10, 1.02, 1), (40, 1.12, -1)]])
def test_no_row_is_switched_for_a_slight_gain_or_a_narrow_peak(kinds):
    scores = switching(*kinds)
    assert scores.choose_bias()[0] <= scores.margin.min()


def test_no_bias_past_the_limit_is_chosen():
    assert switching((50, 20.05, 1)).choose_bias(limit=4)[0] == 0


def test_a_slight_gain_does_not_draw_the_bias_up_to_its_margin():
    assert switching((26, 1, 1), (24, 1, -1)).choose_bias()[0] == 0


@given(st.lists(st.tuples(st.floats(-2, 2), st.floats(0, 1), st.floats(0, 1)), min_size=1))
def test_the_rating_is_that_of_each_row_s_smoothed_score(rows):
    margin, single, multi = map(np.array, zip(*rows, strict=True))
    scores = BiasScores(single, multi, margin)

    def smoothed(tenths):
        return np.mean([scores.at((tenths + step) / 10) for step in range(-4, 5)], axis=0)

    def rating(tenths):
        return smoothed(tenths).mean() - np.linalg.norm(smoothed(tenths) - smoothed(0)) / len(rows)

    bias, best = scores.choose_bias(limit=2)
    expected = max(map(rating, range(-20, 21)))
    assert (best, rating(round(bias * 10))) == pytest.approx((expected, expected), abs=1e-8)
