"""Ordinary files that are easy to misread. Each gives the right rows, or one question."""

import io
import re
import zipfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from openpyxl import Workbook

from crfrank import CRFRanker, InputError, Notice, OneVsAll, load, read_dataset
from crfrank.experiments.validation import evaluate_model
from crfrank.formats.write import write_dataset

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")

CASES = Path(__file__).with_name("cases")
SHOES, S = "Clothing, Shoes & Jewelry > ", "http://example.org/s/"
TICKETS = "Billing|Login|Billing+Login|Billing|Login|Billing|Shipping"
LABELS = {
    "merged-cells.xlsx": "Billing|Billing|Billing|Login|Login",
    "comma-in-label.csv": f"{SHOES}Men|{SHOES}Women|Electronics > Cables",
    "space-in-label.csv": "Windows 10|Windows 11|Windows|Linux",
    "dict-cells.csv": "bug|docs",
    "bracket-cells.csv": "positive|negative|positive+negative",
    "cats.jsonl": "Delivery+Damage|Damage|Billing|",
    "label-objects.jsonl": f"{S}1+{S}2|{S}1|{S}3",
    "plus-minus-one.csv": "label_a|label_b|label_b+label_c",
    "unnamed-label-columns.csv": "a+b+c|b",
    "numbered-label-columns.csv": "1+3|2|3+1",
    "rejected-answers.jsonl": "BILLING||BILLING|",
    "vote-shares.csv": "delivery+damage|damage|delivery|billing",
    "no-header.tsv": f"{S}1+{S}2|{S}1|{S}2|{S}3",
    "token-lists.jsonl": "3+12|12|7",
    "lists-as-strings.csv": "0+1|1|0|2|0+2",
    "angle-tags.csv": "python+sorting|sql+performance|sql+sorting+performance|python",
    "braces.csv": "billing|billing+login",
    "text-then-labels.tsv": "天气+天气##暴雨|体育+体育##足球|"
    "天气+天气##暴雨+体育+体育##足球|天气+天气##大雪",
    "tab-in-text.txt": "billing+login|billing|login",
    "vector-beside-columns.jsonl": "late+damaged|late|damaged|rude|late+rude",
    "labels-set.csv": "late+dirty|late|dirty",
    "doccano-label-ids.jsonl": "4+5|4|5",
    "doccano-fasttext.txt": "Billing|Login|Billing+Login|Login",
    "doccano-unreached.jsonl": f"{TICKETS}||",
    "argilla-pending.json": TICKETS,
    "label-studio-unreached.json": TICKETS,
    "label-studio-three-annotators.csv": TICKETS,
    "label-studio-two-questions.json": "food > good+service > bad|food > bad+service > good|"
    "food > good+service > good",
    "prodigy-votes.jsonl": "Billing||Billing|",
}


def spelt(data):
    return "|".join(map("+".join, data.gold))


def trained(name, folder, **options):
    CRFRanker().fit(read_dataset(CASES / name, **options)).save(folder / "model")
    return load(folder / "model")


@pytest.mark.parametrize("name", LABELS)
def test_the_labels_are_right_and_the_text_is_the_only_feature(name):
    data = read_dataset(CASES / name)
    assert spelt(data) == LABELS[name]
    assert all(data.instances.texts) and not data.instances.names


@pytest.mark.parametrize("name", ["style-block.csv", "stack-trace.csv"])
def test_the_lines_of_a_quoted_cell_are_no_rows(name):
    data, frame = read_dataset(CASES / name, labels="plan"), pd.read_csv(CASES / name)
    assert (data.ids, data.instances.texts) == (list(frame.ticket_id), list(frame.message))


def test_a_workbooks_carriage_returns_are_line_breaks():
    text = "".join(read_dataset(CASES / "line-breaks.xlsx", labels_optional=True).instances.texts)
    assert "\n" in text and "_x000D_" not in text


def test_an_option_picks_one_question_and_the_other_is_no_feature():
    data = read_dataset(CASES / "label-studio-two-questions.csv", labels="issue")
    assert (spelt(data), data.instances.names) == (TICKETS, [])


def test_columns_of_one_name_are_joined(read):
    data = read_dataset(CASES / "repeated-columns.csv")
    assert spelt(data) == "backend+speed|frontend|frontend+speed+images|backend"
    assert data.instances.texts[0].endswith("looks like the index\nwill check it today")
    rows = read("t.csv", "part,part,tag\napi,ui,a\nui,,b\napi,,a\n")
    assert rows.features[0] == {"part:api": 1, "part:ui": 1}


