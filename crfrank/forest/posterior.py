"""The distribution over label sets that a forest gives to rows of scores, and its decoders."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crfrank.forest.best import UNUSED, Best, k_best_pass, max_pass
from crfrank.forest.conditions import Conditions
from crfrank.forest.forest import Forest
from crfrank.forest.marginals import MarginalQuery
from crfrank.forest.sums import Gold, Sums, sum_pass
from crfrank.forest.taxonomy import LabelSet
from crfrank.runtime import limits
from crfrank.runtime.workers import unlocked_property

Ranking = list[tuple[LabelSet, float]]

_LIKELY = 0.1  # a set this probable is worth predicting for the chance of an exact match
_FEW_SIZES = 5  # trying so many costs less than a tight ceiling for each
_ROUNDING = 1e-4  # relative, of float32 flows: a ceiling must not fall short by it
_NO_NODES = np.empty(0, np.uint32)


class Posterior:
    def __init__(
        self,
        forest: Forest,
        scores: np.ndarray,
        offsets: np.ndarray,
        conditions: Conditions | None = None,
    ) -> None:
        """`scores` is float32 (rows, columns), with the intercepts in it.

        With `conditions`, which must be satisfiable, all answers are conditional on them.
        """
        self.forest, self.scores, self.offsets = forest, scores, offsets
        self.conditions = conditions
        self._sizes = np.array(forest.sizes)

    def rows(self, rows: np.ndarray) -> "Posterior":
        conditions = self.conditions and self.conditions.rows(rows)
        return Posterior(self.forest, self.scores[rows], self.offsets, conditions)

    def marginals(self, labels: Sequence[str] | MarginalQuery) -> np.ndarray:
        """(rows, labels): the probability that a label, or one below it, is in the set."""
        query = (
            labels if isinstance(labels, MarginalQuery) else MarginalQuery.of(self.forest, labels)
        )
        return query.probabilities(self._sums(query.nodes).flows)

    def own_marginals(self) -> np.ndarray:
        """(rows, the forest's labels): the probability that the label itself is in the set."""
        return self._sums(np.arange(len(self.forest.labels), dtype=np.uint32)).flows

    def probabilities(self, sets: Sequence[LabelSet]) -> np.ndarray:
        """The probability of one allowable set for each row, which meets its conditions."""
        gold, offsets_used = self.forest.encode(sets)
        offsets = offsets_used @ np.concatenate([np.zeros(self.forest.columns), self._set_offsets])
        losses = self._sums(_NO_NODES, gold).losses - offsets
        return np.exp(-np.maximum(losses, 0))

    def most_probable(self, bias: float = 0.0) -> list[LabelSet]:
        """Each row's best set, after `bias` is added to the score of sets with several labels."""
        return self._named(self._best(np.where(self._sizes > 1, bias, 0)).terminals)

    def most_rewarded(self, rewards: np.ndarray) -> list[LabelSet]:
        """Each row's allowable set with the highest sum of `rewards`, one for each label."""
        scores = np.zeros((len(rewards), self.forest.columns), np.float32)
        scores[:, : rewards.shape[1]] = rewards
        return self._named(self._max(scores, np.zeros(len(self.offsets))).terminals)

    def single_and_multi(self) -> tuple[list[LabelSet], list[LabelSet], np.ndarray]:
        """The best sets with at most one label and with several, and how much the first leads."""
        single, multi = (
            self._best(np.where((self._sizes > 1) == several, 0, -np.inf))
            for several in (False, True)
        )
        margin = single.scores - multi.scores
        return self._named(single.terminals), self._named(multi.terminals), margin

    def best_expected_dice(self) -> list[LabelSet]:
        """Each row's allowable set of the highest expected Dice."""
        return self._named(self._best_dice(self._size_sums().flows).terminals)

    def mixed(self) -> list[LabelSet]:
        """Each row's most probable set, unless that is unlikely: then the best in expected Dice."""
        best = self._best(np.zeros(len(self._sizes)))
        log_z, of_sizes, _ = self._size_sums()
        unsure = best.scores - log_z < np.log(_LIKELY)
        if unsure.any():
            best.terminals[unsure] = self.rows(unsure)._best_dice(of_sizes[unsure]).terminals
        return self._named(best.terminals)

    def ranked(self, k: int) -> list[Ranking]:
        """Each row's `k` most probable sets, with their probabilities."""
        forest = self.forest
        k = min(k, forest.n_derivations)
        limits.RANKED_SETS.check(k)
        # An open forest derives some sets twice; the better derivation has the set's score.
        derivations = 2 * k if forest.is_open and (forest.allowable.weighted or forest.plain) else k
        shape = len(forest.labels), forest.sizes[-1], derivations
        scores, terminals = k_best_pass(
            forest.graph, self._set_scores, self._set_offsets, *shape, self.conditions
        )
        probabilities = np.exp(np.minimum(scores - self._log_z[:, None], 0)).tolist()
        sets = self._named(terminals.reshape(-1, forest.sizes[-1]))
        rankings = []
        for row, count in enumerate(np.isfinite(scores).sum(axis=1).tolist()):
            ranking: dict[LabelSet, float] = {}
            for place in range(count):
                ranking.setdefault(sets[row * derivations + place], probabilities[row][place])
            rankings.append(list(ranking.items())[:k])
        return rankings

    def _best(self, size_bonuses: np.ndarray) -> Best:
        offsets = self._set_offsets.copy()
        offsets[: len(self._sizes)] += size_bonuses
        return self._max(self._set_scores, offsets)

    def _size_sums(self) -> Sums:
        return self._sums(np.array(self.forest.size_nodes, np.uint32))

    def _best_dice(self, of_sizes: np.ndarray) -> Best:
        """A set of k labels expects Σ 2 P(label, size) / (k + size), over its labels and sizes."""
        sizes, rows = self._sizes, len(self.scores)
        best = Best(np.full(rows, -1.0), np.full((rows, sizes[-1]), UNUSED, np.int32))
        if sizes[0] == 0:
            best.scores[:] = of_sizes[:, 0]
        ks, offsets = sizes[sizes > 0], np.zeros(len(self.offsets))
        if not len(ks):
            return best
        ceilings = self._dice_ceilings(of_sizes, ks)
        # Each row tries its most promising size first. That rules out most of the others.
        is_first = ceilings.argmax(axis=1)[:, None] == np.arange(len(ks))
        best_sizes = np.zeros(rows, np.int64)
        for is_due in (is_first, ~is_first):
            for place in np.flatnonzero((is_due & (ceilings >= best.scores[:, None])).any(axis=0)):
                k, ceiling = ks[place], ceilings[:, place]
                candidates = np.flatnonzero(is_due[:, place] & (ceiling >= best.scores))
                if not len(candidates):
                    continue
                own, offsets[: len(sizes)] = self.rows(candidates), np.where(sizes == k, 0, -np.inf)
                scores, terminals = own._max(own._rewards(2 / (sizes + k)), offsets)
                lead = scores - best.scores[candidates]
                wins = (lead > 0) | ((lead == 0) & (k < best_sizes[candidates]))
                won = candidates[wins]
                best.scores[won], best.terminals[won] = scores[wins], terminals[wins]
                best_sizes[won] = k
        return best

    def _dice_ceilings(self, of_sizes: np.ndarray, ks: np.ndarray) -> np.ndarray:
        """(rows, ks): an expected Dice that no set of k labels exceeds."""
        sizes = self._sizes[:, None]
        if len(ks) <= _FEW_SIZES:  # as if its labels were always right
            return of_sizes @ (2 * np.minimum(sizes, ks) / (sizes + ks))
        # A label's share at k is concave in those that it has at k = 1 and in the limit (Jensen).
        present, alone = (
            _sums_of_highest(self._rewards(gains), ks) + 1e-30
            for gains in (np.ones(len(sizes)), 2 / (self._sizes + 1))
        )
        return (1 + _ROUNDING) / ((ks - 1) / (2 * present) + 1 / alone)

    def _rewards(self, gains: np.ndarray) -> np.ndarray:
        """(rows, columns): for each label Σ gain · P(label, size), over the sizes."""
        rewards = np.zeros((len(self.scores), self.forest.columns), np.float32)
        labels = np.arange(len(self.forest.labels), dtype=np.uint32)
        self._sums(labels, gains=gains.astype(np.float32), out=rewards)
        return rewards

    def _max(self, scores: np.ndarray, offsets: np.ndarray) -> Best:
        shape = len(self.forest.labels), self.forest.sizes[-1]
        return max_pass(self.forest.graph, scores, offsets, *shape, self.conditions)

    def _sums(self, nodes: np.ndarray, gold: Gold | None = None, **options: Any) -> Sums:
        query = self.forest.graph, self.scores, self._constants, nodes, gold
        return sum_pass(*query, conditions=self.conditions, **options)

    @unlocked_property
    def _log_z(self) -> np.ndarray:
        return self._sums(_NO_NODES).losses

    @unlocked_property
    def _constants(self) -> np.ndarray:
        return np.concatenate([np.zeros(self.forest.columns), self.offsets])

    @unlocked_property
    def _set_scores(self) -> np.ndarray:
        """Scores under which a set's best derivation scores what all of them do together."""
        if not self.forest.is_open:
            return self.scores
        scores = self.scores.copy()
        combinations = scores[:, len(self.forest.labels) :]
        np.logaddexp(combinations, 0, out=combinations)
        return scores

    @unlocked_property
    def _set_offsets(self) -> np.ndarray:
        return self.forest.set_offsets(self.offsets)

    def _named(self, terminals: np.ndarray) -> list[LabelSet]:
        keys = terminals.view(f"V{terminals.shape[1] * terminals.itemsize}").ravel().tolist()
        labels = self.forest.labels
        names = {
            key: tuple([labels[at] for at in memoryview(key).cast("i") if at != UNUSED])
            for key in set(keys)
        }
        return list(map(names.__getitem__, keys))


def _sums_of_highest(values: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """(rows, ks). The values are reordered."""
    values.partition(-ks[-1], axis=1)
    return np.sort(values[:, -ks[-1] :])[:, ::-1].cumsum(axis=1, dtype=np.float64)[:, ks - 1]
