import numpy as np
import pytest
from scipy import sparse

from crfrank.learn import cooccurrences as module
from crfrank.learn.cooccurrences import cooccurrences
from crfrank.learn.factored import Factored
from crfrank.runtime.workers import Workers


def whole_numbers(random, shape, density):
    """Their sums are exact, and often cancel."""
    values = random.integers(-2, 3, shape) * (random.random(shape) < density)
    return sparse.csr_array(values.astype(np.float32))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("run", [1, 50, 2**18])
def test_it_is_the_dense_product_however_the_work_is_cut(seed, run, monkeypatch):
    monkeypatch.setattr(module, "_RUN", run)
    monkeypatch.setattr(module, "_ENTRY_COST", 10 ** (seed % 8))
    random = np.random.default_rng(seed)
    columns, rows, words, features = random.integers(1, 40, 4)
    left = whole_numbers(random, (columns, rows), seed % 4 / 4)
    shapes = (rows, features), (rows, words), (words, features)
    factored = Factored(*(whole_numbers(random, shape, 0.2) for shape in shapes))
    dense = factored.direct.toarray() + factored.words.toarray() @ factored.spellings.toarray()
    expected = left.toarray() @ dense
    with Workers(2) as workers:
        for matrix in (factored, sparse.csr_array(dense), dense):
            found = cooccurrences(left, matrix, workers)
            assert np.array_equal(found.toarray(), expected)
            assert found.nnz == np.count_nonzero(expected)
