from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from crfrank import CRFRanker, load
from tests import oracle

SETS = [("A.x",), ("A.y",), ("B",), ("A.x", "B"), ("A.y", "C.z"), ("B", "C.w"), ("C.z",)]


def sample(rows=200, features=6, sets=SETS, seed=0, strength=1.5):
    """Rows drawn from a linear model over `sets`, which is the same for every seed."""
    truth = strength * np.random.default_rng(99).normal(size=(features, len(sets)))
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features))
    drawn = (x @ truth + random.gumbel(size=(rows, len(sets)))).argmax(axis=1)
    return x, [sets[at] for at in drawn]


@pytest.mark.parametrize(("classes", "cost"), [(2, 2), (3, 1), (7, 1)])
@pytest.mark.parametrize("l2", [0.1, 3])
def test_with_one_label_a_row_it_is_logistic_regression(classes, cost, l2):
    x, y = sample(sets=list("abcdefg"[:classes]))
    weights = np.linspace(0.2, 2, len(y))
    ours = CRFRanker(l2=l2, scale=False).fit(x + 3, y, weights)
    theirs = LogisticRegression(C=cost / l2, tol=1e-10, max_iter=5000).fit(x + 3, y, weights)
    assert ours.predict_proba(x + 3) == pytest.approx(theirs.predict_proba(x + 3), abs=5e-4)


def test_probabilities_of_exclusive_labels_add_up_to_one():
    x, y = sample(sets=list("abcde"))
    assert CRFRanker().fit(x, y).predict_proba(x).sum(axis=1) == pytest.approx(1, abs=1e-12)


def test_with_l1_it_is_the_elastic_net():
    x, y = sample(features=20, sets=list("abc"), strength=0.4)
    ours = CRFRanker(l2=2, l1=6, scale=False).fit(x, y)
    theirs = LogisticRegression(C=1 / 8, l1_ratio=6 / 8, solver="saga", tol=1e-9, max_iter=9000)
    weights = ours.weight_table().weights
    assert weights == pytest.approx(theirs.fit(x, y).coef_.T, abs=1e-3)
    assert 0.3 < (weights == 0).mean() < 0.9


def test_training_against_a_bias_equals_predicting_with_it():
    """The reference fits by enumeration with -bias on sets of several labels, and drops it."""
    x, y = sample(60, 2)
    bias = 0.8
    model = CRFRanker(bias=bias, scale=False, combinations="seen").fit(x, y)
    forest = model.forest_
    units = np.eye(forest.n_constants)
    tables = [oracle.set_scores(forest, *np.split(unit, [forest.columns])) for unit in units]
    sets, terms = list(tables[0]), np.array([list(table.values()) for table in tables])
    several, gold = np.array([len(labels) > 1 for labels in sets]), list(map(sets.index, y))
    names = [*forest.labels, *forest.allowable.weighted, *forest.sizes, *forest.plain]
    deviations = np.array([isinstance(name, tuple) for name in names])

    def scores(point):
        weights = point[forest.n_constants :].reshape(2, -1)
        return point[: forest.n_constants] @ terms + x @ weights @ terms[: forest.columns]

    def objective(point):
        against = scores(point) - bias * several
        loss = np.logaddexp.reduce(against, axis=1).sum() - against[range(60), gold].sum()
        penalised = np.append(point[: forest.n_constants][deviations], point[forest.n_constants :])
        return loss + penalised @ penalised / 2

    best = optimize.minimize(objective, np.zeros(forest.n_constants + 2 * forest.columns))
    assert model.objective_ == pytest.approx(best.fun, abs=1e-3)
    assert model.predict_sets(x) == [sets[at] for at in scores(best.x).argmax(axis=1)]
    assert model.predict_sets(x) != model.set_params(bias=0).predict_sets(x)


@pytest.mark.parametrize("dense", [True, False])
def test_the_number_of_threads_changes_no_bit(dense):
    x, y = sample(9000, 150)
    x = x if dense else sparse.csr_array(x * (x > 0.5))
    one, *more = (CRFRanker(n_jobs=n, decode="dice").fit(x, y) for n in (1, 2, 5))
    for model in more:
        assert np.array_equal(model.predict_proba(x), one.predict_proba(x))
        assert model.predict_sets(x) == one.predict_sets(x)


def test_a_weight_counts_as_repeated_rows():
    x, y = sample(80)
    repeats = np.arange(80) % 3
    weighted = CRFRanker().fit(x, y, repeats)
    repeated = CRFRanker().fit(
        x.repeat(repeats, axis=0), [y[i] for i in np.arange(80).repeat(repeats)]
    )
    assert weighted.predict_proba(x) == pytest.approx(repeated.predict_proba(x), abs=1e-3)


def test_a_warm_start_reaches_the_same_optimum_sooner():
    x, y = sample()
    warm = CRFRanker(l2=1.1, tol=1e-6, warm_start=True).fit(x, y).set_params(l2=1).fit(x, y)
    cold = CRFRanker(tol=1e-6).fit(x, y)
    assert warm.n_iter_ < cold.n_iter_
    assert warm.objective_ == pytest.approx(cold.objective_, rel=1e-4)
    assert len(warm.fit(x[:, :3], y).predict(x[:, :3])) == len(y)


