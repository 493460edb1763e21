"""Each entry on a local repository that has the layout of the real one, with invented content."""

import os
import subprocess
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from crfrank import load_corpus, read_dataset
from crfrank.corpora import locate
from crfrank.corpora.catalogue import CORPORA, INSTANCE_SETS
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.lexicon import read_lexicon
from crfrank.discourse.senses.counting import text_files
from crfrank.errors import InputError
from tests.discourse.samples import LAYOUTS, LEXICON, invented_conllu, write_files

CONANO = "<conanolex><entry><orth><part>weil</part></orth></entry></conanolex>"
CONLLU = invented_conllu(2)
CLUS = "@relation r\n@attribute x numeric\n@attribute class hierarchical a,a/b\n@data\n1,a/b\n"
MULAN = "@relation r\n@attribute x numeric\n@attribute a {0,1}\n@data\n1,1\n"
MULAN_LABELS = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="a"/></labels>'
MULAN_SETS = ["bibtex", "delicious", "emotions", "enron", "medical", "scene", "yeast"]
QA = "itemid\tdatasource\tsent1\tsent2\tmajority_distrlabel20\n1\ta\tIt rained.\tWe left.\tresult\n"
QUESTIONS = [f"__label__tag{n % 5} question {n}\n" for n in range(3010)]
RELS = "doc\tunit1_toks\tunit2_toks\tunit1_txt\tdir\trel_type\torig_label\n"
TWO, THREE = ("train", "test"), ("train", "valid", "test")

DISRPT = {
    **{
        f"data/{corpus}/{corpus}_{split}.{ending}": RELS if ending == "rels" else CONLLU
        for corpus in ("eng.pdtb.tedm", "ita.pdtb.luna", "eng.rst.gum")
        for split in ("dev", "test")
        for ending in ("conllu", "rels", "tok")
    },
    "data/ita.pdtb.luna/README.md": "",
}
REPOSITORIES = {
    "pcc2.2": LAYOUTS["pcc"] | {"README.txt": ""},
    "dimlex": {"DimLex.xml": LEXICON, "ConAnoConnectorLexicon.xml": CONANO, "LICENSE": ""},
    "en_dimlex": {"en_dimlex.xml": LEXICON, "en_dimlex_conano.xml": CONANO, "README.md": ""},
    "Connective-Lex.info": {
        f"Web app/xml/{name}.{ending}": LEXICON
        for name in ("dimlex", "lexconn_d")
        for ending in ("xml", "json", "meta.json")
    },
    "gum": LAYOUTS["gum"] | {"splits.md": "## dev\n\n  * a\n", "LICENSE.txt": "", "xml/a.xml": ""},
    "Ted-MDB-Annotations": {
        "English/ann/01/talk.txt": LAYOUTS["pdtb3"]["gold/00/a"],
        "English/raw/01/talk.txt": LAYOUTS["pdtb3"]["raw/00/a"],
        "English/ann/adjudication_groups.xml": "<groups/>",
        "English/comment/talk.txt": "a remark",
        "Automatic_alignments.zip": "",
    },
    "sharedtask2025": DISRPT,
    "DiscoGeM": {
        f"QADiscourse_annotations/{genre}_qa_{form}.tsv": QA
        for genre in ("europarl", "novel", "wikipedia")
        for form in ("wide", "nonwide")
    },
    "GoEmotions-pytorch": {
        f"data/{grouping}/{name}": "joy\n" if name == "labels.txt" else "What a day\t0\tid1\n"
        for grouping in ("original", "ekman", "group")
        for name in ("train.tsv", "dev.tsv", "test.tsv", "labels.txt")
    },
    "mulan": {
        **{f"data/multi-label/{s}/{s}-{split}.arff": MULAN for s in MULAN_SETS for split in TWO},
        **{f"data/multi-label/{s}/{s}.xml": MULAN_LABELS for s in [*MULAN_SETS, "tmc2007"]},
        **{f"data/multi-label/tmc2007/tmc2007-500-{split}.arff": MULAN for split in TWO},
    },
    "C-HMCNN": {
        f"HMC_data/{name}.arff": CLUS
        for name in [
            *(
                f"datasets_{kind}/{genes}_{kind}/{genes}_{kind}.{split}"
                for kind in ("FUN", "GO")
                for genes in ("cellcycle", "eisen", "spo")
                for split in THREE
            ),
            *(f"others/Diatoms_{split}" for split in TWO),
            *(f"others/Enron_corr_{split}" for split in ("trainvalid", "test")),
            *(f"others/ImCLEF07{part}_{split.title()}" for part in "AD" for split in TWO),
        ]
    },
    "fast_text_demo": {
        "cooking.train": "".join(QUESTIONS[:-1000]),
        "cooking.valid": "".join(QUESTIONS[-1000:]),
        "Main.py": "",
    },
    "UD_English-PUD": {"en_pud-ud-test.conllu": CONLLU},
    "UD_German-PUD": {"de_pud-ud-test.conllu": CONLLU},
    "UD_German-GSD": {f"de_gsd-ud-{split}.conllu": CONLLU for split in ("train", "dev", "test")},
    "ELTeC-deu": {
        f"level1/DEU{n:03}.xml": "<TEI><text><body><p>Es war einmal.</p></body></text></TEI>"
        for n in range(1, 101)
    },
}


