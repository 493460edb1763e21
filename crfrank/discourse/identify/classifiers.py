"""Learners that give a candidate's probability of being a connective."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from crfrank.features.vectoriser import Vectoriser
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.products import expanded
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import sparse_rows
from crfrank.runtime.state import State, checked_array, expect

_LABEL = "connective"
# With scikit-learn's defaults, most splits would be offered only features that hardly ever occur.
FOREST_SETTINGS = {"n_estimators": 100, "min_samples_leaf": 2, "class_weight": "balanced"}
_MIN_COUNT = 3  # rows that must have a feature for the forest to use it
_SHARE_PER_SPLIT, _MAX_PER_SPLIT = 0.1, 300  # of the features
_CELLS_PER_BATCH = 4_000_000


class CandidateRows(NamedTuple):
    """Candidates to train on."""

    instances: Instances
    is_connective: np.ndarray  # bool
    weights: np.ndarray

    @property
    def label_sets(self) -> list[LabelSet]:
        return [(_LABEL,) if answer else () for answer in self.is_connective]


class Classifier(Protocol):
    @classmethod
    def fit(cls, rows: CandidateRows, l2: float, seed: int) -> Self: ...

    def probabilities(self, instances: Instances) -> np.ndarray: ...

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...


@dataclass(frozen=True)
class RankerClassifier:
    """The ranker over two sets, of which the empty one means "no connective"."""

    ranker: CRFRanker

    @classmethod
    def fit(cls, rows: CandidateRows, l2: float, seed: int) -> Self:
        ranker = CRFRanker(l2=l2, scale=False, combinations="seen", random_state=seed)
        return cls(ranker.fit(rows.instances, list(map(list, rows.label_sets)), rows.weights))

    def probabilities(self, instances: Instances) -> np.ndarray:
        return self.ranker.predict_proba(instances)[:, 0]

    def to_state(self) -> State:
        return self.ranker.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        ranker = CRFRanker.from_state(state)
        expect(list(ranker.label_names_) == [_LABEL], "labels of the identifier")
        return cls(ranker)


@dataclass(frozen=True, eq=False)
class RandomForest:
    """The paper's learner: grown by scikit-learn, then kept and applied as plain arrays.

    The nodes of all trees have one numbering. A leaf is its own child on both sides.
    """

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
            max_features=offered, random_state=seed, n_jobs=-1, **FOREST_SETTINGS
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
            _checked_shares(state, "shares", nodes),
        )


@dataclass(frozen=True, eq=False)
class MajorityVote:
    """For rows whose one feature is the candidate's spelling: how often that was a connective."""

    vectoriser: Vectoriser
    shares: np.ndarray

    @classmethod
    def fit(cls, rows: CandidateRows, l2: float, seed: int) -> Self:
        vectoriser, weights = Vectoriser(scale=False), rows.weights
        by_spelling = expanded(vectoriser.fit(rows.instances, weights).matrix).T
        shares = (by_spelling @ (weights * rows.is_connective)) / (by_spelling @ weights)
        return cls(vectoriser, shares)

    def probabilities(self, instances: Instances) -> np.ndarray:
        return (self.vectoriser.transform(instances) != 0) @ self.shares

    def to_state(self) -> State:
        return {"vectoriser": self.vectoriser.to_state(), "shares": self.shares}

    @classmethod
    def from_state(cls, state: State) -> Self:
        vectoriser = Vectoriser.from_state(state["vectoriser"])
        return cls(vectoriser, _checked_shares(state, "shares", vectoriser.width))


@dataclass(frozen=True)
class ConstantClassifier:
    """Replaces any learner where training shows only one of the two answers."""

    answer: bool

    @classmethod
    def fit(cls, rows: CandidateRows, l2: float, seed: int) -> Self:
        return cls(bool(rows.is_connective.any()))

    def probabilities(self, instances: Instances) -> np.ndarray:
        return np.full(len(instances), float(self.answer))

    def to_state(self) -> State:
        return {"answer": self.answer}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(bool(state["answer"]))


def _checked_shares(state: State, key: str, length: int) -> np.ndarray:
    shares = checked_array(state, key, np.float64, (length,))
    expect(((shares >= 0) & (shares <= 1)).all(), key)
    return shares
