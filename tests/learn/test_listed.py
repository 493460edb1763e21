import numpy as np
import pytest
from scipy import sparse

from crfrank.forest.combinations import Allowable
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import Taxonomy
from crfrank.learn import listed
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.terms import MatrixLoss
from crfrank.learn.weights import Weights
from crfrank.runtime.workers import Workers

LABELS, FEATURES, ROWS = 1600, 50, 150


def problem(seed, spread):
    random = np.random.default_rng(seed)
    forest = Forest([f"l{n:04}" for n in range(LABELS)], Taxonomy(), Allowable((), (), (0, 1, 3)))
    sets = [
        tuple(random.choice(forest.labels, random.choice([0, 1, 3]), False)) for _ in range(ROWS)
    ]
    matrix = sparse.random_array((ROWS, FEATURES), density=0.06, rng=random, dtype="f4").tocsr()
    weights = sparse.random_array((FEATURES, LABELS), density=0.04, rng=random).tocsr()
    weights.data = spread * random.normal(size=weights.nnz)
    constants = np.append(random.permutation(-np.log(np.arange(LABELS) + 3)), [0.5, 1, -2])
    term = likelihood_term(forest, matrix, sets, random.uniform(0.5, 2, ROWS), Workers(1))
    return term, Weights.from_sparse(weights), constants


@pytest.mark.parametrize(("spread", "stays_listed"), [(0, True), (1, True), (4, True), (99, False)])
@pytest.mark.parametrize("seed", range(2))
def test_listed_rows_give_what_the_graph_does(seed, spread, stays_listed):
    term, weights, constants = problem(seed, spread)
    quick = term.loss(weights.layout)
    gradients = np.empty((2, weights.layout.size), np.float32)
    found, alarms = quick(weights.values, constants, gradients[0]), quick.false_alarms()
    assert isinstance(quick, listed._ListedLoss)
    assert bool(quick._run_listed(0, lambda batch: None)) == stays_listed

    term.row_loss.graph = term.row_loss.graph._replace(free_sizes=np.empty(0, np.int64))
    general = MatrixLoss(term, weights.layout, 1)
    wanted = general(weights.values, constants, gradients[1])

    assert found[0] == pytest.approx(wanted[0], rel=1e-6)
    assert found[1] == pytest.approx(wanted[1], rel=1e-4, abs=1e-5)
    assert gradients[0] == pytest.approx(gradients[1], rel=1e-4, abs=1e-5)
    assert abs(alarms - general.false_alarms()).max() < 1e-4
