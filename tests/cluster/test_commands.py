import json
from pathlib import Path

import pytest

from crfrank import ConnectiveTagger, load, load_corpus
from crfrank.formats.examples import example_file

SENTENCES = example_file("sentences.jsonl")


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "model"
    ConnectiveTagger(lexicon="none").fit(load_corpus("examples")[:100]).save(path)
    return path


@pytest.fixture
def parsed(tmp_path, monkeypatch):
    """A folder of CoNLL-U files, named from a current folder that the workers do not share."""
    monkeypatch.chdir(tmp_path)
    sentences = example_file("sentences.conllu").read_text().split("\n\n")
    Path("texts").mkdir()
    for number in range(5):
        Path(f"texts/{number}.conllu").write_text("\n\n".join(sentences[number:60:5]) + "\n\n")
    return "texts"


@pytest.mark.parametrize("command", ["cv", "sweep", "curve"])
def test_experiments_give_what_one_machine_gives(run, local, command):
    arguments = command, SENTENCES, "--folds", 2, "--json"
    here, there = run(*arguments), run(*arguments, "--scheduler", local)
    assert (there.status, there.out) == (0, here.out)


def test_train_takes_shards(run, local, tmp_path):
    lines = SENTENCES.read_text().splitlines(keepends=True)
    files = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for file, part in zip(files, [lines[:300], lines[300:]], strict=True):
        file.write_text("".join(part))
    scores = []
    for source in ([SENTENCES], files, [*files, "--scheduler", local]):
        trained = run("train", *source, "--primary", "--tol", 1e-7, "-o", tmp_path / "m")
        assert f"trained on {len(lines)} rows" in trained.err
        scores.append(json.loads(run("evaluate", tmp_path / "m", SENTENCES, "--json").out))
    assert scores[0]["dice"] == scores[1]["dice"] == scores[2]["dice"]


def test_shards_take_unknown_labels_and_rules(run, local, tmp_path):
    files, sets = [tmp_path / "ab.csv", tmp_path / "bc.csv"], ["a", "b", "c", "ab", "ac", "bc"] * 4
    for file in files:
        rows = (f"{len(y)}.5,{','.join('01'[x in y] for x in file.stem)}" for y in sets)
        file.write_text("\n".join([f"size,{','.join(file.stem)}", *rows]))
    found = []
    for where in ([], ["--scheduler", local]):
        options = "--labels", "a,b,c", "--numeric", "size", "--no-scale", "--never", "a,b"
        assert "on 44 rows" in run("train", *files, *options, *where, "-o", tmp_path / "m").err
        found.append(load(tmp_path / "m").predict_proba([{"size": 1.5}, {"size": 2.5}]))
    assert found[0] == pytest.approx(found[1], abs=1e-3)


@pytest.mark.parametrize("to", ["jsonl", "conllu", "csv"])
def test_tagging_gives_what_one_machine_gives(run, local, tagger, parsed, to):
    arguments = "connectives", "tag", tagger, parsed, "--to", to
    here, there = run(*arguments), run(*arguments, "--scheduler", local)
    assert "nachdem" in here.out
    assert (there.status, there.out) == (0, here.out)


def test_a_folder_of_documents_is_that_of_one_machine(run, local, tagger, parsed):
    arguments = "connectives", "tag", tagger, parsed, "--to", "brat", "-o"
    run(*arguments, "here")
    run(*arguments, "there", "--scheduler", local)
    here, there = ({f.name: f.read_bytes() for f in Path(n).iterdir()} for n in ("here", "there"))
    assert len(here) > 4 and there == here


def test_tagging_resumes_after_a_failure(run, local, tagger, parsed, monkeypatch):
    arguments = "connectives", "tag", tagger, parsed
    with monkeypatch.context() as patch:
        patch.setattr("crfrank.discourse.writers.open_output", lambda _: open("absent/out"))  # noqa: SIM115, PTH123
        assert run(*arguments, "--scheduler", local).status == 1
    Path(parsed, "3.conllu").write_text(Path(parsed, "0.conllu").read_text())
    resumed = run(*arguments, "--scheduler", local)
    assert "resuming: 4 of 5 files" in resumed.err
    assert resumed.out == run(*arguments).out


def test_associations_are_those_of_one_machine(run, local, parsed):
    run("connectives", "associations", parsed, "-o", "here.tsv")
    run("connectives", "associations", parsed, "-o", "there.tsv", "--scheduler", local)
    assert Path("there.tsv").read_text() == Path("here.tsv").read_text()
    assert "nachdem\targ2" in Path("here.tsv").read_text()


def test_connective_folds_are_those_of_one_machine(run, local):
    arguments = "connectives", "cv", "examples", "--folds", 2, "--json", "--no-senses"
    here, there = run(*arguments), run(*arguments, "--scheduler", local)
    assert (there.status, there.out) == (0, here.out)
