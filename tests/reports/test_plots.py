import pytest
from lxml import etree

from crfrank.errors import InputError
from crfrank.reports.plots import Intervals, LineChart

NAMES = ["$\\nosuch{$", "_hidden", "<a&b>", "日本語", "bell\x07"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "chart",
    [
        LineChart("t", "x", "y", [0, 1], dict.fromkeys(NAMES, (0, 1))),
        Intervals("t", "x", NAMES, {"Dice": [(0, -1, 1)] * len(NAMES)}),
    ],
)
def test_names_are_drawn_as_they_are(chart):
    texts = set(etree.fromstring(chart.render("svg")).itertext())
    assert texts >= {*NAMES[:-1], "bell\\x07"}


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_ending_picks_the_format(tmp_path, name, start):
    LineChart("t", "x", "y", [0, 1], {"a": [0, 1]}).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.svg, \.png or \.pdf"):
        LineChart("t", "x", "y", [0, 1], {"a": [0, 1]}).save(tmp_path / "a.doc")
