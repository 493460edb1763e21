import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from crfrank.scoring.ranking import RankingCounts, highest_columns


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("decimals", [1, 15])
def test_batches_add_up_to_the_scores_of_the_whole(seed, decimals):
    random = np.random.default_rng(seed)
    probabilities = random.beta(0.2, 0.6, (300, 20)).round(decimals)
    gold = random.random(probabilities.shape) < probabilities
    first, second = RankingCounts(), RankingCounts()
    first.add(probabilities[:70], sparse.csr_array(1.0 * gold[:70]), 12)
    second.add(probabilities[70:], sparse.csr_array(1.0 * gold[70:]), 12)
    counts = first + second
    expected = average_precision_score(gold, probabilities, average="micro")
    assert counts.average_precision == pytest.approx(expected, abs=5e-4)
    ranked = np.take_along_axis(gold, np.argsort(-probabilities[:, :12], kind="stable"), axis=1)
    assert counts.precision_at == pytest.approx({k: ranked[:, :k].mean() for k in (1, 3, 5)})


def test_a_node_that_the_model_lacks_is_never_found():
    counts = RankingCounts()
    counts.add(np.array([[1.0, 0.0]]), sparse.csr_array([[1.0, 0, 1]]), 2)
    assert counts.average_precision == 0.5
    assert counts.precision_at == {1: 1, 3: 1 / 3, 5: 1 / 5}


@pytest.mark.parametrize("k", [0, 1, 4, 9, 20])
def test_the_highest_columns_are_those_of_a_stable_sort(k):
    values = np.random.default_rng(k).integers(-3, 4, (50, 9)).astype(np.float32)
    assert np.array_equal(highest_columns(values, k), np.argsort(-values, kind="stable")[:, :k])
