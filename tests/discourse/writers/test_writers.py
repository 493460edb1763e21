import csv
import io
import re
import unicodedata
from contextlib import redirect_stdout
from dataclasses import replace

import lxml.html
import pytest

from crfrank import load_corpus
from crfrank.discourse.corpus.pieces import Piece, read_pieces
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.texts import Texts
from crfrank.discourse.tagger.streaming import tag_pieces
from crfrank.discourse.text.document import Relation
from crfrank.discourse.text.tokenising import tokenise
from crfrank.discourse.writers import writer_for
from tests.discourse.samples import CAUSE, invented_conllu, write_files

TOKENS = CorpusOptions(parser="none")


def written(to, *pieces, senses=()):
    writer = writer_for(to, senses)
    with redirect_stdout(io.StringIO()) as stream:
        writer.save(map(writer.render, pieces), None, [piece.file for piece in pieces])
    return stream.getvalue()


def with_relations(piece, *relations):
    return piece._replace(document=replace(piece.document, relations=relations))


def row(number, form, misc="_"):
    return "\t".join([number, form, *"_______", misc])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_conllu_changes_only_the_marks(tmp_path, end):
    kept = ["# newdoc", row("1-2", "Im"), row("1", "In"), row("2", "dem"), row("2.1", "ist")]
    before = [*kept, row("3", "Haus", "Conn=B-conn|ConnProb=1"), row("4", "aber", "Gloss=but")]
    after = [*kept, row("3", "Haus", "Conn=O"), f"{before[-1]}|Conn=B-conn|ConnProb=0.7500"]
    folder = write_files(tmp_path, {"a.conllu": end.join([*before, "", ""])})
    (piece,) = read_pieces(folder / "a.conllu")
    output = written("conllu", with_relations(piece, Relation((3,), probability=0.75)))
    assert output == end.join([*after, "", ""])


@pytest.mark.parametrize("ending", ["", "\n"])
def test_two_files_do_not_run_into_one_sentence(tmp_path, ending):
    (piece,) = read_pieces(
        write_files(tmp_path, {"a.conllu": row("1", "so") + ending}) / "a.conllu"
    )
    assert written("conllu", piece, piece) == (row("1", "so") + "\n\n") * 2


def test_tagged_conllu_is_the_corpus_again(tagger, tmp_path):
    write_files(
        tmp_path, {"in": invented_conllu(2, 1, False), "gold.conllu": invented_conllu(2, 1)}
    )
    output = "".join(
        tag_pieces(tagger, Texts([tmp_path / "in"]).pieces(), writer_for("conllu").render)
    )
    write_files(tmp_path, {"out.conllu": output})
    tagged, gold = (load_corpus(tmp_path / name) for name in ("out.conllu", "gold.conllu"))
    assert [d.relations for d in tagged] == [d.relations for d in gold]


@pytest.fixture
def piece():
    document = tokenise("<i>a.txt", "=1+1 <b>&amp; if it rains,\nthen go. So.")
    senses = (CAUSE, 'Own|a=b.<u>"50%"')
    return with_relations(Piece("=a.txt", document, 0), Relation((10, 14), senses, probability=0.9))


def test_raw_text_as_conllu_is_read_back(piece, tmp_path):
    (read,) = load_corpus(write_files(tmp_path, {"a.conllu": written("conllu", piece)}), TOKENS)
    assert read.text == piece.document.text.replace("\n", " ")
    assert read.sentence_starts == piece.document.sentence_starts
    assert read.relations == [replace(piece.document.relations[0], probability=None)]


def test_csv_holds_no_formula(piece):
    (record,) = csv.DictReader(io.StringIO(written("csv", piece).removeprefix("\ufeff")))
    assert (record["file"], record["connective"]) == ("'=a.txt", "if … then")
    assert record["sentence"] == "'=1+1 <b>&amp; if it rains, then go."


def test_the_page_shows_the_text_as_it_is(piece):
    page = lxml.html.fromstring(written("html", piece))
    assert page.find(".//h2").text == "<i>a.txt"
    assert page.find(".//div").text_content() == piece.document.text
    assert [mark.text for mark in page.findall(".//div//mark")] == ["if", "then"]
    assert page.find(".//div//mark").get("data-senses") == 'Reason + <u>"50%"'


