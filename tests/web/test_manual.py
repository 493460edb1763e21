"""Every command of the page on annotating runs, and prints what is shown."""

import json
import re
import webbrowser
from itertools import cycle
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.cli.test_manual import BLOCK, DOCS, run_examples


def decide_all_and_stop(url):
    """In place of the browser: an annotator who takes the tree's labels in turn."""
    browser = build_opener(ProxyHandler({}))
    headers = {"Origin": urljoin(url, "/").rstrip("/"), "Content-Type": "application/json"}
    with browser.open(url) as page:

        def ask(action, **body):
            with browser.open(
                Request(page.url + action, json.dumps(body).encode(), headers)
            ) as got:
                return json.load(got)

        view = ask("view", row=None)
        labels = cycle(node["name"] for node in view["tree"] if len(node["steps"]) == 1)
        while item := view["item"]:
            answer = {"labels": [next(labels)], "comment": "", "seen": item["version"]}
            view = ask("decide", row=item["row"], **answer)
    raise KeyboardInterrupt


def test_the_examples_run_and_print_what_is_shown(run, tmp_path, monkeypatch):
    pytest.importorskip("de_core_news_md", reason="needs spaCy's German pipeline")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(webbrowser, "open", decide_all_and_stop)
    run_examples(run, "annotating.md")


def test_no_command_stands_outside_the_examples():
    prose = BLOCK.sub("", (DOCS / "annotating.md").read_text("utf-8"))
    assert not re.findall(r"crfrank(?:\s+[a-z]+)+\s+\S+\.(?:csv|xlsx)", prose)
