"""Fetching a named corpus with git, at its pinned commits."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from crfrank.corpora.catalogue import CORPORA, Origin
from crfrank.corpora.locate import homes
from crfrank.errors import InputError
from crfrank.runtime.xml import parse_xml

_HELD_OUT_LINES = 3000  # in fastText's tutorial
# A host asks for a password if a repository has moved or gone, and none would help.
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}


def fetch(name: str) -> Path:
    """Put a corpus into the user's cache. Its folder appears only when all of it is there."""
    corpus, target = CORPORA[name], homes()[-1] / name
    if not corpus.origins:
        raise InputError(f"{name} cannot be fetched: {corpus.advice(homes()[0] / name)}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=target.parent) as scratch:
        draft = Path(scratch, "corpus")
        for number, origin in enumerate(corpus.origins):
            root = _checked_out(origin, Path(scratch, str(number)))
            for file in _chosen_files(origin, root):
                place = draft / (file.relative_to(root) if corpus.layout == "same" else file.name)
                place.parent.mkdir(parents=True, exist_ok=True)
                if corpus.layout == "paragraphs":
                    place.with_suffix(".txt").write_bytes(_paragraphs(file).encode())
                else:
                    file.replace(place)
        if corpus.layout == "resplit":
            _resplit(*sorted(draft.iterdir()))
        draft.replace(target)
    return target


def _checked_out(origin: Origin, folder: Path) -> Path:
    """Download only the wanted files of that one commit, since some repositories hold gigabytes."""
    if not shutil.which("git"):
        raise InputError("fetching a corpus needs git, which is not installed")
    folder.mkdir()
    patterns = [f"/{origin.root}/{path}".replace("//", "/") for path in origin.paths]
    for step in (
        ["init"],
        ["remote", "add", "origin", origin.repository],
        ["sparse-checkout", "set", "--no-cone", *patterns],
        ["fetch", "--depth=1", "--filter=blob:none", "origin", origin.commit],
        ["checkout", origin.commit],
    ):
        # Annotations count characters, so line ends must stay as they were committed.
        settings = ["-c", "core.autocrlf=false", "-c", "core.symlinks=false"]
        command = ["git", "--git-dir=.git", "--work-tree=.", *settings, *step]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | _NO_PROMPTS, capture_output=True, errors="replace"
        )
        if done.returncode:
            raise InputError(f"git could not fetch {origin.repository}: {done.stderr.strip()}")
    return folder / origin.root


def _chosen_files(origin: Origin, root: Path) -> list[Path]:
    files: set[Path] = set()
    for pattern in origin.paths:
        found = [path for path in root.glob(pattern) if ".git" not in path.relative_to(root).parts]
        if not found:
            raise InputError(f"{origin.repository} has no {pattern} at {origin.commit[:7]}")
        files.update(file for path in found for file in (path, *path.rglob("*")) if file.is_file())
    return sorted(files)


def _resplit(train: Path, valid: Path) -> None:
    """The repository has the lines of fastText's tutorial in order, but holds out fewer."""
    lines = [line for file in (train, valid) for line in file.read_bytes().splitlines(True)]
    train.write_bytes(b"".join(lines[:-_HELD_OUT_LINES]))
    valid.write_bytes(b"".join(lines[-_HELD_OUT_LINES:]))


def _paragraphs(file: Path) -> str:
    """The body of a TEI document, a paragraph a line."""
    paragraphs = parse_xml(file).iterfind(".//{*}body//{*}p")
    lines = (" ".join("".join(paragraph.itertext()).split()) for paragraph in paragraphs)
    return "".join(f"{line}\n" for line in lines if line)
