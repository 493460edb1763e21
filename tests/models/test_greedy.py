import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from crfrank import GreedyRanker


def test_it_takes_confident_classes_then_their_best_children(noisy):
    X, y = noisy
    y = [labels[:2] for labels in y]
    model = GreedyRanker(scale=False).fit(X, y)
    table = model.weight_table()
    assert table.columns == ["A", "B", "C", "A.x", "A.y", "B.x", "B.y", "C.x", "C.y"]
    rows = np.r_[X, 50 * X, -50 * X]
    expected, confident = [], set()
    for row in rows @ table.weights + table.intercepts:
        score = dict(zip(table.columns, row, strict=True))
        first, second, _ = sorted("ABC", key=score.get, reverse=True)
        classes = [first, second] if score[second] > 0 else [first]
        expected.append([max(f"{name}.x", f"{name}.y", key=score.get) for name in classes])
        confident.add(sum(score[name] > 0 for name in "ABC"))
    assert confident == {0, 1, 2, 3}
    assert model.predict(rows) == expected


def test_only_branches_get_a_classifier():
    y = [["A.b.c"], ["A.b.d"], ["A.b"], ["E.f.g"], []] * 4
    X = [[f"f{row % 5}"] for row in range(20)]
    model = GreedyRanker().fit(X, y)
    assert model.weight_table().columns == ["A", "E", "A.b.", "A.b.c", "A.b.d"]
    assert model.predict(X) == y


def test_rare_labels_are_not_predicted_everywhere():
    random = np.random.default_rng(0)
    y = random.integers(40, size=600)
    X = [[f"cue{label}", *(f"w{word}" for word in random.integers(900, size=9))] for label in y]
    sets = [[str(label)] for label in y[:-1]] + [list(map(str, range(5)))]
    predicted = GreedyRanker().fit(X[200:], sets[200:]).predict(X[:200])
    assert np.mean(list(map(len, predicted))) < 1.1


def test_a_fit_that_is_cut_short_says_so(noisy):
    with pytest.warns(ConvergenceWarning, match="2 steps"):
        assert not GreedyRanker(max_iter=2).fit(*noisy).converged_
