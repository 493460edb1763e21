import numpy as np
import pytest

from crfrank import CRFRanker, Notice


def texts(rows, topics, seed):
    """Each topic has words of its own, and all share some."""
    random = np.random.default_rng(seed)
    y = [sorted(set(random.choice(topics, 2).tolist())) for _ in range(rows)]
    words = ([f"{x}{random.integers(9)}" for x in random.choice([*own, "any"], 5)] for own in y)
    return list(map(" ".join, words)), y


def test_new_rows_words_and_labels_reach_the_same_optimum_sooner():
    (old_x, old_y), (new_x, new_y) = texts(600, list("bcdef"), 0), texts(30, list("abc"), 1)
    x, y = new_x + old_x, new_y + old_y  # so that words and labels get other numbers
    warm = CRFRanker(tol=1e-5, warm_start=True).fit(old_x, old_y).fit(x, y)
    cold = CRFRanker(tol=1e-5).fit(x, y)
    assert warm.n_iter_ < cold.n_iter_
    assert warm.objective_ == pytest.approx(cold.objective_, rel=1e-3)


@pytest.mark.parametrize("tune", [None, "equal"])
def test_weights_follow_their_names(tune):
    x, y = texts(300, list("abcd"), 0)
    model = CRFRanker(tol=1e-7, tune=tune, l1=1e-4).fit(x, y)
    model.set_params(tune=None, l2=model.l2_, adaptive=model.adaptive_, tol=1e-3, warm_start=True)
    optimum = model.fit(x[::-1], y[::-1]).objective_
    assert model.n_iter_ <= 3
    assert optimum == pytest.approx(model.set_params(tol=1e-7).fit(x, y).objective_, rel=1e-2)


def test_labels_that_will_be_forgotten_are_named():
    model = CRFRanker(warm_start=True).fit(*texts(50, list("abc"), 0))
    with pytest.warns(Notice, match="'c' will be forgotten"):
        model.fit(*texts(50, list("ab"), 0))
