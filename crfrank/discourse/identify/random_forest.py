"""The paper's learner: grown by scikit-learn, then kept and applied as plain arrays."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from scipy import sparse

from crfrank.discourse.identify.classifiers import CandidateRows, checked_shares
from crfrank.features.vectoriser import Vectoriser
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import sparse_rows
from crfrank.runtime.state import State, checked_array, expect

# With scikit-learn's defaults, most splits would be offered only features that hardly ever occur.
SETTINGS = {"n_estimators": 100, "min_samples_leaf": 2, "class_weight": "balanced"}
_MIN_COUNT = 3  # rows that must have a feature
_SHARE_PER_SPLIT, _MAX_PER_SPLIT = 0.1, 300  # of the features
_CELLS_PER_BATCH = 4_000_000


@dataclass(frozen=True, eq=False)
class RandomForest:
    """The nodes of all trees in one numbering. A leaf is its own child on both sides."""

    vectoriser: Vectoriser
    roots: np.ndarray
    children: np.ndarray  # (nodes, 2): for a value up to the threshold, and above it
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray  # of connectives among the node's training rows

    @classmethod
    def fit(cls, rows: CandidateRows, l2: float, seed: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        vectoriser = Vectoriser(scale=False)
        counts = (rows.instances.values != 0).sum(axis=0)
        common = np.flatnonzero(counts >= min(_MIN_COUNT, counts.max())).tolist()
        matrix = vectoriser.fit(rows.instances.with_columns(common), rows.weights).matrix
        if isinstance(matrix, sparse.csr_array):  # scikit-learn's trees take only 32-bit indexes
            matrix = sparse_rows(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
        offered = min(ceil(_SHARE_PER_SPLIT * len(common)), _MAX_PER_SPLIT)
        forest = RandomForestClassifier(
            max_features=offered, random_state=seed, n_jobs=-1, **SETTINGS
        )
        forest.fit(matrix, rows.is_connective, rows.weights)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
        local = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
        own = np.arange(len(local))[:, None]
        return cls(
            vectoriser,
            roots,
            np.where(local < 0, own, local + np.repeat(roots, sizes)[:, None]),
            np.concatenate([tree.feature for tree in trees], dtype=np.int64).clip(0),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0, 1] for tree in trees]).clip(0, 1),
        )

    def probabilities(self, instances: Instances) -> np.ndarray:
        matrix = sparse.csr_array(self.vectoriser.transform(instances))
        step = max(1, _CELLS_PER_BATCH // max(matrix.shape[1], len(self.roots)))
        batches = (matrix[row : row + step].toarray() for row in range(0, len(instances), step))
        return np.concatenate([self.shares[self._leaves(rows)].mean(axis=1) for rows in batches])

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        """(rows, trees): where each row ends up in each tree."""
        nodes = np.tile(self.roots, len(rows))
        moving = np.arange(len(nodes))
        while len(moving):
            at = nodes[moving]
            above = rows[moving // len(self.roots), self.features[at]] > self.thresholds[at]
            nodes[moving] = below = self.children[at, above.astype(np.intp)]
            moving = moving[below != at]
        return nodes.reshape(len(rows), -1)

    def to_state(self) -> State:
        return vars(self) | {"vectoriser": self.vectoriser.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        vectoriser, nodes = Vectoriser.from_state(state["vectoriser"]), len(state["shares"])
        roots = checked_array(state, "roots", np.int64, (None,), below=nodes)
        children = checked_array(state, "children", np.int64, (nodes, 2), below=nodes)
        # No child comes before its parent, so `_leaves` cannot loop.
        expect(len(roots) and (children >= np.arange(nodes)[:, None]).all(), "order of nodes")
        return cls(
            vectoriser,
            roots,
            children,
            checked_array(state, "features", np.int64, (nodes,), below=vectoriser.width),
            checked_array(state, "thresholds", np.float64, (nodes,)),
            checked_shares(state, "shares", nodes),
        )
