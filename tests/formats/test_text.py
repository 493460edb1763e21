import gzip

import pytest

ROWS = "text,labels\nhi,a\ngrößer,b\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_their_name(read, refusal, encoding):
    assert "`encoding=" in refusal("t.csv", ROWS.encode(encoding))
    assert read("t.csv", ROWS.encode(encoding), encoding=encoding).texts == ["hi", "größer"]


def test_the_line_of_a_bad_byte_is_named(refusal):
    assert refusal("t.csv", ROWS.encode("cp1252")).startswith("t.csv:3: this is not UTF-8")


def test_a_letter_or_line_end_may_straddle_blocks(read, small_blocks):
    texts = ["ö" * length for length in range(1, 70)]
    assert read("t.txt", "".join(f"__label__a {text}\r\n" for text in texts)).texts == texts


def test_a_cut_gzip_file_is_no_shorter_file(refusal):
    assert "cut short" in refusal("t.csv.gz", gzip.compress(ROWS.encode())[:-6])


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding(refusal, name):
    assert refusal("t.csv", ROWS, encoding=name) == f"`encoding={name!r}` names no text encoding"
