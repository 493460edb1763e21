from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from crfrank import InputError, Instances
from crfrank.features import vectoriser as vectoriser_module
from crfrank.features.vectoriser import Vectoriser
from crfrank.learn.weights import Weights
from crfrank.rows.arrays.inputs import InputForm


def as_instances(X):
    return InputForm.read_training(X)[1].instances


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def fit(X, weights=None, gram=True, **options):
    instances = as_instances(X)
    vectoriser = Vectoriser(**options)
    weights = np.ones(len(instances)) if weights is None else weights
    return vectoriser, vectoriser.fit(instances, weights, gram)


def mixed(rows=60, rare=30, seed=0):
    """Two measurements, then counts and 0/1 columns that are mostly zero."""
    random = np.random.default_rng(seed)
    counts = random.integers(1, 5, (rows, rare)) * (random.random((rows, rare)) < 0.1)
    flags = random.random((rows, rare)) < 0.15
    return np.hstack([counts, random.normal(5, 2, (rows, 2)), flags])


@pytest.mark.parametrize("rare", [1, 30])
def test_units_and_containers_change_nothing(rare):
    X = mixed(rare=rare)
    vectoriser, training = fit(X)
    units = 10.0 ** np.random.default_rng(1).integers(-30, 30, X.shape[1])
    for other in (X * units, sparse.csr_array(X), sparse.coo_matrix(X * units), X.tolist()):
        assert np.allclose(dense(fit(other)[1].matrix), dense(training.matrix), atol=1e-6)
    again = vectoriser.transform(as_instances(sparse.csc_array(X)))
    assert np.array_equal(dense(again), dense(training.matrix))
    assert sparse.issparse(again) == (rare == 30)
    assert again.dtype == np.float32


def test_flags_become_unit_rows_and_stay_sparse():
    X = mixed()[:, -30:]
    matrix = fit(X)[1].matrix
    lengths = np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1)
    assert matrix.indices.dtype == np.int32
    assert np.allclose(matrix.toarray(), X / lengths)


@pytest.mark.parametrize("offset", [0, 1.7e12])
def test_one_measurement_keeps_its_size(offset):
    values = np.array([[1.0], [2.0], [4.0], [9.0]])
    expected = (values - values.mean()) / values.std()
    assert np.allclose(fit(values + offset)[1].matrix, expected, atol=1e-4)


def test_unscaled_values_are_untouched_and_empty_columns_ignored():
    X = mixed()
    X[:, 3] = 0
    vectoriser, training = fit(X, scale=False)
    assert np.array_equal(dense(training.matrix), X[:, X.any(axis=0)].astype(np.float32))
    assert "x3" not in vectoriser.feature_names()


def test_a_weight_is_a_repetition():
    X = mixed()
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    weighted = fit(X, weights.astype(float))[1].matrix
    repeated = fit(X.repeat(weights, axis=0))[1].matrix
    assert np.allclose(dense(weighted).repeat(weights, axis=0), dense(repeated), atol=1e-6)


@pytest.mark.parametrize("scale", [True, False])
def test_a_missing_value_is_the_mean_or_absent(scale):
    values = np.array([[2.0, 1], [4, 0], [np.nan, 0], [9, np.nan]])
    vectoriser, training = fit(Instances(values), scale=scale)
    filled = vectoriser.transform(Instances(np.array([[2.0, 1], [4, 0], [5, 0], [9, 0]])))
    assert np.allclose(dense(training.matrix), dense(filled), atol=1e-6)


def test_named_columns_match_by_name():
    vectoriser, training = fit([{"a": 1, "b": 2}, {"b": 3, "c": 1}, {"b": 7}])
    later = as_instances([{"new": 5, "c": 1, "b": 3}])
    assert np.array_equal(dense(vectoriser.transform(later))[0], dense(training.matrix)[1])
    assert vectoriser.known_share(later) == pytest.approx(2 / 3)
    assert vectoriser.known_share(as_instances([["other"]])) == 0


def test_selection_keeps_frequent_features_of_high_entropy():
    every = {"w:always": 1, "w:half": 2, "w:third": 3, "w:fifth": 5, "w:rare": 15, "wide=x": 30}
    rows = [[name for name, step in every.items() if row % step == 0] for row in range(30)]
    assert fit(rows, select={"w": 2})[0].feature_names() == ["w:half", "w:third", "wide=x"]
    assert "w:rare" not in fit(rows, select={"w": 9})[0].feature_names()


def test_text_and_numbers_must_both_be_there():
    both = Instances(np.array([[1.0], [3.0]]), ["size"], ["a b", "b c"])
    vectoriser, _ = fit(both)
    assert vectoriser.feature_names() == ["size", "text:a", "text:b", "text:c"]
    with pytest.raises(InputError, match="trained on text"):
        vectoriser.transform(Instances(both.values, both.names))


def test_pairs_are_the_products_seen_together_in_training(monkeypatch):
    X, later = mixed(20, 8), mixed(20, 8, seed=1)
    vectoriser, _ = fit(X, scale=False, degree=2, gram=False)
    pairs = [(a, b) for a, b in combinations(range(X.shape[1]), 2) if X[:, a] @ X[:, b]]
    products = [later[:, a] * later[:, b] for a, b in pairs]
    expected = np.column_stack([later[:, X.any(axis=0)], *products])
    assert vectoriser.feature_names()[-len(pairs) :] == [f"x{a} & x{b}" for a, b in pairs]
    monkeypatch.setattr(vectoriser_module, "_PAIRS_PER_BATCH", 25)
    batches = list(vectoriser.batches(as_instances(later)))
    assert len(batches) > 2
    assert np.allclose(dense(sparse.vstack([rows.matrix for rows in batches])), expected, rtol=1e-6)


@pytest.mark.parametrize("width", [12, 150])
def test_the_gram_route_reaches_the_weights_of_explicit_pairs(width):
    X = mixed(30, width)[[*range(30), 0, 1]]  # duplicates make the kernel singular
    X[:, :6] += 1
    y = np.random.default_rng(0).integers(0, 3, len(X))
    found = []
    for gram in (True, False):
        vectoriser, training = fit(X, degree=2, gram=gram)
        assert training.matrix.shape[1] == (30 if gram else vectoriser.width)
        learner = LogisticRegression(C=10, tol=1e-9, max_iter=1000)
        weights = learner.fit(training.matrix.astype(np.float64), y).coef_.T
        found.append(training.to_feature_weights(Weights.from_dense(weights)).values)
    assert np.abs(found[0]).max() > 0.1
    assert np.allclose(*found, atol=1e-4)


def test_the_state_holds_all_of_it():
    X = Instances(mixed(8, 4), list("abcdefghij"), ["x y", "y z x y"] * 4)
    vectoriser, _ = fit(X, degree=2)
    copy = Vectoriser.from_state(vectoriser.to_state())
    assert copy.feature_names() == vectoriser.feature_names()
    assert np.array_equal(dense(copy.transform(X)), dense(vectoriser.transform(X)))
