from collections import Counter

import numpy as np
import pytest

from crfrank.forest.combinations import choose_allowable
from crfrank.forest.forest import Forest
from crfrank.forest.opening import Opening
from crfrank.forest.taxonomy import Taxonomy
from tests import oracle


def closed_forest(counts):
    allowable = choose_allowable(counts, Taxonomy(), "seen")
    return Forest(set().union(*counts), Taxonomy(), allowable)


def test_new_sets_get_about_the_share_of_the_unique_ones_and_the_others_keep_their_odds():
    counts = Counter({("a",): 40, ("b",): 30, ("a", "b"): 20, ("a", "c"): 5})
    counts.update([("b", "c"), ("c", "d"), ("d", "e"), ("e", "f"), ("f", "g")])
    closed, random = closed_forest(counts), np.random.default_rng(0)
    opening = Opening.of(closed, counts)
    scores = random.normal(size=(50, closed.columns)).astype(np.float32)
    offsets = random.normal(size=closed.n_constants - closed.columns)

    shifts, open_offsets = opening.constants(np.zeros(closed.columns), offsets, scores)

    new_shares, differences = [], []
    for row in scores:
        before = oracle.probabilities(closed, row, offsets)
        after = oracle.probabilities(opening.forest, row + shifts, open_offsets)
        assert len(after) == 7 + 21
        new_shares.append(sum(after[labels] for labels in after.keys() - before.keys()))
        differences.append(sum(abs(after[labels] - before[labels]) for labels in before))
    assert np.mean(new_shares) == pytest.approx(0.04, abs=0.02)
    assert np.mean(differences) < 0.08


def test_a_forest_with_every_set_needs_no_opening():
    counts = Counter({("a",): 2, ("b",): 2, ("a", "b"): 2})
    assert Opening.of(closed_forest(counts), counts) is None
