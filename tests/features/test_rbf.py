import doctest
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import rbf_kernel

from crfrank import CRFRanker, InputError, load
from crfrank.features import rbf, vectoriser
from crfrank.features.rbf import RbfFeatures
from crfrank.learn.weights import Weights
from crfrank.reports.inspection import inspect_model


def quadrants(rows, seed=0, noise_columns=1):
    """No column alone says anything about a label."""
    X = np.random.default_rng(seed).normal(size=(rows, 2 + noise_columns))
    return X, [["same"] if a * b > 0 else ["other", f"far{abs(a) > 1:d}"] for a, b in X[:, :2]]


def fitted_to(values):
    return RbfFeatures.fit(values.astype(np.float32), np.arange(values.shape[1]), 0)


@pytest.fixture(scope="module")
def model():
    return CRFRanker(kernel="rbf").fit(*quadrants(400))


def test_the_manual_prints_what_is_shown():
    page = Path(__file__).parents[2] / "docs" / "beyond-linear.md"
    section = page.read_text("utf-8").split("\n## ")[1]
    examples = doctest.DocTestParser().get_doctest(section, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_it_learns_an_interaction(model):
    test = quadrants(300, 1)
    assert model.score(*test) > 0.85
    assert CRFRanker().fit(*quadrants(400)).score(*test) < 0.6


def test_it_learns_from_a_few_rows_that_repeat():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1))
    y = X.sum(axis=1) % 2
    assert CRFRanker(kernel="rbf").fit(X, y).score(X, y) == 1


def test_components_approximate_the_kernel():
    values = quadrants(300)[0].astype(np.float32)
    features = fitted_to(values)
    points = features._points(values)
    components = features.transform(values, 1, features.basis())
    assert np.abs(components @ components.T - rbf_kernel(points, gamma=1)).mean() < 1e-3
    assert np.mean(pdist(points) < 1) == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    "values",
    [
        np.eye(2),
        np.array([[-1.0], [0.0], [1.0]]),  # their mean is one of them
        np.repeat(quadrants(40)[0], 5, axis=0),
        np.vstack([quadrants(800)[0], np.full((1, 3), 50)]),  # k-means would leave it alone
    ],
)
def test_no_centre_is_a_training_row(values):
    features = fitted_to(values)
    assert cdist(features.centres, features._points(values)).min() > 1e-5


def test_each_row_is_a_third_of_at_most_one_centre():
    shares = rbf._group_means(np.eye(20, dtype=np.float32))
    assert shares.shape == (6, 20)
    assert shares.sum(axis=0).max() == shares.max() == pytest.approx(1 / 3)


def test_units_do_not_matter_without_scaling():
    values = quadrants(100)[0].astype(np.float32)
    small, large = (fitted_to(x).transform(x, 1) for x in (values * 2**-20, values * 2**40))
    np.testing.assert_allclose(small, large, atol=1e-5)


def test_wide_rows_give_their_most_varying_columns(monkeypatch):
    monkeypatch.setattr(rbf, "_MOST_INPUTS", 2)
    assert fitted_to(quadrants(50, noise_columns=2)[0] * [1, 9, 0, 5]).inputs.tolist() == [1, 3]


@pytest.mark.parametrize("indicators", [0, 30, 700])
def test_saved_weights_give_the_scores_of_training(indicators):
    X, y = quadrants(150)
    X = sparse.hstack([X, sparse.random_array((150, indicators), density=0.02, rng=0)], "csr")
    linear = vectoriser.Vectoriser()
    instances = CRFRanker().fit(X, y)._instances(X)
    extended, training = linear.with_kernel(linear.fit(instances, np.ones(150)), 0)
    weights = np.random.default_rng(0).normal(size=(training.matrix.shape[1], 3))
    saved = training.to_feature_weights(Weights.from_dense(weights))
    scores = extended.transform(instances) @ saved.matrix.toarray()
    np.testing.assert_allclose(scores, training.matrix @ weights, atol=2e-3)


