import warnings
from collections import defaultdict

import numpy as np
import pytest

from benchmarks.real_uses import read_uses, without_uses
from benchmarks.senses import agreement, balanced_accuracy, calibration_error
from crfrank.discourse.corpus import load_corpora
from crfrank.discourse.senses.inventory import check_senses
from crfrank.formats.examples import example_file


@pytest.mark.parametrize("language", ["de", "en"])
def test_every_written_row_is_read_and_is_in_pdtb3(language):
    with warnings.catch_warnings(action="error"):
        documents = load_corpora(f"written:{language}", parser="none")
    check_senses(documents, "pdtb3")
    files = example_file("written").glob(f"{language}*.csv")
    rows = sum(len(file.read_text("utf-8").splitlines()) - 1 for file in files)
    assert sum(len(d.relations) + len(d.rejected) for d in documents) == rows
    assert {(d.source, d.language) for d in documents} == {("written", language)}


def test_the_published_agreement_is_that_of_the_files():
    page = example_file("README.md").read_text("utf-8")
    for _, uses, *scores in agreement().rows:
        assert f"| {uses:,} | " + " | ".join(f"{s:.3f}"[1:] for s in scores) in page


def test_no_document_has_real_uses_in_both_halves(corpora):
    halves = defaultdict(set)
    for use in read_uses():
        if not use.file.endswith(".conllu"):  # a treebank's file holds many documents
            halves[use.file].add(use.half)
    assert set(map(len, halves.values())) == {1}


def test_real_uses_are_kept_out_of_training(corpora):
    uses = [use for use in read_uses() if use.language == "de"]
    assert {use.form for use in uses} > {"während", "nachdem", "und"}
    assert len({use.form for use in uses}) == 14
    with warnings.catch_warnings(action="ignore"):
        documents = without_uses(load_corpora("pcc", parser="none"), uses)
    kept = {d.form(r.connective) for d in documents for r in d.relations if r.senses}
    assert "weil" in kept
    assert "nachdem" not in kept


def test_the_measures():
    gold, found = np.array([1, 1, 0, 0, 0, 0]), np.array([1, 0, 0, 0, 0, 0])
    assert balanced_accuracy(gold, found).startswith("0.75 [")
    assert balanced_accuracy(gold, found).endswith("(1/2, 4/4)")
    assert calibration_error(np.ones(10), np.full(10, 0.7)) == pytest.approx(0.3)
