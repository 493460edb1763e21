"""Making every set of a seen size possible, in a forest that was trained on the seen ones.

Training on the seen combinations is quick, and learns which labels go together. Afterwards each
size gets a second way, through any labels. That way has as much of the probability as the rows
with a combination of their own have of the training set (Good-Turing).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Self

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.combinations import count_combinations
from crfrank.forest.forest import Forest
from crfrank.forest.sums import sum_pass
from crfrank.forest.taxonomy import LabelSet

SAMPLED_ROWS = 256  # are enough to weigh the second way
_LOWEST_SHIFT, _LARGEST_STEP, _MOST_STEPS, _CLOSE = -60.0, 20.0, 8, 0.3


@dataclass(frozen=True, eq=False)
class Opening:
    closed: Forest
    forest: Forest
    shares: np.ndarray  # of the rows that should take the second way, for each of the sizes

    @classmethod
    def of(cls, closed: Forest, counts: Mapping[LabelSet, float]) -> Self | None:
        """None if every set is allowable already, or if the forest would pass a limit."""
        allowable, classes = closed.allowable, closed.taxonomy.classes(closed.labels)
        sizes, listed = [k for k in closed.sizes if k], [*allowable.weighted, *allowable.plain]
        kinds = len(set(classes))
        most = sum(comb(kinds if kinds == len(classes) else kinds + k - 1, k) for k in sizes)
        if closed.is_open or sum(map(bool, listed)) >= most:
            return None
        opened = replace(allowable, open_sizes=tuple(sizes))
        try:
            forest = Forest(
                closed.all_labels, closed.taxonomy, opened, closed.labels == closed.all_labels
            )
        except InputError:
            return None
        singletons = dict.fromkeys(closed.sizes, 0.5 / len(sizes))
        for combination, count in count_combinations(
            counts, closed.taxonomy, allowable.rules
        ).items():
            singletons[len(combination)] += count * (count <= 1)
        return cls(closed, forest, np.array(list(singletons.values())) / (sum(counts.values()) + 1))

    def constants(
        self, intercepts: np.ndarray, offsets: np.ndarray, scores: np.ndarray
    ) -> list[np.ndarray]:
        """Both for the open forest. `scores` are those of typical rows, with the `intercepts`."""
        forest, closed_constants = self.forest, np.append(np.zeros(len(intercepts)), offsets)
        is_open = np.isin(forest.sizes, list(forest.open_nodes))
        nodes = np.array(
            [forest.open_nodes[k] for k in forest.sizes if k in forest.open_nodes], np.uint32
        )
        shifts = _LOWEST_SHIFT * is_open  # from below, where a flow still grows as exp(shift)
        for _ in range(_MOST_STEPS):
            flows = sum_pass(
                forest.graph, scores, self._shifted(closed_constants, shifts), nodes
            ).flows
            steps = np.log(self.shares[is_open] / (flows.mean(axis=0) + 1e-30))
            before = shifts[is_open]
            shifts[is_open] = np.clip(before + np.minimum(steps, _LARGEST_STEP), _LOWEST_SHIFT, 0)
            if np.abs(shifts[is_open] - before).max() < _CLOSE:
                break
        return np.split(self._shifted(np.append(intercepts, offsets), shifts), [forest.columns])

    def _shifted(self, closed_constants: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """A size's shift is taken back for its listed combinations, so it weighs the second way."""
        forest, first_plain = self.forest, self.closed.n_constants - len(self.closed.plain)
        constants = np.zeros(forest.n_constants)
        constants[:first_plain] = closed_constants[:first_plain]
        constants[first_plain + self._places_of_plain] = closed_constants[first_plain:]
        size_places, signs = self._roles
        constants[len(forest.labels) :] += signs * shifts[size_places]
        return constants

    @cached_property
    def _places_of_plain(self) -> np.ndarray:
        own = set(self.closed.plain)
        return np.flatnonzero([combination in own for combination in self.forest.plain])

    @cached_property
    def _roles(self) -> tuple[np.ndarray, np.ndarray]:
        return _roles(self.forest)


def as_trained(forest: Forest, constants: np.ndarray) -> np.ndarray:
    """Without an opening's shifts, since training centres the intercepts of combinations."""
    if not (forest.is_open and forest.plain):
        return constants
    (size_places, signs), later = _roles(forest), constants[len(forest.labels) :]
    is_listed = signs < 0
    totals, counts = (np.bincount(size_places, x * is_listed) for x in (later, np.ones(len(later))))
    shifts = -totals / np.maximum(counts, 1)
    return np.append(constants[: len(forest.labels)], later - signs * shifts[size_places])


def _roles(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """For each constant after the labels': its size's place, and -1 if it is a combination's."""
    kinds = list(map(len, forest.allowable.weighted)), forest.sizes, list(map(len, forest.plain))
    places = np.searchsorted(forest.sizes, np.concatenate(kinds))
    return places, np.repeat([-1, 1, -1], list(map(len, kinds)))
