from collections import Counter

import pytest

from crfrank import MostFrequentSet, RandomSet
from crfrank.scoring.metrics import evaluate

GOLD = [("Temporal", "contrast")] * 281 + [("Temporal",)] * 123 + [("contrast",)] * 123
X = [["f"]] * len(GOLD)


def test_the_first_row_of_versleys_table_2():
    model = MostFrequentSet().fit(X, GOLD)
    scores = evaluate(GOLD, model.predict_sets(X), model.taxonomy_)
    figures = scores.at("dice"), scores.at("equal"), *(each.f1 for each in scores.labels.values())
    assert figures == pytest.approx((0.844, 0.533, 0.868, 0.868), abs=5e-4)


def test_the_order_of_labels_makes_no_other_set():
    model = MostFrequentSet().fit([["f"]] * 7, [["a", "b"], ["b", "a"]] * 2 + [["c"]] * 3)
    assert model.predict([["g"]]) == [["a", "b"]]


def test_random_sets_are_as_frequent_as_in_training():
    model = RandomSet().fit(X, GOLD)
    drawn = model.predict_sets(X * 20)
    assert Counter(drawn) == pytest.approx(Counter(GOLD * 20), rel=0.06)
    assert drawn == model.predict_sets(X * 20)
