import contextlib
import os
import random
import unicodedata

import pytest

from crfrank import InputError, Notice, load_corpus
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.identify.features import ALL, candidate_instances
from crfrank.discourse.lexicon import Lexicon, read_lexicon
from crfrank.discourse.text.phrases import tree_of
from tests.discourse.samples import HEADS, LAYOUTS, LEXICON, RELATIONS, TAGS, WORDS, write_files

TOKENS = CorpusOptions(parser="none")
GOLD = CorpusOptions(gold_trees=True)
MUTATIONS = int(os.environ.get("CRFRANK_MUTATIONS", "150"))


def own_syntax(layout):
    return CorpusOptions(fallback_parser="none") if layout == "conllu" else GOLD


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_document(layout, tmp_path):
    (document,) = load_corpus(write_files(tmp_path, LAYOUTS[layout]), own_syntax(layout))
    assert (document.name, document.language) == ("a", "en")
    assert (list(document.words), list(document.tags)) == (WORDS, TAGS)
    assert list(document.sentence_starts) == [0, 6]
    assert [document.text[start:end] for start, end in document.spans] == WORDS
    if layout == "conllu":
        assert [(r.connective, r.senses) for r in document.relations] == [
            (r.connective, r.senses) for r in RELATIONS
        ]
    else:
        assert document.relations == RELATIONS
        assert sorted(tree_of(document, 1).tokens()) == [6, 7, 8, 9, 10]
    if layout in ("gum", "conll2016", "conllu"):
        assert list(document.heads) == HEADS


def test_heads_come_from_constituents(tmp_path):
    (document,) = load_corpus(write_files(tmp_path, LAYOUTS["pdtb3"]), GOLD)
    assert list(document.heads[:6]) == HEADS[:6]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_as_windows_saves_them(layout, tmp_path):
    files = {
        name: text if name.startswith("raw") else "\ufeff" + text.replace("\n", "\r\n")
        for name, text in LAYOUTS[layout].items()
    }
    (document,) = load_corpus(write_files(tmp_path, files), own_syntax(layout))
    assert list(document.words) == WORDS
    assert [r.connective for r in document.relations] == [(2,), (6, 8)]


@pytest.mark.parametrize("layout", ["pcc", "gum", "conllu"])
def test_decomposed_accents(layout, tmp_path):
    files = {name: unicodedata.normalize("NFD", text) for name, text in LAYOUTS[layout].items()}
    (document,) = load_corpus(write_files(tmp_path, files), TOKENS)
    assert list(document.words) == WORDS
    assert [r.connective for r in document.relations] == [(2,), (6, 8)]


@pytest.mark.parametrize(
    ("layout", "file", "old", "new"),
    [
        ("pcc", "connectives/a.xml", 'id="3" token', 'id="4" token'),
        ("pdtb3", "gold/00/a", "13..20", "15..18"),
        ("conll2016", "relations.json", "13, 20, 2", "13, 20, 99"),
    ],
)
def test_a_relation_that_matches_no_tokens_is_reported_and_kept(layout, file, old, new, tmp_path):
    files = LAYOUTS[layout] | {file: LAYOUTS[layout][file].replace(old, new)}
    with pytest.warns(Notice, match=rf"{file}:\d+: .* counts as missed"):
        (document,) = load_corpus(write_files(tmp_path, files), TOKENS)
    assert document.relations == RELATIONS[1:]
    assert [item.senses for item in document.unaligned] == [RELATIONS[0].senses]


@pytest.mark.parametrize(
    ("layout", "file", "old", "new", "message"),
    [
        ("conllu", "a.conllu", "VBD\t_\t0", "VBD\t_\tx", r"a.conllu:3: the head 'x'"),
        ("conllu", "a.conllu", "3\tbecause\t", "3 because ", r"a.conllu:4: .*10 columns"),
        ("conllu", "a.conllu", "B-conn", "O", "no connective is marked"),
        ("pdtb3", "gold/00/a", "13..20", "13-20", r"a:1: '13-20' is no span"),
        ("pdtb3", "trees/a.mrg", "(RB then)", "(X " * 500, "limit of 400 levels"),
        ("pcc", "syntax/a.xml", 'idref="t2"', 'idref="t1"', "two parents"),
        ("pcc", "connectives/a.xml", "explicit", "explict", "'explict' is no type"),
        ("conll2016", "relations.json", "Explicit", "Explicit.", "'Explicit.' is no type"),
        ("pcc", "syntax/a.xml", "rained", "snowed", "words differ"),
        ("conll2016", "relations.json", '"DocID": "a"', '"DocID": "b"', "no document 'b'"),
    ],
)
def test_faults_are_named_with_their_place(layout, file, old, new, message, tmp_path):
    files = LAYOUTS[layout] | {file: LAYOUTS[layout][file].replace(old, new)}
    with pytest.raises(InputError, match=message):
        load_corpus(write_files(tmp_path, files), own_syntax(layout))


def test_a_sentence_past_the_limit_is_refused(tmp_path):
    rows = "".join(f"{n}\tso\t_\t_\t_\t_\t0\tdep\t_\t_\n" for n in range(1, 10_002))
    with pytest.raises(InputError, match="limit of 10,000 tokens in a sentence"):
        load_corpus(write_files(tmp_path, {"a.conllu": rows}))


