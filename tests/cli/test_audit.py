import csv
import json

import lxml.html
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from crfrank import CRFRanker, Dataset, Instances, audit, cross_validate, read_dataset
from crfrank.experiments.plans import make_plan

WORDS = {"Billing.refund": "refund", "Billing.invoice": "invoice", "Login": "password"}
WRONG = {"r7", "r50", "r101"}


def texts_only(texts):
    return Instances(np.empty((len(texts), 0)), texts=texts)


@pytest.fixture
def tickets(tmp_path):
    random, rows = np.random.default_rng(0), []
    for row in range(150):
        labels = sorted(set(random.choice(list(WORDS), 1 + (row % 4 == 0)).tolist()))
        text = f"=<b>help</b> {' '.join(WORDS[x] for x in labels)} w{random.integers(99)}"
        if f"r{row}" in WRONG:
            labels = sorted(WORDS.keys() - set(labels))[:1]
        rows.append({"id": f"r{row}", "text": text, "labels": labels})
    rows.append({"id": "all", "text": "refund invoice password", "labels": list(WORDS)})
    rows.append({"id": "rare", "text": "password twice", "labels": ["Login", "Other"]})
    (tmp_path / "tickets.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "tickets.jsonl"


def test_wrong_labels_come_first_and_rare_ones_do_not(run, tickets):
    rows = list(map(json.loads, run("audit", tickets, "--folds", 4).out.splitlines()))
    assert len(rows) == 152
    assert {row["id"] for row in rows[:3]} == WRONG
    for row in rows[:3]:
        assert all(WORDS[label] in row["text"] for label in row["suggested"])
        assert any(word[:4] in row["reasons"][0]["feature"] for word in WORDS.values())
        assert row["probability"] < 0.1 < row["suggested_probability"]
    by_id = {row["id"]: row for row in rows}
    assert by_id["all"]["probability"] > 0
    assert (by_id["rare"]["unseen"], by_id["rare"]["probability"]) == (["Other"], 0)
    in_python = audit(CRFRanker(), read_dataset(tickets), folds=4).rows
    assert [(row.id, row.doubt) for row in in_python] == [(r["id"], r["doubt"]) for r in rows]


def test_the_reasons_are_the_largest_parts_of_an_explanation():
    texts = [f"{cue} w{n}" for n in range(20) for cue in ("refunds please", "my password")]
    data = Dataset("rows", texts_only(texts), range(40), [("Refund",), ("Login",)] * 20)
    test = Dataset("new", texts_only(["please refund my refundable fee"]), [0], [("Login",)])
    [row] = audit(CRFRanker(combinations=1), data, test=test).rows
    model = CRFRanker(combinations=1).fit(data)
    parts = dict(model.explain(test)[0].parts)
    assert dict(row.reasons) == pytest.approx({name: parts[name] for name, _ in row.reasons}, 1e-4)
    assert {"text:refund", "text:please", "text:refundable"} <= dict(row.reasons).keys()
    assert row.probability == pytest.approx(dict(model.rank(test)[0])[row.labels], 1e-4)


def test_a_spreadsheet_and_a_page_keep_text_as_text(run, tickets, tmp_path):
    run("audit", tickets, "--folds", 4, "--first", 3, "-o", tmp_path / "audit.csv")
    rows = list(csv.DictReader((tmp_path / "audit.csv").open(encoding="utf-8-sig")))
    assert {row["id"] for row in rows} == WRONG
    assert rows[0]["text"].startswith("'=<b>")
    run("audit", tickets, "--folds", 4, "--first", 3, "-o", tmp_path / "audit.html")
    texts = lxml.html.parse(tmp_path / "audit.html").xpath("//article/p")
    assert [text.text_content() for text in texts] == [row["text"][1:] for row in rows]


def test_the_page_marks_a_reason_in_the_middle_of_a_long_text_once(run, tickets, tmp_path):
    text = f"{'and so on ' * 300}Password, password {'and so on ' * 300}"
    with tickets.open("a") as stream:
        stream.write("\n" + json.dumps({"id": "long", "text": text, "labels": ["Billing.refund"]}))
    run("audit", tickets, "--folds", 3, "-o", tmp_path / "audit.html")
    [row] = lxml.html.parse(tmp_path / "audit.html").xpath("//article[.//dd='long']")
    excerpt, whole = row.xpath(".//p")
    assert excerpt.xpath("mark/text()") == whole.xpath("mark/text()") == ["Password"]
    assert len(excerpt.text_content()) < 500
    assert whole.text_content().strip() == text.strip()
    assert row.xpath(".//div[dt='because of']/dd/text()") == ["“Password”"]


@pytest.mark.parametrize(("label", "rows"), [("Logn", 1), ("Lgoin", 2), ("Whatever", 1)])
def test_a_misspelt_label_is_among_the_first(run, tmp_path, label, rows):
    lines = [f"{word} w{n},{name}" for n in range(40) for name, word in WORDS.items()]
    lines += [f"password w{n + 50},{label}" for n in range(rows)]
    (tmp_path / "rows.csv").write_text("\n".join(["text,tags", *lines]))
    found = audit(CRFRanker(), read_dataset(tmp_path / "rows.csv"), folds=3).rows
    disputed = [(row.labels, row.suggested) for row in found if row.is_disputed]
    assert disputed == [((label,), ("Login",))] * rows


def test_a_declared_label_is_judged_where_the_other_folds_have_no_row_of_it(tmp_path):
    lines = [f"{word} w{n},{name}" for n in range(20) for name, word in WORDS.items()]
    lines += ["my parcel is late,Parcel", "password w50,Shipping"]
    (tmp_path / "rows.csv").write_text("\n".join(["text,tags", *lines]))
    model = CRFRanker(taxonomy=[*WORDS, "Parcel", "Shipping"])
    found = audit(model, read_dataset(tmp_path / "rows.csv"), folds=3).rows
    disputed = [(row.labels, row.suggested) for row in found if row.is_disputed]
    assert disputed == [(("Shipping",), ("Login",))]


@pytest.mark.filterwarnings("error::crfrank.Notice")
def test_a_declared_label_that_only_test_rows_have_is_no_certain_miss(tmp_path):
    lines = [f"{word} w{n},{name}" for n in range(20) for name, word in WORDS.items()]
    (tmp_path / "rows.csv").write_text("\n".join(["text,tags", *lines, "my parcel,Parcel"]))
    data, model = read_dataset(tmp_path / "rows.csv"), CRFRanker(taxonomy=[*WORDS, "Parcel"])
    assert cross_validate(model, data[:-1], test=data[-1:]).predicted == [("Parcel",)]


@pytest.mark.parametrize("options", [("--to", "html"), ("-o", "audit.arff")])
def test_an_output_that_cannot_be_written_is_refused_before_reading(run, options):
    done = run("audit", "absent.jsonl", *options)
    assert done.status == 1
    assert "absent" not in done.err


def test_cv_writes_each_row_as_the_other_folds_predict_it(run, tickets, tmp_path):
    done = run("cv", tickets, "--folds", 3, "--json", "--predictions", tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    data = read_dataset(tickets)
    assert [(row["id"], tuple(row["gold"])) for row in rows] == [
        *zip(data.ids, data.gold, strict=True)
    ]
    held = [at for at, row in enumerate(rows) if row["fold"] == 2]
    model = CRFRanker().fit(data[np.delete(np.arange(len(data)), held)])
    for at, answer in zip(held, model.predict_rows(data[held]), strict=True):
        assert (tuple(rows[at]["labels"]), rows[at]["probability"]) == answer[:2]
    assert json.loads(done.out)["precision_at"]["1"] > 0.9


def test_average_precision_pools_all_nodes_of_all_folds(tickets):
    plan, nodes = make_plan(read_dataset(tickets)[:150], folds=3), [*WORDS, "Billing"]
    probabilities = plan.in_order(
        CRFRanker().fit(plan.data[train]).predict_proba(plan.data[test], labels=nodes)
        for train, test in plan.splits
    )
    gold = [[any(x.startswith(node) for x in row) for node in nodes] for row in plan.data.gold]
    expected = average_precision_score(gold, probabilities, average="micro")
    scores = cross_validate(CRFRanker(), plan).scores
    assert scores.average_precision == pytest.approx(expected, abs=1e-3)
