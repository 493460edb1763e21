import json
from pathlib import Path

import numpy as np
import pytest

from crfrank import CRFRanker, Notice, OneVsAll, load, read_dataset

CUES = {"a": "the apple is red", "b": "a boat goes by", "c": "my cat sleeps here"}
SETS = ["a", "b", "c", "ab", "ac", "bc"] * 8


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(labels):
    return " and ".join(map(CUES.get, labels))


def save(name, header, cells, sets=SETS):
    Path(name).write_text("\n".join([header, *(f"{text(y)},{cells(y)}" for y in sets)]))
    return name


def marks(name, columns):
    return save(
        name, f"text,{','.join(columns)}", lambda y: ",".join("01"[x in y] for x in columns)
    )


def tags(name, column, among):
    return save(name, f"text,{column}", lambda y: ";".join(x for x in y if x in among) or "none")


def dicts(name, among):
    rows = ({"text": text(y), "labels": {x: int(x in y) for x in among}} for y in SETS)
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


FILES = {
    "0/1 columns": lambda: [marks("1.csv", "ab"), marks("2.csv", "bc"), "--labels", "a,b,c"],
    "guessed 0/1 columns": lambda: [marks("1.csv", "ab"), marks("2.csv", "bc")],
    "objects": lambda: [dicts("1.jsonl", "ab"), dicts("2.jsonl", "bc")],
    "tag columns": lambda: [tags("1.csv", "p", "ab"), tags("2.csv", "q", "bc"), "--labels", "p,q"],
    "tags": lambda: [
        tags("1.csv", "tags", "ab"),
        tags("2.csv", "tags", "bc"),
        "--unused",
        "unknown",
    ],
}


@pytest.mark.parametrize("kind", FILES)
def test_files_for_different_labels_train_one_model(run, kind):
    done = run("train", *FILES[kind](), "-o", "model")
    assert "trained on 96 rows with 3 labels" in done.err
    texts = list(map(text, SETS))
    y = [{x: x in labels for x in among} for among in ("ab", "bc") for labels in SETS]
    expected = CRFRanker().fit(texts * 2, y).predict_proba(texts)
    assert load("model").predict_proba(texts) == pytest.approx(expected, abs=1e-3)
    assert load("model").predict_sets(texts) == list(map(tuple, SETS))


def test_a_common_label_that_one_file_never_uses_is_asked_about(run):
    files = tags("1.csv", "tags", "ab"), tags("2.csv", "tags", "abc")
    assert "1.csv: no row has 'c', unlike many" in run("train", *files, "-o", "model").err
    assert read_dataset(files, unused="absent").unknown is None
    assert "--unused unknown" in run("train", *files, "-o", "model").err


def test_evaluate_and_cv_score_only_what_is_known(run):
    run("train", marks("all.csv", "abc"), "-o", "model")
    scores = json.loads(run("evaluate", "model", marks("some.csv", "ab"), "--json").out)
    assert (scores["equal"], list(scores["labels"])) == ([1], ["a", "b"])
    cells = iter(["?", None, None, None, None] * 48)
    save("gaps.csv", "text,a,b,c", lambda y: ",".join(next(cells) or "01"[x in y] for x in "abc"))
    scores = json.loads(run("evaluate", "model", "gaps.csv", "--json").out)
    assert (scores["equal"], scores["average_precision"]) == ([1], 1)
    assert run("cv", "gaps.csv", "--folds", 2, "--report", "cv.html").status == 0
    done = run("train", "gaps.csv", "--learner", "ova", "-o", "other")
    assert "gaps.csv:2: this row does not say whether it has the label 'a'" in done.err


