"""Learners that give a candidate's probability of being a connective."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from crfrank.features.vectoriser import Vectoriser
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_array, expect

_LABEL = "connective"


class CandidateRows(NamedTuple):
    """Candidates to train on."""

    instances: Instances
    is_connective: np.ndarray  # bool
    weights: np.ndarray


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
        ranker = CRFRanker(l2=l2, scale=False, tune=None, random_state=seed)
        sets = [[_LABEL] if answer else [] for answer in rows.is_connective]
        return cls(ranker.fit(rows.instances, sets, rows.weights))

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
class MajorityVote:
    """For rows whose one feature is the candidate's spelling: how often that was a connective."""

    vectoriser: Vectoriser
    shares: np.ndarray

    @classmethod
    def fit(cls, rows: CandidateRows, l2: float, seed: int) -> Self:
        vectoriser, weights = Vectoriser(scale=False), rows.weights
        by_spelling = vectoriser.fit(rows.instances, weights).matrix.T
        shares = (by_spelling @ (weights * rows.is_connective)) / (by_spelling @ weights)
        return cls(vectoriser, shares)

    def probabilities(self, instances: Instances) -> np.ndarray:
        return (self.vectoriser.transform(instances) != 0) @ self.shares

    def to_state(self) -> State:
        return {"vectoriser": self.vectoriser.to_state(), "shares": self.shares}

    @classmethod
    def from_state(cls, state: State) -> Self:
        vectoriser = Vectoriser.from_state(state["vectoriser"])
        return cls(vectoriser, checked_shares(state, "shares", vectoriser.width))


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


def checked_shares(state: State, key: str, length: int) -> np.ndarray:
    shares = checked_array(state, key, np.float64, (length,))
    expect(((shares >= 0) & (shares <= 1)).all(), key)
    return shares
