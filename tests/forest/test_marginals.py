import numpy as np
import pytest

from crfrank import CRFRanker, InputError, OneVsAll


@pytest.mark.parametrize("combinations", ["seen", "open"])
def test_any_node_has_the_probability_of_the_sets_that_reach_it(noisy, combinations):
    X, y = noisy
    model = CRFRanker(combinations=combinations).fit(X, y)
    nodes = ["C", "A.y", "A"]
    expected = [
        [
            sum(p for labels, p in ranked if any(x.startswith(node) for x in labels))
            for node in nodes
        ]
        for ranked in model.rank(X[:9], 100)
    ]
    assert model.predict_proba(X[:9], labels=nodes) == pytest.approx(np.array(expected), abs=1e-5)


def test_one_vs_all_takes_labels_below_a_node_to_be_independent(noisy):
    model = OneVsAll(tune=None).fit(*noisy)
    x, y, either = model.predict_proba(noisy[0], labels=["B.x", "B.y", "B"]).T
    assert either == pytest.approx(1 - (1 - x) * (1 - y))


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_nodes_go_by_any_name_that_the_taxonomy_knows(learner):
    X, y = [["f"], ["g"]] * 9, [["A.x"], ["B"]] * 9
    model = learner(taxonomy=["A.x", "A.y", "B"]).fit(X, y)
    whole, bare, unused = model.predict_proba([["f"]], labels=["A.x", "x", "y"])[0]
    assert whole == bare > 0.5 > unused == 0
    with pytest.raises(InputError, match="no 'Z'"):
        model.predict_proba([["f"]], labels=["Z"])


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_the_top_labels_are_the_likeliest(learner, noisy):
    X, y = noisy
    model = learner().fit(X, y)
    for top, row in zip(model.top_labels(X, 2), model.predict_proba(X), strict=True):
        assert top == sorted(zip(model.classes_, row, strict=True), key=lambda x: -x[1])[:2]
