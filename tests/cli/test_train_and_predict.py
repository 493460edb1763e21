import csv
import gzip
import io
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crfrank
from crfrank import CRFRanker, load
from crfrank.formats.read import read_dataset

TICKETS = "key_id,message,amount,plan,tags\n" + "".join(
    f"a{n},please refund my money,{n}.5,pro,Billing > Refund; Login\n"
    f"b{n},the password is wrong,-{n},free,Login\n"
    f"c{n},send größere invoices please,{n},pro,=Billing > Invoice→\n"
    for n in range(8)
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tickets.csv").write_text(TICKETS, "utf-8")


@pytest.fixture
def predict(run):
    assert run("train", "tickets.csv", "-o", "größe/model").status == 0

    def predict(text, *options, name="new.csv"):
        Path(name).write_text(text, "utf-8")
        return run("predict", "größe/model", name, *options)

    return predict


def records(done):
    assert done.status == 0, done.err
    return list(map(json.loads, done.out.splitlines()))


def marginals(done):
    return np.array([[share for _, share in sorted(r["marginals"].items())] for r in records(done)])


@pytest.mark.parametrize("learner", ["crf", "greedy", "ova"])
def test_each_learner_learns_and_each_role_is_printed(run, learner):
    done = run("train", "tickets.csv", "-o", "m", "--learner", learner)
    assert (done.status, done.out) == (0, "")
    assert "id: 'key_id' text: 'message' numeric: 'amount'" in " ".join(done.err.split())
    rows, gold = records(run("predict", "m", "tickets.csv")), read_dataset("tickets.csv")
    assert [row["id"] for row in rows] == list(gold.ids)
    assert [set(row["labels"]) for row in rows] == list(map(set, gold.labels))


def test_the_command_line_gives_what_the_library_gives(predict):
    data = read_dataset("tickets.csv")
    model = CRFRanker(separator=" > ").fit(data.instances, data.labels)
    rows = records(predict(TICKETS, "--top", 2))
    assert np.allclose(
        [list(r["marginals"].values()) for r in rows], model.predict_proba(data.instances)
    )
    best = [
        {"labels": list(tags), "probability": p} for tags, p in model.rank(data.instances, 2)[0]
    ]
    assert rows[0]["ranked"] == best


@pytest.mark.parametrize("primary", [False, True])
def test_a_fit_on_a_dataset_saves_the_file_that_the_command_does(run, primary):
    options = ["--group", "plan", "--ignore", "amount", "--tune", "dice", *["--primary"][:primary]]
    assert run("train", "tickets.csv", "-o", "command", *options).status == 0
    data = read_dataset("tickets.csv", group="plan", ignore="amount")
    model = CRFRanker(tune="dice").fit(data.primary_only() if primary else data)
    model.save("python")
    assert Path("python").read_bytes() == Path("command").read_bytes()
    assert model.metadata_ == {}


def test_one_call_reads_a_file_as_predict_does(predict):
    (row,) = records(predict("PLAN;message;amount\npro;refund;2,5\n"))
    model = load("größe/model")
    (own,) = model.predict_rows(read_dataset("new.csv", like=model))
    assert (list(own.labels), own.marginals) == (row["labels"], row["marginals"])


def test_primary_trains_on_first_labels(run):
    run("train", "tickets.csv", "-o", "m", "--primary")
    assert records(run("predict", "m", "tickets.csv"))[0]["labels"] == ["Billing > Refund"]


def test_a_fit_that_did_not_converge_says_so(run):
    assert "did not converge" in run("train", "tickets.csv", "-o", "m", "--max-iter", 1).err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Plan;new;amount;message\nPRO;7;2,5;refund my money\n"),
        ("a.csv", "tags,message,amount,plan\nUnheard of,refund my money,2.5,pro\n"),
        ("a.jsonl", '{"plan": "pro", "message": "refund my money", "amount": 2.5, "new": 1}'),
        (
            "a.jsonl",
            '{"text": "refund my money", "features": {"plan": "pro", "amount": 2.5, "x": 9}}',
        ),
    ],
)
def test_prediction_data_may_differ_from_training_data(predict, name, text):
    expected = marginals(predict("message,amount,plan\nrefund my money,2.5,pro\n"))
    assert np.allclose(marginals(predict(text, name=name)), expected)


