"""`count` and `concordance` tell their arguments apart, and pass their options on."""

import warnings
from pathlib import Path

import pytest

from crfrank import train_tagger
from tests.discourse.samples import CAUSE, invented_conllu, write_files

CAFES, OWLS = "Cafés closed so that owls slept. ", "Owls left and bells rang. "


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    texts = {f"and/{n}.txt": (CAFES * (n + 1) + OWLS).encode("cp1252") for n in range(4)}
    about = "file,genre,author\n0,news,a\n1,news,b\n2,novel,c\n3,novel,c\n"
    write_files(folder, {**texts, "about.csv": about, "train.conllu": invented_conllu(6)})
    with warnings.catch_warnings(action="ignore"):
        train_tagger(folder / "train.conllu", parser="none", lexicon="none").save(folder / "m")
    return folder


@pytest.fixture
def connectives(run, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def connectives(line, status=0):
        done = run("connectives", *line.split(), "--metadata", "about.csv", "--encoding", "cp1252")
        assert done.status == status, done.err
        return " ".join((done.err if status else done.out).split())

    return connectives


def test_groups_are_crossed_compared_and_taken_by_author(connectives):
    assert f"{CAUSE} so that novel 52 7" in connectives("count m and --by genre --cross")
    assert f"{CAUSE} news novel 107.143 134.615 0.796" in connectives(
        "count m and --by genre --compare"
    )
    assert f"{CAUSE} novel news" in connectives("count m and --by genre --reference news")
    assert "two documents" in connectives("count m and --by genre --compare --unit author", 1)


def test_a_table_from_tag_and_a_sample_stay_utf_8_beside_other_texts(connectives):
    connectives("tag m and -o tagged.csv")
    assert f"{CAUSE} news 28 3" in connectives("count tagged.csv --by genre")
    connectives("concordance and and -o uses.csv")  # the folder is called like the word
    Path("uses.csv").write_text(
        Path("uses.csv").read_text("utf-8").replace(",?,", ",none,"), "utf-8"
    )
    assert "and news 28 2 2 0.000" in connectives("count m and --by genre --checked uses.csv")
    assert "also an input" in connectives("count m and --checked uses.csv -o uses.csv", 1)
    assert (
        connectives("concordance tagged.csv --sense Cause --where genre=novel").count("so that,")
        == 7
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("count and", "name a model before it"),
        ("count m", "name the texts after the model"),
        ("count train.conllu --reparse", "need a model"),
        ("count m and -o about.csv", "also an input"),
        ("concordance and --sense Cause", "give --model"),
    ],
)
def test_mistakes_get_a_message(connectives, line, message):
    assert message in connectives(line, 1)
