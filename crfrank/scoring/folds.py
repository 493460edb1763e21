"""Seeded folds that are stratified by label set and keep groups together."""

from collections.abc import Hashable, Sequence

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.rows.instances import Instances
from crfrank.scoring.copies import Groups, with_copies
from crfrank.scoring.metrics import number_distinct

Split = tuple[np.ndarray, np.ndarray]  # the training rows and the test rows

_TUNING_FOLDS = 3
_MOST_PLACED = 2000  # groups; the many smaller ones balance themselves when dealt out


def make_folds(
    label_sets: Sequence[LabelSet],
    n_folds: int,
    seed: int = 0,
    groups: Sequence[Hashable] | None = None,
) -> list[Split]:
    """Splits that test every row once. With fewer rows or groups than `n_folds`, one for each."""
    if n_folds < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {n_folds}")
    if groups is not None and len(groups) != len(label_sets):
        raise InputError(f"{len(groups)} groups were given for {len(label_sets)} rows")
    units, unit_of_row = number_distinct(range(len(label_sets)) if groups is None else groups)
    if len(units) < 2:
        what = "rows" if groups is None else "groups"
        raise InputError(f"cross-validation needs at least 2 {what}, but there is {len(units)}")
    n_folds = min(n_folds, len(units))
    random = np.random.default_rng(seed)
    strata = _strata(label_sets)
    if len(units) == len(label_sets):
        fold_of_row = _deal_rows(strata, n_folds, random)
    else:
        fold_of_row = _place_groups(strata, unit_of_row, n_folds, random)[unit_of_row]
    return splits_from(fold_of_row)


def tuning_folds(
    label_sets: Sequence[LabelSet], seed: int, groups: Sequence[Hashable] | None
) -> list[Split]:
    """The splits on which an estimator tunes itself. There are none if the rows are too few."""
    if len(label_sets) < 2 * _TUNING_FOLDS:
        return []
    return inner_folds(label_sets, _TUNING_FOLDS, seed, groups)


def inner_folds(
    label_sets: Sequence[LabelSet], n_folds: int, seed: int, groups: Sequence[Hashable] | None
) -> list[Split]:
    """Folds that the user did not ask for, so a single group is split by rows, not refused."""
    return make_folds(label_sets, n_folds, seed, groups if len(set(groups or ())) > 1 else None)


def first_splits(splits: Sequence[Split], enough: int) -> Sequence[Split]:
    """As many of the splits as it takes to hold out about `enough` rows."""
    held = np.cumsum([len(test) for _, test in splits])
    return splits[: 1 + int(np.searchsorted(held, 0.9 * enough))]


def inner_groups(rows: Instances, groups: Groups) -> list[Hashable] | None:
    """What `inner_folds` must keep together: copies and, if there are several, the groups."""
    joined = with_copies(rows, groups if len(set(groups or ())) > 1 else None)
    return None if joined is None else list(joined)


def splits_from(fold_of_row: np.ndarray) -> list[Split]:
    """The splits of a given assignment, such as `np.arange(rows) % 10`."""
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    ]


def _strata(label_sets: Sequence[LabelSet]) -> np.ndarray:
    """A number per set. Similar sets get close numbers, so rare labels are spread over folds."""
    sets, codes = number_distinct(map(tuple, label_sets))
    keys = [tuple(sorted(set(labels))) for labels in sets]
    rank = {key: place for place, key in enumerate(sorted(set(keys)))}
    return np.array([rank[key] for key in keys])[codes]


def _deal_rows(strata: np.ndarray, n_folds: int, random: np.random.Generator) -> np.ndarray:
    order = np.lexsort((random.random(len(strata)), strata))
    return np.argsort(order) % n_folds


def _place_groups(
    strata: np.ndarray, group_of_row: np.ndarray, n_folds: int, random: np.random.Generator
) -> np.ndarray:
    """Give each group, large ones first, to the fold with the fewest rows of its strata."""
    sizes = np.bincount(group_of_row)
    totals = np.bincount(strata)
    by_group, starts = strata[np.argsort(group_of_row, kind="stable")], np.cumsum(sizes) - sizes
    shares = np.zeros((len(totals), n_folds))  # of each stratum's rows, per fold
    filled = np.zeros(n_folds)  # the same, of all rows
    fold_of_group = np.empty(len(sizes), np.intp)
    # Without the jitter, groups of distinct sizes would fall the same way under every seed.
    order = np.argsort(-sizes * random.uniform(1, 2, len(sizes)))
    placed, dealt = np.split(order, [min(int((sizes > 1).sum()), _MOST_PLACED)])
    for group in placed:
        held = by_group[starts[group] : starts[group] + sizes[group]]
        fold = fold_of_group[group] = np.argmin(shares[held].sum(axis=0) / len(held) + filled)
        np.add.at(shares[:, fold], held, 1 / totals[held])
        filled[fold] += len(held) / len(strata)
    kinds = sizes[dealt] * len(totals) + by_group[starts[dealt]]
    emptiest_first = np.argsort(filled, kind="stable")
    fold_of_group[dealt] = emptiest_first[_deal_rows(kinds, n_folds, random)]
    return fold_of_group
