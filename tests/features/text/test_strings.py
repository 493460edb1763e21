import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crfrank.features.text.strings import Strings, batches

TEXTS = ["Käse", "", "猫が 😀", "\0", "\x7f\x80\u07ff\u0800\uffff\U00010000\U0010ffff", "", ""]


def read_back(texts):
    return [text for batch in batches(texts) for text in batch().to_list()]


@pytest.mark.parametrize("batch_length", [1, 7, 1000])
@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        lambda texts: np.array(texts, object),
        lambda texts: pa.array(texts, pa.string()),
        lambda texts: pa.array(texts, pa.large_string()),
        lambda texts: pa.array(texts, pa.string()).dictionary_encode(),
        lambda texts: pa.array(["before", *texts, "after"])[1:-1],
        lambda texts: pa.array([text or None for text in texts], pa.string()),
        lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.string()),
    ],
)
def test_batches_hold_the_texts_of_any_container(container, batch_length, monkeypatch):
    monkeypatch.setattr("crfrank.features.text.strings._BATCH_LENGTH", batch_length)
    for texts in (TEXTS, [""], []):
        assert read_back(container(texts)) == texts


@settings(deadline=None, derandomize=True)
@given(st.lists(st.text()))
def test_arrows_utf8_is_decoded(texts):
    assert read_back(pa.array(texts, pa.string())) == texts


def test_invalid_utf8_never_reaches_the_kernel():
    with pytest.raises(ValueError, match="UTF8"):
        read_back(pa.array([b"\x80\xf7\xbf\xbf\xbf"]).view(pa.string()))


def test_lines_keep_every_character_but_the_line_feed():
    texts = [*TEXTS, "\r\u2028", "\ud83d\ude00", "\ufeff"]
    assert Strings.from_lines(Strings.of(texts).to_lines()).to_list() == texts
