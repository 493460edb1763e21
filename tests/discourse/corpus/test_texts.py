"""Each format of texts gives its running text and its attributes, and nothing else."""

import gzip
import io
import json
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from crfrank import InputError, Notice
from crfrank.discourse.corpus import pieces
from crfrank.discourse.corpus.texts import Texts
from crfrank.discourse.text.tokenising import count_words
from crfrank.formats.tables.writing import write_sheet
from tests.discourse.samples import write_files

FIRST, SECOND = "Obwohl die Preise steigen, kaufen die Leute mehr.", "Er blieb, weil es regnete."


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, content=None, **options):
        if content is not None:
            write_files(tmp_path, {name: content})
        return [piece.document for piece in Texts(name, **options).pieces()]

    return read


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_a_table_has_a_text_in_each_row(read, ending):
    header, rows = ["ID", "year", "article"], [[1, 2015, FIRST], [2, None, SECOND]]
    table = pa.Table.from_pylist([dict(zip(header, row, strict=True)) for row in rows])
    if ending == "parquet":
        parquet.write_table(table, "a.parquet")
    elif ending == "jsonl":
        write_files(Path(), {"a.jsonl": "\n".join(map(json.dumps, table.to_pylist()))})
    else:
        write_sheet(f"a.{ending}", header, rows, ending)
    found = [(d.name, d.text, d.attributes) for d in read(f"a.{ending}")]
    assert found == [("1", FIRST, {"year": "2015"}), ("2", SECOND, {})]


def test_the_text_column_is_never_a_guess_between_two(read):
    with pytest.raises(InputError, match=r"a\.csv: name the column of the texts with `text=`"):
        read("a.csv", f'lead,story\n"{FIRST}","{SECOND}"\n')
    assert [(d.name, d.text) for d in read("a.csv", text="Story")] == [("a.csv:2", SECOND)]
    with pytest.raises(InputError, match="no column is named 'body'"):
        read("a.csv", text="body")


def test_rows_with_one_id_are_one_document(read):
    read("a.csv", "id,text\na,\na,One.\na,Two.\nb,Three.\na,Four.\n")
    found = [(p.document.name, p.offset) for p in Texts("a.csv").pieces()]
    assert found == [("a", 0), ("a", 6), ("b", 0), ("a#2", 0)]


def test_objects_give_attributes_and_tokens_a_text(read):
    row = {"text": ["Er", "kam"], "year": 1890, "meta": {"genre": "novel", "year": 2020}}
    (document,) = read("a.jsonl", json.dumps(row))
    assert document.text == "Er kam"
    assert document.attributes == {"year": "1890", "genre": "novel", "meta.year": "2020"}
    assert read("pandas.csv", ",text,genre\n0,So.,news\n")[0].attributes == {"genre": "news"}


def test_a_table_in_a_pipe_needs_its_column_or_format(read, monkeypatch):
    def pipe():
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"text": "So."}\n')))

    pipe()
    with pytest.raises(InputError, match='format="table"'):
        read("-")
    pipe()
    assert [document.text for document in read("-", text="text")] == ["So."]


TEI = """<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE TEI SYSTEM "tei.dtd">
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="de"><teiHeader><fileDesc>
<titleStmt><title>Probe</title><author><surname>Muster</surname><forename>Eva</forename></author>
</titleStmt><publicationStmt><date>2020</date></publicationStmt>
<sourceDesc><bibl type="firstEdition"><date when="1890-05">Mai</date></bibl></sourceDesc></fileDesc>
<profileDesc><textDesc><size key="short"/></textDesc></profileDesc></teiHeader>
<text><front><p>Titel</p></front><body><head>Eins</head>
<p>Er <!-- so -->bl<hi>ie</hi>b,<note>wenn</note> <choice><sic>wiel</sic><corr>weil</corr></choice>
es reg-<lb/>
nete, w&auml;h
<lb break="no"/>rend Ein-<lb/>und Ausg\xe4nge<lb/>zu waren.</p>
<sp><speaker>A</speaker><lg><l>so</l><l>dass</l></lg></sp>
<p><s><w>Er</w><w>ging</w><pc>.</pc></s></p></body></text></TEI>"""


