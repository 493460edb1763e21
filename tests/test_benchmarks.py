"""The parts of the benchmark harness that a published figure depends on."""

import os
import re
import time

import numpy as np
import pytest
from scipy import sparse

for peer in (
    "fasttext",
    "hiclass",
    "libmultilabel",
    "lightgbm",
    "napkinxc",
    "skmultilearn",
    "distributed",
):
    pytest.importorskip(peer, reason='needs pip install ".[bench,cluster]"')

from benchmarks import contenders, generated, tuned_svm, tuned_trees  # noqa: E402
from benchmarks.__main__ import SECTIONS  # noqa: E402
from benchmarks.manual import DOCS, write_block  # noqa: E402
from benchmarks.measure import deadline, isolated  # noqa: E402
from benchmarks.problems import hold_out  # noqa: E402


@pytest.fixture(scope="module")
def problem():
    return hold_out("small", generated.sparse_rows(400, (2, 2), largest=2, features=300))


def test_every_section_has_one_place_in_the_manual():
    pages = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    assert set(SECTIONS) <= set(re.findall(r"<!-- (\w+) -->", pages))


def test_writing_a_block_leaves_the_rest_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("a\n<!-- fit -->\nold\n<!-- /fit -->\nb\n")
    write_block("fit", r"new \1", tmp_path)
    assert page.read_text() == "a\n<!-- fit -->\nnew \\1\n<!-- /fit -->\nb\n"


def test_a_deadline_stops_a_peer_but_a_crash_is_no_deadline():
    def slow():
        with deadline(0.01):
            time.sleep(60)
        return "finished"

    assert isolated(slow) is None
    with pytest.raises(RuntimeError, match="status 3"):
        isolated(lambda: os._exit(3))


@pytest.mark.parametrize("peer", [contenders.LIBMULTILABEL, contenders.NAPKINXC])
def test_the_svm_peers_are_set_up_alike(problem, peer):
    scores = [
        problem.score(problem.sets_of(each.prepare(problem)()(problem.test_x)))
        for each in (peer, contenders.SCIKIT_LEARN)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


def test_the_peers_quick_grid_scores_are_those_of_the_metrics(problem):
    gold = sparse.csr_matrix(problem.binarizer.transform(problem.test_labels))
    scores = gold.toarray() - 1 + np.random.default_rng(0).normal(0, 0.4, gold.shape)
    quick = tuned_svm.summed_dice_and_equal(scores, gold) / len(scores)
    for place in (0, 1, 30, 45):
        predicted = tuned_svm.decide(scores, *tuned_svm.RULES[place])
        assert tuple(quick[:, place]) == pytest.approx(problem.score(problem.sets_of(predicted)))


@pytest.mark.parametrize("trees", tuned_trees.TREES, ids=lambda trees: trees.name)
def test_the_tree_peers_learn_what_is_plain(trees):
    x = np.random.default_rng(0).choice([-1.0, 1.0], (150, 2))
    y, first_setting = (x > 0).astype(int), {key: row[:1] for key, row in trees.grid.items()}
    folds = [(np.arange(100), np.arange(100, 150))]
    for predicted in tuned_trees.tune_trees(trees._replace(grid=first_setting), x, y, folds, x):
        np.testing.assert_array_equal(predicted, y)
