"""Versley's Table 4 for any data: what each feature group adds, and what is lost without it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Unpack

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.answers import Answers, predict_answers
from crfrank.experiments.comparison import Comparison
from crfrank.experiments.plans import Plan, PlanOptions, plan_for
from crfrank.experiments.validation import (
    CrossValidation,
    timed_fit,
    unfitted_copy,
)
from crfrank.features.columns.columns import feature_group
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.jobs import run_tasks
from crfrank.runtime.strings import listing

TEXT_GROUP = "text"
# More than this means that the names mark no groups, so each feature would be its own group.
_MOST_GROUPS = 100


def ablate(
    model: Ranker,
    data: Dataset | Plan[Dataset],
    *,
    base: str | Sequence[str] = (),
    vary: str | Sequence[str] = (),
    n_jobs: int = -1,
    probabilities: bool = False,
    **options: Unpack[PlanOptions],
) -> Comparison:
    """Score the `base` groups plus each other one, then all groups but each of those.

    `vary` limits that to some groups. Both take names or patterns such as `lex*`.
    The other keywords are those of `cross_validate`.
    """
    plan = plan_for(model, data, **options)
    columns = feature_groups(plan.data)
    everything = list(columns)
    base = choose_groups(base, plan.data)
    varied = [group for group in choose_groups(vary, plan.data) or everything if group not in base]
    _check_groups(everything, varied, plan.data.source)
    added = {(f"base + {group}" if base else f"only {group}"): [*base, group] for group in varied}
    removed = {f"all but {group}": set(everything) - {group} for group in varied}
    variants = {**({"base": base} if base else {}), **added, "all": everything, **removed}
    distinct = list(dict.fromkeys(map(frozenset, variants.values())))
    model = unfitted_copy(model, plan, n_jobs, len(distinct))
    task = partial(_train_and_test, model, plan, columns, probabilities)
    tasks = [(groups, *split) for groups in distinct for split in plan.splits]
    answers = iter(run_tasks(task, tasks, "ablation", n_jobs))
    outcomes = {
        groups: CrossValidation.of(plan, [next(answers) for _ in plan.splits])
        for groups in distinct
    }
    return Comparison(
        "Feature groups",
        {name: outcomes[frozenset(groups)] for name, groups in variants.items()},
        dict.fromkeys(added, "base" if base else "all") | dict.fromkeys(removed, "all"),
        model,
    )


def _train_and_test(
    model: Ranker,
    plan: Plan[Dataset],
    columns: Mapping[str, list[int]],
    probabilities: bool,
    groups: Collection[str],
    train: np.ndarray,
    test: np.ndarray,
) -> Answers:
    """Each task selects its own columns, so that there is no copy of the data per setting."""
    fitted, seconds = timed_fit(model, _with_columns_of(plan.data[train], columns, groups))
    # A model ignores the features that it was not trained on.
    tested = plan.tested.instances[test]
    tested = tested if TEXT_GROUP in groups else replace(tested, texts=None)
    return predict_answers(fitted, tested, seconds, probabilities and len(groups) == len(columns))


def feature_groups(data: Dataset) -> dict[str, list[int]]:
    """The columns of each group. The words of a row's text are a group without columns."""
    columns = defaultdict(list)
    for column, name in enumerate(data.instances.names or ()):
        columns[feature_group(name)].append(column)
    if data.instances.texts is not None:
        columns.setdefault(TEXT_GROUP, [])
    return dict(columns)


def with_groups(data: Dataset, groups: Collection[str]) -> Dataset:
    """The same rows with the features of these groups alone."""
    return _with_columns_of(data, feature_groups(data), groups)


def _with_columns_of(
    data: Dataset, columns: Mapping[str, list[int]], groups: Collection[str]
) -> Dataset:
    kept = sorted(column for group in columns if group in groups for column in columns[group])
    instances = data.instances.with_columns(kept)
    if TEXT_GROUP not in groups:
        instances = replace(instances, texts=None)
    return replace(data, instances=instances)


def choose_groups(patterns: str | Sequence[str], data: Dataset) -> list[str]:
    groups = feature_groups(data)
    chosen = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        found = [pattern] if pattern in groups else [g for g in groups if fnmatchcase(g, pattern)]
        if not found:
            cause = f"there is no feature group {pattern!r}; there are {listing(list(groups), 30)}"
            raise InputError(cause, data.source)
        chosen += found
    return list(dict.fromkeys(chosen))


def _check_groups(everything: Sequence[str], varied: Sequence[str], source: str) -> None:
    naming = "a feature named 'tense:main=past' is in the group 'tense'"
    if len(everything) < 2:
        raise InputError(f"an ablation needs two feature groups or more ({naming})", source)
    if not varied:
        raise InputError("every feature group is in the base, so none is left to try", source)
    if len(varied) > _MOST_GROUPS:
        raise InputError(
            f"{len(varied):,} feature groups are too many to try ({naming}): "
            f"choose up to {_MOST_GROUPS} with `vary=`",
            source,
        )
