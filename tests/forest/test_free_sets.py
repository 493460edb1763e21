import numpy as np
import pytest

from crfrank.forest.best import max_pass
from crfrank.forest.combinations import Allowable
from crfrank.forest.forest import Forest
from crfrank.forest.sums import sum_pass
from crfrank.forest.taxonomy import Taxonomy
from tests import oracle


def free_forest(labels, sizes):
    return Forest([f"l{n:03}" for n in range(labels)], Taxonomy(), Allowable((), (), sizes))


@pytest.mark.parametrize(("labels", "sizes"), [(3, (0, 1, 3)), (9, (2, 4)), (19, (0, 1, 2))])
@pytest.mark.parametrize("spread", [1, 20, 1000])
def test_the_sums_equal_enumeration(labels, sizes, spread, monkeypatch):
    monkeypatch.setattr("crfrank.forest.forest._MANY_LABELS", 1)
    forest, random = free_forest(labels, sizes), np.random.default_rng(labels)
    assert forest.graph.free_sizes.tolist() == list(sizes)
    scores = (spread * random.normal(size=(12, labels))).astype(np.float32)
    offsets = random.normal(size=len(sizes))
    constants = np.append(np.zeros(labels), offsets)

    flows = sum_pass(forest.graph, scores, constants, np.arange(labels, dtype=np.uint32)).flows

    for row, found in zip(scores, flows, strict=True):
        table = oracle.probabilities(forest, row, offsets)
        wanted = [sum(p for y, p in table.items() if label in y) for label in forest.labels]
        assert found == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("asked", ["labels", "some", "sizes", "none"])
@pytest.mark.parametrize("spread", [1, 12])
def test_the_sums_equal_those_of_the_graph(asked, spread, monkeypatch):
    monkeypatch.setattr("crfrank.forest.forest._MANY_LABELS", 1)
    forest, random = free_forest(203, (0, 2, 3, 9, 40)), np.random.default_rng(0)
    scores = (spread * random.normal(size=(50, 208))).astype(np.float32)
    constants = np.append(random.normal(-3, 1, 203), [0, -1, 1, 2, 30])
    sets = [tuple(random.choice(forest.labels, random.choice([0, 3]), False)) for _ in scores]
    nodes = {"labels": range(203), "some": [7, 2], "sizes": forest.size_nodes, "none": []}[asked]
    query = scores, constants, np.array(nodes, np.uint32), forest.encode(sets)[0]
    weights, gains = (random.uniform(0.5, 2, n).astype(np.float32) for n in (50, 5))

    quick = sum_pass(forest.graph, *query, weights, gains)
    general = sum_pass(forest.graph._replace(free_sizes=np.empty(0, int)), *query, weights, gains)

    assert len(forest.graph.free_sizes)
    for found, wanted in zip(quick, general, strict=True):
        assert found == pytest.approx(wanted, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("sizes", [(0, 2, 3, 9), (1,), (4, 23)])
@pytest.mark.parametrize("levels", [1, 3, 10_000])
def test_the_best_sets_equal_those_of_the_graph_even_in_ties(sizes, levels, monkeypatch):
    monkeypatch.setattr("crfrank.forest.forest._MANY_LABELS", 1)
    graph, random = free_forest(23, sizes).graph, np.random.default_rng(levels)
    scores = (random.integers(levels, size=(70, 23)) - levels * 3 // 4).astype(np.float32)
    for allowed in (sizes, sizes[-1:], sizes[:1]):
        offsets = np.where(np.isin(sizes, allowed), random.integers(2, size=len(sizes)), -np.inf)
        quick, general = (
            max_pass(each, scores, offsets, 23, sizes[-1])
            for each in (graph, graph._replace(free_sizes=np.empty(0, int)))
        )
        assert np.array_equal(quick.scores, general.scores)
        assert np.array_equal(quick.terminals, general.terminals)


@pytest.mark.parametrize(("labels", "largest"), [(500, 1), (3001, 5), (4000, 40)])
@pytest.mark.parametrize(("level", "spread"), [(-9, 0), (-9, 1), (-12, 3), (-30, 8), (3, 0.3)])
def test_many_faint_labels_lose_no_digits(labels, largest, level, spread):
    """The oracle multiplies the polynomial out in float64, with each label and without it."""
    sizes, random = np.arange(largest + 1), np.random.default_rng(labels)
    graph = free_forest(labels, tuple(sizes.tolist())).graph
    scores = (level + spread * random.normal(size=(1, labels))).astype(np.float32)
    scores[0, :3] += 10
    factors = np.exp(scores[0].astype(float))

    def product(factors):
        coefficients = np.eye(largest + 1)[0]
        for factor in factors:
            coefficients[1:] += factor * coefficients[:-1]
        return coefficients

    whole = product(factors)
    offsets = -np.log(whole + 1e-280)  # every size that float64 holds is equally probable
    chosen = [0, *np.argsort(-factors)[[5, 50, 400, -1]]]
    z = whole @ np.exp(offsets)
    wanted = [
        factors[i] * product(np.delete(factors, i))[:-1] @ np.exp(offsets[1:]) for i in chosen
    ]

    constants, every_label = np.append(np.zeros(labels), offsets), np.arange(labels, dtype="u4")
    sums = sum_pass(graph, scores, constants, every_label)

    assert sums.losses[0] == pytest.approx(np.log(z), abs=2e-5)
    assert sums.flows[0, chosen] == pytest.approx(np.array(wanted) / z, rel=3e-5, abs=1e-12)
