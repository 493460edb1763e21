"""What each learner believes of a batch of rows. Every method that predicts is derived from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from crfrank.forest.marginals import MarginalQuery
from crfrank.forest.posterior import Posterior, Ranking
from crfrank.forest.taxonomy import Ancestors, LabelSet, Taxonomy, TaxonomyNode
from crfrank.models.decoding.ancestors import ranked_with_ancestors, with_ancestors
from crfrank.models.decoding.cut_sets import known_sets, probabilities_of
from crfrank.models.decoding.cuts import Cuts
from crfrank.runtime.workers import unlocked_property
from crfrank.scoring.metrics import indicator


class BatchPosterior:
    """A subclass gives `_decode`, and whichever probabilities its learner has."""

    ancestors: Ancestors
    withheld: np.ndarray | None = None  # the rows that get only the labels known of them

    @unlocked_property
    def sets(self) -> list[LabelSet]:
        """The predicted ones."""
        sets = self._decode()
        if self.withheld is not None and self.withheld.any():
            known = self._known_sets()
            sets = [known[row] if self.withheld[row] else own for row, own in enumerate(sets)]
        return with_ancestors(sets, self.ancestors)

    def probabilities(self) -> np.ndarray | None:
        """Of exactly the predicted sets."""
        return None

    def marginals(self) -> np.ndarray | None:
        """(rows, the nodes that were asked for)."""
        return None

    def ranked(self, k: int) -> list[Ranking]:
        return [[] for _ in self.sets]

    def _decode(self) -> list[LabelSet]:
        raise NotImplementedError

    def _known_sets(self) -> list[LabelSet]:
        assert self.withheld is not None
        return [()] * len(self.withheld)


@dataclass(eq=False)
class ChosenSets(BatchPosterior):
    """Of a learner that chooses without weighing the row's other sets."""

    ancestors: Ancestors
    chosen: list[LabelSet]
    shares: dict[LabelSet, float] | None = None  # of every set, in any row; the largest first

    def probabilities(self) -> np.ndarray | None:
        return np.array([self.shares[labels] for labels in self.chosen]) if self.shares else None

    def ranked(self, k: int) -> list[Ranking]:
        best = list((self.shares or {}).items())[:k]
        return [list(best) for _ in self.chosen]

    def _decode(self) -> list[LabelSet]:
        return self.chosen


@dataclass(eq=False)
class ForestPosterior(BatchPosterior):
    ancestors: Ancestors
    exact: Posterior
    decoder: Callable[[Posterior], list[LabelSet]]
    query: MarginalQuery

    def probabilities(self) -> np.ndarray:
        return probabilities_of(self.exact, self.sets)

    def marginals(self) -> np.ndarray:
        return self.exact.marginals(self.query)

    def ranked(self, k: int) -> list[Ranking]:
        return ranked_with_ancestors(self.exact, k, self.ancestors)

    def _decode(self) -> list[LabelSet]:
        return self.decoder(self.exact)

    def _known_sets(self) -> list[LabelSet]:
        return known_sets(self.exact)


@dataclass(eq=False)
class IndependentPosterior(BatchPosterior):
    """Labels are independent, but where every set has one label, they add up to 1."""

    ancestors: Ancestors
    log_odds: np.ndarray  # (rows, labels)
    labels: Sequence[str]
    taxonomy: Taxonomy
    cuts: Cuts
    is_single_label: bool
    below: sparse.csr_array  # from `labels_below`, for the nodes that were asked for

    def probabilities(self) -> np.ndarray:
        is_chosen = indicator(self._columns, len(self.labels)).toarray()
        if self.withheld is not None:
            is_chosen[self.withheld] = 0
        if self.is_single_label:
            return (self._shares() * is_chosen).sum(axis=1)
        return np.exp(scipy.special.log_expit((2 * is_chosen - 1) * self.log_odds).sum(axis=1))

    def marginals(self) -> np.ndarray:
        if self.is_single_label:
            return np.minimum(self._shares() @ self.below, 1)
        return -np.expm1(scipy.special.log_expit(-self.log_odds.astype(np.float64)) @ self.below)

    def _decode(self) -> list[LabelSet]:
        names = {}
        for columns in set(self._columns):
            labels = [self.labels[column] for column in columns]
            implied = self.taxonomy.inner_labels(labels)
            names[columns] = tuple([label for label in labels if label not in implied])
        return list(map(names.__getitem__, self._columns))

    @unlocked_property
    def _columns(self) -> list[tuple[int, ...]]:
        return self.cuts.choose_by_log_odds(self.log_odds)

    def _shares(self) -> np.ndarray:
        return scipy.special.softmax(
            scipy.special.log_expit(self.log_odds.astype(np.float64)), axis=1
        )


def labels_below(
    nodes: Sequence[TaxonomyNode], labels: Sequence[str], taxonomy: Taxonomy
) -> sparse.csr_array:
    """(labels, nodes), with 1 where a label is at or below a node."""
    columns = defaultdict(list)
    for column, label in enumerate(labels if nodes else ()):
        for path in taxonomy.nodes([label]):
            columns[path].append(column)
    paths = (taxonomy.path(node) if isinstance(node, str) else node for node in nodes)
    return indicator([columns[path] for path in paths], len(labels)).T.tocsr()
