"""The page, in a real browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from crfrank import read_dataset
from crfrank.web.session import open_session
from tests.web.annotating import decide, labels_of, rows_in, save, served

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
        assert session.decisions.by_row[0][:3:2] == (("one",), "half done")
        press(second, "f", ":two", "Enter", "Enter")
        expect(second.locator("#status")).to_contain_text("is now “one”")
        assert labels_of(session) == {0: ("one",)}
        press(second, "Enter")
        assert labels_of(session) == {0: ("two",)}


def test_no_comment_and_no_label_is_lost(visit, tickets):
    with served(tickets, blind=True) as (session, url):
        page = press(visit(url), "f", ":one", "Enter", "c", ":first thought", "Enter", "Enter", "u")
        expect(page.locator("#comment")).to_have_value("first thought")
        press(page, "1", "ArrowLeft", "c", "End", ":, second", "Enter", "n", "ArrowLeft", "s")
        expect(page.locator("#status")).to_have_text("Skipped; its labels stay.")
        press(page, "ArrowLeft", "c", "End", ":, third")
        page.click("#new")
        press(page)
    (row,) = rows_in(session.decisions.file)
    assert (row["labels"], row["comment (ignored)"]) == ("one", "first thought, second, third")


def test_an_older_copy_of_the_result_loses_nothing(visit, tickets):
    with served(tickets, blind=True) as (session, url):
        page, file = press(visit(url), "f", ":one", "Enter", "Enter"), session.decisions.file
        older = rows_in(file)
        press(page, "0")
        save(file, [older[0] | {"labels": "one, two", "mine": "a note"}])
        expect(press(page, "1").locator("#notice")).to_contain_text("restored from")
    rows = [(row["labels"], row["mine"]) for row in rows_in(file)]
    assert rows == [("one; two", "a note"), ("[]", ""), ("one", "")]


def test_a_double_click_decides_one_item(visit, tickets):
    with served(tickets, blind=True) as (session, url):
        page = visit(url)
        box = page.locator(".offer").bounding_box()
        for count in (1, 2):  # the next item is there before the second click
            page.mouse.move(box["x"] + 50, box["y"] + 10)
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            press(page)
        assert labels_of(session) == {0: ()}


def test_what_is_typed_during_a_slow_save_stays_in_its_field(visit, tickets, monkeypatch):
    with served(tickets, blind=True) as (session, url):
        page, is_free, record = visit(url), threading.Semaphore(0), session.decisions.record
        monkeypatch.setattr(
            session.decisions, "record", lambda new: is_free.acquire() and record(new)
        )
        page.keyboard.type("00fb")
        is_free.release()
        expect(press(page).locator("#status")).to_contain_text("did nothing")
        press(page, ":us", "Enter")
        page.keyboard.type("\nfsun\ncas ")
        is_free.release(9)
        press(press(page), ":usual", "Enter", "Enter")
        assert labels_of(session) == {0: (), 1: ("bus",), 2: ("sun",)}
        assert [own.comment for own in session.decisions.by_row.values()] == ["", "", "as usual"]


def test_a_digit_always_saves_its_set(visit, tickets):
    with served(tickets, blind=True) as (session, url):
        page = press(visit(url), "f", ":x", "Enter", "Enter", "f", ":y", "Enter", "Enter")
        press(page, "ArrowLeft", "ArrowLeft", "2", "f", ":z", "Enter", "1", "7")
        expect(page.locator("#status")).to_have_text("Not saved: no set has the digit 7 yet.")
        assert labels_of(session) == {0: ("y",), 1: ("y",), 2: ("x",)}
    with served(tickets, blind=True) as (session, url):
        press(visit(url), "1", "2")
        assert [labels_of(session)[row] for row in (3, 4)] == [("x",), ("y",)]


def test_a_change_that_is_not_saved_says_so(visit, tickets):
    with served(tickets, blind=True, annotator="anna") as (session, url):
        page = press(visit(url), "f", ":x", "Enter", "Enter", "ArrowLeft")
        expect(page.locator("#facts")).to_contain_text("decided by anna")
        press(page, "f", ":y", "Enter").reload()
        expect(press(page).locator("#facts")).to_have_text(
            "row 1 · ticks not saved; still saved: x"
        )
        expect(press(page, "n").locator("#status")).to_contain_text("on row 1 are not saved")
        assert labels_of(session) == {0: ("x",)}


def test_a_column_that_looks_like_labels_is_named(visit, case):
    data = case("category-unlabelled.csv")
    with served(data) as (_, url):
        expect(visit(url).locator("#end")).to_contain_text("labels already, in 'Category'")
    with served(data, labels="topic") as (session, url):
        page = visit(url)
        expect(page.locator("#facts")).to_contain_text("Category: Web form")
        press(page, "f", ":Refund", "Enter", "Enter")
    assert read_dataset(session.decisions.file).labels == [("Refund",)]


def test_an_item_is_found_by_id_text_or_label(visit, tickets):
    with served(tickets, blind=True) as (session, url):
        decide(session, 70, ["Rare > one"])
        page = visit(url)
        for query, row in (("27", 27), ("PASSWORD 29", 90), ("rare > one", 71)):
            press(page, "g", f":{query}", "Enter")
            expect(page.locator("#facts")).to_contain_text(f"row {row}")
        assert list(labels_of(session)) == [70]


def test_text_and_buttons_stay_in_view_beside_100_labels(visit, table):
    rows = ([f"word{n} " * 400, f"Group {n % 10} > label {n}"] for n in range(100))
    with served(table(["text", "labels"], *rows), blind=True) as (_, url):
        page = visit(url)
        for width, height in ((360, 640), (1280, 720), (2560, 1300)):
            page.set_viewport_size({"width": width, "height": height})
            press(page, "Escape", "ArrowUp", "Space")
            expect(page.locator("#tree :checked")).to_be_in_viewport()
            for part in ("#passages", "#save"):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        box = page.locator("#tree").bounding_box()
        assert box["x"] + box["width"] > 2500


def test_the_curve_stays_after_a_restart_with_a_larger_sample(visit, table, topics):
    texts = [[text] for _, text in topics]
    with open_session(table(["text"], *texts[:30]), blind=True) as session:
        for _ in range(16):
            row = session.view()["item"]["row"]
            decide(session, row, [topics[row][0]])
    with served(table(["text"], *texts), order=None) as (session, url):
        expect(visit(url).locator("#curve-note")).to_contain_text("of 16 held-out items")


def test_the_first_item_has_proposals_from_names_and_descriptions(visit, table, topics):
    described = [["Billing > Refund", ""], ["Billing > Invoice", ""], ["Login", "lost password"]]
    labels = table(["label", "description"], *described, name="labels.csv")
    data = table(["text", "amount"], *([text, n / 2] for n, (_, text) in enumerate(topics)))
    with served(data, taxonomy=labels) as (session, url):
        page = visit(url)
        expect(page.locator("#tree")).to_contain_text("lost password")
        for label in ("Refund", "Invoice", "Login"):
            expect(page.locator(".offer").first).to_contain_text(label)
            press(page, page.locator(".offer kbd").first.inner_text())
        assert list(labels_of(session).values()) == [(label,) for label, _ in described]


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
