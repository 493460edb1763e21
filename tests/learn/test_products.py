import numpy as np
import pytest
from scipy import sparse

from crfrank.learn.factored import Factored
from crfrank.learn.products import Design, times
from crfrank.learn.terms import MatrixTerm
from crfrank.learn.weights import Weights
from crfrank.runtime.workers import Workers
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


@pytest.mark.parametrize("width", [3, 24, 70])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_factored_matrix_has_the_loss_and_gradient_of_its_product(width, n_jobs):
    random = np.random.default_rng(width)
    direct, words, spellings = (
        sparse.random_array(shape, density=density, rng=random, dtype=np.float32).tocsr()
        for shape, density in [((3000, 60), 0.05), ((3000, 50), 0.1), ((50, 60), 0.3)]
    )
    words = sparse.hstack([words, sparse.eye_array(3000, 50, dtype=np.float32)], "csr")  # rare ones
    matrix = Factored(direct, words, sparse.vstack([spellings, spellings[::-1]], "csr"))
    product = direct.toarray() + words.toarray().astype(float) @ matrix.spellings.toarray()
    exact, weights = random_weights(random, 60, width)

    def squares(rows, scores, constants, residuals):
        residuals[:] = scores
        return np.square(scores, dtype=float).sum() / 2, constants

    gradient, targets = np.empty(weights.layout.size, np.float32), sparse.csr_array((3000, width))
    with Workers(n_jobs) as workers:
        term = MatrixTerm(matrix, np.ones(3000), targets, squares, 10_000, workers)
        loss, _ = term.loss(weights.layout)(weights.values, np.zeros(0), gradient)

    scores = product @ exact
    np.testing.assert_allclose(times(matrix, weights), scores, atol=1e-4)
    assert loss == pytest.approx(np.square(scores).sum() / 2, rel=1e-5)
    wanted = Weights.from_dense(product.T @ scores).in_layout(weights.layout)
    np.testing.assert_allclose(gradient, wanted, rtol=1e-3, atol=0.1)


def test_a_mismatched_shape_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="cannot multiply"):
        times(sparse.eye_array(5, format="csr"), Weights.from_dense(np.ones((4, 8))))
