import json

import pytest

from crfrank import GreedyRanker, load

OLD = "id,message,team,tags\n" + "".join(
    f"{row},{text} {row},{team},{tags}\n"
    for row, (text, team, tags) in enumerate(
        [("refund my money", "x", "a"), ("cannot log in", "y", "b"), ("log my money", "z", "a;b")]
        * 9
    )
)


@pytest.fixture
def trained(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text(OLD)
    assert run("train", "old.csv", "--ignore", "team", "--l2", 3, "-o", "old.model").status == 0
    return tmp_path


def predicted(run, *options):
    return list(map(json.loads, run("predict", "old.model", "old.csv", *options).out.splitlines()))


def test_predict_takes_another_decoder_or_bias(run, trained):
    assert {len(row["labels"]) for row in predicted(run)} == {1, 2}
    assert {len(row["labels"]) for row in predicted(run, "--bias", 50)} == {2}
    assert run("predict", "old.model", "old.csv", "--bias", 1, "--decode", "dice").status == 1
    assert run("predict", "old.model", "old.csv", "--bias", "nan").status == 1
    run("train", "old.csv", "--precision", 0.99, "-o", "old.model")
    assert {len(row["labels"]) for row in predicted(run)} == {0}
    assert {len(row["labels"]) for row in predicted(run, "--decode", "map")} == {1, 2}


def test_predict_gives_the_likeliest_labels(run, trained):
    row = predicted(run, "--top-labels", 1)[1]
    assert row["top_labels"] == [{"label": "b", "probability": row["marginals"]["b"]}]
    table = run("predict", "old.model", "old.csv", "--top-labels", 5, "--to", "csv").out
    assert "label 1,P(label 1),label 2,P(label 2),P(a)" in table


def test_an_update_keeps_settings_and_ignored_columns_and_learns_what_is_new(run, trained):
    new = "".join(f"n{row},parcel is late {row},w,c\n" for row in range(9))
    (trained / "all.csv").write_text(OLD + new)
    done = run("train", "all.csv", "--from", "old.model", "-o", "new.model")
    model = load("new.model")
    assert (done.status, model.l2, model.warm_start) == (0, 3, True)
    assert not any("team" in name for name in model.weight_table().features)
    assert model.predict(["my parcel is late"]) == [["c"]]
    run("train", "all.csv", "--from", "old.model", "--l2", 2, "--categorical", "team", "-o", "m")
    assert load("m").l2 == 2
    assert "team=w" in load("m").weight_table().features


def test_an_update_never_replaces_its_start_and_needs_a_crf(run, trained):
    assert "also an input" in run("train", "old.csv", "--from", "old.model", "-o", "old.model").err
    GreedyRanker().fit([["f"], ["g"]], ["a", "b"]).save("greedy.model")
    assert "updates a CRF" in run("train", "old.csv", "--from", "greedy.model", "-o", "m").err


def test_unknown_labels_are_written_by_cv_and_refused_by_an_audit(run, tmp_path):
    rows = "".join(
        f"{cue} {row},{cells}\n"
        for row in range(9)
        for cue, cells in [("my fee", "1,?"), ("my gift", "0,1")]
    )
    (tmp_path / "rows.csv").write_text("text,a,b\n" + rows)
    options = tmp_path / "rows.csv", "--labels", "a,b", "--folds", 3
    done = run("cv", *options, "--json", "--predictions", tmp_path / "out.jsonl")
    assert json.loads(done.out)["average_precision"] == 1
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["gold"] == ["a"]
    assert "rows.csv:2: this row does not say" in run("audit", *options).err
