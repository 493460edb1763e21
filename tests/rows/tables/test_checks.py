"""The checks of a reading's outcome, in several formats."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest

from crfrank import InputError, Notice, read_dataset
from crfrank.formats.write import write_dataset

TAGS = ["billing", "login", "parcel", "refund", "crash", "tax", "speed", "email"]
_random = random.Random(0)
SETS = [sorted(_random.sample(TAGS, _random.randint(1, 3))) for _ in range(60)]
FRAME = pd.DataFrame({"text": [f"please help with case {n}" for n in range(60)], "tags": SETS})


def notices(source, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        read_dataset(source, **options)
    return " ".join(str(notice.message) for notice in caught)


@pytest.mark.parametrize("mark", ["/", "+", " & ", "::", " - ", "、", " and ", "<br>"])
def test_an_unknown_separator_is_asked_about_and_the_hint_works(mark):
    frame = FRAME.assign(tags=list(map(mark.join, SETS)))
    with pytest.raises(InputError, match="look like several labels") as caught:
        read_dataset(frame)
    hinted = str(caught.value).partition("tag_separator='")[2].partition("'")[0]
    assert read_dataset(frame, tag_separator=hinted).labels == list(map(tuple, SETS))
    assert read_dataset(frame, tag_separator="").labels == [(cell,) for cell in frame.tags]


def test_what_a_longer_separator_leaves_behind_is_asked_about():
    frame = FRAME.assign(tags=list(map(";#".join, SETS)))
    with pytest.raises(InputError, match="give `tag_separator=';#'`"):
        read_dataset(frame)
    assert read_dataset(frame, tag_separator=";#").labels == list(map(tuple, SETS))


def test_no_note_gives_a_hint_that_the_question_contradicts():
    cells = ["/".join(tags).replace("tax", "sales tax") for tags in SETS]
    with warnings.catch_warnings(action="error"), pytest.raises(InputError, match="separator='/'"):
        read_dataset(FRAME.assign(tags=cells))


def test_a_few_names_in_many_orders_are_asked_about():
    cells = [" ".join(random.Random(row).sample(TAGS, 3)).title() for row in range(60)]
    with pytest.raises(InputError, match="give `tag_separator=' '`"):
        read_dataset(FRAME.assign(tags=cells))


@pytest.mark.parametrize(
    "cells",
    [
        ['c("a", "b c")', "a", "character(0)"],
        [repr(np.array(tags, object)) for tags in (["a", "b c"], ["a"], [])],
        list(map(repr, map(frozenset, [["a", "b c"], "a", ""]))),
    ],
)
def test_printed_vectors_arrays_and_frozen_sets_are_lists(cells):
    labels = read_dataset(FRAME[:3].assign(tags=cells)).labels
    assert list(map(set, labels)) == [{"a", "b c"}, {"a"}, set()]


def test_a_taxonomy_or_a_list_settles_it(tmp_path):
    cells = list(map("/".join, SETS))
    (tmp_path / "labels.csv").write_text("\n".join(["label", *cells]))
    expected = [(cell,) for cell in cells]
    assert (
        read_dataset(FRAME.assign(tags=cells), taxonomy=tmp_path / "labels.csv").labels == expected
    )
    data = read_dataset(FRAME.assign(tags=expected))
    write_dataset(data, tmp_path / "t.csv")
    assert read_dataset(tmp_path / "t.csv").labels == expected


def test_fasttext_gets_a_note_and_takes_the_option(tmp_path):
    (tmp_path / "t.txt").write_text("".join(f"__label__{','.join(s)} hi\n" for s in SETS))
    assert "tag_separator=','" in notices(tmp_path / "t.txt")
    assert read_dataset(tmp_path / "t.txt", tag_separator=",").labels == list(map(tuple, SETS))


@pytest.mark.parametrize("name", ["librarian", "banking77", "cooking"])
def test_real_labels_pass_at_every_size(corpora, name):
    sets = read_dataset(f"{name}:train").labels
    for size in (3, 10, 30, 100, 300, 1000, min(len(sets), 3000)):
        drawn = random.Random(size).sample(sets, size)
        for cells in (
            [labels[0] for labels in drawn],
            [f"http://www.yso.fi/onto/yso/{labels[0]}" for labels in drawn],
            list(map("; ".join, drawn)),
        ):
            assert (
                len(read_dataset(pd.DataFrame({"x": 0.5, "tags": cells}), keep_case=True)) == size
            )


COPIES = {
    "in another order": {"verdict": [" / ".join(s[::-1]).upper() for s in SETS]},
    "counted": {"amount": list(map(len, SETS))},
    "one for each": {f"c{at}": [int(tag in s) for s in SETS] for at, tag in enumerate(TAGS)},
    "by name": {"Login": ["yes" if "login" in s else "no" for s in SETS]},
}


@pytest.mark.parametrize("copy", COPIES)
def test_columns_that_repeat_the_labels_are_left_out_unless_an_option_names_them(copy):
    frame, names = FRAME.assign(**COPIES[copy]), list(COPIES[copy])
    with pytest.warns(Notice, match=f"leaving out '{names[0]}'"):
        assert read_dataset(frame).schema.columns("ignored") == names
    assert not read_dataset(frame, categorical=names).schema.columns("ignored")


def test_one_column_may_decide_one_label():
    frame = FRAME.assign(vip=COPIES["one for each"]["c0"])
    assert (notices(frame), read_dataset(frame).instances.names) == ("", ["vip"])


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "arff", "svm", "crfsuite"])
@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
def test_a_feature_that_gives_the_labels_away_is_named_in_every_format(tmp_path, ending):
    r = random.Random(1)
    stars = [r.uniform(1, 5) for _ in range(60)]
    frame = pd.DataFrame({"stars": stars, "noise": [r.random() for _ in stars]})
    write_dataset(
        read_dataset(frame.assign(label=["good" if n > 3 else "bad" for n in stars])),
        path := tmp_path / f"t.{ending}",
    )
    assert "'stars' alone gives the labels" in notices(path)
    assert notices(frame.assign(label=r.choices(["good", "bad"], k=60))) == ""


def test_a_category_that_gives_the_labels_away_is_named():
    frame = FRAME.assign(tags=["a", "b", "b"] * 20, team=["red", "green", "blue"] * 20)
    assert "'team' alone gives the labels" in notices(frame)


@pytest.mark.parametrize("as_features", [False, True])
def test_a_later_column_without_a_known_value_is_named(as_features):
    def rows(*plans):
        records = [{"plan": plan, "x": 2.5} for plan in plans * 6]
        return pd.DataFrame({"features": records} if as_features else records).assign(labels="a")

    trained = read_dataset(rows("Pro", "Free"))
    assert "no value of 'plan' is known: it has 'plan=P'" in notices(rows("P", "F"), like=trained)
    assert notices(rows("Pro", "Team"), like=trained) == ""
