"""What crfrank writes reads back with the same roles and spelling, and with no option."""

import random

import pandas as pd
import pytest

from crfrank import CRFRanker, read_dataset
from crfrank.experiments.agreement import agreement
from crfrank.experiments.auditing import audit
from crfrank.experiments.validation import cross_validate
from crfrank.formats.items import read_items
from crfrank.formats.tables.writing import write_sheet
from crfrank.formats.write import write_dataset
from crfrank.reports.out_of_fold import write_audit, write_out_of_fold
from crfrank.reports.predictions import write_predictions
from crfrank.rows.tables.roles import feature_name

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")

NAMES = "Category tags label_a label_b vip ref due text id comment answer accept title index"
CELLS = {  # by option: ways to draw a cell, most of which would be guessed otherwise
    "text": [lambda r: r.choice(["refund", "late parcel", "I cannot log in"])],
    "categorical": [
        lambda r: r.choice(["yes", "no"]),
        lambda r: r.choice(["10115", "3+", "a b c"]),
    ],
    "numeric": [lambda r: r.randrange(2), lambda r: r.randrange(44_000, 45_000)],
    "lists": [lambda r: r.choice(["tv", "car"])],
    "ignore": [lambda r: "handled by the team today"],
    "group": [lambda r: r.choice(["acme", "bolt"])],
}
LABELS = [  # with the options that they need
    (["Billing > Refund", "Billing > Tax", "Login"], {}),
    (["a/b", "a/c", "d"], {"path_separator": "/"}),
    (["App.one", "App.two", "Web"], {"path_separator": ""}),
    (["data", "science", "data science"], {}),
    (["Food, drink", "NA", "x; y"], {}),
    (["Polish", "polish", "Etc."], {"keep_case": True}),
    (["0", "1", "2"], {}),
]


def drawn(seed):
    """A table, and the options without which it would be misread."""
    r, (labels, spelling) = random.Random(seed), LABELS[seed % len(LABELS)]
    options = dict(zip(["id", *CELLS], r.sample(NAMES.split(), len(CELLS) + 1), strict=True))
    columns = {options["id"]: r.sample(range(99), 24)}
    for option, ways in CELLS.items():
        way = r.choice(ways)
        columns[options[option]] = [way(r) for _ in range(24)]
    sets = [[label] for label in labels] + [r.sample(labels, r.randint(0, 2)) for _ in range(21)]
    return pd.DataFrame(columns).assign(verdict=sets), options | spelling | {"labels": "verdict"}


def roles_of(data):
    return {feature_name(name): role for name, role in data.schema.roles.items()}


@pytest.mark.parametrize("seed", range(14))
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_convert(tmp_path, content, seed, ending):
    frame, options = drawn(seed)
    data = read_dataset(frame, **options)
    write_dataset(data, tmp_path / f"t.{ending}")
    copy = read_dataset(tmp_path / f"t.{ending}")
    assert content(copy)._replace(ids=list(map(int, copy.ids))) == content(data)
    assert copy.infer_taxonomy() == data.infer_taxonomy()


@pytest.mark.parametrize("seed", range(28))
def test_a_copy_of_any_of_the_items(tmp_path, content, seed):
    frame, options = drawn(seed)
    items, rows = read_items(frame, **options), range(random.Random(seed).choice([3, 5, 24]))
    columns = items.copied_columns | {items.label_column: list(map(items.cell_of, items.labels))}
    cells = [[column[row] for column in columns.values()] for row in rows]
    write_sheet(tmp_path / "t.csv", list(columns), cells, "csv")
    data, copy = read_dataset(frame, **options), read_dataset(tmp_path / "t.csv")
    assert content(copy)._replace(ids=list(map(int, copy.ids))) == content(data[list(rows)])
    assert copy.infer_taxonomy() == data.infer_taxonomy()
    assert content(read_dataset(tmp_path / "t.csv", like=data))[:3] == content(copy)[:3]
    assert content(read_dataset(frame, like=copy))[1:3] == content(data)[1:3]


def test_labels_that_a_taxonomy_places_keep_their_short_names(saved):
    tree = saved("tree.txt", "Billing > Refund\nBilling > Tax\nLogin\n")
    items = read_items(saved("t.csv", "text,tags\nmoney back,Refund\nhow much,\n"), taxonomy=tree)
    assert items.labels == [("Billing > Refund",), None]
    assert items.cell_of(("Billing > Tax", "Login")) == "Tax; Login"
    assert items.labels_in("Tax, Login") == ("Billing > Tax", "Login")


@pytest.mark.parametrize("seed", range(7))
def test_agreement(tmp_path, seed):
    frame, options = drawn(seed)
    other = frame.assign(verdict=frame.verdict.tolist()[::-1])
    agreement(frame, other, tmp_path / "t.csv", **options)
    copy, expected = read_items(tmp_path / "t.csv"), roles_of(read_dataset(frame, **options))
    assert not any(copy.labels)
    used = {name: role for name, role in expected.items() if role not in ("labels", "ignored")}
    assert {name: role for name, role in roles_of(copy.data).items() if role != "ignored"} == used


@pytest.mark.parametrize("seed", range(7))
def test_predict_audit_and_cv(tmp_path, seed):
    frame, options = drawn(seed)
    data, path = read_dataset(frame, **options), tmp_path / f"t.{['csv', 'jsonl'][seed % 2]}"
    model = CRFRanker(l2=0.01).fit(data)

    def read_back():
        copy = read_dataset(path)
        assert not copy.instances.names
        return dict(zip(map(int, copy.ids), copy.labels, strict=True))

    write_predictions(model, [data], path, top=2, top_labels=2)
    assert read_back() == dict(zip(data.ids, model.predict_sets(data), strict=True))
    write_audit(audit(model, data, folds=2), path)
    assert read_back() == dict(zip(data.ids, data.labels, strict=True))
    outcome = cross_validate(model, data, folds=2)
    write_out_of_fold(outcome, path)
    assert read_back() == dict(zip(data.ids, outcome.predicted, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "id,labels,probability,abstained\n1,a,.9,0\n2,,.2,1\n3,[],.8,0\n",
        "id,text,labels,annotator (ignored),comment (ignored),time (ignored)\n"
        "1,hi,a,,,\n2,ho,?,,,\n3,hu,[],,,\n",
    ],
)
def test_a_blank_in_our_own_table_is_no_empty_set(read, text):
    rows = read("t.csv", text)
    assert (rows.ids, rows.labels) == (["1", "3"], [("a",), ()])
