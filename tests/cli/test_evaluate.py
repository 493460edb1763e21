import json

import lxml.html
import pytest

from crfrank import CRFRanker, Dataset, GreedyRanker
from crfrank.rows.named_features import from_named_features

X = [["f"]] * 20 + [["g"]] * 5
Y = [["a"]] * 20 + [["b"]] * 4 + [["a"]]


@pytest.fixture
def scored(run, tmp_path):
    def scored(model, rows, *options):
        model.save(tmp_path / "model")
        lines = (json.dumps({"features": [cue], "labels": labels}) for cue, labels in rows)
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        return run("evaluate", tmp_path / "model", tmp_path / "rows.jsonl", *options)

    return scored


def test_an_unknown_label_is_a_miss_and_is_named_once(scored):
    done = scored(CRFRanker().fit(X, Y), [("f", ["a", "z"])] * 2, "--json")
    scores = json.loads(done.out)
    assert done.err.count("'z'") == 1
    assert scores["unknown_labels"] == {"z": 2}
    assert (scores["dice"], scores["labels"]["z"]["recall"]) == ([pytest.approx(2 / 3)], 0)


def test_abstaining_on_unsure_rows_raises_accuracy(scored):
    rows = [("f", ["a"]), ("g", ["a"])]
    points = json.loads(scored(CRFRanker().fit(X, Y), rows, "--json").out)["coverage"]
    by_threshold = {p["min_probability"]: (p["coverage"], p["accuracy"]) for p in points}
    assert (by_threshold[0], by_threshold[0.8]) == ((1, 0.5), (0.5, 1))


def test_the_report_names_the_settings_of_a_crf(scored, tmp_path):
    scored(CRFRanker(l2=2.5).fit(X, Y), [("f", ["b"])], "--report", tmp_path / "r.html")
    page = lxml.html.parse(tmp_path / "r.html")
    assert "CRFRanker with l2=2.5." in page.getroot().text_content()
    assert page.xpath("//h2/text()") == ["Scores", "Labels", "Confidence", "Confusion", "Mistakes"]


def test_the_report_repeats_the_notes_and_explains_its_scores(scored, tmp_path):
    done = scored(CRFRanker().fit(X, Y), [("f", ["z"])], "--report", tmp_path / "r.html")
    page = lxml.html.parse(tmp_path / "r.html")
    [note] = page.xpath("//ul[@class='notes']/li/text()")
    assert f"note: {note}" in done.err
    assert "Equal is exact match" in page.getroot().text_content()
    for kind, label in [("missed", "z"), ("added", "a")]:
        assert set(page.xpath(f"//bdi[@class='label {kind}']/text()")) == {label}


def test_a_model_without_probabilities_has_no_coverage(scored, tmp_path):
    done = scored(GreedyRanker().fit(X, Y), [("f", ["b"])], "--report", tmp_path / "r.html")
    assert "Dice" in done.out
    assert "coverage" not in done.out
    headings = lxml.html.parse(tmp_path / "r.html").xpath("//h2/text()")
    assert headings == ["Scores", "Labels", "Confusion", "Mistakes"]


def test_a_model_of_primary_labels_is_scored_on_them(scored):
    rows = Dataset("rows", from_named_features(X), range(len(X)), list(map(tuple, Y)))
    model = CRFRanker().fit(rows.primary_only())
    assert json.loads(scored(model, [("f", ["a", "b"])], "--json").out)["equal"] == [1]


def test_rows_without_labels_are_refused(scored):
    done = scored(CRFRanker().fit(X, Y), [("f", None)])
    assert done.status == 1
    assert "no labels" in done.err