@pytest.mark.parametrize("wish", [2, [["a"], ["b"], ["a", "b"]]])
def test_an_allowable_but_unseen_set_keeps_some_probability(wish):
    model = CRFRanker(combinations=wish).fit([["f"], ["g"]] * 20, [["a"], ["b"]] * 20)
    assert 1e-4 < dict(model.rank([["f", "g"]])[0])["a", "b"] < 0.1


def test_open_combinations_predict_sets_never_seen():
    unseen, *y = map(list, combinations("abcdefgh", 2))
    assert CRFRanker(combinations="open").fit(y, y).predict([unseen]) == [unseen]
    assert CRFRanker(combinations="seen").fit(y, y).predict([unseen]) != [unseen]


def test_very_varied_sets_are_decoded_for_dice_where_none_is_likely():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 5))
    Y = random.random((600, 30)) < 0.3 + 0.1 * np.tanh(X @ random.normal(size=(5, 30)))
    model = CRFRanker().fit(X[:400], Y[:400])
    assert model.forest_.is_open and model.decode_ == "mixed"
    default = model.score(X[400:], Y[400:])
    assert default > 1.5 * model.set_params(decode="map").score(X[400:], Y[400:])
    assert model.set_params(decode="auto", bias=1).decode_ == "map"
    assert CRFRanker().fit(*sample()).decode_ == "map"


def test_an_inner_label_can_mean_some_label_below():
    x, y = [["f"], ["g"], ["h"], ["f"]] * 10, [["A"], ["A.y"], ["B"], ["A.x"]] * 10
    model = CRFRanker(inner_labels="below").fit(x, y)
    assert model.predict([["f"]]) == [["A.x"]]
    inner, *below, _ = model.predict_proba([["f"]])[0]
    assert inner == pytest.approx(sum(below), abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"combinations": "open"}, {"degree": 2}], ids=str)
def test_an_explanation_adds_up_to_the_log_odds(options):
    x, y = sample()
    for ranked, difference, parts in CRFRanker(**options).fit(x, y).explain(x[:20], k=3):
        assert len(ranked) == 3
        assert difference == pytest.approx(np.log(ranked[0][1] / ranked[1][1]), abs=1e-4)
        assert sum(share for _, share in parts) == pytest.approx(difference)


def test_the_adaptive_penalty_finds_few_telling_features_among_many():
    random = np.random.default_rng(0)
    x = sparse.csr_array(np.float32(random.random((900, 600)) < 0.1))
    y = [[f"label {at}" for at in row.nonzero()[0]] for row in x[:, :4].toarray()]
    adaptive, uniform = (
        max(
            CRFRanker(l2=l2, adaptive=choice).fit(x[:300], y[:300]).score(x[300:], y[300:])
            for l2 in (0.01, 0.1, 1)
        )
        for choice in (True, False)
    )
    assert adaptive > uniform + 0.1


@pytest.mark.parametrize("metric", ["dice", "equal"])
def test_tuning_recovers_from_a_bad_penalty_and_calibrates(metric, tmp_path):
    (x, y), (test_x, test_y) = sample(900), sample(3000, seed=1)
    plain, tuned = CRFRanker(l2=200).fit(x, y), CRFRanker(l2=200, tune=metric).fit(x, y)
    assert tuned.l2 == 200 > 10 * tuned.l2_
    assert tuned.score(test_x, test_y) > plain.score(test_x, test_y) + 0.03
    sets, chances = zip(*(ranking[0] for ranking in tuned.rank(test_x, 1)), strict=True)
    assert np.mean(chances) == pytest.approx(
        np.mean(list(map(tuple.__eq__, sets, test_y))), abs=0.04
    )
    tuned.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.predict_rows(test_x[:50], 2) == tuned.predict_rows(test_x[:50], 2)


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_tuning_copes_with_a_handful_of_rows(rows):
    x, y = [["f"]] + [["g"]] * (rows - 1), [["a"]] + [[]] * (rows - 1)
    model = CRFRanker(tune="dice").fit(x, y, groups=["one"] * rows)
    assert model.predict(x)[-1] == y[-1]


@pytest.mark.parametrize("seed", range(60))
def test_degenerate_little_problems_converge(seed):
    random = np.random.default_rng(seed)
    x = random.integers(0, 3, (random.integers(1, 12), 2))
    sets = [SETS[at] for at in random.integers(len(SETS), size=random.integers(1, 4))]
    y = [sets[row % len(sets)] for row in range(len(x))]
    options = {"scale": seed % 2 == 0, "combinations": ["seen", "open", 3][seed % 3]}
    model = CRFRanker(l2=0.01, l1=0.1 * (seed % 5 == 0), **options).fit(x, y)
    assert model.converged_
    assert np.isfinite(model.predict_proba(x)).all()


def test_a_fit_that_stops_early_says_so():
    with pytest.warns(ConvergenceWarning, match="2 steps"):
        assert not CRFRanker(max_iter=2).fit(*sample()).converged_


def test_a_decoder_or_bias_that_is_set_after_tuning_is_used(noisy):
    X, y = noisy
    model = CRFRanker(tune="dice").fit(X, y)
    most_probable = [ranking[0][0] for ranking in model.rank(X, 1)]
    assert model.set_params(decode="dice").predict_sets(X) != most_probable
    assert model.set_params(decode="map", bias=0).predict_sets(X) == most_probable
    model.fit(X, y).set_params(bias=100)
    assert min(map(len, model.predict_sets(X))) > 1
