"""Data with gaps, as pandas hands them over."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from crfrank import CRFRanker, paths_from_levels
from crfrank.errors import InputError, Notice

TEXTS = ["refund my order", "cannot log in"] * 4
TAGS = [["refund"], ["login"]] * 4


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_a_missing_number_stands_for_the_mean(gap):
    model = CRFRanker().fit(pd.DataFrame({"age": [20, 60] * 3 + [np.nan] * 2}), TAGS)
    expected = model.predict_proba(pd.DataFrame({"age": [40]}))
    assert model.predict_proba(pd.DataFrame({"age": [gap]})) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("dtype", [object, "str", "string"])
def test_a_missing_text_is_empty(dtype):
    with_gap, empty = pd.Series([None, *TEXTS[1:]], dtype=dtype), ["", *TEXTS[1:]]
    expected = CRFRanker().fit(empty, TAGS).predict_proba(empty)
    assert CRFRanker().fit(with_gap, TAGS).predict_proba(with_gap) == pytest.approx(expected)


def test_splitting_an_empty_cell_gives_no_label():
    y = pd.Series(["refund", ""] * 4).str.split("|")
    assert CRFRanker().fit(TEXTS, y).predict(TEXTS[:2]) == [["refund"], []]


def test_a_gap_among_lists_of_labels_gets_advice():
    with pytest.raises(InputError, match="an empty list"):
        CRFRanker().fit(TEXTS, pd.Series([np.nan, *TAGS[1:]]))


def test_a_gap_among_cells_is_a_blank_and_many_gaps_are_a_question():
    y = pd.Series([None, "login", *["refund", "login"] * 3])
    with pytest.warns(Notice, match="1 of 8 rows have a blank"):
        assert CRFRanker().fit(TEXTS, y).predict(TEXTS[:2]) == [["refund"], ["login"]]
    with pytest.raises(InputError, match=r"4 of 8 rows .* `read_dataset`"):
        CRFRanker().fit(TEXTS, pd.Series([None, "login"] * 4))


@pytest.mark.parametrize(
    "classes",
    [["Windows 10", "Windows"], ["(0,10]", "(10,20]"], ["none", "Food, drink"], ["C#", "C"]],
)
def test_classes_stay_classes(classes):
    predicted = CRFRanker().fit(TEXTS, pd.Series(classes * 4)).predict(TEXTS[:2])
    assert predicted.tolist() == classes


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_marks_come_back_in_the_library_of_y(frame):
    y = frame({"refund": [1, 0] * 4, "login": [0, 1] * 4})
    assert CRFRanker().fit(TEXTS, y).predict(TEXTS).equals(y)


def test_ids_and_dates_are_no_features_and_that_is_said():
    X = pd.DataFrame({"user_id": [5, 3] * 4, "day": pd.Timestamp("2024-03-01"), "size": [1, 2] * 4})
    with pytest.warns(Notice, match=r"'user_id' \(id\), 'day' \(ignored\)"):
        assert CRFRanker().fit(X, TAGS).frame_roles() == {"size": "numeric"}


def test_a_lone_counter_is_a_feature():
    X = pd.DataFrame({"x": range(8)})
    assert CRFRanker().fit(X, list("aaaabbbb")).predict(X[::7]).tolist() == ["a", "b"]


@pytest.mark.parametrize("row", [None, {"message": ""}, {"Message": None}])
def test_one_row_without_a_text_gets_one_answer(row):
    model = CRFRanker().fit(pd.DataFrame({"message": ["refund it", "log me in"]}), ["a", "b"])
    assert model.predict_rows([row]) == model.predict_rows([""])


def test_dicts_with_a_text_are_the_rows_of_a_frame():
    frame = pd.DataFrame({"message": ["refund it", "log me in"], "plan": ["Pro", "Free"], "x": 2.5})
    model = CRFRanker().fit(frame, ["a", "b"])
    assert model.predict_rows(frame.to_dict("records")) == model.predict_rows(frame)


def test_labels_in_lists_are_paths_only_if_they_would_be_in_a_file():
    texts = ["classic vbscript page", "razor web forms"]
    flat = CRFRanker().fit(texts, [["asp"], ["asp.net"]])
    assert flat.predict_rows(texts)[1].marginals["asp"] < 0.5
    assert CRFRanker().fit(texts, [["a > b"], ["c"]]).taxonomy_.path("a > b") == ("a", "b")


def test_levels_give_paths():
    levels = [["pets", "dogs", "toys"], ["food", "tea", ""], ["food", None, None]]
    paths = [["pets > dogs > toys"], ["food > tea"], ["food"]]
    for form in (list, np.array, pd.DataFrame):
        assert paths_from_levels(form(levels)) == paths
    several = [levels[:2], [levels[2], ["", "", ""]]]
    assert paths_from_levels(np.array(several)) == [paths[0] + paths[1], paths[2]]


def test_a_later_frame_is_not_guessed_at():
    model = CRFRanker().fit(pd.DataFrame({"room": ["1", "2b"] * 4}).astype("category"), TAGS)
    assert model.predict(pd.DataFrame({"room": [1]})) == [["refund"]]
    with pytest.raises(InputError, match=r"lacks columns .* 'room'"):
        model.predict(pd.DataFrame({"hall": [1]}))
