import sys
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crfrank.features.text.strings import Strings
from crfrank.features.text.tokens import tokenise
from tests.features.text.plain_text import PROSE, any_text, plain_tokens


def assert_plain_tokens(texts):
    expected = ["", *(token for text in texts for token in [*plain_tokens(text), ""])]
    assert tokenise(Strings.of(texts)).to_list() == expected


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don’t GO!!", ["don't", "go", "!", "!"]),
        ("wa\u0308hrend 'so'", ["während", "'", "so", "'"]),
        ("ok😀 猫が", ["ok", "😀", "猫", "が"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("ΣΟΦΟΣ İz", ["σοφος", "i\u0307z"]),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(Strings.of([text])).to_list() == ["", *tokens, ""]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(any_text, max_size=4))
@example(PROSE)
@example(["it'", "s", "e", "\u0301", "ΑΣ", "Α"])
def test_any_texts_have_the_plain_tokens(texts):
    assert_plain_tokens(texts)


def test_every_character_has_the_plain_tokens_alone_and_in_a_word():
    characters = map(chr, range(sys.maxunicode + 1))
    assigned = [c for c in characters if unicodedata.category(c) not in ("Cn", "Co")]
    assert_plain_tokens([f"{c} a{c}'{c}" for c in assigned])


def test_whatever_composes_does_so():
    characters = "".join(map(chr, range(0x30000)))
    composed = [c for c in characters if not unicodedata.is_normalized("NFD", c)]
    parts = [unicodedata.normalize("NFD", c) for c in composed]
    assert_plain_tokens(parts + [unicodedata.normalize("NFC", p[:-1]) + p[-1] for p in parts])
