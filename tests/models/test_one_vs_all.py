import numpy as np
import pytest
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from crfrank import OneVsAll
from crfrank.models.decoding.cuts import Cuts
from crfrank.models.tuning.threshold_tuner import BestLabels, best_threshold


@pytest.mark.parametrize("single", [False, True])
def test_untuned_it_is_scikit_learns_one_vs_rest(noisy, single):
    X, y = noisy
    y = [labels[0] for labels in y] if single else MultiLabelBinarizer().fit_transform(y)
    own = OneVsAll(l2=2, tune=None, scale=False, tol=1e-9).fit(X, y)
    peer = OneVsRestClassifier(LogisticRegression(C=1 / 2, tol=1e-8)).fit(X, y)
    assert own.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=5e-4)


def test_a_sets_probability_is_the_product_over_labels(noisy):
    model = OneVsAll(tune=None, threshold=0.3).fit(*noisy)
    for labels, probability, marginals, _ in model.predict_rows(noisy[0][:20]):
        factors = [p if name in labels else 1 - p for name, p in marginals.items()]
        assert probability == pytest.approx(np.prod(factors))
        likeliest = sorted(marginals, key=marginals.get, reverse=True)
        assert list(labels) == [likeliest[0], *(x for x in likeliest[1:3] if marginals[x] > 0.3)]


@pytest.mark.parametrize("metric", ["dice", "equal"])
def test_the_best_threshold_is_found(metric):
    random = np.random.default_rng(0)
    scores, weights = random.normal(-1, 2, size=(80, 5)), random.uniform(1, 2, 80)
    gold = random.random((80, 5)) < special.expit(scores + 1)

    def measure(cuts):
        rows = zip(
            map(set, cuts.choose_by_log_odds(scores)), map(np.flatnonzero, gold), strict=True
        )
        dice = [2 * len(a & {*b}) / (len(a) + len(b)) if a or len(b) else 1 for a, b in rows]
        return np.average(dice if metric == "dice" else np.equal(dice, 1), weights=weights)

    score, cuts = best_threshold(
        BestLabels.of(scores, 4), sparse.csr_array(gold), weights, Cuts(0.5, 0, 4), metric
    )
    rivals = [
        Cuts(special.expit(step / 10), fewest, 4) for step in range(-40, 21) for fewest in (0, 1)
    ]
    assert score == pytest.approx(measure(cuts)) == max(map(measure, rivals))


def test_tuning_mends_a_bad_penalty_and_threshold(noisy):
    X, y = noisy
    untuned, tuned = (
        OneVsAll(l2=100, threshold=0.9, tune=tune).fit(X[:160], y[:160]) for tune in (None, "dice")
    )
    assert (untuned.l2_, untuned.threshold_) == (100, pytest.approx(0.9))
    assert tuned.l2_ < 10 and tuned.threshold_ < 0.6
    assert tuned.score(X[160:], y[160:]) > untuned.score(X[160:], y[160:]) + 0.1


def test_a_label_never_comes_with_its_ancestor():
    X, y = [["f"], ["g"], ["h"]] * 5, [["A"], ["A.x"], ["B", "C"]] * 5
    model = OneVsAll(tune=None, threshold=0.1).fit(X, y)
    assert model.predict([["f", "g"]]) == [["A.x"]]


def test_the_adaptive_penalty_finds_a_few_features_among_many():
    X = (np.random.default_rng(0).random((600, 2000)) < 0.02).astype(float)
    X[:, :4] = y = np.random.default_rng(1).random((600, 4)) < 0.2
    uniform, adaptive = (
        OneVsAll(tune=None, adaptive=wanted).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for wanted in (False, None)
    )
    assert adaptive > 0.95 > uniform
