from collections import Counter
from itertools import combinations as subsets

import numpy as np
import pytest

from crfrank import CRFRanker, InputError
from crfrank.forest.combinations import Allowable, choose_allowable
from crfrank.forest.forest import Forest
from crfrank.forest.known import Known
from crfrank.forest.posterior import Posterior
from crfrank.forest.rules import Rules
from crfrank.forest.taxonomy import Taxonomy
from tests import oracle

LABELS = ["a", "a.x", "a.y", "b.x", "b.y", "c", "d", "e.x.x", "f"]


@pytest.mark.parametrize("combinations", ["open", "listed", 4])
@pytest.mark.parametrize("seed", range(25))
def test_exactly_the_sets_that_keep_the_rules_are_allowable(seed, combinations):
    random = np.random.default_rng(seed)
    pairs = [tuple(random.choice(list("abcdefg"), 2, replace=False)) for _ in range(seed % 7 + 1)]
    rules = Rules(tuple(pairs[seed % 2 :: 2]), tuple(pairs[1 - seed % 2 :: 2]))
    every = list(oracle.antichains(LABELS, 4))
    sets = [labels for labels in every if oracle.obeys(oracle.coarse(labels), rules)]
    assert sets == [y for y in every if not rules.broken_by(oracle.coarse(y))]
    counts = Counter({labels: int(random.choice([1, 1, 1, 90])) for labels in sets})
    if combinations == "listed":
        combinations = list(map(oracle.coarse, every))
    forest = Forest(LABELS, Taxonomy(), choose_allowable(counts, Taxonomy(), combinations, rules))
    assert list(filter(forest.allows, every)) == sets

    scores = random.normal(size=(3, forest.columns)).astype(np.float32)
    offsets = random.normal(size=forest.n_constants - forest.columns)
    known = [{}, *(oracle.random_known(random, forest, labels) for labels in sets[-2:])]
    posterior = Posterior(forest, scores, offsets, Known.of_rows(known).conditions(forest))
    for row, own, ranking in zip(scores, known, posterior.ranked(1000), strict=True):
        expected = oracle.given(oracle.probabilities(forest, row, offsets), own)
        assert dict(ranking) == pytest.approx(expected, rel=1e-4)


def open_forest(labels, rules):
    return Forest(labels, Taxonomy(), Allowable((), (), (1, 2, 3), rules))


def test_many_classes_that_require_one_make_a_small_forest():
    labels = [f"c{number}" for number in range(200)]
    forest = open_forest(labels, Rules(requires=tuple((name, "c0") for name in labels[1:])))
    assert forest.n_derivations == 1 + 199 + 199 * 198 // 2
    assert len(forest.graph.left) < 8 * len(labels)


def test_too_many_tied_classes_are_refused():
    labels = [f"c{number}" for number in range(400)]
    with pytest.raises(InputError, match="limit of 300 classes that rules tie together"):
        open_forest(labels, Rules(never=tuple((name, "c0") for name in labels[1:])))


def random_never(classes, rules):
    labels = [f"c{number}" for number in range(classes)]
    pairs = list(subsets(labels, 2))
    return labels, tuple(pairs[at] for at in np.random.default_rng(0).choice(len(pairs), rules))


def test_many_rules_make_a_small_forest_if_sets_are_small():
    labels, never = random_never(60, 200)
    forest, banned = open_forest(labels, Rules(never)), set(never)
    sets = (each for size in (1, 2, 3) for each in subsets(labels, size))
    assert forest.n_derivations == sum(banned.isdisjoint(subsets(each, 2)) for each in sets)
    assert len(forest.graph.left) < 20_000


@pytest.mark.parametrize("largest", [3, 12])
def test_auto_keeps_to_the_seen_combinations_if_rules_make_many_cases(largest):
    labels, never = random_never(100, 200)
    large = []
    for label in labels:
        if not Rules(never).broken_by([*large, label]):
            large.append(label)
    y = [(label,) for label in labels] + [tuple(large[:largest])]
    model = CRFRanker(never=never).fit(np.eye(len(y)), y)
    assert model.forest_.is_open == (largest == 3)
