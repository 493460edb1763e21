import pytest

from crfrank.formats.recognise import format_by_content
from crfrank.rows.schema import Mode, ReadOptions, Schema

TEXT_MODEL = Schema("csv", {"message": "text", "tags": "labels"})


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ('{"labels": []}', "jsonl"),
        ("% about\n@Relation r", "arff"),
        ("2 3 4\n1,2 0:1\n3", "svmlight"),
        ("words __label__a", "fasttext"),
        ("A\tw=a\tb\nB\tw=b\tc", "crfsuite"),
        ("A\tsubject\nB\tx\ty\tz\nB\tx\ty\tz", "crfsuite"),
        ("text\tlabels\nat 12:30\ta\nshort", "tsv"),
        ("Export: March\ntext\tlabels\nhi\ta", "tsv"),
        ("time,labels\n12:30,a\n13:45,b", "csv"),
        ("labels,time\na,12:30\nb,13:45", "csv"),
        ("labels,text\na, 12:30 it is\nb, 1:0 for us", "csv"),
    ],
)
def test_formats_are_known_by_their_content(text, format):
    assert format_by_content(text.splitlines(), ReadOptions()) == format


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("Hello, I cannot log in\nrefund", "fasttext"),
        ("refund", "fasttext"),
        ("Message\nI cannot log in", "csv"),
        ("key,utterance\n1,I cannot log in", "csv"),
    ],
)
def test_a_model_of_text_also_takes_plain_lines(text, format):
    assert (
        format_by_content(text.splitlines(), ReadOptions(mode=Mode.LATER, trained=TEXT_MODEL))
        == format
    )
