import csv
from dataclasses import replace

import pytest

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import plain

pytestmark = pytest.mark.filterwarnings("ignore:sense features that are off")

PAIRS = [
    ("owls left since bells rang .", "Eulen gingen, da da Glocken klangen.", "2-2 3-4"),
    ("owls left since May .", "Eulen gingen seit Mai.", "2-2"),
    ("owls left so that bells rang .", "Eulen gingen, um Glocken zu läuten.", "2-2 3-2"),
    ("owls left while bells rang .", "Eulen gingen, während es klang.", "2-2"),
    ("owls left since bells rang .", "Eulen gingen beim Läuten.", "2-2"),
    ("owls left since bells rang .", "Eulen gingen seit Mai.", "2-2"),
]
PLAIN = [
    ("da", "Cause", "1"),
    ("seit", "none", ""),
    ("um … zu", "Purpose", ""),
    ("während", "Time", ""),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    def labelled(text, tokens, sense):
        return replace(plain(text), relations=[Relation(tokens, (sense,))])

    since, may, so_that, doubtful = (pair[0] for pair in PAIRS[:4])
    documents = [labelled(since, (2,), "Cause"), plain(may), labelled(so_that, (2, 3), "Purpose")]
    documents += [labelled(doubtful, (2,), "Time")] * 2 + [plain(doubtful)]
    path = tmp_path_factory.mktemp("projection") / "model"
    ConnectiveTagger().fit(documents * 40).save(path)
    return path


@pytest.fixture
def project(run, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in zip(["en", "de", "links"], zip(*PAIRS, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    forms = ["da", "seit", "um … zu", "während"]
    entries = "".join(f"<entry><orths><orth><part>{f}</part></orth></orths></entry>" for f in forms)
    (tmp_path / "lexicon.xml").write_text(f"<dimlex>{entries}</dimlex>", "utf-8")
    usual = ["--alignments", "links", "--lexicon", "lexicon.xml"]
    return lambda *options: run("connectives", "project", model, "en", "de", *usual, *options)


def labels(result):
    assert not result.status, result.err
    rows = csv.DictReader(result.out.splitlines())
    return [(row["connective"], row["senses"], row["occurrence"]) for row in rows]


def test_decisions_reach_the_lexicon_s_forms(project):
    result = project()
    assert labels(result) == PLAIN
    assert "3 connectives and 1 other candidates from 6 of 6" in result.err


def test_filters(project):
    assert labels(project("--confidence", 0.8)) == PLAIN[:3]
    assert labels(project("--max-length", 5)) == [PLAIN[1]]
    assert ("beim", "Cause", "") in labels(project("--lexicon", "none"))


def test_the_output_is_a_training_corpus(project):
    assert not project("-o", "out.csv").status
    documents = load_corpus("out.csv", CorpusOptions(parser="none"))
    assert [[r.connective for r in d.relations] for d in documents] == [
        [(3,)],
        [],
        [(3, 5)],
        [(3,)],
    ]
    assert documents[1].rejected == [(2,)]
    assert not any(document.exhaustive for document in documents)


def test_a_treebank_s_contraction_is_written_as_in_the_text(project, tmp_path):
    words = [(1, "Eulen"), ("2-3", "im"), (2, "in"), (3, "dem"), (4, "Haus"), (5, "da")]
    (tmp_path / "de").write_text("".join(f"{n}\t{word}" + "\t_" * 8 + "\n" for n, word in words))
    (tmp_path / "en").write_text(PAIRS[0][0])
    (tmp_path / "links").write_text("2-4")
    result = project()
    assert labels(result) == [("da", "Cause", "")]
    assert "Eulen im Haus da" in result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--encoder", "x"], "--alignments and --encoder exclude each other"),
        (["--confidence", 1, "-o", "out.csv"], "nothing could be projected"),
        (["--max-length", 1], "no pair of sentences"),
        (["-o", "out.conllu"], "must end in .csv"),
    ],
)
def test_refusals(project, tmp_path, options, message):
    result = project(*options)
    assert result.status
    assert message in result.err
    assert not list(tmp_path.glob("out.*"))
