"""The sets that cuts choose from a posterior. Unlike other decoders' sets, they may be new."""

from collections.abc import Sequence

import numpy as np

from crfrank.forest.forest import Forest
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import LabelPath, LabelSet
from crfrank.models.decoding.cuts import Cuts


def sets_above_cuts(posterior: Posterior, cuts: Cuts) -> list[LabelSet]:
    """Where known labels or a rule stand in the way: the allowable set that passes them best."""
    forest, marginals = posterior.forest, posterior.own_marginals()
    chosen = cuts.choose(marginals)
    named = {columns: _without_relatives(forest, columns) for columns in set(chosen)}
    sets, is_bound = list(map(named.__getitem__, chosen)), np.zeros(len(chosen), bool)
    if rules := forest.allowable.rules:
        is_bound[:] = [bool(rules.broken_by(forest.taxonomy.classes(labels))) for labels in sets]
    if posterior.conditions:
        is_bound |= posterior.conditions.required > 0
    if len(rows := np.flatnonzero(is_bound)):
        rewards = np.log(np.maximum(marginals[rows] / cuts.values, 1e-30))
        for row, labels in zip(rows, posterior.rows(rows).most_rewarded(rewards), strict=True):
            sets[row] = labels
    return sets


def probabilities_of(posterior: Posterior, sets: Sequence[LabelSet]) -> np.ndarray:
    """The probability of any one set for each row: 0 where the forest does not allow it."""
    allows = {labels: posterior.forest.allows(labels) for labels in set(sets)}
    if all(allows.values()):
        return posterior.probabilities(sets)
    probabilities = np.zeros(len(sets))
    if rows := [row for row, labels in enumerate(sets) if allows[labels]]:
        allowed = posterior.rows(np.array(rows))
        probabilities[rows] = allowed.probabilities([sets[row] for row in rows])
    return probabilities


def _without_relatives(forest: Forest, columns: tuple[int, ...]) -> LabelSet:
    """The labels of these columns, but for those above or below an earlier one."""
    kept: dict[int, LabelPath] = {}
    for column in columns:
        path = forest.taxonomy.path(forest.labels[column])
        if not any(path[: len(other)] == other[: len(path)] for other in kept.values()):
            kept[column] = path
    return tuple(forest.labels[column] for column in sorted(kept))
