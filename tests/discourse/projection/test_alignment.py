import random

import pytest

from crfrank.discourse.projection.alignment import (
    align_with_eflomal,
    align_with_encoder,
    read_pharaoh,
)
from crfrank.discourse.projection.parallel import ParallelCorpus
from crfrank.errors import InputError


@pytest.fixture
def parallel(tmp_path):
    def parallel(source, target, **options):
        for name, text in (("source", source), ("target", target)):
            (tmp_path / name).write_text(text, "utf-8")
        return ParallelCorpus.read(tmp_path / "source", tmp_path / "target", **options)

    return parallel


def test_a_blank_line_keeps_its_place(parallel):
    corpus = parallel("\ufeffa b.\r\n\r\nc\r\n\r\n", "x\ny\nz z z z")
    assert [(s.words, len(t.words)) for s, t in corpus] == [
        (["a", "b", "."], 1),
        ([], 1),
        (["c"], 4),
    ]
    assert corpus.no_longer_than(3) == [0]
    assert parallel("a b.", "x", tokenised=True).source[0].words == ["a", "b."]


def test_the_sides_must_be_equally_long(parallel):
    with pytest.raises(InputError, match=r"target: this has 1 sentences, but .*source has 2"):
        parallel("a\nb\n", "x\n")


def test_pharaoh_files(parallel, tmp_path):
    corpus, links = parallel("a b\nc\nd\n", "x y z\nx\nx\n"), tmp_path / "links"
    links.write_text("0-2  1?0\n\n0-0\n\n")
    assert read_pharaoh(links, corpus) == [{(0, 2), (1, 0)}, set(), {(0, 0)}]
    for text, message in [
        ("2-0\n\n\n", "links:1: the link 2-0 lies outside"),
        ("\n0:0\n\n", "links:2: '0:0' is no link"),
        ("0-0\n", "1 lines do not align 3"),
        ("\n\n\n0-0\n", "4 lines do not align 3"),
    ]:
        links.write_text(text)
        with pytest.raises(InputError, match=message):
            read_pharaoh(links, corpus)


def test_eflomal_finds_a_cipher_s_words(parallel):
    pytest.importorskip("eflomal", reason="needs the align extra")
    chance = random.Random(0)
    rows = [chance.sample(range(12), 3) for _ in range(60)]
    source = "\n".join(f"s{a} s{b} s{c}" for a, b, c in rows)
    links = align_with_eflomal(parallel(source, "\n".join(f"t{a} t{c} t{b}" for a, b, c in rows)))
    assert links.count({(0, 0), (1, 2), (2, 1)}) > 50


def test_the_encoder_links_like_words(parallel, tiny_encoder):
    corpus = parallel("aaaaaa kkkkkk zzzzzz\nb", "zzzzzz aaaaaa kkkkkk\nc")
    assert align_with_encoder(corpus, tiny_encoder) == [{(0, 1), (1, 2), (2, 0)}, {(0, 0)}]