@pytest.fixture
def get(run, tmp_path, monkeypatch):
    monkeypatch.delenv("CRFRANK_CORPORA", raising=False)
    monkeypatch.setattr(locate, "user_cache_path", lambda _: tmp_path / "cache")

    def local(origin):
        name = origin.repository.rpartition("/")[2].removesuffix(".git")
        folder = write_files(tmp_path / name, REPOSITORIES[name])
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org"]
        for step in ["init", "-q"], ["add", "."], ["commit", "-qm", "all"], ["rev-parse", "HEAD"]:
            commit = subprocess.check_output([*git, *step], cwd=folder, text=True).strip()
        return replace(origin, repository=folder.as_uri(), commit=commit)

    def get(name):
        corpus = CORPORA[name]
        monkeypatch.setitem(CORPORA, name, replace(corpus, origins=[*map(local, corpus.origins)]))
        done = run("corpus", "get", name)
        assert done.status == 0, done.err
        return locate.locate(name)

    return get


@pytest.mark.parametrize(
    ("name", "documents"),
    [("pcc", 1), ("gum:dev", 1), ("ted-mdb:English", 1), ("disrpt", 4), ("luna:dev", 2)],
)
def test_discourse_corpora(get, name, documents):
    get(locate.corpus_of(name))
    found = load_corpus(name, CorpusOptions(parser="none"))
    assert [bool(document.relations) for document in found] == [True] * documents


@pytest.mark.parametrize("name", ["dimlex", "en-dimlex", "connective-lex:lexconn_d"])
def test_the_manual_s_training_with_a_fetched_lexicon(get, run, tmp_path, name):
    get(locate.corpus_of(name))
    get("luna")
    options = "--lexicon", name, "--parser", "none", "--no-senses", "-o", tmp_path / "model"
    done = run("connectives", "train", "luna", *options)
    assert done.status == 0, done.err
    assert f"lexicon: {read_lexicon(name).name}" in done.err


@pytest.mark.parametrize("name", ["dimlex", "en_dimlex"])
def test_a_whole_clone_of_a_lexicon(tmp_path, name):
    assert read_lexicon(write_files(tmp_path, REPOSITORIES[name])).name.lower() == f"{name}.xml"


@pytest.mark.parametrize("corpus", ["mulan", "clus", "goemotions", "discogem"])
def test_every_split_of_every_set(get, corpus):
    get(corpus)
    for name, found in INSTANCE_SETS.items():
        if found.corpus == corpus:
            assert list(map(len, read_dataset(name).gold)) == [1] * len(found.splits)


def test_cooking_is_split_as_in_the_tutorial(get):
    assert (get("cooking") / "cooking.train").read_text() == "".join(QUESTIONS[:10])
    assert len(read_dataset("cooking:valid")) == 3000


def test_git_asks_for_no_password(run, tmp_path, monkeypatch):
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    monkeypatch.delenv("CRFRANK_CORPORA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setattr(locate, "user_cache_path", lambda _: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        corpus, address = CORPORA["luna"], f"http://127.0.0.1:{server.server_port}/gone.git"
        origins = [replace(corpus.origins[0], repository=address)]
        monkeypatch.setitem(CORPORA, "luna", replace(corpus, origins=origins))
        try:
            assert "terminal prompts disabled" in run("corpus", "get", "luna").err
        finally:
            server.shutdown()


def test_unlabelled_texts(get):
    get("eltec")
    assert len(text_files(["eltec"])) == 34
    assert len(list(get("ud").iterdir())) == 3


def test_a_copy_that_lacks_a_set_says_what_to_do(get):
    (get("clus") / "Diatoms_test.arff").unlink()
    with pytest.raises(InputError, match=r"lacks Diatoms_test\.arff.*corpus get clus"):
        read_dataset("diatoms")


def test_the_catalogue_names_the_files_behind_the_figures(corpora):
    [origin] = CORPORA["eltec"].origins
    assert list(origin.paths) == sorted(f"{file.stem}.xml" for file in corpora.glob("eltec/*"))
    assert all(map(locate.instance_files, INSTANCE_SETS))
