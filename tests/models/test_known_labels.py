import numpy as np
import pandas as pd
import pytest

from crfrank import CRFRanker, InputError
from crfrank.models import explaining, linear_scorer
from tests import oracle


@pytest.fixture(scope="module", params=["seen", "open"])
def model(request, noisy):
    return CRFRanker(combinations=request.param).fit(*noisy)


def test_every_method_answers_given_what_is_known(model, noisy, monkeypatch):
    monkeypatch.setattr(linear_scorer, "_MOST_SCORES", 500)  # several batches
    monkeypatch.setattr(explaining, "_ROWS_AT_ONCE", 50)
    X, y = noisy
    random = np.random.default_rng(0)
    known = [oracle.random_known(random, model.forest_, labels) for labels in y]
    tables = list(map(oracle.given, map(dict, model.rank(X, 1000)), known))
    best = [max(table, key=table.get) for table in tables]
    assert model.predict(X, known=known) == list(map(list, best))
    answers = (
        method(X, known=known)
        for method in (model.predict_rows, model.rank, model.explain, model.predict_proba)
    )
    for table, row, ranked, explanation, marginals in zip(tables, *answers, strict=True):
        chances = sorted(table.values(), reverse=True)[:5]
        assert row.probability == pytest.approx(chances[0], rel=1e-4)
        assert [table[labels] for labels, _ in ranked] == pytest.approx(chances, rel=1e-4)
        assert dict(explanation.ranked) == pytest.approx(dict(ranked), rel=1e-4)
        expected = [sum(p for y, p in table.items() if label in y) for label in model.classes_]
        assert marginals == pytest.approx(expected, abs=1e-5)


def test_the_forms_of_known_agree(model, noisy):
    X = noisy[0][:3]
    expected = model.rank(X, known=[{"A.y": True}] * 3)
    matrix = np.where(model.classes_ == "A.y", 1, np.nan)[None].repeat(3, axis=0)
    frame = pd.DataFrame({"A.y": [1, 1, 1], "B": None})
    for known in ({"A.y": True, "B": None}, [["A.y"]] * 3, matrix, frame):
        assert model.rank(X, known=known) == expected
    assert model.rank(X, known=[None, {}, []]) == model.rank(X) != expected


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (
            [{}, {"A.x": True, "A": False}],
            "row 1: no set that the model allows has 'A.x' and lacks",
        ),
        ([dict.fromkeys("ABC", False), {}], "row 0: no set that the model allows lacks 'A', 'B'"),
        ([{}, {"D": False}], "row 1: the model has no label 'D'"),
        ([{"A": "no"}, {}], "use True, False or None"),
        ([{}], "X has 2 rows, but known has 1"),
        (["A", "B"], "must be a dict or a list"),
    ],
)
def test_what_cannot_be_is_an_error(model, noisy, known, message):
    with pytest.raises(InputError, match=message):
        model.predict_proba(noisy[0][:2], known=known)
