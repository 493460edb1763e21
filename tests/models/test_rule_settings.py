import numpy as np
import pytest

from crfrank import CRFRanker, InputError, Notice, load
from tests import oracle

RULES = {"never": [("A", "B")], "requires": [("C", "A")]}


@pytest.mark.parametrize("tune", [None, "macro_f1"])
@pytest.mark.parametrize("combinations", ["seen", "open"])
def test_rows_that_break_a_rule_are_left_out_and_no_set_does(noisy, tmp_path, combinations, tune):
    X, y = noisy
    with pytest.warns(Notice, match="break the rule '(A never B|C requires A)', and are left out"):
        model = CRFRanker(combinations=combinations, tune=tune, **RULES).fit(X, y)
    rules = model.forest_.allowable.rules
    kept = [row for row, labels in enumerate(y) if oracle.obeys(oracle.coarse(labels), rules)]
    assert sorted([*kept, *model.left_out_]) == list(range(len(y)))
    alone = CRFRanker(combinations=combinations, tune=tune, **RULES)
    assert alone.fit(X[kept], [y[row] for row in kept]).rank(X) == model.rank(X)

    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    sets = {labels for row in model.rank(X, 100) for labels, _ in row} | set(model.predict_sets(X))
    assert all(oracle.obeys(oracle.coarse(labels), rules) for labels in sets)
    assert not model.predict_proba(X, known={"C": True})[:, 2:4].any()
    for labels in model.predict_sets(X, known={"C": True}):
        assert set(oracle.coarse(labels)) == {"A", "C"}


@pytest.mark.parametrize("combinations", ["seen", "open"])
def test_a_rule_fills_in_an_unknown_label(combinations):
    y = [{"A": True}, {"B": True, "A": False}, {"A": True, "B": False}, {"C": True, "B": False}]
    with pytest.warns(Notice, match="'A requires B', and are left out: '?2'?$"):
        model = CRFRanker(requires=[("A", "B")], combinations=combinations).fit(np.eye(4), y)
    assert {"A", "B"} <= set(model.predict_sets(np.eye(4))[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"never": ("A", "B")}, "`never=` takes pairs"),
        ({"requires": [("A.x", "B")]}, "'A.x', which is no top-level class; there are 'A', 'B'"),
        ({"never": [("A", "B")], "requires": [("A", "B")]}, "leave no set with 'A'"),
    ],
)
def test_bad_rules_are_refused(noisy, settings, message):
    with pytest.raises(InputError, match=message):
        CRFRanker(**settings).fit(*noisy)
