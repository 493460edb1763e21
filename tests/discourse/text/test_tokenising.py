from unicodedata import normalize

from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.text.tokenising import LONGEST_PASSAGE, passages, tokenise

PIECES = [
    "weil",
    "wa\u0308hrend",
    "da\u00adher",
    " ",
    "  ",
    "\r\n",
    "\n\n",
    ".",
    "\u00a0",
    "😀",
    "因",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_offsets_slice_each_word_from_the_text_as_given(text):
    document = tokenise("text", text)
    sliced = [normalize("NFC", text[a:b]).replace("\u00ad", "") for a, b in document.spans]
    assert sliced == document.words
    assert "".join(sliced) == "".join(normalize("NFC", text).replace("\u00ad", "").split())


def test_sentences_end_at_stops_and_blank_lines_but_not_at_line_ends():
    document = tokenise("text", "Title\r\n\r\nIt rained,\nso we left. Then z. b. went")
    assert [document.words[start] for start in document.sentence_starts] == ["Title", "It", "Then"]


def test_a_long_paragraph_is_cut_between_sentences():
    text = "This is one sentence. " * 1000
    spans = list(passages(text))
    assert "".join(text[start:end] for start, end in spans) == text
    assert all(end - start <= LONGEST_PASSAGE and text[end - 2] == "." for start, end in spans)


def test_a_word_goes_on_after_a_hyphen_at_the_end_of_a_line():
    text = "ob-\r\nwohl Ein-\nund Ausfuhr"
    document = tokenise("text", text)
    assert (document.words[0], text[slice(*document.spans[0])]) == ("obwohl", "ob-\r\nwohl")
    assert document.words[-2:] == ["und", "Ausfuhr"]
