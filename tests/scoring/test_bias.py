import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.forest.taxonomy import Taxonomy
from crfrank.scoring.bias import BiasChoices, best_bias, bias_curve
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
    assert bias_curve(choices, gold, FLAT, metric, weights).at(grid) == pytest.approx(expected)
    bias, best = best_bias(choices, gold, FLAT, metric, weights)
    assert best == pytest.approx(max(expected)) == score(bias)


@pytest.mark.parametrize(
    ("margins", "wanted", "bias"),
    [
        ([1, 2, 5], "m-s", 3),  # a row that gains nothing does not split the interval
        ([-9, -7, 1, 2], "msms", 1.5),
        ([3], "m", 4),
        ([3], "s", 0),
        ([-3], "s", -4),
        ([np.inf], "m", 0),
    ],
)
def test_best_bias_is_the_middle_of_the_best_interval_nearest_zero(margins, wanted, bias):
    sets = {"s": ("a",), "m": ("a", "b"), "-": ("z",)}
    n = len(margins)
    choices = BiasChoices([sets["s"]] * n, [sets["m"]] * n, np.array(margins, float))
    assert best_bias(choices, [sets[side] for side in wanted], FLAT, "equal")[0] == bias
