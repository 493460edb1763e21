import os
import shutil
import subprocess

import lxml.html
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import Taxonomy
from crfrank.reports.diagnosis import diagnose
from crfrank.reports.pages import write_page
from crfrank.reports.plots import COLOURS, LineChart
from crfrank.reports.tables import Table

MARKUP = "<script>document.title='x'</script><b id=x>{{ 7*7 }}\"'&amp;"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    chart = LineChart(MARKUP, "x", "y", [0, 1], {"first": [0, 1], MARKUP: [1, 0]})
    gold, predicted = [("a",), (MARKUP,), ("a",)], [("a",), ("a",), (MARKUP,)]
    sections = {MARKUP: [chart, Table(MARKUP, [MARKUP], [[MARKUP]], MARKUP)], "empty": []}
    sections |= diagnose(
        Outcome(gold, predicted, Taxonomy(None), [0.9, 0.6, 0.8]),
        lambda row: (f"r{row}", [MARKUP] * 3),
    )
    write_page(path, MARKUP, MARKUP, sections)
    return path


@pytest.fixture(scope="module")
def shown(page):
    """The document and the pixels that a browser makes of the page."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs Chromium on PATH")
    picture = page.with_suffix(".png")
    command = [
        browser,
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        f"--user-data-dir={page.parent / 'profile'}",
        *("--window-size=1200,900", f"--screenshot={picture}", "--dump-dom", page.as_uri()),
    ]
    done = subprocess.run(command, capture_output=True, check=True, timeout=120)
    return lxml.html.fromstring(done.stdout.decode()), imread(picture)[..., :3]


def test_text_stays_text_in_a_browser(shown):
    document, _ = shown
    assert not document.xpath("//script | //b")
    for place in ("//title", "//h1", "//h2", "//h3", "//th", "//td", "//mark"):
        assert document.xpath(place)[0].text_content() == MARKUP
    assert document.xpath("//img/@alt")[0] == MARKUP


def test_a_browser_draws_the_charts(shown):
    _, pixels = shown
    second_line = np.abs(pixels - to_rgb(COLOURS[1])).max(axis=-1) < 0.02
    assert second_line.any(axis=0).sum() > 200


def test_the_page_needs_no_other_file(page):
    links = lxml.html.parse(page).xpath("//@src | //@href")
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)


def test_mistakes_come_surest_first_and_empty_sections_are_left_out(page):
    document = lxml.html.parse(page)
    assert document.xpath("//article//div[dt='id']/dd/text()") == ["r2", "r1"]
    assert document.xpath("//h2/text()") == [MARKUP, "Confidence", "Confusion", "Mistakes"]
