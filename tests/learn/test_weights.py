import numpy as np
import pytest

from crfrank.learn.weights import Weights
from tests.oracle import random_weights


@pytest.mark.parametrize("columns", [1, 9, 255, 256, 300])
def test_weights_survive_saving_and_another_layout(columns):
    random = np.random.default_rng(columns)
    array, weights = random_weights(random, 30, columns)
    loaded = Weights.from_state(weights.to_state(), 30, columns)
    assert np.array_equal(loaded.matrix.toarray(), array)
    assert np.array_equal(weights.with_columns(columns + 3).matrix[:, :columns].toarray(), array)

    other = random_weights(random, 30, columns)[1].layout
    exists = Weights(other, np.ones(other.size, np.float32)).matrix.toarray()
    moved = Weights(other, weights.in_layout(other))
    assert np.array_equal(moved.matrix.toarray(), array * exists)


@pytest.mark.parametrize(("key", "value"), [("columns", 9), ("lengths", 200), ("full", 30)])
def test_an_index_out_of_range_is_refused(key, value):
    state = random_weights(np.random.default_rng(0), 30, 9)[1].to_state()
    state[key][-1] = value
    with pytest.raises(ValueError, match="bad"):
        Weights.from_state(state, 30, 9)
