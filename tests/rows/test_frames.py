"""Data with gaps, as pandas hands them over."""

import numpy as np
import pandas as pd
import pytest

from crfrank import CRFRanker
from crfrank.errors import InputError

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


@pytest.mark.parametrize(
    ("y", "advice"),
    [([np.nan, *TAGS[1:]], "an empty list"), (list(map(str, TAGS)), "literal_eval")],
)
def test_labels_straight_from_a_csv_file_get_advice(y, advice):
    with pytest.raises(InputError, match=advice):
        CRFRanker().fit(TEXTS, pd.Series(y))
