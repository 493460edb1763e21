import json
from copy import copy
from itertools import islice

import pytest

from crfrank import InputError, Notice
from crfrank.discourse.corpus import pieces
from crfrank.discourse.corpus.texts import Texts
from crfrank.discourse.tagger import streaming
from crfrank.discourse.tagger.streaming import tag_pieces
from crfrank.discourse.writers import writer_for
from tests.discourse.samples import invented_conllu, write_files

SENTENCE = "Cafés closed so that owls slept."


def records(tagger, file, encoding="utf-8", **options):
    lines = "".join(
        tag_pieces(
            tagger, Texts(file, encoding=encoding).pieces(), writer_for("jsonl").render, **options
        )
    )
    return list(map(json.loads, lines.splitlines()))


@pytest.mark.parametrize("between", ["\n\n", "\r\n\r\n", " ", "\r\n", " \u00a0\t"])
def test_offsets_hold_across_pieces(tagger, tmp_path, monkeypatch, between):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 1000)
    text = between.join([SENTENCE.replace("é", "e\u0301")] * 400)
    found = records(tagger, write_files(tmp_path, {"a.txt": "\ufeff" + text}) / "a.txt")
    assert [text[start:end] for r in found for start, end in r["spans"]] == ["so that"] * 400


def test_a_long_conllu_document_is_tagged_as_if_whole(tagger, tmp_path, monkeypatch):
    content = invented_conllu(marked=False).replace("# newdoc", "# part")
    file = write_files(tmp_path, {"a.txt": content}) / "a.txt"
    whole = records(tagger, file)
    monkeypatch.setattr(pieces, "PIECE_TOKENS", 20)
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 300)
    assert len(whole) == 32
    assert records(tagger, file) == whole


def test_input_is_read_only_as_far_as_output_is_taken(tagger, tmp_path, monkeypatch):
    for module in (pieces, streaming):
        monkeypatch.setattr(module, "PIECE_CHARACTERS", 300)
    file = write_files(tmp_path, {"a.conllu": invented_conllu(50) + "1\tcut short\n"}) / "a.conllu"
    parts = tag_pieces(tagger, Texts([file]).pieces(), writer_for("jsonl").render)
    assert "so that" in next(parts)
    with pytest.raises(InputError, match=r"a\.conllu:\d+: CoNLL-U has 10 columns"):
        list(parts)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(tagger, tmp_path, encoding):
    file = write_files(tmp_path, {"a.txt": SENTENCE.encode(encoding)}) / "a.txt"
    with pytest.raises(InputError, match="encoding"):
        records(tagger, file)
    assert records(tagger, file, encoding=encoding)[0]["spans"] == [[13, 20]]


def test_the_lock_file_of_a_text_that_is_open_in_word_is_passed_over(tmp_path):
    write_files(tmp_path, {"a.txt": SENTENCE, "~$a.txt": "\0"})
    assert Texts(tmp_path).files == [tmp_path / "a.txt"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n  "])
def test_a_word_broken_at_a_soft_hyphen_is_whole(tagger, tmp_path, line_end):
    connective = f"sin\u00ad{line_end}ce"
    text = f"Cafés closed {connective} owls slept."
    (found,) = records(tagger, write_files(tmp_path, {"a.txt": text}) / "a.txt")
    assert [text[start:end] for start, end in found["spans"]] == [connective]


def test_no_piece_ends_within_a_marked_connective(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_TOKENS", 1)
    marks = {"If": "Conn=B-conn", "then": "Conn=B-conn|ConnContinues=1"}
    content = "".join(f"1\t{word}" + "\t_" * 7 + f"\t{mark}\n\n" for word, mark in marks.items())
    file = write_files(tmp_path, {"a.conllu": content}) / "a.conllu"
    assert [r["connective"] for r in records(tagger, file, keep_connectives=True)] == ["If then"]


def test_an_unparsed_sentence_past_the_limit_is_refused_with_its_line(tagger, tmp_path):
    words = ["Owls", "slept", ".", *["so"] * 10_001]
    content = "".join(f"{n}\t{word}" + "\t_" * 8 + "\n" for n, word in enumerate(words, 1))
    with pytest.raises(InputError, match=r"a\.tok:4: 10,001 is past the limit"):
        records(tagger, write_files(tmp_path, {"a.tok": content}) / "a.tok")


@pytest.mark.parametrize(
    "sentence",
    [
        "O comboio saiu tarde , mas se for preciso as pessoas esperam na estação até à noite . "
        "Depois cada um volta para casa , onde ainda se fala muito tempo sobre este atraso .",
        "Поезд опоздал , но все пассажиры терпеливо ждали его на станции до самого вечера .",
    ],
)
def test_text_in_a_language_without_a_model_is_refused_however_it_comes(tagger, tmp_path, sentence):
    english = copy(tagger)
    english.parser = None
    text = f"{sentence} " * 20
    tokens = "".join(f"{n}\t{w}" + "\t_" * 8 + "\n" for n, w in enumerate(text.split(), 1))
    write_files(tmp_path, {"a.txt": text, "a.conllu": tokens})
    for name in ("a.txt", "a.conllu"):
        with pytest.raises(InputError, match=f"{name}: this text seems to be in another language"):
            records(english, tmp_path / name)
    with pytest.raises(InputError, match='`parser="none"` tags it all the same'):
        english.tag_text(text)
    assert tagger.tag_text(text).words


def test_an_interrupted_run_resumes_and_leaves_nothing_behind(tagger, tmp_path, monkeypatch):
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path))
    monkeypatch.setattr(streaming, "PIECE_CHARACTERS", 1)
    folder = write_files(tmp_path / "texts", {f"{n}.txt": f"{SENTENCE} No. {n}" for n in range(6)})
    rendered = []

    def render(piece):
        rendered.append(piece.document.text[-1])
        return piece.document.text

    def run(job="same"):
        rendered.clear()
        return tag_pieces(tagger, Texts(folder).pieces(), render, job=job)

    list(islice(run(), 4))
    assert len(list(run("other"))) == len(rendered) == 6
    (folder / "2.txt").write_text("Changed to x")
    with pytest.warns(Notice, match="resuming"):
        assert [text[-1] for text in run()] == list("01x345")
    assert rendered == list("0x45")
    assert b"No. 3" not in (tmp_path / "cache.sqlite").read_bytes()


def test_short_rows_in_another_language_are_refused_together(tagger, tmp_path):
    english = copy(tagger)
    english.parser = None
    rows = "text\n" + "Er blieb zu Hause und sie ist nicht mit dem Zug gefahren.\n" * 20
    with pytest.raises(InputError, match="seems to be German"):
        records(english, write_files(tmp_path, {"a.csv": rows}) / "a.csv")
