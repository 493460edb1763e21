import csv
import io
from dataclasses import replace

import lxml.html
import pytest

from crfrank import load_corpus
from crfrank.discourse.readers.options import CorpusOptions
from crfrank.discourse.streaming import Piece, read_pieces, tag_files
from crfrank.discourse.text.document import Relation
from crfrank.discourse.text.tokenising import tokenise
from crfrank.discourse.writers import WRITERS
from tests.discourse.samples import CAUSE, invented_conllu, write_files

TOKENS = CorpusOptions(parser="none")


def written(to, *pieces):
    stream = io.StringIO()
    WRITERS[to].write(stream, map(WRITERS[to].render, pieces))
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
    output = "".join(tag_files(tagger, [tmp_path / "in"], WRITERS["conllu"].render))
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
    (record,) = csv.DictReader(io.StringIO(written("csv", piece)))
    assert (record["file"], record["connective"]) == ("'=a.txt", "if … then")
    assert record["sentence"] == "'=1+1 <b>&amp; if it rains, then go."


def test_the_page_shows_the_text_as_it_is(piece):
    page = lxml.html.fromstring(written("html", piece))
    assert page.find(".//h2").text == "<i>a.txt"
    assert page.find(".//div").text_content() == piece.document.text
    assert [mark.text for mark in page.findall(".//div/*")] == ["if", "then"]
    assert page.find(".//div/mark").get("data-senses") == 'Cause + <u>"50%"'
