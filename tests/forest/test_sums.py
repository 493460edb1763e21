import numpy as np
import pytest

from crfrank.forest import sums
from crfrank.forest.sums import sum_pass
from tests import oracle


def give_up(graph, query, tally, found):
    found.losses[:], found.totals[:] = np.nan, 0


def draw(seed, combinations, spread, rows=37, inner_is_own=True):
    random = np.random.default_rng(seed)
    forest, counts = oracle.random_forest(random, combinations, inner_is_own)
    scores = (spread * random.normal(size=(rows, forest.columns))).astype(np.float32)
    return forest, counts, scores, random.normal(size=forest.n_constants)


@pytest.mark.parametrize("spread", [1, 25, 1e4])
@pytest.mark.parametrize("combinations", ["seen", "open", 3])
@pytest.mark.parametrize("seed", range(6))
def test_log_z_and_marginals_equal_enumeration(seed, combinations, spread):
    forest, _, scores, constants = draw(seed, combinations, spread)
    constants[: forest.columns] = 0
    labels = np.arange(len(forest.labels), dtype=np.uint32)
    found = sum_pass(forest.graph, scores, constants, labels)
    for row, own in enumerate(scores):
        table = oracle.set_scores(forest, own, constants[forest.columns :])
        log_z = np.logaddexp.reduce(list(table.values()))
        marginals = [
            sum(np.exp(score - log_z) for chosen, score in table.items() if label in chosen)
            for label in forest.labels
        ]
        assert found.losses[row] == pytest.approx(log_z, abs=1e-5, rel=1e-7)
        assert found.flows[row] == pytest.approx(marginals, abs=3e-6)


@pytest.mark.parametrize("inner_is_own", [True, False])
@pytest.mark.parametrize("combinations", ["seen", "open"])
@pytest.mark.parametrize("seed", range(6))
def test_the_block_kernel_agrees_with_logarithms(seed, combinations, inner_is_own, monkeypatch):
    forest, counts, scores, constants = draw(seed, combinations, 12, 70, inner_is_own)
    gold, _ = forest.encode([list(counts)[row % len(counts)] for row in range(70)])
    weights = np.linspace(0.1, 3, 70, dtype=np.float32)
    query = forest.graph, scores, constants, np.arange(forest.columns, dtype=np.uint32)
    fast = sum_pass(*query, gold, weights)
    monkeypatch.setattr(sums, "_sum_blocks", give_up)
    for found, exact in zip(fast, sum_pass(*query, gold, weights), strict=True):
        assert found == pytest.approx(exact, abs=3e-4)


def test_ordinary_scores_never_need_logarithms(monkeypatch):
    monkeypatch.delattr(sums, "_sum_logarithms")
    forest, _, scores, constants = draw(0, "open", 4, 500)
    found = sum_pass(forest.graph, scores, constants, np.empty(0, np.uint32))
    assert np.isfinite(found.losses).all()
