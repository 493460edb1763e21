import pickle

import numpy as np
import pandas as pd
import pytest

from crfrank import CRFRanker, GreedyRanker, InputError, OneVsAll
from crfrank.forest.partial import PartialSet
from crfrank.forest.taxonomy import Taxonomy
from crfrank.scoring.metrics import evaluate

NAMES = ["A.x", "A.y", "B.x", "B.y", "C.x", "C.y"]


@pytest.fixture(scope="module")
def cells(noisy):
    """The labels as 0, 1 and, for a third of the cells, NaN."""
    cells = np.array([[name in labels for name in NAMES] for labels in noisy[1]], float)
    return np.where(np.random.default_rng(0).random(cells.shape) < 1 / 3, np.nan, cells)


def as_dicts(cells):
    return [{name: x == 1 for name, x in zip(NAMES, row, strict=True) if x == x} for row in cells]


def test_the_forms_of_unknown_cells_train_one_model(noisy, cells):
    X, frame = noisy[0], pd.DataFrame(cells, columns=NAMES)
    expected = CRFRanker(separator=None).fit(X, cells).predict_proba(X)
    with_none = np.where(np.isnan(cells), None, cells)
    for y in (as_dicts(cells), frame, frame.astype("Int64"), with_none, with_none.tolist()):
        assert CRFRanker(separator=None).fit(X, y).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    "settings", [{}, {"combinations": "seen"}, {"tune": "dice"}, {"tune": "macro_f1"}], ids=str
)
def test_unknown_cells_are_not_read_as_zero(noisy, cells, settings):
    X, y = noisy
    model = CRFRanker(**settings).fit(X, as_dicts(cells))
    assert model.predict_proba(X).sum() == pytest.approx(sum(map(len, y)), rel=0.1)
    as_zero = CRFRanker(**settings).fit(X, as_dicts(np.nan_to_num(cells)))
    assert model.score(X, y) > as_zero.score(X, y)


def test_coarse_rows_teach_the_labels_below(noisy):
    X, y = noisy
    coarse = [{name: any(x[0] == name for x in labels) for name in "ABC"} for labels in y[:200]]
    fine = [{name: name in labels for name in NAMES} for labels in y[200:]]
    model = CRFRanker().fit(X, coarse + fine)
    assert set().union(*model.predict_sets(X)) == set(NAMES)
    assert model.score(X, y) > CRFRanker().fit(X[200:], y[200:]).score(X, y) + 0.05


@pytest.mark.parametrize("other", [OneVsAll, GreedyRanker])
def test_other_learners_name_the_first_unknown_cell(other):
    with pytest.raises(InputError, match="row 1 of y does not say whether it has 'B'"):
        other().fit([[0], [1]], [{"A": True, "B": True}, {"A": False}])


def test_only_what_is_known_is_scored():
    gold = [PartialSet(["a"], ("b",)), PartialSet(["c"], ("c.x",)), PartialSet([], ("a",))]
    scores = evaluate(gold, [("a", "b"), ("c.x",), ("a", "b")], Taxonomy())
    assert scores.equal == [pytest.approx(2 / 3)]
    assert (scores.labels["a"].precision, scores.labels["b"].precision) == (1, 0)


def test_a_partial_set_differs_from_its_labels():
    partial = PartialSet(["a"], ("b",))
    assert (
        len({partial, ("a",), PartialSet(["a"], ("c",)), pickle.loads(pickle.dumps(partial))}) == 3
    )
    assert partial != ("a",)
