"""The pages on users' own files say what the commands do."""

import re
import shlex
from pathlib import Path

import pytest

from crfrank import limits

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FIGURE = re.compile(r"(?:\\ )*(?:\\[-+])?\d+\\\.\d{3}")  # in an escaped pattern


@pytest.mark.parametrize("page", ["getting-started.md", "formats.md", "senses.md", "commands.md"])
def test_the_examples_run_and_print_what_is_shown(run, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(run, page)


def test_the_examples_on_connectives(run, corpora, tmp_path, monkeypatch):
    pytest.importorskip("de_core_news_md", reason="needs spaCy's German pipeline")
    import crfrank.discourse.component  # noqa: F401 (an installed crfrank has an entry point)

    monkeypatch.chdir(tmp_path)
    run_examples(run, "connectives.md")


def run_examples(run, page):
    blocks = BLOCK.findall((DOCS / page).read_text("utf-8"))
    assert blocks
    for file, language, text in blocks:
        if file:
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
