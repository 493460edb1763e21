"""Every estimator as a citizen of scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from crfrank import (
    CRFRanker,
    GreedyRanker,
    MostFrequentSet,
    Notice,
    OneVsAll,
    RandomSet,
    read_dataset,
)
from crfrank.formats.examples import example_file

UNLIKE_REPETITIONS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "it asks for seven digits, which float32 lacks; a test below asks for three",
)
UNLIKE_ROUNDING = {"check_classifier_multioutput": "sets are not marginals rounded at one half"}
EXPECTED_FAILURES = {
    CRFRanker: UNLIKE_REPETITIONS | UNLIKE_ROUNDING,
    GreedyRanker: {},
    OneVsAll: UNLIKE_REPETITIONS,
    MostFrequentSet: {},
    RandomSet: dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
        "its draws go by a row's position",
    ),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks(ranker, monkeypatch):
    # The checks for classifiers are chosen by the unfitted estimator's tags.
    monkeypatch.setattr("sklearn.utils.estimator_checks.is_classifier", lambda _: True)
    results = check_estimator(ranker(), on_fail=None)
    failures = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert len(results) > 50
    assert failures.keys() == EXPECTED_FAILURES[ranker].keys(), failures


def test_parameters_come_back_unchanged_and_clones_are_unfitted(ranker):
    assert repr(ranker()) == f"{ranker.__name__}()"
    given = {name: object() for name in ranker().get_params()}
    assert ranker(**given).get_params() == given
    with pytest.raises(NotFittedError):
        clone(ranker().fit([[1], [2]], ["a", "b"])).predict([[1]])


def test_grid_search(learner):
    X = Y = [[1, 0], [0, 1]] * 4
    grid = {"C" if learner is GreedyRanker else "l2": [0.1, 1.0]}
    search = GridSearchCV(learner(), grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_score_ == 1
    assert search.predict(X).tolist() == Y


def test_pipelines_and_cross_validation(learner):
    X, y = [{"word": "weil"}, {"word": "als"}] * 6, ["cause", "time"] * 6
    pipeline = make_pipeline(DictVectorizer(), learner())
    assert cross_val_predict(pipeline, X, y, cv=2).tolist() == y


def test_cross_validation_on_lists_of_labels(learner, noisy):
    assert cross_val_score(learner(), *noisy, cv=2, error_score="raise").min() > 0.5


def test_a_number_of_folds_works_on_ragged_lists_and_on_a_dataset():
    X, y = [["f"], ["g"], ["h"]] * 6, [["a"], ["a", "b"], []] * 6
    search = GridSearchCV(CRFRanker(), {"bias": [50.0, 0.0]}, cv=3, error_score="raise").fit(X, y)
    assert (search.best_params_, search.best_score_) == ({"bias": 0.0}, 1)
    data = read_dataset(example_file("sentences.jsonl"))[::7]
    by_hand = [CRFRanker().fit(data[a]).score(data[b]) for a, b in KFold(3).split(data.ids)]
    assert cross_val_score(CRFRanker(), data, cv=3, error_score="raise").tolist() == by_hand


def test_what_needs_a_classifier_works_on_single_labels():
    X, y = np.tile(np.eye(2), (9, 1)), np.array(["no", "yes"] * 9)
    assert cross_val_score(CRFRanker(), X, y, cv=3, scoring="roc_auc").tolist() == [1, 1, 1]
    calibrated = CalibratedClassifierCV(CRFRanker(), cv=3)
    for ensemble in (VotingClassifier, StackingClassifier):
        assert ensemble([("crf", calibrated)]).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("form", [str, list])
def test_folds_of_rows_sorted_by_label_get_advice_and_no_score(form):
    X, y = np.eye(3).repeat(4, axis=0), list(map(form, "aaaabbbbcccc"))
    with pytest.raises(ValueError, match=r"4 of 4 rows have only labels .*shuffle=True"):
        cross_val_score(CRFRanker(), X, y, cv=3, error_score="raise")
    with pytest.warns(Notice, match="4 of 12 rows"):
        assert CRFRanker().fit(X[:8], list("aaaabbbb")).score(X, list("aaaabbbbcccc")) == 8 / 12


def test_pickle(ranker, noisy):
    model = ranker().fit(*noisy)
    assert pickle.loads(pickle.dumps(model)).predict_rows(noisy[0]) == model.predict_rows(noisy[0])


def test_fitting_again_forgets_the_first_fit(ranker, noisy):
    model = ranker().fit(["a text", "more text"], ["p", "q"]).fit(*noisy)
    assert model.predict_rows(noisy[0]) == ranker().fit(*noisy).predict_rows(noisy[0])


def test_a_row_of_weight_zero_is_left_out(learner, noisy):
    X, y = noisy
    weighted = learner().fit(X, y, sample_weight=np.arange(len(y)) < 100)
    assert weighted.predict(X) == learner().fit(X[:100], y[:100]).predict(X)


def test_the_heavier_rows_win(ranker):
    X, y = [["f"]] * 6, ["a", "a", "b"] * 2
    assert ranker().fit(X, y, sample_weight=[1, 1, 1000] * 2).predict(X[:1]).tolist() == ["b"]


@pytest.mark.parametrize("value", [-7.5, "high", np.nan, [[1]]])
def test_a_bad_parameter_is_named(ranker, value):
    free = {("bias", "-7.5"), ("separator", "high"), ("encoder", "high")}
    for name in ranker().get_params():
        if (name, str(value)) not in free:
            with pytest.raises(ValueError, match=name):
                ranker(**{name: value}).fit([[1], [2]], ["a", "b"])


@pytest.mark.parametrize("model", [CRFRanker(tol=1e-9), OneVsAll(tune=None, tol=1e-9)], ids=repr)
def test_a_weight_is_a_repetition(model, noisy):
    X, y = noisy
    times = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.arange(len(y)).repeat(times)
    repeated = clone(model).fit(X[rows], [y[row] for row in rows]).predict_proba(X)
    assert model.fit(X, y, sample_weight=times).predict_proba(X) == pytest.approx(
        repeated, abs=1e-3
    )
