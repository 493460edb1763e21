import numpy as np
import pytest
from scipy import sparse

from crfrank.learn.products import Design, times
from crfrank.learn.weights import Weights
from tests.oracle import random_weights


@pytest.mark.parametrize("width", [1, 7, 8, 24, 48, 61, 64, 123, 200])
@pytest.mark.parametrize("dense_rows", [False, True])
@pytest.mark.parametrize("dense_weights", [False, True])
def test_products_match_float64(width, dense_rows, dense_weights):
    random = np.random.default_rng(width)
    matrix = sparse.random_array((90, 40), density=0.2, rng=random, dtype=np.float32).tocsr()
    matrix = matrix.toarray() if dense_rows else matrix
    exact, weights = random_weights(random, 40, width, dense_weights)
    residuals = random.normal(size=(50, width)).astype(np.float32)
    gradient = np.ones(weights.layout.size, np.float32)

    Design(matrix, weights.layout, slice(10, 80)).add_transposed(slice(5, 55), residuals, gradient)

    np.testing.assert_allclose(times(matrix, weights), matrix.astype(float) @ exact, atol=1e-4)
    wanted = Weights.from_dense(matrix[15:65].astype(float).T @ residuals + 1)
    np.testing.assert_allclose(gradient, wanted.in_layout(weights.layout), atol=1e-4)


def test_a_mismatched_shape_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="cannot multiply"):
        times(sparse.eye_array(5, format="csr"), Weights.from_dense(np.ones((4, 8))))