def test_every_thread_count_writes_the_same_model():
    X, y = quadrants(1200, noise_columns=30)
    one, three = (CRFRanker(kernel="rbf", n_jobs=n).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.scorer_.weights.values, three.scorer_.weights.values)
    np.testing.assert_array_equal(one.predict_proba(X), three.predict_proba(X))


def test_answers_survive_saving_and_batching(model, tmp_path, monkeypatch):
    X = quadrants(50, 1)[0]
    expected = model.predict_proba(X)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), expected)
    monkeypatch.setattr(vectoriser, "_KERNEL_BATCH_ROWS", 7)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-4)
    assert model.predict_proba(X[:0]).shape == (0, 4)


@pytest.mark.parametrize(
    ("key", "factor"), [("inputs", 9), ("deviations", 0), ("spans", 1e30), ("centres", np.nan)]
)
def test_a_damaged_kernel_is_refused(model, key, factor):
    state = model.scorer_.vectoriser.kernel.to_state()
    with pytest.raises(ValueError, match="bad"):
        RbfFeatures.from_state(state | {key: state[key] * factor}, 3)


def test_attributions_add_up_to_the_change_in_score(model):
    features = model.scorer_.vectoriser.kernel
    weights = np.random.default_rng(0).normal(size=len(features))
    rows = np.array([[0, 0, 0], [0.9, 0, -0.4]], np.float32)
    before, after = features.transform(rows, 1) @ weights
    shares = features.attribute(rows[1:], weights)
    assert shares.sum() == pytest.approx(after - before, abs=1e-4)
    assert shares[1] == 0


def test_explanations_name_the_columns_that_interact(model):
    sizes = Counter()
    for ranked, difference, parts in model.explain(quadrants(40, 1)[0]):
        assert difference == pytest.approx(np.log(ranked[0][1] / ranked[1][1]), abs=1e-3)
        sizes.update({name: abs(share) for name, share in parts})
    assert sizes.keys() == {"x0", "x1", "x2", "(intercepts)"}
    assert min(sizes["x0"], sizes["x1"]) > 2 * sizes["x2"]


def test_inspection_leaves_out_the_centres(model):
    facts, strongest, _ = inspect_model(model)
    assert (facts["kernel"], facts["centres"]) == ("rbf", 256)
    shown = {name for each in strongest.values() for name, _ in each.positive + each.negative}
    assert shown == {"x0", "x1", "x2"}


def test_tuning_takes_the_kernel_only_where_it_gains_and_is_allowed():
    X, y = quadrants(200)
    assert CRFRanker(tune="equal").fit(X, y).kernel_ == "rbf"
    assert CRFRanker(tune="equal", kernel="linear").fit(X, y).kernel_ == "linear"
    assert CRFRanker(tune="equal").fit(X + 9 * (X > 0), X[:, 0] > 0).kernel_ == "linear"
    assert CRFRanker(tune="equal").fit(np.ones_like(X), y).kernel_ == "linear"


def test_a_warm_start_changes_nothing(model):
    X, y = quadrants(400)
    again = CRFRanker(kernel="rbf", warm_start=True).fit(X, y).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def test_it_reads_an_encoders_vectors_but_no_words(tiny_encoder):
    texts, y = ["a b", "a c", "x y", "x z", "a d", "x w"], list("aaxxax")
    model = CRFRanker(kernel="rbf", encoder=tiny_encoder).fit(texts, y)
    names, inputs = model.weight_table().features, model.scorer_.vectoriser.kernel.inputs
    assert {names[at].partition(":")[0] for at in inputs} == {"encoder"}
    assert model.score(texts, y) == 1


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (["one text", "another"], {}, "needs numeric features"),
        ([[1.0], [1.0]], {}, "needs numeric features that vary"),
        ([[1.0], [2.0]], {"degree": 2}, "alternatives"),
        ([[1.0], [2.0]], {"kernel": "poly"}, "kernel must be"),
    ],
)
def test_what_it_cannot_do_is_refused(X, options, message):
    with pytest.raises(InputError, match=message):
        CRFRanker(**{"kernel": "rbf"} | options).fit(X, ["a", "b"])