@pytest.mark.parametrize(
    ("header", "cells", "known"),
    [
        ("a,b,c", ["0,,?", ",,", ",1,"], [{"a": False}, {}, {"b": True}]),
        ("a", ["0", "", "0"], [{"a": False}, {}, {"a": False}]),
        ("tags", ["c", "", "a;b"], [["c"], [], ["a", "b"]]),
    ],
)
def test_predict_and_explain_use_what_the_file_knows(run, header, cells, known):
    run("train", marks("all.csv", "abc"), "-o", "model")
    save("new.csv", f"text,{header}", lambda _, rows=iter(cells): next(rows), "aaa")  # noqa: B008
    expected = load("model").predict_rows([text("a")] * 3, known=known)
    rows = map(json.loads, run("predict", "model", "new.csv", "--use-known").out.splitlines())
    for row, answer in zip(rows, expected, strict=True):
        assert row["marginals"] == pytest.approx(answer.marginals, abs=1e-5)
    rows = run("explain", "model", "new.csv", "--use-known", "--json").out.splitlines()
    assert [tuple(json.loads(row)["labels"]) for row in rows] == [row.labels for row in expected]


@pytest.mark.parametrize(
    ("header", "cells", "known"),
    [
        ("tags", ["p", "", "c"], [["p"], [], ["c"]]),
        ("p,c", ["0,", ",", "1,0"], [{"p": False}, {}, {"p": True, "c": False}]),
        ("tags", ["{'p': 0}", "", "{'p.b': 1}"], [{"p": False}, {}, ["p.b"]]),
    ],
)
def test_a_file_may_know_inner_nodes(header, cells, known):
    y = [[{"a": "p.a", "b": "p.b"}.get(x, x) for x in labels] for labels in SETS]
    Path("all.csv").write_text(
        "text,tags\n" + "".join(f"{text(s)},{';'.join(x)}\n" for s, x in zip(SETS, y, strict=True))
    )
    model = CRFRanker().fit(read_dataset("all.csv"))
    Path("new.csv").write_text("\n".join([f"text,{header}", *(f"{text('a')},{x}" for x in cells)]))
    rows = read_dataset("new.csv", like=model, use_known=True, labels=header)
    assert model.rank(rows, known=rows) == model.rank(rows, known=known)


def test_labels_without_a_column_are_not_scored(run):
    run("train", tags("all.csv", "tags", "abc"), "-o", "model")
    scores = json.loads(run("evaluate", "model", marks("some.csv", "ab"), "--json").out)
    assert (scores["equal"], list(scores["labels"])) == ([1], ["a", "b"])


def test_an_impossible_row_is_named(run):
    run("train", marks("all.csv", "abc"), "-o", "model")
    save("new.csv", "text,tags", ";".join, ["a", "abc"])
    message = "new.csv:3: row 2: no set that the model allows has 'a', 'b', 'c'"
    assert message in run("predict", "model", "new.csv", "--use-known").err


def test_rules_come_from_options_and_from_a_file(run):
    Path("rules.txt").write_text("# ours\nA never with b\n\nc requires a\n")
    data = marks("all.csv", "abc")
    for options in (["--rules", "rules.txt"], ["--never", "a,b", "--requires", "c,a"]):
        assert "trained on 24 rows" in run("train", data, *options, "-o", "model").err
        assert set(dict(load("model").rank(["x"], 9)[0])) == {("a",), ("b",), ("a", "c")}
    for line, message in (("a never d", "'d' is not a coarse class"), ("a, b", "expected `A")):
        Path("rules.txt").write_text(f"a never b\n{line}")
        assert (
            f"rules.txt:2: {message}" in run("train", data, "--rules", "rules.txt", "-o", "m").err
        )


@pytest.mark.parametrize("model", [CRFRanker(combinations="open"), OneVsAll(tune=None)], ids=str)
def test_with_several_parents_a_predicted_set_has_its_ancestors(model):
    Path("graph.csv").write_text("parent,child\np,a\nq,a\nq,b\nr,c\n")
    with pytest.warns(Notice, match="several parents"):
        data = read_dataset(tags("rows.csv", "tags", "abc"), taxonomy="graph.csv")
    model.fit(data).save("model")
    words = " ".join(CUES.values()).split()
    texts = [" ".join(np.random.default_rng(seed).choice(words, 3)) for seed in range(50)]
    model = load("model")
    sets = model.predict_sets(texts) + [row.labels for row in model.predict_rows(texts)]
    if isinstance(model, CRFRanker):
        sets += [labels for row in model.rank(texts, 20) for labels, _ in row]
        assert not model.predict_proba(texts, known={"q": False})[:, :2].any()
    assert all(set(data.ancestors[label]) <= set(labels) for labels in sets for label in labels)
