"""The tagged page in a browser."""

import pytest

from crfrank.discourse.writers import write_tagged
from tests.discourse.samples import CAUSE, write_files
from tests.web.test_page import browser  # noqa: F401

FILLER = "Owls slept since May. Owls left and bells rang. " * 12


@pytest.fixture
def page(browser, tagger, tmp_path):  # noqa: F811
    both = "Cafés closed so that owls slept and bells rang. "
    rows = [f"{n},news,{FILLER}{both * (n % 2)}" for n in range(60)]
    write_files(tmp_path, {"a.csv": "\n".join(["id,genre,text", *rows])})
    write_tagged(tagger, tmp_path / "a.csv", tmp_path / "a.html")
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda fault: faults.append(fault))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((tmp_path / "a.html").as_uri())
    yield page
    assert not faults


def test_the_page_can_be_read_filtered_and_tabbed_through(page, tagger):
    assert (page.title(), page.get_attribute("html", "lang")) == ("Connectives in a.csv", "en")
    assert tagger.provenance.fingerprint in page.inner_text("footer")

    def underlined():
        script = "all => all.filter(e => getComputedStyle(e).textDecorationLine != 'none').length"
        return page.eval_on_selector_all(".passage span", script)

    causes, others = page.locator("mark", has_text="so that"), page.locator("mark", has_text="and")
    others.nth(1).hover()
    alone = underlined()
    others.nth(0).click()
    others.nth(1).hover()
    assert underlined() == alone > 0

    causes.nth(15).click()
    page.focus("select")
    page.select_option("select", label=f"{CAUSE} (30)")
    assert page.locator("h2:visible").count() == 30
    causes.nth(15).focus()
    page.keyboard.press("Tab")
    assert causes.nth(16).evaluate("mark => mark === document.activeElement")
    top = causes.nth(16).bounding_box()["y"]
    page.focus("select")
    page.select_option("select", index=0)
    assert causes.nth(16).bounding_box()["y"] == pytest.approx(top, abs=40)
    assert page.locator("h2:visible").count() == 60
