from itertools import product

import numpy as np
import pytest

from crfrank.forest.combinations import Allowable
from crfrank.forest.forest import Forest
from crfrank.forest.known import Known
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import Taxonomy
from crfrank.scoring.bias import BiasChoices
from tests import oracle


@pytest.fixture(params=product(range(8), ("seen", "open", 3), ("free", "known")), ids=str)
def case(request):
    """A posterior, and each row's probability of every allowable set."""
    seed, wish, kind = request.param
    random = np.random.default_rng(seed)
    forest, _ = oracle.random_forest(random, wish)
    scores = (2 * random.normal(size=(35, forest.columns))).astype(np.float32)
    offsets = random.normal(size=forest.n_constants - forest.columns)
    tables = [oracle.probabilities(forest, row, offsets) for row in scores]
    if kind == "free":
        return Posterior(forest, scores, offsets), tables
    sets = list(tables[0])
    known = [oracle.random_known(random, forest, sets[random.integers(len(sets))]) for _ in scores]
    conditions = Known.of_rows(known).conditions(forest)
    return Posterior(forest, scores, offsets, conditions), list(map(oracle.given, tables, known))


@pytest.mark.parametrize("k", [1, 4, 10**9])
def test_ranked_sets_equal_enumeration(case, k):
    posterior, tables = case
    for ranking, table in zip(posterior.ranked(k), tables, strict=True):
        best = sorted(table.values(), reverse=True)[:k]
        assert [chance for _, chance in ranking] == pytest.approx(best, rel=1e-4)
        assert [table[labels] for labels in dict(ranking)] == pytest.approx(best, rel=1e-4)


def test_an_inner_node_has_the_probability_of_any_label_below(case):
    posterior, tables = case
    nodes = ["a", "b", "a.a", "c.b", "unknown", *posterior.forest.labels]
    for found, table in zip(posterior.marginals(nodes), tables, strict=True):
        expected = [
            sum(p for labels, p in table.items() if any(oracle.is_below(x, node) for x in labels))
            for node in nodes
        ]
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("bias", [-1.5, 0, 2])
def test_the_most_probable_set_under_a_bias(case, bias):
    posterior, tables = case
    expected = [max(t, key=lambda y, t=t: np.log(t[y]) + bias * (len(y) > 1)) for t in tables]
    assert posterior.most_probable(bias) == expected
    assert BiasChoices(*posterior.single_and_multi()).predict(bias) == expected
    chances = [table[labels] for table, labels in zip(tables, expected, strict=True)]
    assert posterior.probabilities(expected) == pytest.approx(chances, rel=1e-4)


def test_the_dice_decoder_maximises_expected_dice(case):
    posterior, tables = case
    for found, table in zip(posterior.best_expected_dice()[::5], tables[::5], strict=True):
        expected = {y: sum(p * oracle.dice(y, gold) for gold, p in table.items()) for y in table}
        assert expected[found] == pytest.approx(max(expected.values()), abs=1e-5)


def test_the_mixed_decoder_takes_the_most_probable_set_where_that_is_likely(case):
    posterior, tables = case
    choices = zip(tables, posterior.best_expected_dice(), strict=True)
    expected = [max(t, key=t.get) if max(t.values()) >= 0.1 else other for t, other in choices]
    assert posterior.mixed() == expected


@pytest.mark.parametrize("sizes", [range(9), (2, 3, 4, 5, 7, 8)])
@pytest.mark.parametrize("spread", [0.3, 3, 30])
def test_no_size_is_ruled_out_that_has_the_best_expected_dice(sizes, spread):
    forest = Forest(list("abcdefgh"), Taxonomy(), Allowable((), (), tuple(sizes)))
    random = np.random.default_rng(0)
    scores = random.normal(random.normal(size=(40, 1)), spread, (40, 8)).astype(np.float32)
    offsets = 2 * random.normal(size=len(sizes))
    sets = list(oracle.probabilities(forest, scores[0], offsets))
    dice = np.array([[oracle.dice(y, gold) for gold in sets] for y in sets])
    found = Posterior(forest, scores, offsets).best_expected_dice()
    for row, labels in zip(scores, found, strict=True):
        expected = dice @ list(oracle.probabilities(forest, row, offsets).values())
        assert expected[sets.index(labels)] == pytest.approx(expected.max(), abs=1e-5)
