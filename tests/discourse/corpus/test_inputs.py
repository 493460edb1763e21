import pytest

from crfrank import InputError, Notice
from crfrank.discourse.corpus.inputs import format_by_start
from crfrank.discourse.corpus.texts import Texts
from tests.discourse.samples import write_files

TEI = "<TEI><teiHeader/><text><body><p>So it goes.</p></body></text></TEI>"


@pytest.mark.parametrize(
    ("name", "head", "kind"),
    [
        ("a.rels", "anything", "relations"),
        ("-", "doc\tunit1_toks\tunit2_toks\n", "relations"),
        ("-", '["So it goes.", "And on."]', "JSON"),
        ("a.txt", '<?xml version="1.0"?>', "markup"),
        ("-", "<!DOCTYPE html>\n<p>\nSo\nit\n</p>", "markup"),
        ("a.txt", "T1\tConnective 0 2\tSo", "stand-off"),
        ("a.txt", "( (S (NP (PRP It))", "treebank"),
    ],
)
def test_other_formats_are_not_read_as_prose(name, head, kind):
    with pytest.raises(InputError, match=f'{kind}.*format="text"'):
        format_by_start(name, head)


@pytest.mark.parametrize(
    ("head", "format"),
    [
        *[
            (head, "text")
            for head in ['"Yes", "no", she said.', "[1] So it goes.", "{sic} it goes"]
        ],
        *[
            (head, "text")
            for head in ["(So (it) goes)", "<3", "So\nit\ngoes", "A\tSo it goes.\nB\tOh no."]
        ],
        ('\n[\n  {\n    "a \\" b" : 1', "table"),
        (f'<?xml version="1.0"?>\n<!-- a -->{TEI}', "tei"),
        ("So\tRB\tso\nit\tPP\tit\n", "vertical"),
        ('<?xml version="1.0"?>\n<text id="a">\nSo\nit\n</text>', "vertical"),
        ("1\r\n00:00:01,000 --> 00:00:03,000\r\nSo", "srt"),
        ("WEBVTT\n", "vtt"),
        ("0:00:01.000,0:00:03.000\nSo", "sbv"),
    ],
)
def test_the_start_shows_the_format(head, format):
    assert format_by_start("a.txt", head) == format


def test_a_folder_gives_its_texts_in_order_and_names_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["b/c.conllu.gz", "a.TXT", ".git/x", "~$a.txt", "picture.png", "README.md", "LICENSE"]
    write_files(
        tmp_path, dict.fromkeys([*names, "counts.csv"], "") | {"d.xml": TEI, "e.xml": "<a/>"}
    )
    with pytest.warns(
        Notice, match="'LICENSE', 'README.md', 'counts.csv', 'e.xml', 'picture.png'$"
    ):
        assert list(map(str, Texts([".", "a.TXT"]).files)) == ["a.TXT", "b/c.conllu.gz", "d.xml"]


def test_a_folder_of_tables_is_read_but_for_its_metadata(tmp_path):
    write_files(tmp_path, {"a.jsonl": '{"text": "So."}', "metadata.csv": "file,genre\na,news"})
    with pytest.warns(Notice, match="taking attributes from"):
        (piece,) = Texts(tmp_path).pieces()
    assert (piece.document.text, piece.document.attributes) == ("So.", {"genre": "news"})
