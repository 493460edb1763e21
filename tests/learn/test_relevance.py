import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker, OneVsAll, load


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


def test_cues_get_the_largest_weights_and_most_noise_gets_none(tagged):
    weights = CRFRanker().fit(*tagged).weight_table()
    cues = np.array([int(name[1:]) < 300 for name in weights.features])
    by_label = weights.weights[:, np.argsort([int(name) for name in weights.columns])]
    assert (np.argsort(-by_label, axis=0)[:5] // 5 == np.arange(60)).all()
    assert np.count_nonzero(by_label[~cues]) < 0.5 * by_label[~cues].size


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_few_of_the_weights_do_as_well_as_all(tagged, learner, monkeypatch, tmp_path):
    X, Y = tagged
    few = learner(tune=None).fit(X[:2000], Y[:2000])
    few.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict_proba(X), few.predict_proba(X))
    alone = learner(tune=None, n_jobs=1).fit(X[:2000], Y[:2000])
    assert np.array_equal(alone.predict_proba(X), few.predict_proba(X))

    monkeypatch.setattr("crfrank.learn.relevance._LEAST_GAIN", 1e-12)
    every = learner(tune=None).fit(X[:2000], Y[:2000])
    assert few.weight_table(sparse=True).weights.nnz < 0.5 * every.weight_table().weights.size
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
