from math import comb

import numpy as np
import pytest

from crfrank import InputError
from crfrank.forest.combinations import choose_allowable
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import Taxonomy
from tests import oracle


def forest_of(counts, combinations, labels=None):
    allowable = choose_allowable(counts, Taxonomy(), combinations)
    return Forest(labels or set().union(*counts), Taxonomy(), allowable)


@pytest.mark.parametrize("seed", range(20))
def test_each_allowable_set_has_one_derivation(seed):
    forest, _ = oracle.random_forest(np.random.default_rng(seed), "seen")
    table = oracle.set_scores(forest, *np.split(np.zeros(forest.n_constants), [forest.columns]))
    assert forest.n_derivations == len(table)


def test_edges_grow_with_the_labels_and_not_with_the_sets():
    labels = [f"c{coarse}.f{fine}" for coarse in range(20) for fine in range(50)]
    forest = forest_of({(label,): 0.01 for label in labels}, 4)
    assert forest.n_derivations == sum(comb(1000, size) for size in range(1, 5))
    assert len(forest.graph.left) < 8 * len(labels)


def test_a_list_allows_unseen_combinations_but_none_that_the_labels_cannot_fill():
    listed = [["A"], ["B"], ["B", "A"], ["B", "B"], ["C"]]
    forest = forest_of({("A.x",): 1, ("A.y",): 1, ("B",): 1}, listed)
    assert forest.n_derivations == 2 + 1 + 2


@pytest.mark.parametrize(
    ("combinations", "message"),
    [([["A"]], r"A \+ B, which is not in the list"), (1, "a training row has 2")],
)
def test_training_sets_must_be_allowable(combinations, message):
    with pytest.raises(InputError, match=message):
        forest_of({("A.x", "B"): 1}, combinations)


@pytest.mark.parametrize(("rows", "is_open"), [(1, True), (2, False)])
def test_combinations_open_up_when_most_rows_have_their_own(rows, is_open):
    counts = {(f"a{i}", f"b{j}"): rows for i in range(20) for j in range(20)}
    assert forest_of(counts, "auto").is_open == is_open
