import json

import pytest

from crfrank import CRFRanker, InputError, Notice, load, read_dataset
from crfrank.forest.partial import unknown_in
from crfrank.formats.items import read_items

TAGS = "text,tags\nmy money,Refund\nmy bill,Bill;Refund\nlet me in,Login\n"


@pytest.fixture
def file(tmp_path):
    def file(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tags.csv", TAGS),
        ("marks.csv", "text,Bill,Refund,Login\nmy money,0,1,0\nmy bill,1,1,0\nlet me in,0,0,1\n"),
        ("tags.txt", "__label__Refund a\n__label__Bill __label__Refund b\n__label__Login c\n"),
        (
            "tags.jsonl",
            "\n".join(
                json.dumps({"text": "a b", "labels": labels})
                for labels in (["Refund"], ["Bill", "Refund"], ["Login"])
            ),
        ),
    ],
)
def test_labels_are_merged_in_every_layout(file, name, text):
    path, rename = file(name, text), {"Bill": "Money", "refund": "Money"}
    data = read_dataset(path, rename=rename)
    assert list(data.gold) == list(read_items(path, rename=rename).labels)
    assert list(data.gold) == [("Money",), ("Money",), ("Login",)]
    assert data.schema.labels == ["Login", "Money"]


@pytest.mark.parametrize(
    "text",
    [
        "Bill=Money\n\n# a comment\nRefund = Money\n",
        "\ufeffold,new\r\nBill,Money\r\nRefund,Money\r\nLogin,\r\n",
        "New name;Old name\nMoney;Bill\nMoney;Refund\n",
        "Bill\tMoney\nRefund\tMoney\n",
    ],
)
def test_a_file_of_names_is_read_as_people_write_it(file, text):
    data = read_dataset(file("tags.csv", TAGS), rename=file("names.csv", text))
    assert data.schema.labels == ["Login", "Money"]


def test_names_are_swapped_at_once_and_an_empty_one_drops_the_label(file):
    data = read_dataset(file("tags.csv", TAGS), rename=["Refund=Login", "Login=Refund", "Bill="])
    assert list(data.gold) == [("Login",), ("Login",), ("Refund",)]


def test_a_renamed_node_takes_those_below_it_along_also_in_a_taxonomy(file):
    rows = file("rows.csv", "text,tags\na b,Pay.card\nc d,Pay.cash\ne f,Payload\n")
    tree = file("tree.txt", "Pay.card\nPay.cash\nPayload\n")
    data = read_dataset(rows, taxonomy=tree, rename=["Pay=Billing", "Pay.cash=Other.cash"])
    assert data.taxonomy == ("Billing.card", "Other.cash", "Payload")
    assert list(data.gold) == [(label,) for label in data.taxonomy]


def test_a_merged_label_is_unknown_only_while_no_part_is_there(file):
    rows = file("rows.csv", "text,a,b,c\nx y,1,?,0\nx z,0,?,1\nx w,0,0,1\nx v,0,1,0\n")
    gold = read_dataset(rows, labels="a..c", rename={"a": "m", "b": "m"}).gold
    assert [(tuple(own), unknown_in(own)) for own in gold[:3]] == [
        (("m",), ()),
        (("c",), ("m",)),
        (("c",), ()),
    ]


def test_files_with_different_names_ask_for_the_option_which_then_works(file):
    rows = "text,tags\n" + "let me in,Login\nmy money,Refund\n" * 20
    files = [file("may.csv", rows), file("june.csv", rows.replace("Login", "Access"))]
    with pytest.raises(InputError, match="rename='OLD=NEW'"):
        read_dataset(files)
    data = read_dataset(files, rename="Login=Access")
    assert (data.schema.labels, data.unknown) == (["Access", "Refund"], None)


def test_a_model_remembers_the_names_unless_it_has_the_old_one(file, tmp_path):
    path = file("tags.csv", TAGS)
    data = read_dataset(path, rename=["Bill=Refund", "Refund=Money"])
    CRFRanker().fit(data).save(tmp_path / "model")
    later = read_dataset(path, like=load(tmp_path / "model"))
    assert list(later.gold) == [("Refund",), ("Refund",), ("Login",)]


def test_mistakes_are_named(file):
    path = file("tags.csv", TAGS)
    with pytest.warns(Notice, match="no row has 'Logn' to rename"):
        read_dataset(path, rename="Logn=Access")
    with pytest.raises(InputError, match="OLD=NEW or a file"):
        read_dataset(path, rename="Login:Access")
    with pytest.raises(InputError, match=r"names.txt:2: 'Bill' is renamed to both"):
        read_dataset(path, rename=file("names.txt", "Bill=a\nBill=b\n"))


def test_a_taxonomy_without_rows_is_renamed_too(saved):
    taxonomy = saved("labels.csv", "label,description\nPay,wants a bill\nLogin,\n")
    data = read_dataset([], taxonomy=taxonomy, rename="Pay=Billing")
    assert (data.taxonomy, data.descriptions) == (("Billing", "Login"), {"Billing": "wants a bill"})