@pytest.mark.parametrize("name", ["a.xml", "a.xml.gz"])
def test_tei_gives_running_text_and_the_header_s_facts(read, name):
    content = TEI.encode("latin-1")
    (document,) = read(name, gzip.compress(content) if name.endswith("gz") else content)
    sentence = "Er blieb, weil es regnete, während Ein- und Ausgänge zu waren."
    assert document.text.split("\n\n") == ["Eins", sentence, "so dass", "Er ging."]
    facts = {"title": "Probe", "author": "Muster Eva", "date": "1890-05", "year": "1890"}
    assert document.attributes == facts | {"language": "de", "size": "short"}


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<w>weil</w><name><w>New</w><w>York</w></name><w>rief</w>", "weil New York rief"),
        ('<w join="right">kam</w>\n <pc>,</pc> <w><w>so</w><w>dass</w></w>', "kam, sodass"),
        ("<seg>Er kam</seg><seg>denn</seg> <seg>e</seg>s", "Er kam denn es"),
        ("<app><rdg>a</rdg><lem>b</lem></app> <app><rdg>c</rdg><rdg>d</rdg></app>", "b c"),
        ("ob- <lb/>wohl al-<lb/>ſo", "obwohl alſo"),
        ("<byline>von X</byline><dateline>Ort</dateline>", "von X\n\nOrt"),
    ],
)
def test_tei_s_markup_neither_joins_nor_divides_words(read, body, text):
    assert read("a.xml", f"<TEI><text><body>{body}</body></text></TEI>")[0].text == text


def test_a_tei_corpus_has_several_texts_and_broken_xml_a_line(read):
    one = "<TEI {}><text><body><p>So.</p></body></text></TEI>"
    both = "<teiCorpus>" + one.format('xml:id="x"') + one.format("") + "</teiCorpus>"
    assert [document.name for document in read("a.xml", both)] == ["x", "a.xml:2"]
    with pytest.raises(InputError, match=r"a\.xml:2: this is not well-formed"):
        read("a.xml", "<TEI>\n<text></TEI>")


def test_a_vertical_file_keeps_its_tokens_sentences_and_attributes(read, monkeypatch):
    lines = [
        '<text id="a" genre="R&amp;D">',
        "<p>",
        "<s>",
        "Er\tPPER\ter",
        "ging",
        "<g/>",
        "!",
        "!",
    ]
    lines += [
        "</s>",
        "<s>",
        "&lt;\t$(\t<",
        "</s>",
        "</p>",
        "</text>",
        "<text year=1890>",
        "So",
        "</text>",
    ]
    first, second = read("a.vrt", "\r\n".join(lines))
    assert (first.name, first.text, first.attributes) == ("a", "Er ging! ! <", {"genre": "R&D"})
    assert (first.words, first.sentence_starts) == (["Er", "ging", "!", "!", "<"], [0, 4])
    assert (second.name, second.attributes) == ("a.vrt:2", {"year": "1890"})
    monkeypatch.setattr(pieces, "PIECE_TOKENS", 2)
    assert [piece.offset for piece in Texts("a.vrt").pieces()] == [0, 11, 0]


@pytest.mark.parametrize(
    "layout",
    [
        '<story id="{}" genre="{}">|<s>|Er\tP|kam\tV|</s>|</story>',
        "<text>|<text_id {}>|<text_genre {}>|Er\tP|kam\tV|</text_genre>|</text_id>|</text>",
        '<text id="{}" genre="{}">|<s>|1\tEr\tP|2\tkam\tV|</s>|</text>',
    ],
    ids=["another tag", "decoded by CWB", "numbered"],
)
def test_layouts_of_vertical_files(read, layout):
    texts = [layout.format("a", "news"), layout.format("a", "poem")]
    found = read("a.vrt", "|".join(['<corpus name="c">', *texts, "</corpus>"]).replace("|", "\n"))
    assert [(d.name, d.text, d.attributes) for d in found] == [
        ("a", "Er kam", {"genre": "news"}),
        ("a#2", "Er kam", {"genre": "poem", "id": "a"}),
    ]


