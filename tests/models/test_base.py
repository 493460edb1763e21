"""The forms of X and y that every learner takes, and the awkward cases among them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from crfrank import CRFRanker, Dataset, GreedyRanker, InputError, Instances, Notice, OneVsAll, load
from crfrank.features import vectoriser
from crfrank.features.pairs import GramFactor
from crfrank.scoring.metrics import evaluate

CUES = np.tile(np.eye(3, dtype=int), (4, 1))
WORDS = ["weil", "als", "aber"] * 4
SETS = [["cause"], ["cause", "time"], []] * 4
TABLE = np.array([[1, 0], [1, 1], [0, 0]] * 4)

FORMS_OF_X = {
    "array": CUES,
    "booleans": CUES.astype(bool),
    "Fortran order": np.asfortranarray(CUES, np.float16),
    "lists": CUES.tolist(),
    "csr_matrix": sparse.csr_matrix(CUES),
    "csc_array": sparse.csc_array(CUES),
    "coo_array": sparse.coo_array(CUES),
    "frame": pd.DataFrame(CUES, columns=["a", "b", "c"]),
    "numbered frame": pd.DataFrame(CUES),
    "mixed frame": pd.DataFrame({"word": WORDS, "n": 2.5, "text": [f"so {w} es" for w in WORDS]}),
    "categories": pd.DataFrame({"word": pd.Categorical(WORDS)}),
    "dicts": [{"word": word, "bias": 1.0} for word in WORDS],
    "nested dicts": [{"word": {word: True}} for word in WORDS],
    "names": [[word, "bias"] for word in WORDS],
    "sets of names": [{word, "bias"} for word in WORDS],
    "texts": [f"Er ging, {word} es regnete." for word in WORDS],
    "series of texts": pd.Series(WORDS),
    "Instances": Instances(CUES, ["a", "b", "c"], WORDS),
}
FORMS_OF_Y = {
    "lists": SETS,
    "lists of numbers": [[3], [3, 7], []] * 4,
    "strings": np.array(WORDS),
    "numbers": np.array([5, -1, 0] * 4),
    "whole floats": np.array([1.0, 2.0, 10.0] * 4),
    "booleans": np.array([True, False, False] * 4),
    "indicator": TABLE,
    "unused column": np.c_[TABLE, np.zeros(12, int)],
    "csr_matrix": sparse.csr_matrix(TABLE),
    "csr_array": sparse.csr_array(TABLE),
    "frame": pd.DataFrame(TABLE, columns=["time", "cause"]),
}


def reloaded(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


def plain(y):
    if isinstance(y, list):
        return list(map(sorted, y))
    return np.asarray(y.toarray() if sparse.issparse(y) else y).tolist()


@pytest.mark.parametrize("X", FORMS_OF_X.values(), ids=FORMS_OF_X)
def test_every_form_of_x(learner, X, tmp_path):
    model = learner().fit(X, SETS)
    assert plain(model.predict(X)) == SETS
    assert reloaded(model, tmp_path).predict_rows(X) == model.predict_rows(X)


@pytest.mark.parametrize("y", FORMS_OF_Y.values(), ids=FORMS_OF_Y)
def test_predictions_have_the_form_of_y(learner, y, tmp_path):
    model = reloaded(learner().fit(CUES, y), tmp_path)
    predicted = model.predict(CUES)
    assert type(predicted) is type(y) and plain(predicted) == plain(y)
    assert model.score(CUES, y) == 1
    if hasattr(model, "predict_proba"):
        assert model.predict_proba(CUES).shape == (12, len(model.classes_))


def test_a_string_is_one_label(ranker):
    assert ranker().fit([["f"], ["g"]], ["cause", "time"]).classes_.tolist() == ["cause", "time"]


def test_an_unknown_gold_label_is_a_miss(learner):
    model = learner().fit([["f"], ["g"]], [["a"], ["b"]])
    scores = evaluate([("a", "z")], model.predict_sets([["f"]]), model.taxonomy_)
    assert [(name, each.recall) for name, each in scores.labels.items()] == [("a", 1), ("z", 0)]
    assert model.score([["f"]], [["a", "z"]]) == pytest.approx(2 / 3)
    assert model.classes_.tolist() == ["a", "b"]


def test_leaves_of_one_name_are_separate(learner):
    X, y = [["f"], ["g"]] * 10, [["A.other"], ["B.other"]] * 10
    assert learner().fit(X, y).predict(X) == y


def test_labels_on_inner_nodes(learner):
    X, y = [["f"], ["g"], ["h"]] * 10, [["A"], ["B.x"], ["B"]] * 10
    model = learner().fit(X, y)
    assert model.predict(X) == y
    assert model.classes_.tolist() == ["A", "B", "B.x"]
    if hasattr(model, "predict_proba"):
        a, b, below_b = model.predict_proba(X).T
        assert a[0] > 0.5 and b[1] > 0.5 and (b >= below_b).all()


def test_dots_that_are_no_taxonomy(learner):
    X, y = [["f"], ["g"]] * 4, [["web", "web.forms"], ["c"]] * 4
    with pytest.warns(Notice, match="read flat"):
        assert plain(learner().fit(X, y).predict(X)) == y


def test_an_indicator_that_lists_ancestors_gets_them_back(learner):
    y = pd.DataFrame([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]] * 4, columns=list("AxyB"))
    model = learner(taxonomy=["A.x", "A.y", "B"]).fit(CUES, y)
    assert model.predict(CUES).equals(y)
    assert model.predict_sets(CUES[:1]) == [("x",)]


@pytest.mark.parametrize("y", [[["a"]], [["a", "b"]] * 7, [["a.x", "a.y"], ["b"]] * 3])
@pytest.mark.parametrize("degree", [1, 2])
def test_rows_without_features(learner, y, degree):
    (labels,) = learner(degree=degree).fit([[] for _ in y], y).predict([["new"]])
    assert labels and set(labels) <= set().union(*y)


@pytest.mark.parametrize("form", ["array", "csr_matrix", "mixed frame", "names", "texts"])
@pytest.mark.parametrize(
    "empty", [[], np.array([]), pd.DataFrame()], ids=["list", "array", "frame"]
)
def test_no_rows_get_no_answers(ranker, form, empty):
    model = ranker().fit(FORMS_OF_X[form], SETS)
    assert model.predict(empty) == model.predict_sets(empty) == model.predict_rows(empty, 2) == []
    assert model.known_share(empty) == 1
    if hasattr(model, "predict_proba"):
        assert model.predict_proba(empty).shape == (0, 2)
    if hasattr(model, "rank"):
        assert model.rank(empty) == model.explain(empty) == []


@pytest.mark.parametrize("y", FORMS_OF_Y.values(), ids=FORMS_OF_Y)
def test_no_rows_get_no_answers_in_the_form_of_y(y):
    predicted = CRFRanker(degree=2, decode="dice").fit(CUES, y).predict([])
    assert type(predicted) is type(y) and plain(predicted) == []


def test_every_method_takes_a_dataset(learner):
    labels = [("refund",), ("refund", "Login"), ()] * 4
    tree = ("Billing > refund", "Login")
    data = Dataset("rows", FORMS_OF_X["Instances"], range(12), labels, None, " > ", tree)
    model = learner().fit(data)
    assert model.taxonomy_.path("refund") == ("Billing", "refund")
    assert learner(taxonomy=["X > refund"]).fit(data).taxonomy_.path("refund") == ("X", "refund")
    assert model.score(data) == 1
    for name in ("predict", "predict_rows", "predict_proba", "rank", "explain", "known_share"):
        if method := getattr(model, name, None):
            np.testing.assert_equal(method(data), method(data.instances))


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("degree", [1, 2])
def test_extreme_values(learner, scale, degree):
    X = [{"f": 1.0, "g": 1.0}, {"f": -1.0, "g": 2.0}]
    model = learner(scale=scale, degree=degree).fit(X, [["a"], ["b"]])
    extremes = [{"f": 1e6}, {"f": 1e300}, {"f": -1e300}, {"f": 1e300, "g": 1e300}]
    assert model.predict(extremes)[:3] == [["a"], ["a"], ["b"]]
    if hasattr(model, "predict_proba"):
        chances = model.predict_proba(extremes)
        assert chances.min() >= 0 and chances.sum(axis=1) == pytest.approx(1)
    for value in (np.nan, np.inf):
        with pytest.raises(ValueError, match=r"row 1.*'f'|'f'.*row 1"):
            model.predict([{"f": 1.0}, {"f": value}])


def test_wide_sparse_features_stay_sparse(learner):
    random = np.random.default_rng(0)
    cells = np.arange(6000) // 3, random.integers(1_000_000, size=6000)
    X = sparse.csr_array((np.ones(6000), cells), (2000, 1_000_000))
    y = sparse.csr_array(random.random((2000, 3)) < 0.4)
    learner().fit(X[:20], y[:20]).predict(X[:1])  # compiling is slow while memory is traced
    tracemalloc.start()
    try:
        assert learner().fit(X, y).predict(X).shape == y.shape
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([], [], "no rows"),
        ([[1], [2]], ["a"], "2 rows, but y has 1"),
        ([[1], [2]], [[], []], "no row has a label"),
        ([[1], [2]], ["a", ["b"]], "mixes"),
        ([[1], [2]], ["a", None], "missing label"),
        ([[1], [2]], [1, "1"], "both written '1'"),
        ([[1], [2]], np.array([[2, 0], [0, 1]]), "only 0, 1 and NaN"),
        ([[1], [2, 3]], ["a", "b"], "equally long"),
        (["text", 3], ["a", "b"], "row 1"),
        ([["f"], "g"], ["a", "b"], "list of names"),
        ("text", ["a"], "a row for each instance"),
    ],
)
def test_bad_input_is_explained(X, y, message):
    with pytest.raises(InputError, match=message):
        CRFRanker().fit(X, y)


def test_large_sets_at_degree_2_keep_their_frequent_pairs(learner, monkeypatch):
    monkeypatch.setattr(vectoriser, "_PAIR_WEIGHTS", 100)
    X = [["ab"[row % 2], "cd"[row // 2 % 2], f"id{row}"] for row in range(60)]
    y = list("pqqp") * 15
    with pytest.warns(Notice, match="2 rows or more"):
        model = learner(degree=2).fit(X, y)
    pairs = {frozenset(name.split(" & ")) for name in model.weight_table().features if "&" in name}
    assert pairs == set(map(frozenset, ["ac", "ad", "bc", "bd"]))
    assert model.score([row[:2] for row in X], y) == 1


def test_degree_2_learns_what_a_line_cannot(learner):
    X, y = [["a", "c"], ["a", "d"], ["b", "c"], ["b", "d"]] * 5, list("pqqp") * 5
    assert learner(degree=2).fit(X, y).score(X, y) == 1 > learner().fit(X, y).score(X, y)


@pytest.mark.parametrize(
    "model",
    [CRFRanker(tol=1e-9), GreedyRanker(tol=1e-3), OneVsAll(tune=None, tol=1e-9)],
    ids=repr,
)
def test_explicit_pairs_and_the_gram_route_agree(model, noisy, monkeypatch):
    X, y = noisy
    tables = []
    for gram in (False, True):
        monkeypatch.setattr(GramFactor, "is_cheaper", lambda *_, gram=gram: gram)
        tables.append(model.set_params(degree=2).fit(X[:60], y[:60]).weight_table())
    explicit, factored = tables
    assert explicit.features == factored.features and np.abs(explicit.weights).max() > 0.3
    assert np.abs(explicit.weights - factored.weights).max() < 0.01
