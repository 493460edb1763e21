"""One table has one schema, and gives one model, whatever it is saved in."""

import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from crfrank import CRFRanker, InputError, read_dataset
from crfrank.formats.write import write_dataset

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")

WORDS = ["refund", "login", "parcel", "late", "über", "twice", "please", "my"]
COUNTRIES = ["India", "France", "United States", "Peru"]
KINDS = {  # a column's role, and how to draw a cell
    "ticket_id": ("id", lambda r: f"T{r.getrandbits(40)}"),
    "remark": ("text", lambda r: " ".join(r.choices(WORDS, k=6))),
    "amount": ("numeric", lambda r: round(r.gauss(0, 900), r.choice([1, 3]))),
    "visits": ("numeric", lambda r: r.randrange(5)),
    "vip": ("numeric", lambda r: r.random() < 0.5),
    "plan": ("categorical", lambda r: r.choice(["Pro", "Pro", "pro", "Free", "Team plan"])),
    "country": ("list", lambda r: ", ".join(r.sample(COUNTRIES, r.randint(1, 3)))),
    "devices": ("list", lambda r: r.sample(["phone", "tv", "car"], r.randint(1, 2))),
    "added": ("ignored", lambda r: f"{r.randint(1, 28)}-Sep-21"),
}


def drawn_table(seed):
    r = random.Random(seed)
    names = [*r.sample(list(KINDS), r.randint(2, 8)), "amount"]
    gaps = {name: 0 if name == "ticket_id" else r.choice([0, 0.15]) for name in names}
    columns = {
        name: [None if r.random() < gaps[name] else KINDS[name][1](r) for _ in range(40)]
        for name in names
    }
    sets = [
        r.sample(["Billing > Refund", "Billing > Tax", "Login"], r.randint(0, 2)) for _ in range(40)
    ]
    spell = r.choice([list, lambda tags: ", ".join(tags) or "none"])
    return columns | {"tags": list(map(spell, sets))}, sets


def every_form(columns, folder):
    frame = pd.DataFrame(columns)
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_csv(folder / "german.csv", index=False, sep=";", decimal=",")
    frame.to_csv(folder / "t.tsv", index=False, sep="\t")
    frame.to_json(folder / "t.jsonl", orient="records", lines=True)
    frame.to_excel(folder / "t.xlsx", index=False)
    frame.to_parquet(folder / "t.parquet")
    frames = [frame, frame.convert_dtypes(), pl.DataFrame(columns), pa.table(columns)]
    return sorted(folder.iterdir()), frames


@pytest.mark.parametrize("seed", range(8))
def test_one_table_gives_one_model_in_every_format_and_frame(seed, tmp_path):
    columns, sets = drawn_table(seed)
    paths, frames = every_form(columns, tmp_path)
    first = read_dataset(paths[0])
    assert first.schema.roles == {name: KINDS.get(name, ["labels"])[0] for name in columns}
    assert first.labels == list(map(tuple, sets))
    model = CRFRanker().fit(first)
    expected, weights = model.predict_proba(first), model.weight_table()
    for source in [*paths, *frames]:
        assert np.array_equal(model.predict_proba(read_dataset(source, like=model)), expected)
        own = CRFRanker().fit(read_dataset(source)).weight_table()
        assert own.features == weights.features and np.array_equal(own.weights, weights.weights)
    for frame in frames:
        assert np.array_equal(model.predict_proba(frame), expected)
    X, y = frames[0].drop(columns="tags"), frames[0].tags
    assert np.array_equal(CRFRanker().fit(X, y).predict_proba(frames[2]), expected)
    for name in ("jsonl", "csv", "parquet", "arff"):
        write_dataset(first, path := tmp_path / f"written.{name}")
        assert model.predict_proba(read_dataset(path, like=model)) == pytest.approx(
            expected, abs=1e-5
        )