def test_tags_after_spaces_are_not_taken_for_words(read):
    with pytest.raises(InputError, match="tabs between its columns"):
        read("a.tt", "Er PPER er\nkam VVFIN kommen\n")


def test_treetagger_s_sentences_end_at_full_stops(read):
    words = ["Dr.", "Lang", "kam", ".", "Er", "ging", "!", ")", "So"]
    (document,) = read("a.txt", "".join(f"{word}\tXY\t<unknown>\n" for word in words))
    assert (document.words, document.sentence_starts) == (words, [0, 4, 8])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", "\ufeff\n1 \r\n00:00:01,000 --> 00:00:03,000\r\n"
         "{\\an8}We <i>stayed</i> as\r\n\r\n"
         "2\r\n00:00:03,000 --> 00:00:05,000\r\nlong as\r\n1 & 2."),
        ("a.vtt", "WEBVTT\nKind: captions\n\nNOTE so\n\nintro\n00:01.000 --> 00:03.000 line:0\n"
         "<v Al>We stayed as\n\nnext\n00:03.000 --> 00:05.000\nlong as 1 &amp; 2.\n"),
        ("scrolling.vtt", "WEBVTT\n\n00:01.000 --> 00:03.000\nWe<00:00:02.000><c> stayed as</c>\n\n"
         "00:03.000 --> 00:05.000\nWe stayed as\nlong as 1 &amp; 2.\n"),
        ("a.sbv", "0:00:01.000,0:00:03.000\nWe stayed[br]as\n\n"
         "0:00:03.000,0:00:05.000\nlong as 1 & 2.\n"),
    ],
)  # fmt: skip
def test_subtitles_are_running_text(read, name, content):
    (document,) = read(name, content)
    assert document.text.replace("\n", " ") == "We stayed as long as 1 & 2."


def test_metadata_finds_files_by_the_end_of_their_path(read, tmp_path):
    names = ["t/news/1.txt", "t/novels/1.txt", "t/b.txt", "t/c.txt"]
    write_files(tmp_path, dict.fromkeys(names, "So."))
    write_files(
        tmp_path, {"m.csv": "genre;File\nnews;news\\1.txt\nnovel;./t/novels/1.txt\npoem;b\n"}
    )
    with pytest.warns(Notice, match=r"m\.csv has no row for .t/c\.txt"):
        genres = [d.attributes.get("genre") for d in read("t", metadata="m.csv")]
    assert genres == ["poem", None, "news", "novel"]


@pytest.mark.parametrize(
    "table",
    [
        "genre,Dateiname\nnews,a.txt\npoem,b.txt",
        "genre,file\nnews,C:\\old\\a.txt\npoem,C:\\old\\x\\b.txt",
    ],
)
def test_metadata_is_matched_by_the_column_that_names_the_files(read, tmp_path, table):
    write_files(tmp_path, {"t/a.txt": "So.", "t/x/b.txt": "So.", "m.csv": table})
    found = [document.attributes for document in read("t", metadata="m.csv")]
    assert found == [{"genre": "news"}, {"genre": "poem"}]


def test_a_row_for_one_folder_is_not_taken_for_another(read, tmp_path):
    write_files(tmp_path, {"t/x/1.txt": "So.", "t/y/1.txt": "So.", "m.csv": "file,n\nx/1.txt,7"})
    with pytest.warns(Notice, match="has no row for"):
        assert [d.attributes for d in read("t", metadata="m.csv")] == [{"n": "7"}, {}]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("1.txt,a", "may be .* or .*: add its folder"), ("b,a\nb,c", "m.csv:3: 'b' has")],
)
def test_ambiguous_metadata_is_refused(read, tmp_path, rows, cause):
    write_files(tmp_path, {"t/x/1.txt": "So.", "t/y/1.txt": "So.", "m.csv": f"file,genre\n{rows}"})
    with pytest.raises(InputError, match=cause):
        read("t", metadata="m.csv")


def test_words_do_not_depend_on_tokens():
    assert count_words("„Z.B. don't—so-called 3,5 % … sin\u00ad\nce 因为") == 7