@pytest.mark.parametrize("trained", ["jsonl", "csv", "arff", "svmlight", "crfsuite"])
def test_a_model_reads_its_data_in_every_format(run, trained):
    names = ["id", "labels", "text", "title", "features", "plain"]
    values = np.random.default_rng(0).normal(size=(12, len(names))).round(2)
    rows = [
        {"id": 100 + n, "labels": ["ab"[n % 2]], "features": dict(zip(names, row, strict=True))}
        for n, row in enumerate(values.tolist())
    ]
    Path("rows").write_text("\n".join(map(json.dumps, rows)))
    run("convert", "rows", "-o", f"rows.{trained}")
    run("train", f"rows.{trained}", "-o", "m")
    expected = marginals(run("predict", "m", f"rows.{trained}"))
    for format in ("jsonl", "tsv", "arff", "svmlight", "crfsuite"):
        run("convert", "rows", "-o", "other", "--to", format)
        assert np.allclose(marginals(run("predict", "m", "other")), expected, atol=1e-6), format


@pytest.mark.parametrize("format", ["jsonl", "csv", "arff"])
def test_a_converted_table_gives_the_same_answers(run, predict, format):
    run("convert", "tickets.csv", "-o", "other", "--to", format)
    done = run("predict", "größe/model", "other")
    assert np.allclose(marginals(done), marginals(predict(TICKETS)))
    assert "lacks" not in done.err


def test_plain_lines_from_standard_input(run, monkeypatch):
    run("train", "tickets.csv", "-o", "m", "--ignore", "amount,plan")
    typed = gzip.compress(b"Hello, my password is wrong\nrefund\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
    assert [len(row["labels"]) for row in records(run("predict", "m", "-"))] == [1, 2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "height,weight\n1,2\n"),
        ("a.jsonl", '{"text": "qqq", "features": ["zzz"]}'),
        ("a.jsonl", '{"id": 1}'),
        ("a.arff", "@relation r\n@attribute x numeric\n@data\n1\n"),
    ],
)
def test_a_file_that_shares_no_feature_is_an_error(predict, name, text):
    done = predict(text, name=name)
    assert (done.status, done.out) == (1, "")
    assert f"{name}: this file shares no feature with the model" in done.err


def test_one_known_feature_far_down_is_enough(predict, monkeypatch):
    monkeypatch.setattr("crfrank.formats.text.BLOCK_BYTES", 64)
    rows = records(predict('{"text": "qqq"}\n' * 300 + '{"text": "refund"}', name="a.jsonl"))
    assert [row["id"] for row in rows] == list(range(1, 302))


def test_a_model_of_a_bare_matrix_takes_columns_in_their_order(run):
    CRFRanker().fit(np.eye(2), ["a", "b"]).save("m")
    Path("a.csv").write_text("u,v\n0.0,1.5\n")
    Path("a.jsonl").write_text('{"features": {"v": 1.5, "u": 0}}')
    assert records(run("predict", "m", "a.csv"))[0]["labels"] == ["b"]
    assert "without column names" in run("predict", "m", "a.jsonl").err


def test_unsure_rows_abstain(predict):
    text = "message,amount,plan\nthe password is wrong,-5,free\nplease,,\n"
    between = np.mean([row["probability"] for row in records(predict(text))])
    sure, unsure = records(predict(text, "--min-probability", between))
    assert (sure["labels"], sure["abstained"]) == (["Login"], False)
    assert (unsure["labels"], unsure["abstained"]) == (None, True)


