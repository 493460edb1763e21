"""The page, in a real browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from crfrank import read_dataset
from crfrank.web.server import serving
from crfrank.web.session import open_session

playwright = pytest.importorskip("playwright.sync_api", reason='needs pip install ".[dev]"')
expect = playwright.expect
expect.set_options(timeout=30_000)

UNTIL_IDLE = """async () => {
    while (document.body.ariaBusy !== "false") await new Promise((wake) => setTimeout(wake, 5));
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        is_root = sys.platform != "win32" and os.geteuid() == 0
        yield driver.chromium.launch(executable_path=chromium, chromium_sandbox=not is_root)


@pytest.fixture
def visit(browser):
    """Opens a tab. In the end, no tab may have failed or asked another server for anything."""
    faults = []

    def visit(url):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(url)
        return press(page)

    with browser.new_context() as context:
        yield visit
    assert not faults


def press(page, *keys):
    """Presses keys and types words, as fast as the page allows."""
    for key in keys:
        page.keyboard.type(key[1:]) if key.startswith(":") else page.keyboard.press(key)
        page.evaluate(UNTIL_IDLE)
    page.evaluate(UNTIL_IDLE)
    return page


@contextmanager
def served(data, **options):
    with open_session(data, order="file", **options) as session, serving(session) as address:
        yield session, address.url


def labels_of(session):
    return {row: decision.labels for row, decision in session.decisions.by_row.items()}


def test_everything_works_by_keyboard(visit, tickets):
    with served(tickets) as (session, url):
        page = press(visit(url), "Enter", "f", ":Billing > Refund", "Enter", "Enter")
        press(page, "f", ":billing > Invoice", "Enter", "c", ":sure 0", "Enter", "Enter", "0", "s")
        refund, invoice = ("Billing > Refund",), ("Billing > Invoice",)
        assert labels_of(session) == {0: refund, 1: invoice, 2: (), 3: None}
        assert session.decisions.by_row[1].comment == "sure 0"
        session.trainer.wait()
        press(page, "u")
        expect(page.locator("#passages")).to_have_text("please refund money 1")
        expect(page.locator("#offers .offer").first).to_contain_text("Refund")
        press(page, "ArrowDown", "ArrowDown", "Space")
        expect(page.locator("#offers .offer")).to_contain_text(["Invoice100%", "No label"])
        press(page, "2", "ArrowLeft", "ArrowLeft", "ArrowLeft", "f", ":ref", "Enter", "Enter")
        assert labels_of(session) == {0: refund, 1: invoice + refund, 2: (), 3: invoice}
        expect(page.locator("#done")).to_have_text("4 of 90 decided")


def test_a_reload_and_a_second_tab_lose_nothing(visit, tickets):
    with served(tickets) as (session, url):
        first, second = visit(url), visit(url)
        press(first, "f", ":one", "Enter", "c", ":half done")
        expect(first.locator("#ticked")).to_have_text("one")
        first.reload()
        press(press(first), "Enter")
        assert session.decisions.by_row[0][::2] == (("one",), "half done")
        press(second, "f", ":two", "Enter", "Enter")
        expect(second.locator("#status")).to_contain_text("is now “one”")
        assert labels_of(session) == {0: ("one",)}
        press(second, "Enter")
        assert labels_of(session) == {0: ("two",)}


def test_markup_stays_text(visit, table):
    markup = "<img src=x onerror=alert(1)></p><script>alert(1)</script>&amp;"
    data = table(["text", "<i>kind"], *([f"{markup} {n}", "<i>"] for n in range(3)), name="<i>.csv")
    with served(data, annotator="<i>") as (_, url):
        page = press(visit(url), "f", ":<img src=x", "Enter", "c", f":{markup}", "Enter", "Enter")
        expect(page.locator("#passages")).to_have_text(f"{markup} 1")
        expect(page.locator("#offers")).to_contain_text("<img src=x")
        expect(press(page, "ArrowLeft").locator("#comment")).to_have_value(markup)
        expect(page.locator("img, i, body script")).to_have_count(0)
        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 320


@contextmanager
def command(data):
    line = [sys.executable, "-m", "crfrank", "annotate", data, "--annotator", "a", "--no-browser"]
    with subprocess.Popen([*line, "--blind"], stderr=subprocess.PIPE, text=True) as process:
        try:
            found = filter(None, (re.search(r"http\S+", line) for line in process.stderr))
            yield process, next(found)[0]
        finally:
            process.kill()


def test_a_kill_loses_nothing(visit, tickets):
    with command(tickets) as (process, url):
        page = press(visit(url), "f", ":one", "Enter", "Enter", "s", "1")
        waiting = page.inner_text("#passages")
        process.kill()
        process.wait()
        expect(press(page, "1").locator("#status")).to_contain_text("Not saved")
        assert page.inner_text("#passages") == waiting
    assert read_dataset(tickets.with_name("rows.a.csv")).labels == [("one",), ("one",)]
    with command(tickets) as (process, url):
        page = visit(url)
        assert (page.inner_text("#passages"), page.inner_text("#skipped")) == (waiting, "1 skipped")
        process.send_signal(signal.SIGINT)
        assert "2 of 90 items are decided" in process.stderr.read()
        assert process.wait() == 0