def test_an_option_says_that_there_is_no_header(run, saved, read):
    text = "hello,a\nso long,b\nhi there,a\n"
    assert "--no-header" in run("train", saved("t.csv", text), "-o", saved("m", "")).err
    rows = read("t.csv", text, header=False, labels="2", text="1")
    assert (rows.labels, rows.texts[0]) == ([("a",), ("b",), ("a",)], "hello")
    assert len(read_dataset(CASES / "text-then-labels.tsv", header=False, labels="2")) == 4


@pytest.mark.parametrize("options", [{}, {"labels": "Cat1..Cat3"}, {"levels": "Cat1,Cat2,Cat3"}])
def test_a_column_for_each_level_gives_paths(tmp_path, options):
    model = trained("level-columns.csv", tmp_path, **options)
    data = read_dataset(CASES / "level-columns.csv", like=model)
    assert (data.gold[0], data.instances.names) == (("pet supplies > dogs > toys",), [])
    assert model.taxonomy_.path(data.gold[0][0]) == ("pet supplies", "dogs", "toys")


@pytest.mark.parametrize(
    ("header", "options", "first"),
    [
        ("category,subcategory", {}, ("Food, drink > tea",)),
        ("Sub-Category,Category", {}, ("tea > Food, drink",)),
        ("level_1,level_2", {"path_separator": "/"}, ("Food, drink/tea",)),
        ("area,issue", {"levels": "area,issue"}, ("Food, drink > tea",)),
        ("cat1,cat2", {"path_separator": ""}, ("Food, drink", "tea")),
        ("label,label2", {}, ("Food, drink", "tea")),
    ],
)
def test_which_columns_are_levels(read, header, options, first):
    text = f'text,{header}\nsome green leaves,"Food, drink",tea\na ball of wool,Toys,\n'
    assert read("t.csv", text, **options).labels == [first, ("Toys",)]


def test_a_step_has_one_spelling(read):
    text = "x,category,subcategory\n5,Pets,dogs\n7,pets,cats\n9,Pets,fish\n"
    assert read("t.csv", text).labels[1] == ("Pets > cats",)


def test_a_first_and_a_second_choice_are_no_levels(read):
    text = "text,category1,category2\nhi you,a,b\nand so,b,a\n"
    assert read("t.csv", text, labels="category*").labels == [("a", "b"), ("b", "a")]


def test_an_option_makes_paths_of_labels_that_are_listed_with_their_ancestors(tmp_path):
    model = trained("paths-with-ancestors.csv", tmp_path, path_separator="##")
    assert model.taxonomy_.separator == "##"
    later = read_dataset(CASES / "paths-with-ancestors.csv", like=model)
    assert spelt(later) == "weather##rain|sport##football|weather##snow"


def test_dots_that_are_listed_with_their_ancestors_stay_flat_in_later_files(dataset):
    text = "text,tags\nweb forms,a; a.b\nscripts,a\n"
    data = dataset("t.csv", text)
    assert (data.separator, data.schema.path_separator) == (None, "")
    assert dataset("t.csv", text, like=CRFRanker().fit(data)).labels == [("a", "a.b"), ("a",)]


def test_splitting_names_at_a_comma_is_said():
    with pytest.warns(Notice, match="'Salem, OR' as several labels .*tag_separator=''"):
        read_dataset(CASES / "place-names.csv")


@pytest.mark.parametrize("name", ["sorted-income.csv", "amounts-due.csv"])
def test_amounts_are_numbers(name):
    assert read_dataset(CASES / name).instances.names == list(pd.read_csv(CASES / name))[:-1]


def test_categories_match_after_a_spreadsheet_has_saved_them(tmp_path, dataset, read):
    new = read_dataset(CASES / "zip-new.csv", like=trained("zip-train.csv", tmp_path))
    assert new.instances.names == ["x", "zip=01234", "zip=04109"]
    switch = dataset("t.csv", "vip,tag\nyes,a\nno,b\n")
    assert read("n.csv", "vip\nTRUE\nFALSE\n", like=switch).features == [
        {"vip=yes": 1},
        {"vip=no": 1},
    ]


def test_a_hint_names_a_column_that_has_something(refusal):
    text = "text,verdict,note,created\nhi you,a,,2024-03-14\nand so,b,,2024-03-15\n"
    assert refusal("t.csv", text).endswith("`labels='verdict'`")


