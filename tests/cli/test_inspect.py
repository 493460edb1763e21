import json

import pytest
from lxml import etree

from crfrank import ConnectiveTagger, CRFRanker, MostFrequentSet, OneVsAll, load_corpus

X = [["f"], ["g"], ["h"]] * 12
Y = [["A.x"], ["A.$y$", "B"], ["B"]] * 12


@pytest.fixture
def inspect(run, tmp_path):
    def inspect(model, *options, x=X, y=Y):
        model.fit(x, y).save(tmp_path / "model")
        return run("inspect", tmp_path / "model", *options)

    return inspect


def drawn(path):
    return set(etree.parse(path).xpath("//*[local-name()='text']/text()"))


def test_each_label_and_combination_has_its_cue_on_top(inspect):
    document = json.loads(inspect(CRFRanker(), "--top", 1, "--json").out)
    cues = {name: found["positive"][0][0] for name, found in document["strongest"].items()}
    assert cues.items() >= {"A.x": "f", "A.$y$": "g", "[A]": "f", "[A + B]": "g"}.items()
    assert document["strongest"]["B"]["negative"][0][0] == "f"


def test_labels_are_chosen_by_name_or_pattern(inspect):
    shown = inspect(CRFRanker(), "--label", "A.*", "--label", "A + B", "--json").out
    assert list(json.loads(shown)["strongest"]) == ["A.$y$", "A.x", "[A + B]"]
    assert "no label is like 'C'" in inspect(CRFRanker(), "--label", "C").err


def test_the_forest_is_counted_and_drawn(inspect, tmp_path):
    model = CRFRanker(combinations="seen")
    assert "hold 5 label sets" in inspect(model, "--plot", tmp_path / "forest.svg").out
    assert drawn(tmp_path / "forest.svg") >= {"label set", "A + B", "1 of A", "A.$y$", "B"}


def test_a_large_open_forest_is_drawn_in_short(inspect, tmp_path):
    y = [[f"a{n}", f"b{n}"] for n in range(20)] * 10
    model = CRFRanker(combinations="open")
    inspect(model, "--plot", tmp_path / "forest.svg", x=[row[:1] for row in y], y=y)
    assert drawn(tmp_path / "forest.svg") >= {"6 more combinations", "any 2 of 40 labels"}


def test_other_models_show_what_they_have(inspect, tmp_path):
    assert "A.x (intercept" in inspect(OneVsAll(tune=None)).out
    assert "CRF's forest" in inspect(OneVsAll(tune=None), "--plot", tmp_path / "f.svg").err
    assert "no weights" in inspect(MostFrequentSet()).err


def test_a_connective_tagger_shows_its_senses(run, tmp_path):
    ConnectiveTagger().fit(load_corpus("examples")[:40]).save(tmp_path / "tagger")
    assert "Temporal (intercept" in run("inspect", tmp_path / "tagger").out
