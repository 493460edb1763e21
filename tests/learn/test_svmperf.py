from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.metrics import f1_score

from crfrank.learn import cutting_planes
from crfrank.learn.f1_loss import F1Loss
from crfrank.learn.svmperf import BinaryProblems, SVMperf
from crfrank.runtime.workers import Workers


def all_constraints(positive, weights, unit):
    """Every labelling's loss, and the factors of the scores in its margin."""
    guesses = np.array(list(product([False, True], repeat=len(positive))))
    hits = (guesses & positive) @ weights
    losses = 100 * (1 - 2 * hits / (guesses @ weights + positive @ weights))
    return losses, unit * weights * (positive.astype(int) - guesses)


def question(random, rows, weighted):
    positive = random.permutation(rows) < random.integers(1, rows)
    return positive, random.uniform(0.2, 3, rows) if weighted else np.ones(rows)


@pytest.mark.parametrize("seed", range(4))
def test_the_most_violated_constraint_is_that_of_brute_force(seed):
    random = np.random.default_rng(seed)
    for _ in range(100):
        positive, _ = question(random, 8, weighted=False)
        weights = np.full(8, random.choice([0.5, 1, 3]))
        # Rounding makes ties.
        scores = (random.normal(size=8).round(seed) * random.choice([0, 0.3, 3])).astype(np.float32)
        unit = 100 / weights.sum()
        losses, all_factors = all_constraints(positive, weights, unit)
        factors = np.full(8, np.nan, np.float32)
        loss, violation = F1Loss(positive, weights, unit).most_violated(scores, factors)
        assert violation == pytest.approx((losses - all_factors @ scores).max())
        assert violation == pytest.approx(loss - factors @ scores, abs=1e-4)
        if seed == 0:
            assert loss == pytest.approx(100 * (1 - f1_score(positive, positive ^ (factors != 0))))


def test_a_weight_counts_nearly_as_a_repetition():
    random = np.random.default_rng(0)
    for _ in range(100):
        positive, _ = question(random, 8, weighted=False)
        scores, times = random.normal(size=8).astype(np.float32), random.integers(1, 4, 8)

        def violation(positive, weights, scores):
            loss = F1Loss(positive, weights, 100 / weights.sum())
            return loss.most_violated(scores, np.empty_like(scores))[1]

        repeated = violation(positive.repeat(times), np.ones(times.sum()), scores.repeat(times))
        assert violation(positive, times.astype(float), scores) == pytest.approx(repeated, abs=1)


@pytest.mark.parametrize("most_planes", [48, 4])
@pytest.mark.parametrize(("C", "container"), [(0.01, np.array), (0.3, sparse.csr_array)])
def test_the_optimum_is_that_of_a_general_solver(C, container, most_planes, monkeypatch):
    monkeypatch.setattr(cutting_planes, "_MOST_PLANES", most_planes)
    random = np.random.default_rng(1)
    X = random.normal(size=(8, 3)).astype(np.float32)
    positive, weights = question(random, 8, weighted=False)
    losses, factors = all_constraints(positive, weights, 100 / 8)
    planes = factors @ np.c_[X, np.ones(8)]
    exact = optimize.minimize(
        lambda point: point[:4] @ point[:4] / 2 + C * point[4],
        np.r_[np.zeros(4), 100],
        constraints=optimize.LinearConstraint(np.c_[planes, np.ones(len(planes))], losses),
        method="SLSQP",
        tol=1e-10,
    )
    problems = [BinaryProblems(np.arange(8), {0: np.flatnonzero(positive)})]
    fit = SVMperf(container(X), weights, C, 1e-3, 20_000).fit(problems, Workers(1))
    found = np.r_[fit.weights[:, 0], fit.intercepts]
    assert fit.converged.all()
    assert found @ found / 2 + C * (losses - planes @ found).max() < exact.fun + C * 1.1e-3
    assert found == pytest.approx(exact.x[:4], abs=(2 * C * 1e-3) ** 0.5)


def test_columns_are_trained_as_if_alone_and_only_on_their_rows():
    random = np.random.default_rng(0)
    X = sparse.random_array((60, 40), density=0.05, format="csr", dtype=np.float32, rng=random)
    rows = np.arange(0, 60, 2)
    positives = {column: rows[random.random(30) < 0.4] for column in range(11)} | {11: rows}

    def fit(X, problems, threads):
        return SVMperf(X, np.ones(X.shape[0]), 0.5, 1e-3, 5000).fit([problems], Workers(threads))

    together = fit(X, BinaryProblems(rows, positives), 2)
    for column in (0, 10):
        alone = fit(X[rows], BinaryProblems(np.arange(30), {0: positives[column] // 2}), 1)
        assert together.weights[:, column] == pytest.approx(alone.weights[:, 0], abs=0.04)
    assert together.intercepts[11] > 0 and not together.weights[:, 11].any()