def labels_of(*cells, **options):
    return read_dataset(pd.DataFrame({"x": 0.5, "tags": cells}), **options)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["a, b", "a", "c"], ("a", "b")),
        (["a, b", "a, c"], ("a", "b")),
        (["a,b", "c"], ("a", "b")),
        (["Food, drink", "Tools"], ("Food, drink",)),
        (["Games (PC, Xbox), Music", "Music"], ("Games (PC, Xbox)", "Music")),
        (["a, b", "a; b", "b"], ("a", "b")),
        (["Food, drink; Tools", "Tools"], ("Food, drink", "Tools")),
        (["C##Java", "C#", "Java"], ("C#", "Java")),
        (["FOOD#PRICE", "FOOD#TASTE"], ("FOOD#PRICE",)),
        (["3 12", "7"], ("3", "12")),
        (["E21 C15", "M14"], ("E21", "C15")),
        (["baking bread", "bread", "baking"], ("baking", "bread")),
        (["windows 10", "windows 11", "windows"], ("windows 10",)),
        (["a\nb", "c"], ("a", "b")),
        (['["NA"]', "a"], ("NA",)),
    ],
)
def test_a_mark_separates_tags_where_the_cells_prove_it(cells, first):
    assert labels_of(*cells).labels[0] == first


def test_a_doubtful_mark_is_asked_about_and_the_answer_is_taken():
    cells = "Science Fiction", "Science", "Fiction"
    with pytest.raises(InputError, match="'Science Fiction' could be one label or several"):
        labels_of(*cells)
    assert labels_of(*cells, tag_separator="").labels[0] == ("Science Fiction",)


def test_a_later_table_may_use_another_mark_but_keeps_known_labels_whole():
    trained = labels_of("Food, drink", "Tools; Toys", "Toys")
    later = labels_of("Food, drink", "Tools, Toys", like=trained)
    assert later.labels == [("Food, drink",), ("Tools", "Toys")]


@pytest.mark.parametrize(
    ("label", "separator"),
    [("Result.cause", "."), ("01.02.03", "."), ("E11.9", "."), ("A > b.js", " > ")]
    + [(name, None) for name in ("node.js", "python-3.x", "Ubuntu 20.04", "St. Louis", "ASP.NET")],
)
def test_dots_make_a_path_unless_they_are_part_of_a_name(label, separator):
    assert labels_of(label, "other").separator == separator
    assert labels_of(label, "other", path_separator=".").separator == "."


def role_of(*cells):
    return read_dataset(pd.DataFrame({"c": cells, "x": 0.5, "tags": "a"})).schema.roles["c"]


@pytest.mark.parametrize(
    "date",
    ["25-Sep-21", "September 25, 2021", "Sat, 25 Sep 2021 09:30 GMT", "25. März 2021", "Sep-21"],
)
def test_a_date_is_no_category(date):
    assert role_of(date, date) == "ignored"


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (["India, France", "India", "France"], "list"),
        (["Hello, I cannot log in", "Hello, where is my parcel"], "text"),
        (["1", "2", "3+"] * 6, "categorical"),
        (["12-ABC-21", "12-ABC-21"], "categorical"),
        ([[0.5, 1.0], [2.0, 0.0]], "numeric"),
    ],
)
def test_the_role_of_a_column(cells, role):
    assert role_of(*cells) == role


def test_a_column_that_is_filled_only_far_down_has_its_role():
    assert role_of(*[None] * 9_000, "red", None, "blue", "red") == "categorical"


def test_an_option_makes_a_list():
    frame = pd.DataFrame({"country": ["India, France", "Peru"], "tags": "a"})
    names = read_dataset(frame, lists="country").instances.names
    assert names == ["country:India", "country:France", "country:Peru"]


def test_the_line_of_a_fault_is_right_behind_blank_lines_and_long_cells(tmp_path):
    (tmp_path / "t.csv").write_text("text,x,tags\n" + '"two\nlines",1,a\n\n' * 500 + "hi,many,a\n")
    with pytest.raises(InputError, match=r"t\.csv:1502: 'many'"):
        read_dataset(tmp_path / "t.csv")