def test_an_absent_key_is_a_missing_value(tmp_path, saved):
    model = trained("year-train.csv", tmp_path)
    absent = read_dataset(CASES / "year-absent.jsonl", like=model)
    blank = saved("b.csv", "text,year\nrefund my order please,\ncannot log in today,\n")
    assert np.isnan(absent.instances.values).all()
    assert model.predict_rows(absent) == model.predict_rows(read_dataset(blank, like=model))


def test_a_switch_is_the_same_in_every_spelling(tmp_path):
    model, path = trained("flag-train.jsonl", tmp_path), CASES / "flag-new.csv"
    for rows in (read_dataset(path, like=model), pd.read_csv(path), pl.read_csv(path)):
        assert model.predict_sets(rows) == [("fast",), ("slow",)]


@pytest.mark.parametrize("options", [{"decimal": ","}, {}])
def test_the_model_remembers_the_decimal_mark(tmp_path, options):
    model = trained("decimal-comma-train.tsv", tmp_path, **options)
    new = read_dataset(CASES / "decimal-comma-new.tsv", like=model)
    assert new.instances.values.tolist() == [[2500], [40]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("half-labelled.csv", "280 of 400 rows have a blank .*--blank unlabelled.*--blank empty"),
        ("placeholder-labels.csv", "4 of 7 rows have a blank .*--blank"),
        ("uncomputed-formulas.xlsx", ":2: the formula in B2 has no value"),
        ("genre-column.csv", "as in --labels Genre"),
    ],
)
def test_what_is_ambiguous_is_asked_in_one_line(run, tmp_path, name, cause):
    done = run("train", CASES / name, "-o", tmp_path / "model")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert re.search(cause, done.err)


def test_the_answer_about_blanks_is_taken_and_remembered(tmp_path):
    placeholders, half = CASES / "placeholder-labels.csv", CASES / "half-labelled.csv"
    assert spelt(read_dataset(placeholders, blank="empty")) == "Billing|Login|||||"
    kept = read_dataset(placeholders, blank="unlabelled")
    assert (spelt(kept), kept.ids, list(kept.lines)) == ("Billing|Login|", [1, 2, 7], [2, 3, 8])
    model = trained(half.name, tmp_path, blank="unlabelled")
    later = read_dataset(half, like=model)
    assert len(model.predict_sets(later)) == 400 and len(evaluate_model(model, later).gold) == 120


def test_half_labelled_rows_are_predicted_on_but_not_scored(tmp_path):
    model = trained("year-train.csv", tmp_path)
    later = read_dataset(CASES / "half-labelled.csv", like=model)
    assert len(later) == 400
    with pytest.raises(InputError, match=r"csv:122: .*`blank='unlabelled'`"):
        model.score(later)


def test_a_run_of_blanks_is_asked_about(refusal):
    assert "20 or more rows in a run" in refusal("t.csv", "x,tags\n" + "1,a\n" * 90 + "2,\n" * 20)


UNKNOWN = {
    "t.csv": "text,label_a,label_b\nhi you,1,0\n\nand so,1,?\n",
    "u.csv": 'text,label_a,label_b\n"hi\nyou",1,0\nand so,1,NA\n',
    "t.tsv": "text\tlabel_a\tlabel_b\nhi you\t1\t0\n\nand so\t1\t-1\n",
    "t.jsonl": '{"x": 5, "cats": {"label_a": 1, "label_b": 0}}\n\n\n'
    '{"x": 7, "cats": {"label_a": 1, "label_b": null}}',
    "t.arff": "@relation 'r: -C 2'\n@attribute label_a {0,1}\n@attribute label_b {0,1}\n"
    "@attribute x real\n@data\n1,0,5\n1,?,7\n",
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_mark_is_carried_and_named(dataset, tmp_path, name):
    data = dataset(name, UNKNOWN[name])
    assert (data.labels, data.unknown) == ([("label_a",)] * 2, [(), ("label_b",)])
    with pytest.raises(InputError, match=rf"{name}:{7 if 'arff' in name else 4}: .*'label_b'"):
        OneVsAll().fit(data)
    assert data[:1].gold == [("label_a",)]
    write_dataset(data, tmp_path / "out.csv")
    assert read_dataset(tmp_path / "out.csv").unknown == data.unknown


def test_an_error_in_a_workbook_is_named_unless_its_column_is_left_out(saved, refusal):
    book, stream = Workbook(), io.BytesIO()
    for row in [["text", "rate", "tags"], ["hi you", 1, "a"], ["and so", "#REF!", "b"]]:
        book.active.append(row)
    book.save(stream)
    assert "t.xlsx:3: the cell B3 has the error #REF!" in refusal("t.xlsx", stream.getvalue())
    assert spelt(read_dataset(saved("t.xlsx", stream.getvalue()), ignore="rate")) == "a|b"
    assert "t.csv:3: #REF! is a spreadsheet's error" in refusal("t.csv", "x,tags\n1,a\n2,#REF!\n")


def test_a_formula_with_a_value_is_that_value(saved):
    with zipfile.ZipFile(CASES / "uncomputed-formulas.xlsx") as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path := saved("t.xlsx", b""), "w") as new:
        for name, xml in parts.items():
            xml = xml.replace(
                b'"C3"><f>"Billing"</f><v>', b'"C3" t="str"><f>"Billing"</f><v>Billing'
            )
            new.writestr(name, xml.replace(b"<v></v>", b"<v>2</v>"))
    assert spelt(read_dataset(path)) == "Billing|Billing|Login"


