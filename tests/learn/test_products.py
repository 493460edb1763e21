import numpy as np
import pytest
from scipy import sparse

from crfrank.learn.products import Design, times
from crfrank.runtime.workers import Workers


@pytest.mark.parametrize("width", [1, 7, 8, 24, 61, 64, 123, 200])
@pytest.mark.parametrize("dense", [False, True])
def test_products_match_float64_for_any_thread_count(width, dense):
    random = np.random.default_rng(width)
    matrix = sparse.random_array((900, 400), density=0.2, rng=random, dtype=np.float32).tocsr()
    matrix = matrix.toarray() if dense else matrix
    weights = random.normal(size=(400, width)).astype(np.float32)
    residuals = random.normal(size=(900, width)).astype(np.float32)
    results = []
    for n_jobs in (1, 3):
        with Workers(n_jobs) as workers:
            design = Design(matrix, workers)
            results.append((design.times(weights), design.transposed_times(residuals)))
    exact = matrix.astype(float)
    np.testing.assert_allclose(results[0][0], exact @ weights, atol=1e-4)
    np.testing.assert_allclose(results[0][1], exact.T @ residuals, atol=1e-4)
    np.testing.assert_allclose(times(matrix, weights), exact @ weights, atol=1e-4)
    assert all(map(np.array_equal, *results))


def test_a_tall_matrix_is_multiplied_in_slabs(monkeypatch):
    monkeypatch.setattr("crfrank.learn.products._SLAB", 1000)
    random = np.random.default_rng(0)
    matrix = sparse.random_array((950, 20), density=0.2, rng=random, dtype=np.float32).tocsr()
    residuals = random.normal(size=(950, 9)).astype(np.float32)
    product = Design(matrix, Workers(1)).transposed_times(residuals, np.ones((20, 9), np.float32))
    np.testing.assert_allclose(product, matrix.T @ residuals, atol=1e-4)


def test_a_mismatched_shape_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="cannot multiply"):
        times(sparse.eye_array(5, format="csr", dtype=np.float32), np.ones((4, 8), np.float32))
