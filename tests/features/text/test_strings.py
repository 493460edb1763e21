import numpy as np
import pytest

from crfrank.features.text.strings import Strings, batches

TEXTS = ["Käse", "", "猫が 😀", "\0", "\x7f\x80\u07ff\u0800\uffff\U00010000\U0010ffff", "", ""]


def read_back(texts):
    return [text for batch in batches(texts) for text in batch().to_list()]


@pytest.mark.parametrize("batch_length", [1, 7, 1000])
@pytest.mark.parametrize("container", [list, tuple, lambda texts: np.array(texts, object)])
def test_batches_hold_the_texts_of_any_container(container, batch_length, monkeypatch):
    monkeypatch.setattr("crfrank.features.text.strings._BATCH_LENGTH", batch_length)
    for texts in (TEXTS, [""], []):
        assert read_back(container(texts)) == texts


def test_lines_keep_every_character_but_the_line_feed():
    texts = [*TEXTS, "\r\u2028", "\ud83d\ude00", "\ufeff"]
    assert Strings.from_lines(Strings.of(texts).to_lines()).to_list() == texts
