import numpy as np
import pytest

from crfrank.forest.conditions import satisfiable
from crfrank.forest.known import Known
from crfrank.forest.sums import sum_pass
from tests import oracle


@pytest.mark.parametrize("spread", [1, 25, 1e4])
@pytest.mark.parametrize("inner_is_own", [True, False])
@pytest.mark.parametrize("combinations", ["seen", "open"])
@pytest.mark.parametrize("seed", range(6))
def test_conditional_sums_equal_enumeration(seed, combinations, inner_is_own, spread):
    random = np.random.default_rng(seed)
    forest, _ = oracle.random_forest(random, combinations, inner_is_own)
    scores = (spread * random.normal(size=(70, forest.columns))).astype(np.float32)
    offsets = random.normal(size=forest.n_constants - forest.columns)
    known = [oracle.random_known(random, forest) for _ in scores]
    tables = [
        {y: s for y, s in oracle.set_scores(forest, row, offsets).items() if oracle.agrees(y, own)}
        for row, own in zip(scores, known, strict=True)
    ]
    conditions = Known.of_rows(known).conditions(forest)
    possible = satisfiable(forest.graph, conditions)
    assert possible.tolist() == list(map(bool, tables))

    query = scores[possible], np.append(np.zeros(forest.columns), offsets)
    labels = np.arange(len(forest.labels), dtype=np.uint32)
    found = sum_pass(forest.graph, *query, labels, conditions=conditions.rows(possible))
    for loss, flows, table in zip(found.losses, found.flows, filter(None, tables), strict=True):
        log_z = np.logaddexp.reduce(list(table.values()))
        assert loss == pytest.approx(log_z, abs=1e-5, rel=1e-7)
        for label, flow in zip(forest.labels, flows, strict=True):
            chances = [np.exp(score - log_z) for y, score in table.items() if label in y]
            assert flow == pytest.approx(sum(chances), abs=3e-6 if chances else 0)
