"""The same tagged tickets, in the shapes that pandas and help desks give them."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from crfrank import CRFRanker
from crfrank.errors import Notice
from crfrank.formats.read import read_dataset
from crfrank.formats.write import write_dataset

NAMES = ["Billing", "Login", "Shipping"]
LABELS = [("Billing",), ("Login",), ("Billing", "Login"), ("Shipping",), ("Login", "Shipping")] * 3
IDS = [f"{7 * row:04}" for row in range(len(LABELS))]
TICKETS = pd.DataFrame({"ticket_id": IDS, "text": [f"please help with case {n}" for n in IDS]})
MARKS = {name: [int(name in labels) for labels in LABELS] for name in NAMES}
JOINED = list(map(", ".join, LABELS))
SHAPES = {
    "lists": {"tags": list(map(list, LABELS))},
    "commas": {"tags": JOINED},
    "spaces": {"tags": list(map(" ".join, LABELS))},
    "0/1 columns": MARKS,
    "counted": MARKS | {"n_labels": list(map(len, LABELS))},
    "switches": {name: list(map(bool, marks)) for name, marks in MARKS.items()},
    "tags and their dummies": {"tags": JOINED, **MARKS},
    "dummies with a prefix": {"tags": JOINED} | {f"tag_{n}": marks for n, marks in MARKS.items()},
}


@pytest.fixture(params=["csv", "jsonl"])
def exported(request, read):
    def exported(frame, **options):
        if request.param == "csv":
            return read("t.csv", frame.to_csv(), **options)
        return read("t.jsonl", frame.to_json(lines=True, orient="records"), **options)

    return exported


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_labels_and_ids_and_leaks_nothing(exported, shape):
    rows = exported(TICKETS.assign(**SHAPES[shape]))
    assert (rows.labels, rows.ids, any(rows.features)) == (LABELS, IDS, False)


@pytest.mark.parametrize("text", ["text", "comment_text"])
def test_chosen_marks_leave_out_the_tags(exported, text):
    frame = TICKETS.rename(columns={"text": text}).assign(tags=JOINED, **MARKS)
    rows = exported(frame, labels="Billing..Shipping")
    assert (rows.labels, any(rows.features)) == (LABELS, False)


def test_a_feature_that_only_shares_a_name_with_a_label_stays(read):
    frame = TICKETS.assign(tags=JOINED, login=MARKS["Billing"], tag_age=[3, 5, 8] * 5)
    assert read("t.csv", frame.to_csv()).features[0] == {"login": 1, "tag_age": 3}


def test_the_name_of_a_numbered_label_is_no_feature(exported):
    frame = TICKETS.rename(columns={"text": "words"})
    assert not any(exported(frame.assign(label=[0, 1, 2] * 5, label_text=NAMES * 5)).features)


def test_a_second_label_column_is_no_feature(read):
    frame = TICKETS.join(
        pd.DataFrame([(*labels, None)[:2] for labels in LABELS], columns=["label", "label2"])
    )
    assert read("t.csv", frame.to_csv())[:2] == (LABELS, [{}] * len(LABELS))


@pytest.mark.parametrize("kind", [list, np.array, lambda bits: np.array(bits, float)])
def test_indicator_vectors_mark_positions(exported, kind):
    rows = exported(TICKETS.assign(labels=list(map(kind, zip(*MARKS.values(), strict=True)))))
    assert rows.labels[:4] == [("0",), ("1",), ("0", "1"), ("2",)]


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_printed_collections_of_numbers(read, kind):
    frame = TICKETS[:3].assign(labels=[kind([1, 10]), kind([2]), kind([])])
    assert read("t.csv", frame.to_csv()).labels == [("1", "10"), ("2",), ()]


def test_whole_numbers_with_a_point_are_no_paths_and_match_those_without(dataset, read):
    trained = dataset("t.csv", TICKETS[:3].assign(label=[1, None, 10]).to_csv())
    assert trained.separator is None
    with pytest.warns(Notice, match="reading '1' as '1.0'"):
        later = read("new.csv", TICKETS[:2].assign(label=[1, 10]).to_csv(), like=trained)
    assert later.labels == [("1.0",), ("10.0",)]


def test_labels_of_several_words_stay_whole(read):
    cells = ["agree", "strongly agree", "disagree", "strongly disagree"]
    rows = read("t.csv", TICKETS[:4].assign(label=cells).to_csv())
    assert rows.labels == [(cell,) for cell in cells]


def test_a_row_for_each_label_is_joined(exported):
    with pytest.warns(Notice, match="joining 21 rows into 15"):
        rows = exported(TICKETS.assign(tag=LABELS, size=np.nan).explode("tag"))
    assert rows.labels == LABELS


@pytest.mark.parametrize(
    ("mark", "options", "first", "separator"),
    [
        (" > ", {}, ("a > b",), " > "),
        (".", {"path_separator": "."}, ("a.b",), "."),
        (".", {}, ("a", "a.b"), None),
    ],
)
def test_joined_rows_are_read_like_one_cell(saved, mark, options, first, separator):
    rows = f"id,text,tag\n1,one,a\n1,one,a{mark}b\n2,two,c{mark}d\n"
    with pytest.warns(Notice):
        data = read_dataset(saved("t.csv", rows), **options)
    assert (data.labels[0], data.schema.path_separator) == (first, separator or "")
    assert CRFRanker().taxonomy_for(data).separator == separator


@pytest.mark.parametrize("rows", ["1,hi,2,a\n1,bye,2,b", "1,,2,a\n1,,2,b", "1,hi,2,a\n1,hi,3,b"])
def test_different_rows_with_one_id_stay_apart(read, rows):
    assert read("t.csv", f"user_id,text,size,tag\n{rows}\n").labels == [("a",), ("b",)]


def test_a_code_with_leading_zeros_is_no_quantity(read):
    rows = read("t.csv", "PLZ;tag\n01067;a\n80331;b\n01067;a\n")
    assert rows.features[:2] == [{"PLZ=01067": 1}, {"PLZ=80331": 1}]


def test_the_suggested_range_holds_only_marks(refusal):
    frame = TICKETS.assign(vip=MARKS["Login"], amount=2.5, **MARKS)
    assert refusal("t.csv", frame.to_csv()).endswith("`labels='Billing..Shipping'`")


def test_json_by_columns_gets_advice(refusal):
    assert "orient='records'" in refusal("t.json", TICKETS.assign(tags=JOINED).to_json())


def test_an_empty_cell_and_a_counter_are_the_same_in_json(exported):
    frame = TICKETS.rename(columns={"ticket_id": "Ticket #"}).assign(tags=[None, *JOINED[1:]])
    rows = exported(frame)
    assert (rows.labels, rows.ids) == ([(), *LABELS[1:]], IDS)


def test_the_column_that_is_called_a_number_is_the_id(exported):
    frame = TICKETS.rename(columns={"ticket_id": "Ticket #"}).assign(tags=JOINED)
    frame.insert(0, "sender", [f"user{n}@example.org" for n in IDS])
    assert exported(frame).ids == IDS


def test_only_empty_cells_are_no_labels_at_all(exported):
    assert exported(TICKETS.assign(tags=None), labels_optional=True).labels is None


def test_a_mark_may_be_called_class(read):
    frame = TICKETS.assign(**MARKS).rename(columns={"Login": "class"})
    assert read("t.csv", frame.to_csv()).labels[2] == ("Billing", "class")


def test_google_sheets_quotes_a_tag_with_a_comma(read):
    frame = TICKETS[:3].assign(tags=['"R&D, legal"', 'C++, "R&D, legal", N/A', '5" disk, C++'])
    expected = [("R&D, legal",), ("C++", "R&D, legal", "N/A"), ('5" disk', "C++")]
    assert read("t.csv", frame.to_csv()).labels == expected


def test_qualtrics_has_three_rows_of_header(read):
    text = 'ResponseId,Q1\nResponse ID,Which?\n"{""ImportId"":""_recordId""}",x\nR_1,a\n'
    assert read("t.csv", text, labels="Q1").labels == [("a",)]


def test_zeros_that_a_workbook_only_displays_are_kept(tmp_path):
    book = Workbook()
    for row in [["id", "text", "tags"], [7, "hello", "a"]]:
        book.active.append(row)
    book.active["A2"].number_format = "0000"
    book.save(tmp_path / "t.xlsx")
    assert list(read_dataset(tmp_path / "t.xlsx").ids) == ["0007"]


def test_a_label_made_of_other_labels_survives_converting(dataset, tmp_path):
    frame = TICKETS[:3].assign(labels=[["data"], ["science"], ["data science"]])
    data = dataset("t.jsonl", frame.to_json(lines=True, orient="records"))
    write_dataset(data, tmp_path / "t.csv")
    assert read_dataset(tmp_path / "t.csv").labels == [("data",), ("science",), ("data science",)]


def test_numbered_label_columns_are_joined_in_tables_and_json(exported):
    frame = TICKETS[:2].assign(label=["a", "b"], label2=["b", None])
    assert exported(frame).labels == [("a", "b"), ("b",)]


def test_plus_and_minus_one_are_not_taken_for_tags(exported):
    rows = exported(TICKETS[:2].assign(label_a=[1, -1], label_b=[-1, 1]))
    assert rows.labels == [("label_a",), ("label_b",)]
