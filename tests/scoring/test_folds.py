from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crfrank.errors import InputError
from crfrank.scoring.folds import make_folds

SETS = [("a",)] * 300 + [("a", "b")] * 50 + [("b", "a")] * 40 + [()] * 10


@given(st.lists(st.integers(0, 8), min_size=2).filter(lambda g: len(set(g)) > 1), st.integers(2, 6))
@example([0, 0, 1], 2)
def test_every_row_is_tested_once_and_groups_stay_whole(groups, n_folds):
    folds = make_folds([(str(row % 3),) for row in range(len(groups))], n_folds, groups=groups)
    assert len(folds) == min(n_folds, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in folds:
        assert len(train) + len(test) == len(groups)
        assert not {groups[row] for row in train} & {groups[row] for row in test}


def test_each_fold_has_its_share_of_each_set_in_any_label_order():
    for _, test in make_folds(SETS, 10):
        assert Counter(len(SETS[row]) for row in test) == {1: 30, 2: 9, 0: 1}


def test_groups_are_stratified_too():
    groups = [row // 2 for row in range(len(SETS))]
    for _, test in make_folds(SETS, 5, groups=groups):
        assert Counter(len(SETS[row]) for row in test) == {1: 60, 2: 18, 0: 2}


@pytest.mark.parametrize("groups", [None, [int(row**0.5) for row in range(len(SETS))]])
def test_the_seed_decides(groups):
    first, again, other = (make_folds(SETS, 5, seed, groups)[0][1].tolist() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(("n_folds", "groups"), [(1, None), (2, ["g"] * 400), (2, ["g", "h"])])
def test_impossible_requests_are_refused(n_folds, groups):
    with pytest.raises(InputError):
        make_folds(SETS, n_folds, groups=groups)


def test_very_many_groups_stay_whole_and_balanced():
    groups = np.arange(30_000) * 2 // 3
    for train, test in make_folds([(str(g % 7),) for g in groups], 5, groups=groups.tolist()):
        assert not set(groups[train]) & set(groups[test])
        assert np.bincount(groups[test] % 7) == pytest.approx([30_000 / 35] * 7, abs=6)