def test_each_target_names_its_values():
    assert read_dataset(CASES / "multi-target.arff").gold[1] == ("dents=1", "scratches=0")


def test_one_binary_column_is_one_label_unless_it_is_called_the_class(read):
    assert spelt(read_dataset(CASES / "one-binary-label.arff", labels="L")) == "L|L"
    assert read("t.csv", "x,spam\n5,1\n7,0\n", labels="spam").labels == [("spam",), ()]
    assert read("t.csv", "x,spam\n5,1\n7,0\n", labels="spam", tag_separator="")[0][1] == ("0",)
    assert read("t.csv", "x,label\n5,1\n7,0\n").labels == [("1",), ("0",)]


def test_shares_are_mentioned():
    with pytest.warns(Notice, match="a share of one half"):
        read_dataset(CASES / "vote-shares.csv")


@pytest.mark.parametrize("name", ["uri-labels.csv", "dots-in-tags.csv", "label-objects.jsonl"])
def test_dots_in_names_make_no_hierarchy(name):
    assert read_dataset(CASES / name).separator is None


def test_a_domain_is_no_child_of_its_first_word(tmp_path):
    frame = pd.read_csv(CASES / "dots-in-tags.csv")
    for model in (trained("dots-in-tags.csv", tmp_path), CRFRanker().fit(frame.text, frame.tags)):
        assert model.predict_rows(["java beans dependency injection"])[0].marginals["spring"] < 0.1


def test_lists_of_tokens_are_texts():
    texts = read_dataset(CASES / "token-lists.jsonl").instances.texts
    assert texts[0] == "late parcel\nparcel came late dented"


def test_rows_of_numbers_are_joined_by_their_id():
    data = read_dataset(CASES / "long-form-numbers.csv")
    assert (data.ids, set(data.gold)) == ([f"p{n}" for n in range(5)], {("a", "b")})


@pytest.mark.parametrize("cells", [None, ["a; b", "b", "a", "c", "a; c"]])
def test_a_column_of_strings_is_read_as_the_command_reads_it(tmp_path, cells):
    frame = pd.read_csv(CASES / "lists-as-strings.csv")
    frame = frame.assign(labels=cells) if cells else frame
    frame.to_csv(tmp_path / "t.csv", index=False)
    model, data = CRFRanker().fit(frame.text, frame.labels), read_dataset(tmp_path / "t.csv")
    assert model.predict_rows(frame.text) == CRFRanker().fit(data).predict_rows(data)
    assert model.score(frame.text, frame.labels) == model.score(data)


@pytest.mark.parametrize("form", [pl.DataFrame, lambda columns: pd.DataFrame(columns).values])
def test_a_column_of_sentences_is_text(form):
    texts = ["please refund my order", "I cannot log in"] * 3
    model = CRFRanker().fit(form({"words": texts}), ["refund", "login"] * 3)
    assert model.predict(form({"words": ["log", "a refund"]})).tolist() == ["login", "refund"]


@pytest.mark.parametrize(
    ("name", "ids"), [("blank-lines.txt", [1, 3, 5]), ("short-first-line.txt", [1, 2, 3])]
)
def test_plain_lines_are_known_by_their_numbers(tmp_path, name, ids):
    model = trained("year-train.csv", tmp_path, ignore="year")
    new = read_dataset(CASES / name, like=model)
    assert (new.ids, model.predict_sets(new)[:2]) == (ids, [("Billing",), ("Login",)])


def test_svmlight_with_comments_and_tabs_is_recognised():
    path = Path(str(files("sklearn"))) / "datasets/tests/data/svmlight_classification.txt"
    assert spelt(read_dataset(path)) == "1|2|3|4|1|2"
