import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer

from crfrank.errors import InputError
from crfrank.rows.named_features import from_named_features


def as_dicts(instances):
    return [
        {name: value for name, value in zip(instances.names, row, strict=True) if value}
        for row in instances.values.toarray().tolist()
    ]


def test_follows_the_conventions_of_crfsuite():
    row = {"n": 2, "on": True, "off": False, "tense": {"main": "past", "w": ["x"]}, "s": {"b", "a"}}
    assert as_dicts(from_named_features([row, ["n", "n", "z"], []])) == [
        {"n": 2, "on": 1, "tense:main=past": 1, "tense:w:x": 1, "s:a": 1, "s:b": 1},
        {"n": 2, "z": 1},
        {},
    ]


@given(
    st.lists(st.dictionaries(st.sampled_from("abc"), st.floats(-9, 9) | st.text("xy")), max_size=5)
)
def test_agrees_with_scikit_learn(rows):
    rows = [*rows, {"a": 1.0}]
    oracle = DictVectorizer()
    expected = oracle.inverse_transform(oracle.fit_transform(rows))
    assert as_dicts(from_named_features(iter(rows))) == expected


def test_narrows_only_what_float32_holds():
    assert from_named_features([{"a": 0.5}]).values.dtype == np.float32
    assert from_named_features([{"time": 1_700_000_001}]).values[0, 0] == 1_700_000_001


def test_none_is_missing_and_keys_become_names():
    instances = from_named_features([{"a": None, 1: 2.0}, {"1": 3.0}])
    assert instances.names == ["a", "1"]
    np.testing.assert_array_equal(instances.values.toarray(), [[np.nan, 2], [0, 3]])


@pytest.mark.parametrize("row", ["word", [1.5], {"a": object()}, 3, {"a": 10**400}])
def test_refuses_what_is_no_feature(row):
    with pytest.raises(InputError, match="features are"):
        from_named_features([row])
