"""The sets that cuts choose from a posterior. Unlike other decoders' sets, they may be new."""

from collections.abc import Sequence

import numpy as np

from crfrank.forest.conditions import PRESENT
from crfrank.forest.forest import Forest
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import LabelPath, LabelSet
from crfrank.models.decoding.cuts import NEVER, Cuts

_CERTAIN = 0.999


def sets_above_cuts(posterior: Posterior, cuts: Cuts) -> list[LabelSet]:
    """Where known labels or a rule stand in the way: the allowable set that passes them best.

    Cuts that allow the empty set, as for a precision, never add a label to complete a set.
    """
    forest, marginals = posterior.forest, posterior.own_marginals()
    if not cuts.fewest:
        return _sure_labels(posterior, marginals, cuts)
    sets = _named(forest, cuts.choose(marginals))
    is_bound = _breaks_a_rule(forest, sets)
    if posterior.conditions:
        is_bound |= posterior.conditions.required > 0
    if len(rows := np.flatnonzero(is_bound)):
        for row, labels in zip(
            rows, _best_allowable(posterior, marginals, cuts, rows), strict=True
        ):
            sets[row] = labels
    return sets


def known_sets(posterior: Posterior) -> list[LabelSet]:
    """Each row's known labels, and those that the rules require beside them."""
    marginals = posterior.own_marginals()
    return _sure_labels(posterior, marginals, Cuts(NEVER, 0, marginals.shape[1]))


def _sure_labels(posterior: Posterior, marginals: np.ndarray, cuts: Cuts) -> list[LabelSet]:
    """The known labels, and those above their cuts as far as the rules allow."""
    forest, rules = posterior.forest, posterior.forest.allowable.rules
    is_known = np.zeros(marginals.shape, bool)
    if conditions := posterior.conditions:
        rows, places = np.nonzero(
            (conditions.cells == PRESENT) & (conditions.nodes < marginals.shape[1])
        )
        is_known[rows, conditions.nodes[places]] = True
        is_known &= marginals > _CERTAIN  # an inner node marks each label below it
    sets = _named(forest, cuts.choose(np.where(is_known, np.inf, marginals)))
    if len(rows := np.flatnonzero(_breaks_a_rule(forest, sets))):
        classes = forest.taxonomy.classes
        for row, best in zip(rows, _best_allowable(posterior, marginals, cuts, rows), strict=True):
            needed = rules.needed_by(
                classes(forest.labels[at] for at in np.flatnonzero(is_known[row]))
            )
            kept = [x for x in best if x in sets[row] or needed.issuperset(classes([x]))]
            present = set(classes(kept))
            sets[row] = tuple(x for x in kept if rules.needed_by(classes([x])) <= present)
    return sets


def _named(forest: Forest, chosen: Sequence[tuple[int, ...]]) -> list[LabelSet]:
    named = {columns: _without_relatives(forest, columns) for columns in set(chosen)}
    return list(map(named.__getitem__, chosen))


def _breaks_a_rule(forest: Forest, sets: Sequence[LabelSet]) -> np.ndarray:
    if not (rules := forest.allowable.rules):
        return np.zeros(len(sets), bool)
    return np.array([bool(rules.broken_by(forest.taxonomy.classes(own))) for own in sets], bool)


def _best_allowable(
    posterior: Posterior, marginals: np.ndarray, cuts: Cuts, rows: np.ndarray
) -> list[LabelSet]:
    rewards = np.log(np.maximum(marginals[rows] / cuts.values, 1e-30))
    return posterior.rows(rows).most_rewarded(rewards)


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
