"""The pages on users' own files say what the commands do."""

import re
import shlex
from pathlib import Path

import pytest

from crfrank.discourse import ready
from crfrank.runtime import limits
from tests.cli.definition import COMMANDS

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FIGURE = re.compile(r"(?:\\ )*(?:\\[-+])?\d+\\\.\d{3}")  # in an escaped pattern


@pytest.mark.parametrize(
    "page",
    [
        "getting-started.md",
        "formats.md",
        "senses.md",
        "commands.md",
        "using-the-distribution.md",
    ],
)
def test_the_examples_run_and_print_what_is_shown(run, page, tmp_path, monkeypatch):
    if page == "senses.md":
        pytest.importorskip("de_core_news_md", reason="needs spaCy's German pipeline")
    monkeypatch.chdir(tmp_path)
    run_examples(run, page)


def test_the_examples_on_connectives(run, corpora, tmp_path, monkeypatch):
    pytest.importorskip("de_core_news_md", reason="needs spaCy's German pipeline")
    import crfrank.discourse.tagger.component  # noqa: F401 (an installed crfrank has an entry point)

    monkeypatch.chdir(tmp_path)
    run_examples(run, "connectives.md")


@pytest.mark.parametrize("page", ["../README.md", "study.md"])
def test_the_examples_with_a_ready_tagger(run, page, corpora, tmp_path, monkeypatch):
    pytest.importorskip("de_core_news_md", reason="needs spaCy's German pipeline")
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(DOCS.parent / "data")
    # The light tagger stands in, so that no encoder is downloaded. Both pages share it.
    monkeypatch.setitem(ready.READY, "de", ready.READY["de-light"])
    monkeypatch.setattr(ready, "cache_file", lambda: tmp_path.parent / "ready" / "cache")
    run_examples(run, page)


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = (page.parent / file if file else page).read_text("utf-8")
        titles = re.findall(r"(?m)^#+ (.*)", target.lower())
        assert not heading or heading in [
            re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles
        ]


def commands_in_the_manual():
    """Those of blocks and of sentences, if they have arguments and no gap."""
    for page in [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]:
        text = page.read_text("utf-8").replace("\\\n", "")
        blocks = "".join(block for *_, block in BLOCK.findall(text))
        in_blocks = re.findall(r"(?m)^(?:\$ |RUN )?crfrank (?!\d)(.*)", blocks)
        for found in in_blocks + re.findall(r"`crfrank ([^`]+)`", BLOCK.sub("", text)):
            line = " ".join(re.split(r"\s[|>#]", found)[0].split())
            if line not in COMMANDS and not line.endswith(("...", "--help", "connectives")):
                yield pytest.param(line, id=f"{page.name}: {line}")


@pytest.mark.parametrize("line", list(commands_in_the_manual()))
def test_every_command_is_valid_usage(line):
    """Also those that would take whole corpora, large encoders or a cluster to run."""
    [name] = [name for name in COMMANDS if line.startswith(f"{name} ")]
    COMMANDS[name].make_context(name, shlex.split(line.removeprefix(name)))


def run_examples(run, page):
    blocks = BLOCK.findall((DOCS / page).read_text("utf-8"))
    assert blocks
    for file, language, text in blocks:
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text, "utf-8")
        elif language == "python":
            exec(text, {})
        else:
            for command, *shown in map(str.splitlines, text.split("$ crfrank ")[1:]):
                done = run(*shlex.split(command))
                assert done.status == 0, done.err
                for line in shown:
                    pattern = re.escape(line).replace(re.escape("..."), ".*")
                    if page == "commands.md":  # its figures only illustrate, and some are times
                        pattern = FIGURE.sub(lambda _: r"\s*[-+]?[\d.]+", pattern)
                    assert re.search(rf"(?m)^{pattern}\r?$", done.err + done.out)


def test_every_limit_is_stated():
    page = (DOCS / "formats.md").read_text("utf-8")
    for limit in vars(limits).values():
        if isinstance(limit, limits.Limit):
            assert f"| {limit.most:,} | {limit.what} |" in page
