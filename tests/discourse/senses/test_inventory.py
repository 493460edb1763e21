import warnings
from pathlib import Path

import pytest

from crfrank.discourse.corpus import load_corpora
from crfrank.discourse.lexicon.taxonomies import TAXONOMIES
from crfrank.discourse.senses.inventory import check_senses

TRAIN = ("connectives", "train", "uses.csv", "-o", "model", "--parser", "none", "--lexicon", "none")


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def sheet(*senses):
        rows = [f"we left as {number} came,as,{sense}" for number, sense in enumerate(senses)]
        Path("uses.csv").write_text("\n".join(["sentence,connective,senses", *rows]))
        return load_corpora("uses.csv", parser="none")

    return sheet


def test_training_lists_the_senses_and_questions_a_typo(run, sheet):
    sheet("Cause.Content", "Cause.Content", "Cause.Contnet", "Time")
    status, _, err = run(*TRAIN)
    assert status == 0
    assert "       2  Cause.Content\n" in err
    assert "uses.csv:4: is 'Cause.Contnet' (1) a typo for 'Cause.Content' (2)?" in err


def test_a_taxonomy_makes_the_typo_an_error(run, sheet):
    sheet("Cause.Content", "Cause", "Cause.Contnet")
    Path("senses.txt").write_text("Cause\n  Content\n  Epistemic\n")
    status, _, err = run(*TRAIN, "--taxonomy", "senses.txt")
    assert status != 0
    assert "uses.csv:4: 'Cause.Contnet' is not in the taxonomy senses.txt; did you mean" in err
    assert not Path("model").exists()
    assert "'Cause.Content' is not in the taxonomy" in run(*TRAIN, "--taxonomy", "PDTB-3").err
    assert "not one of pdtb3" in run(*TRAIN, "--taxonomy", "pdtb4").err


@pytest.mark.parametrize(
    "senses",
    [
        *TAXONOMIES.values(),
        ["Time.Synchronous", "Time.Asynchronous", "Cond.Arg1", "Cond.Arg2", "Reason", "Result"],
    ],
)
def test_related_senses_are_not_questioned(sheet, senses):
    with warnings.catch_warnings(action="error"):
        check_senses(sheet(*senses))