def test_the_page_links_each_connective_to_its_arguments_and_senses():
    document = tokenise("a", "He ate before he left. But after it rang, he slept. Owls hoot.")
    before, after = (f"Temporal.Asynchronous.{leaf}" for leaf in ("Precedence", "Succession"))
    relations = [
        Relation((2,), (before,), (0, 1), (3, 4), 0.9, 0.9),
        Relation((6,), ("Comparison.Concession.Arg2-as-denier",), (0, 1, 2, 3, 4), (7, 8, 9, 11)),
        Relation((7,), (after,), (11, 12), (8, 9), 0.9, 0.5),
    ]
    piece = with_relations(Piece("a", document, 0), *relations)
    page = lxml.html.fromstring(written("html", piece, senses=[before, after, CAUSE]))

    def text_of(name):
        return "".join(element.text_content() for element in page.find_class(name))

    assert [text_of("a1"), text_of("b1")] == ["He ate before he left", "after it ranghe"]
    assert [text_of("c2"), text_of("a2"), text_of("b2")] == ["after", "he slept", "it rang"]
    labels = [mark.get("data-senses") for mark in page.iter("mark")]
    assert labels == ["Precedence", "Concession", "Succession"]
    assert text_of("doubtful") == "after"
    choices = {option.text: option.get("value") for option in page.iter("option")}
    for choice, words in {"Temporal (2)": ["before", "after"], f"{after} (1)": ["after"]}.items():
        passage, *marks = page.find_class(choices[choice])
        assert [mark.text for mark in marks] == words and "Owls" not in passage.text_content()
    assert "all (3)" in choices and not any("Contingency" in choice for choice in choices)


def test_a_passage_of_many_relations_brings_rules_for_all():
    document = tokenise("a", "go and " * 40)
    relations = [Relation((n,), (), (n - 1,)) for n in range(1, 80, 2)]
    page = written("html", with_relations(Piece("a", document, 0), *relations))
    assert set(re.findall(r"\.c(\d+):hover", page)) == set(map(str, range(40)))


@pytest.mark.parametrize("to", ["jsonl", "conllu", "csv", "html"])
def test_no_control_character_is_passed_through(to):
    document = tokenise("a\x1b[2J\x9b.txt", "So\x1b[31m \x07\x7f\x9b it\x0cgoes.")
    piece = with_relations(Piece(document.name, document, 0), Relation((0, 1), ("A\x9b",)))
    assert {c for c in written(to, piece) if unicodedata.category(c) == "Cc"} <= set("\t\r\n")


def test_csv_starts_with_one_byte_order_mark(piece):
    assert written("csv", piece, piece).rfind("\ufeff") == 0


def test_sentences_of_raw_text_have_distinct_ids_and_keep_their_paragraphs(
    tagger, tmp_path, monkeypatch
):
    monkeypatch.setattr("crfrank.discourse.corpus.pieces.PIECE_CHARACTERS", 3000)
    text = "Owls slept. " * 900 + "\r\n\r\nBells rang."
    files = [write_files(tmp_path, {name: text}) / name for name in ("a b.txt", "a_b.txt")]
    output = "".join(tag_pieces(tagger, Texts(files).pieces(), writer_for("conllu").render))
    assert len(set(re.findall(r"^# sent_id = ([^\s/]+)$", output, re.MULTILINE))) == 2 * 901
    (read, *_) = read_pieces(write_files(tmp_path, {"out.conllu": output}) / "out.conllu")
    assert [n for n in range(901) if read.document.opens_paragraph(n)] == [0, 900]


def test_a_token_of_white_space_keeps_its_line_and_is_no_word(tmp_path):
    words = ["She/2", "left/0", " /2", "because/6", "it/6", "rained/3"]
    lines = [
        "\t".join([str(n), form, *"____", head, "dep", "_", "SpaceAfter=No" if n == 3 else "_"])
        for n, (form, head) in enumerate((word.split("/") for word in words), 1)
    ]
    (piece,) = read_pieces(write_files(tmp_path, {"a.conllu": "\n".join(lines)}) / "a.conllu")
    document = piece.document
    assert (document.text, document.heads) == ("She left  because it rained", [1, -1, 4, 4, 1])
    assert document.quote((2,)) == "because"
    lines[3] = lines[3].removesuffix("_") + "Conn=B-conn"
    assert written("conllu", with_relations(piece, Relation((2,)))) == "\n".join(lines) + "\n\n"
