"""Versley's Table 4 for any data: what each feature group adds, and what is lost without it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from crfrank.errors import InputError
from crfrank.experiments.comparison import Comparison
from crfrank.experiments.plans import Plan
from crfrank.experiments.validation import cross_validate_each
from crfrank.formats.dataset import Dataset
from crfrank.formats.roles import listing
from crfrank.models.base import Ranker
from crfrank.models.selection import feature_group

TEXT_GROUP = "text"
# More than this means that features have no groups, and each would be one of its own.
_MOST_GROUPS = 100


def ablate(
    model: Ranker,
    plan: Plan,
    base: Sequence[str] = (),
    vary: Sequence[str] = (),
    n_jobs: int = -1,
    *,
    probabilities: bool = False,
) -> Comparison:
    """Score the `base` groups plus each other one, then all groups but each of those.

    `vary` limits that to some groups. Both take names or patterns such as `lex*`.
    """
    everything = list(feature_groups(plan.data))
    base = choose_groups(base, plan.data)
    varied = [group for group in choose_groups(vary, plan.data) or everything if group not in base]
    _check_groups(everything, varied, plan.data.source)
    added = {(f"base + {group}" if base else f"only {group}"): [*base, group] for group in varied}
    removed = {f"all but {group}": set(everything) - {group} for group in varied}
    variants = {**({"base": base} if base else {}), **added, "all": everything, **removed}
    distinct = list(dict.fromkeys(map(frozenset, variants.values())))
    plans = [replace(plan, data=with_groups(plan.data, groups)) for groups in distinct]
    results = cross_validate_each(model, plans, n_jobs, probabilities=probabilities)
    outcomes = dict(zip(distinct, results, strict=True))
    return Comparison(
        "Feature groups",
        {name: outcomes[frozenset(groups)] for name, groups in variants.items()},
        dict.fromkeys(added, "base" if base else "all") | dict.fromkeys(removed, "all"),
    )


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
    kept = [columns for group, columns in feature_groups(data).items() if group in groups]
    instances = data.instances.with_columns(sorted(column for some in kept for column in some))
    if TEXT_GROUP not in groups:
        instances = replace(instances, texts=None)
    return replace(data, instances=instances)


def choose_groups(patterns: Sequence[str], data: Dataset) -> list[str]:
    groups = feature_groups(data)
    chosen = []
    for pattern in patterns:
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
            f"choose up to {_MOST_GROUPS} with --vary",
            source,
        )
