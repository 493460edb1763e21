import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker
from crfrank.models.decoding.posteriors import ChosenSets


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_fitted_model_works_in_a_pool(method):
    X = [["f"], ["g"]]
    model = CRFRanker().fit(X, [["a"], ["b"]])
    expected = model.predict(X)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(model.predict, [X, X]).get(timeout=120) == [expected] * 2


def test_threads_share_a_model(learner, noisy):
    X, y = noisy
    model = learner().fit(X, y)

    def answers(row, times=100):
        return [model.predict_rows(X[row : row + 1]) for _ in range(times)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, range(4))) == [answers(row, 1) * 100 for row in range(4)]


def test_the_number_of_threads_changes_nothing(learner):
    random = np.random.default_rng(0)
    X = sparse.random_array((3000, 500), density=0.2, format="csr", rng=random)
    y = X @ random.normal(size=(500, 12)) > 6
    one, three = (learner(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert np.array_equal(one.weight_table().weights, three.weight_table().weights)
    assert one.predict_rows(X) == three.predict_rows(X)


def test_threads_decode_at_the_same_time():
    both_inside = Barrier(2, timeout=30)

    class Waiting(ChosenSets):
        def _decode(self):
            both_inside.wait()
            return self.chosen

    with ThreadPoolExecutor(2) as pool:
        decoded = pool.map(lambda name: Waiting({}, [(name,)]).sets, "ab")
        assert list(decoded) == [[("a",)], [("b",)]]
