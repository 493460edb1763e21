import numpy as np
import pytest

from crfrank.errors import InputError
from crfrank.experiments.curves import trace_curve
from crfrank.experiments.plans import Plan
from crfrank.scoring.folds import splits_from

SPLITS = splits_from(np.arange(30) % 3)
PLAN = Plan(range(30), SPLITS)


def test_training_sets_are_nested_samples_of_their_own_split():
    seen = []

    def score(results):
        seen.append(results)
        return {"size": len(results[0][0])}

    curve = trace_curve(lambda *sides: list(map(set, sides)), score, PLAN, [1, 0.01, 0.5])
    assert curve.shares == [0.01, 0.5, 1]
    assert curve.sizes == curve.scores["size"] == [1, 10, 20]
    for (train, test), small, middle, whole in zip(SPLITS, *seen, strict=True):
        assert small[0] < middle[0] < whole[0] == set(train)
        assert small[1] == middle[1] == whole[1] == set(test)


@pytest.mark.parametrize("shares", [[], [0], [1.5], [float("nan")]])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(InputError, match="above 0 and at most 1"):
        trace_curve(print, print, PLAN, shares)