def test_a_text_of_bare_tokens_is_cut_into_sentences(tmp_path):
    words = enumerate(["So", "go", "."] * 60, 1)
    rows = "".join(f"{n}\t{word}" + "\t_" * 7 + "\tConn=B-conn\n" for n, word in words)
    (document,) = load_corpus(write_files(tmp_path, {"a.tok": rows}), TOKENS)
    assert list(document.sentence_starts) == list(range(0, 180, 3))


def test_external_entities_are_not_loaded(tmp_path):
    (tmp_path / "other").write_text("OUTSIDE")
    doctype = f'<!DOCTYPE discourse [<!ENTITY e SYSTEM "{(tmp_path / "other").as_uri()}">]>'
    content = doctype + LAYOUTS["pcc"]["connectives/a.xml"].replace(">it<", ">it&e;<")
    (document,) = load_corpus(write_files(tmp_path, {"connectives/a.xml": content}), TOKENS)
    assert list(document.words) == WORDS


def mutated(content, chance):
    data = bytearray(content.encode())
    pieces = [*(bytes([c]) for c in b'\t\n\r |()<>"_-.;019\xff\0'), b"", b"99999999999", b"null"]
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, source = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        copied = data[source : source + chance.choice([1, 10, 60])]
        new = chance.choice(pieces) if chance.random() < 0.7 else copied
        data[start : start + chance.choice([0, 1, 1, 1, 3, 40])] = new
    return bytes(data)


@pytest.mark.filterwarnings("ignore::crfrank.Notice")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mutated_corpus_gives_usable_documents_or_an_input_error(layout, tmp_path):
    chance, files, matcher = random.Random(0), LAYOUTS[layout], Matcher(["because", "if … then"])
    outcomes = set()
    for _ in range(MUTATIONS):
        name = chance.choice(sorted(files))
        write_files(tmp_path, files | {name: mutated(files[name], chance)})
        try:
            documents = load_corpus(tmp_path, chance.choice([TOKENS, own_syntax(layout)]))
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        found = {d: sorted({*matcher(d), *(r.connective for r in d.relations)}) for d in documents}
        candidates = [(d, tokens) for d in documents for tokens in found[d]]
        assert len(candidate_instances(candidates, found, ALL, Lexicon())) == len(candidates)
    assert outcomes == {"read", "refused"}


def test_a_mutated_lexicon_gives_forms_or_an_input_error(tmp_path):
    chance, read = random.Random(0), 0
    for _ in range(MUTATIONS):
        write_files(tmp_path, {"lexicon.xml": mutated(LEXICON, chance)})
        with contextlib.suppress(InputError):
            read += bool(Matcher(read_lexicon(tmp_path / "lexicon.xml").entries).forms)
    assert 0 < read < MUTATIONS


@pytest.mark.filterwarnings("ignore::crfrank.Notice")
@pytest.mark.parametrize(
    ("name", "documents", "connectives", "several_senses"),
    [
        ("pcc", 176, 1111, 1),
        ("gum:dev", 30, 905, 11),
        ("disrpt:test", 4, 231, 2),
        ("ted-mdb:English", 6, 289, 5),
        ("ted-mdb:Polish", 6, 217, 0),
    ],
)
def test_counts_of_the_public_corpora(corpora, name, documents, connectives, several_senses):
    read = load_corpus(name, TOKENS)
    relations = [item for d in read for item in (*d.relations, *d.unaligned)]
    assert (len(read), len(relations)) == (documents, connectives)
    assert sum(len(relation.senses) > 1 for relation in relations) == several_senses


@pytest.mark.parametrize("part", ["connectives", "connectives/a.xml", "my choice"])
def test_a_part_of_pcc_is_a_corpus(part, tmp_path):
    files = LAYOUTS["pcc"] | {"my choice/a.xml": LAYOUTS["pcc"]["connectives/a.xml"]}
    (document,) = load_corpus(write_files(tmp_path, files) / part, GOLD)
    assert (list(document.tags), document.relations) == (TAGS, RELATIONS)


def test_invisible_characters_in_conllu_are_no_part_of_a_word(tmp_path):
    files = {n: t.replace("because", "be\u00adcause\u200b") for n, t in LAYOUTS["conllu"].items()}
    (document,) = load_corpus(write_files(tmp_path, files), TOKENS)
    assert list(document.words) == WORDS
    assert document.quote((2,)) == "be\u00adcause\u200b"


@pytest.mark.parametrize("head", [1, 2, 7])
def test_a_sentence_with_broken_heads_loses_its_tree_alone(head, tmp_path):
    text = LAYOUTS["conllu"]["a.conllu"].replace("VBD\t_\t0", f"VBD\t_\t{head}")
    with pytest.warns(Notice, match=r"a.conllu:2: .*no tree.*like this: 1\)"):
        [document] = load_corpus(write_files(tmp_path, {"a.conllu": text}), own_syntax("conllu"))
    assert list(document.heads) == [-1] * 6 + HEADS[6:]
    assert (list(document.tags), len(document.relations)) == (TAGS, 2)
    assert list(map(bool, document.deprels)) == [False] * 6 + [True] * 5


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_the_licensed_pdtb_is_latin_1(encoding, tmp_path):
    write_files(tmp_path, LAYOUTS["pdtb3"])
    for name, text in LAYOUTS["pdtb3"].items():
        file = tmp_path / name
        file.rename(file.with_stem("wsj_0001")).write_text(text, encoding=encoding)
    [document] = load_corpus(tmp_path, GOLD)
    assert (list(document.words), document.relations[0].connective) == (WORDS, (2,))
