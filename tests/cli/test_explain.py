import json
import math

import pytest

from crfrank import CRFRanker, GreedyRanker

X = [["f", "all"], ["g", "all"], ["h", "all"]] * 6
Y = [["a"], ["a", "b"], ["b"]] * 6


@pytest.fixture
def explain(run, tmp_path):
    rows = [{"id": cues[0], "features": cues, "labels": ["b"]} for cues in X[:3]]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def explain(model, *options):
        model.fit(X, Y).save(tmp_path / "model")
        return run("explain", tmp_path / "model", tmp_path / "rows.jsonl", *options)

    return explain


def test_the_parts_add_up_to_the_log_odds(explain):
    rows = list(map(json.loads, explain(CRFRanker(), "--json").out.splitlines()))
    assert [row["labels"] for row in rows] == Y[:3]
    for row in rows:
        first, second = (ranked["probability"] for ranked in row["ranked"][:2])
        total = sum(part["score"] for part in row["parts"])
        assert total == pytest.approx(math.log(first / second), abs=1e-4)
        assert row["id"] in [part["feature"] for part in row["parts"][:2]]  # beside the intercepts


def test_a_shortened_table_still_adds_up(explain):
    lines = explain(CRFRanker(), "--row", "g", "--features", 1).out.splitlines()
    assert lines[0] == "Row g"
    cue, rest, total = (float(line.split()[0]) for line in lines[-3:])
    assert cue + rest == pytest.approx(total, abs=2e-3)


def test_a_prediction_that_is_not_the_first_set_is_pointed_out(explain):
    shown = explain(CRFRanker(bias=50), "--first", 1).out
    assert "the model says a + b" in shown
    assert "Row g" not in shown


def test_what_cannot_be_explained_is_named(explain):
    assert "no row has the id 'q'" in explain(CRFRanker(), "--row", "q").err
    assert "ranks no sets" in explain(GreedyRanker()).err
