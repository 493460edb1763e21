import numpy as np
import pytest

from crfrank.learn.lbfgs import Search
from crfrank.runtime.workers import Workers


def quadratic(seed, size=64):
    random = np.random.default_rng(seed)
    factor = random.normal(size=(2 * size, size)) * random.uniform(0.2, 5, size)
    targets = random.normal(size=2 * size)

    def objective(point, gradient):
        errors = factor @ point - targets
        gradient[:] = factor.T @ errors
        return errors @ errors / 2

    return factor, targets, objective, np.float32(1 / (factor**2).sum(axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_least_squares_solution(seed):
    factor, targets, objective, scales = quadratic(seed)
    point = np.zeros(64, np.float32)
    outcome = Search(objective, point, scales, Workers(1)).run(1e-10, 100)
    assert outcome.converged
    assert point == pytest.approx(np.linalg.lstsq(factor, targets)[0], abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_with_l1_it_finds_the_lasso(seed):
    from sklearn.linear_model import Lasso

    factor, targets, objective, scales = quadratic(seed)
    point = np.zeros(64, np.float32)
    Search(objective, point, scales, Workers(1), np.full(64, 20, np.float32)).run(1e-10, 300)
    lasso = Lasso(20 / len(targets), fit_intercept=False, tol=1e-10).fit(factor, targets)
    assert point == pytest.approx(lasso.coef_, abs=1e-3)
    assert np.array_equal(point == 0, lasso.coef_ == 0)


def test_too_few_steps_are_reported():
    _, _, objective, scales = quadratic(0)
    assert (
        not Search(objective, np.zeros(64, np.float32), scales, Workers(1)).run(1e-9, 2).converged
    )


def test_a_search_that_goes_on_ends_where_an_unbroken_one_does():
    *_, objective, scales = quadratic(0)
    whole, broken = np.zeros((2, 64), np.float32)
    expected = Search(objective, whole, scales, Workers(1)).run(1e-6, 100)
    search = Search(objective, broken, scales, Workers(1))
    assert search.run(1e-6, 3).steps == 3 < expected.steps
    assert search.run(1e-6, 100) == expected
    assert (whole == broken).all()
