import json
import subprocess

import pytest

from crfrank.corpora import locate as corpora
from crfrank.corpora.catalogue import CORPORA, Corpus, Origin

TEI = '<TEI xmlns="urn:t"><head><p>no</p></head><body><p>Es <hi>war</hi>\n mal</p></body></TEI>'


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Make `mulan` stand for files of a local repository, at the older of its two commits."""
    source = tmp_path / "source"
    files = {"my data/a/x.txt": "old\r\n", "my data/y.txt": "y", "other.txt": "", "tei/n.xml": TEI}
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(text.encode())

    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.check_output(command, cwd=source, text=True).strip()

    git("init", "-q")
    git("config", "uploadpack.allowFilter", "true")
    git("add", ".")
    git("commit", "-qm", "first")
    pinned = git("rev-parse", "HEAD")
    (source / "my data/a/x.txt").write_text("new")
    git("commit", "-qam", "second")
    monkeypatch.delenv("CRFRANK_CORPORA", raising=False)
    monkeypatch.setattr(corpora, "user_cache_path", lambda _: tmp_path / "cache")

    def offer(*paths, root="my data", layout="same", commit=pinned):
        origin = Origin(source.as_uri(), commit, paths, root)
        monkeypatch.setitem(CORPORA, "mulan", Corpus("Sets", "CC0", (origin,), layout))
        return tmp_path / "cache" / "corpora" / "mulan"

    return offer


@pytest.mark.parametrize(
    ("paths", "settings", "files"),
    [
        (["*"], {}, {"a/x.txt": b"old\r\n", "y.txt": b"y"}),
        (["a"], {}, {"a/x.txt": b"old\r\n"}),
        (["**/x.*"], {"layout": "flat"}, {"x.txt": b"old\r\n"}),
        (["*.xml"], {"layout": "paragraphs", "root": "tei"}, {"n.txt": b"Es war mal\n"}),
        (["*.txt"], {"root": ""}, {"other.txt": b""}),
    ],
)
def test_get_takes_the_wanted_files_at_the_pinned_commit(run, offer, paths, settings, files):
    folder = offer(*paths, **settings)
    done = run("corpus", "get", "enron:train")
    assert (done.status, done.out) == (0, f"{folder}\n")
    assert "Licence: CC0" in done.err
    found = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.relative_to(folder).as_posix(): path.read_bytes() for path in found} == files


def test_what_is_here_is_listed_and_not_fetched_again(run, offer):
    folder = offer("*", root="")
    assert json.loads(run("corpus", "list", "--json").out)["mulan"]["folder"] is None
    assert "fetching" in run("corpus", "get", "mulan").err
    assert "fetching" not in run("corpus", "get", "mulan").err
    assert json.loads(run("corpus", "list", "--json").out)["mulan"]["folder"] == str(folder)
    assert not (folder / ".git").exists()
    assert "train, dev, test" in run("corpus", "list").out


@pytest.mark.parametrize(("path", "settings"), [("*", {"commit": "0" * 39 + "1"}), ("absent", {})])
def test_a_failed_fetch_leaves_nothing(run, offer, path, settings):
    folder = offer(path, **settings)
    assert run("corpus", "get", "mulan").status == 1
    assert not list(folder.parent.iterdir())


@pytest.mark.parametrize(
    ("name", "advice"), [("pdtb", "Linguistic Data Consortium"), ("nope", "crfrank corpus list")]
)
def test_what_cannot_be_fetched_says_where_to_turn(run, offer, name, advice):
    done = run("corpus", "get", name)
    assert done.status == 1
    assert advice in done.err
