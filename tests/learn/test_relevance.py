import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker, OneVsAll, load
from crfrank.learn.logistic import logistic_problem
from crfrank.learn.weights import Weights
from crfrank.runtime.workers import Workers


@pytest.fixture(scope="module")
def tagged():
    """Each of 60 labels has five features of its own, among 4,000 that are noise."""
    random = np.random.default_rng(0)
    Y = np.zeros((3000, 60))
    Y[np.arange(3000)[:, None], random.integers(60, size=(3000, 2))] = 1
    cues = np.repeat(Y, 5, axis=1) * (random.random((3000, 300)) < 0.4)
    noise = random.random((3000, 4000)) < 0.6 / np.arange(1, 4001) ** 0.8
    broad = np.repeat(Y[:, :30].any(axis=1, keepdims=True), 3, axis=1) & noise[:, :3]
    return sparse.csr_array(np.hstack([cues, broad, noise]), dtype=np.float32), Y


def test_weights_and_variances_follow_the_score_tests(tagged):
    X, Y = tagged
    problem = logistic_problem(X, sparse.csr_array(Y), np.ones(3000), True, Workers(1))
    layout, dense = problem.layout, X.toarray().astype(float)
    gradients = (dense - dense.mean(axis=0)).T @ Y
    z = gradients / np.sqrt(3000 * Y.var(axis=0))
    z /= np.maximum(dense.std(axis=0), 1e-6)[:, None]
    units = 2 * np.maximum(np.abs(z).mean(axis=0) / 0.8, 1)
    variances = Weights(layout, 1 / problem.precisions).matrix.toarray()[:, :60]

    exists, least = variances > 0, np.sqrt(2 * np.log(60))
    wanted = np.minimum(1 + (z / units) ** 2, np.clip((gradients / 0.028) ** 2, 3, 500))
    assert variances[exists] == pytest.approx(wanted[exists], 0.02)
    assert exists[z > 1.01 * least].all()
    in_tail = layout.row_of_feature < 0
    assert not exists[in_tail][np.abs(z[in_tail]) < 0.99 * least].any()
    assert 0 < len(layout.full) < 400


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_few_of_the_weights_do_as_well_as_all(tagged, learner, monkeypatch, tmp_path):
    X, Y = tagged
    few = learner(tune=None).fit(X[:2000], Y[:2000])
    few.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict_proba(X), few.predict_proba(X))
    alone = learner(tune=None, n_jobs=1).fit(X[:2000], Y[:2000])
    assert np.array_equal(alone.predict_proba(X), few.predict_proba(X))

    monkeypatch.setattr("crfrank.learn.relevance._FEW_WEIGHTS", np.inf)
    every = learner(tune=None).fit(X[:2000], Y[:2000])
    assert few.weight_table(sparse=True).weights.nnz < 0.2 * every.weight_table().weights.size
    assert few.score(X[2000:], Y[2000:]) > every.score(X[2000:], Y[2000:]) - 0.005 > 0.8


def test_weights_that_l1_makes_zero_take_no_room(tagged, tmp_path):
    model = CRFRanker(adaptive=False, l1=0.5).fit(*tagged)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < model.weight_table().weights.nbytes / 3


def test_many_small_classes_of_dense_rows_get_a_lighter_penalty(monkeypatch):
    random = np.random.default_rng(0)
    y = np.tile(np.arange(150), 8)
    # The classes differ in 60 directions, and most of the variance lies in two others.
    X = random.normal(size=(150, 60))[y] + 1.2 * random.normal(size=(1200, 60))
    X = X + 3 * random.normal(size=(150, 2))[y] @ random.normal(size=(2, 60))
    default = CRFRanker().fit(X[:900], y[:900]).score(X[900:], y[900:])
    monkeypatch.setattr("crfrank.learn.relevance._USUAL_SIGNAL", np.inf)
    assert default > CRFRanker().fit(X[:900], y[:900]).score(X[900:], y[900:]) + 0.02