def test_labels_stay_text_in_a_spreadsheet(predict):
    assert predict(TICKETS, "-o", "out.csv", "--top", 1).out == ""
    with Path("out.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 24
    assert rows[2]["labels"] == rows[2]["set 1"] == "'=Billing > Invoice→"
    assert float(rows[1]["P(Login)"]) > 0.5


@pytest.mark.parametrize("option", [("--top", 2), ("--min-probability", 0.5)])
def test_a_model_without_probabilities_refuses_to_use_them(run, option):
    run("train", "tickets.csv", "-o", "m", "--learner", "greedy")
    assert run("predict", "m", "tickets.csv", *option)[:2] == (1, "")


@pytest.mark.parametrize("kept", [0, 5, 0.5])
def test_a_damaged_model_is_one_line(run, predict, kept):
    whole = Path("größe/model").read_bytes()
    Path("m").write_bytes(whole[: len(whole) // 2] if kept == 0.5 else b"hello"[:kept])
    done = run("predict", "m", "tickets.csv")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert done.err.startswith("error: m: damaged, or not a crfrank model")


def test_memory_does_not_grow_with_the_input(run, predict, monkeypatch):
    monkeypatch.setattr("crfrank.formats.text.BLOCK_BYTES", 20_000)

    def peak(rows):
        Path("a.jsonl").write_text('{"text": "please refund my money"}\n' * rows)
        tracemalloc.start()
        try:
            assert run("predict", "größe/model", "a.jsonl", "-o", "out").status == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(12_000) < 1.3 * peak(2_000)


def test_the_model_keeps_no_row_of_its_training_file(predict):
    assert "a7" not in repr(load("größe/model").schema_)


@pytest.mark.parametrize("trained_in_python", [False, True])
def test_a_file_and_its_data_frame_get_the_same_answers(run, trained_in_python):
    frame = pd.read_csv("tickets.csv").assign(subject=["Money", "Locked out", "Papers"] * 8)
    frame.assign(aside="please refund my money").to_csv("later.csv", index=False)
    frame.to_csv("tickets.csv", index=False)
    if trained_in_python:
        features = frame[["message", "amount", "subject"]]
        CRFRanker().fit(features, frame.tags.str.split("; ")).save("model")
    else:
        run("train", "tickets.csv", "-o", "model")
    answers = [
        list(row["marginals"].values()) for row in records(run("predict", "model", "later.csv"))
    ]
    assert load("model").predict_proba(pd.read_csv("later.csv")) == pytest.approx(
        np.array(answers), abs=1e-5
    )


@pytest.mark.parametrize(
    ("header", "row"), [("", "{}"), ("", '{{"message": "{}"}}'), ("key_id,message\n", "7,{}")]
)
def test_each_line_is_answered_before_the_next_is_written(run, monkeypatch, header, row):
    run("train", "tickets.csv", "-o", "m", "--ignore", "amount,plan")
    texts, answered = ["qqq", "the password is wrong", "refund my money"], []

    class Typist(io.RawIOBase):
        """Notes how many answers are out whenever it is asked for more."""

        lines = iter([*filter(None, [header]), *(row.format(text) + "\n" for text in texts)])

        def readable(self):
            return True

        def readinto(self, buffer):
            answered.append(output.getvalue().count(b"\n"))
            line = next(self.lines, "").encode()
            buffer[: len(line)] = line
            return len(line)

    output = io.BytesIO()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Typist())))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output))
    assert run("predict", "m", "-").status == 0
    assert answered[-4:] == [0, 1, 2, 3]
    assert json.loads(output.getvalue().splitlines()[1])["labels"] == ["Login"]


def test_a_table_tells_the_empty_set_from_an_abstention(run):
    Path("t.csv").write_text("text,tags\n" + "refund me,Billing\nthank you,none\n" * 9)
    Path("new.txt").write_text("thank you\nqqq\n")
    run("train", "t.csv", "-o", "m")
    done = run("predict", "m", "new.txt", "--to", "csv", "--min-probability", 0.7)
    assert [row["labels"] for row in csv.DictReader(io.StringIO(done.out))] == ["[]", ""]


def test_predicting_with_a_crf_imports_little(tmp_path):
    model, rows = tmp_path / "model", tmp_path / "rows.txt"
    crfrank.CRFRanker().fit(["red apple", "green pear"] * 3, ["a", "b"] * 3).save(model)
    crfrank.load(model).predict_rows(["pear"])  # compiling would import more
    rows.write_text("a green pear\n")
    command = [sys.executable, "-X", "importtime", "-m", "crfrank", "predict", model, rows]
    done = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(done.stdout)["labels"] == ["b"]
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "numba" in imported and not imported & {"sklearn", "joblib", "scipy.special", "tqdm"}
