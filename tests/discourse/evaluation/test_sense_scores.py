import pytest

from crfrank.discourse.evaluation.sense_scores import SenseDetails, SenseRow
from crfrank.discourse.text.document import Relation, Unaligned


def test_the_baseline_and_the_rows_with_several_senses(parsed):
    rows = [
        SenseRow(Relation((2,), ("A.x",)), ("A.x",), 0.9, usual=("A.y",)),
        SenseRow(Relation((2,), ("A.x", "B")), ("B", "A.x"), 0.9, usual=("B",)),
        SenseRow(Relation((2,), ("A.x", "B")), ("B",), 0.9, usual=("B",)),
        SenseRow(Unaligned("file:1", "und", ("B",)), (), None),
    ]
    scores = SenseDetails([(parsed("conjuncts"), row) for row in rows]).to_json()
    equal, dice = scores["against_baseline"]["equal"], scores["several_senses"]["dice"]
    assert (equal["model"], equal["baseline"], equal["gain"]["mean"]) == (0.5, 0, 0.5)
    assert equal["gain"]["low"] is None  # four documents are too few for an interval
    assert scores["several_senses"]["n"] == 2
    assert (dice["model"], dice["baseline"]) == pytest.approx((5 / 6, 2 / 3))
    assert scores["arguments"] == {}


def test_arguments_are_compared_without_punctuation(parsed):
    # He called and she left .
    annotated = [((0, 1), (2, 3, 4, 5)), ((1,), (3, 4))]
    found = (0, 1), (3, 4)
    rows = [SenseRow(Relation((2,), ("A",), *pair), ("A",), 1.0, (), found) for pair in annotated]
    scores = SenseDetails([(parsed("conjuncts"), row) for row in rows]).arguments
    assert [scores[name].exact for name in ("arg1", "arg2", "both")] == [0.5, 1, 0.5]
    assert scores["arg1"].overlap == pytest.approx(5 / 6)
