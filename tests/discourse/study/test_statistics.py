import numpy as np
import pytest
from scipy.stats import betabinom, binom, poisson
from sklearn.linear_model import PoissonRegressor

from crfrank.discourse.study.statistics import (
    Sampled,
    corrected,
    count_interval,
    holm,
    rate_ratio,
    trend,
)


def bursty(random, size, rate=0.005, shape=2):
    """Documents of unequal length, each with a rate of its own."""
    words = random.integers(500, 20_000, size)
    return Sampled(random.poisson(rate * random.gamma(shape, 1 / shape, size) * words), words)


@pytest.mark.parametrize("count", [0, 1, 7, 300])
def test_one_text_has_the_exact_poisson_interval(count):
    low, high = count_interval(Sampled(np.array([count]), np.array([1000])))
    assert poisson.cdf(count, high) == pytest.approx(0.025)
    assert poisson.sf(count - 1, low) == pytest.approx(0.025) if count else low == 0


@pytest.mark.parametrize("size", [3, 10, 40])
def test_intervals_cover_the_rate_of_texts_that_differ(size):
    random = np.random.default_rng(0)
    drawn = [bursty(random, size, shape=4) for _ in range(500)]
    bounds = np.array([np.array(count_interval(own)) / own.words.sum() for own in drawn])
    assert 0.92 < np.mean((bounds[:, 0] <= 0.005) & (bounds[:, 1] >= 0.005)) < 0.995


@pytest.mark.parametrize(
    ("sizes", "rate"), [((40, 40), 0.005), ((8, 60), 0.005), ((30, 30), 0.00005)]
)
def test_a_ratio_s_interval_covers_it_and_agrees_with_p(sizes, rate):
    random = np.random.default_rng(0)
    found = [
        rate_ratio(bursty(random, sizes[0], 2 * rate), bursty(random, sizes[1], rate))
        for _ in range(600)
    ]
    least = 0.93 if min(sizes) > 10 else 0.90  # a few skewed counts often look too even
    assert least < np.mean([own.low < 2 < own.high for own in found]) < 0.98
    assert all((own.p < 0.05) != (own.low < 1 < own.high) for own in found)


@pytest.mark.parametrize("counts", [(0, 6), (12, 30)])
def test_without_dispersion_p_is_the_binomial_mid_p(counts):
    first, second = (Sampled(np.full(6, count / 6), np.full(6, 100)) for count in counts)
    mid_p = binom.cdf(counts[0], sum(counts), 0.5) + binom.cdf(counts[0] - 1, sum(counts), 0.5)
    assert rate_ratio(first, second).p == pytest.approx(mid_p, rel=0.6)
    assert (rate_ratio(second, first).high == np.inf) == (counts[0] == 0)


def test_a_trend_is_poisson_regression_and_its_interval_covers_it():
    random, years, found = np.random.default_rng(0), np.arange(0, 50, 10), []
    for _ in range(300):
        groups = [bursty(random, 12, 0.002 * 1.2 ** (year / 10)) for year in years]
        found.append(trend(groups, years, 10))
    assert 0.91 < np.mean([own.low < 1.2 < own.high for own in found]) < 0.98
    counts, words = (np.concatenate([own[at] for own in groups]) for at in (0, 1))
    model = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)
    model.fit(np.repeat(years / 10, 12)[:, None], counts / words, words)
    assert found[-1].ratio == pytest.approx(np.exp(model.coef_[0]))


def test_a_trend_with_all_counts_at_one_end_has_no_upper_bound():
    groups = [Sampled(np.full(9, count), np.full(9, 100)) for count in (0, 0, 3)]
    ratio, low, high, p = trend(groups, [1, 2, 3], 1)
    assert ratio == high == np.inf and low > 1 and p < 0.05


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_a_correction_has_the_moments_of_the_beta_binomial():
    tagged = np.repeat([1.0, 0.0], [40, 60])
    checked = np.full(100, np.nan)
    checked[:10], checked[-20:] = [1] * 8 + [0] * 2, [1] + [0] * 19
    values, (mean,), (variance,) = corrected(tagged, checked, np.zeros(100, int), 1)
    assert values.sum() == pytest.approx(40 * 0.8 + 60 * 0.05)
    rest = betabinom(30, 8.5, 2.5), betabinom(40, 1.5, 19.5)
    assert mean == pytest.approx(9 + sum(own.mean() for own in rest))
    assert variance == pytest.approx(sum(own.var() for own in rest))
