"""What `learner="runs"` saved in model format 1. No later model can express its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from crfrank.discourse.features.vectors import mean_vectors
from crfrank.discourse.identify.base import Identifier
from crfrank.discourse.identify.classifiers import RankerClassifier
from crfrank.discourse.text.document import Document, Relation, Tokens, is_word, runs
from crfrank.encoder.vectors import Encoder
from crfrank.errors import InputError
from crfrank.features.components import Components
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State

_MAX_WORDS = 3  # in a candidate


@dataclass(eq=False, kw_only=True)
class ShortRunIdentifier(Identifier):
    """Every short run of words is a candidate, and is classified by the vectors at its ends."""

    kind = "runs"
    uses_syntax = False
    _encoder: Encoder = field(init=False, repr=False)
    _components: Components = field(init=False, repr=False)
    _classifier: RankerClassifier = field(init=False, repr=False)

    @property
    def default_threshold(self) -> float:
        return 0.2

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        raise InputError('this model only tags; `train_tagger` with `learner="runs"` trains anew')

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        return list(map(self._scored, documents))

    def _scored(self, document: Document) -> list[Relation]:
        if not (found := _short_runs(document)):
            return []
        rows = Instances(self._rows(self._word_vectors(document), found))
        probabilities = self._classifier.probabilities(rows).tolist()
        return [Relation(run, probability=p) for run, p in zip(found, probabilities, strict=True)]

    def _word_vectors(self, document: Document) -> np.ndarray:
        words = [(document, (token,)) for token in range(len(document))]
        return mean_vectors(self._encoder, words).mean(axis=1)

    def _rows(self, vectors: np.ndarray, found: Sequence[Tokens]) -> np.ndarray:
        """For each run: its first and last word, the words on either side, and its length."""
        words = np.pad(self._components(vectors), [(1, 1), (0, 0)])
        first, last = (np.array([run[end] + 1 for run in found], np.intp) for end in (0, -1))
        lengths = np.eye(_MAX_WORDS, dtype=np.float32)[last - first]
        alone = lengths[:, :1]
        ends = [words[first] * alone, words[first] * (1 - alone), words[last] * (1 - alone)]
        return np.hstack([*ends, words[first - 1], words[last + 1], lengths])

    def to_state(self) -> State:
        return {
            **super().to_state(),
            "classifier": self._classifier.to_state(),
            "encoder": self._encoder.to_state(),
            "components": self._components.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model._encoder = Encoder.from_state(state["encoder"])
        model._components = Components.from_state(state["components"], model._encoder.width)
        model._classifier = RankerClassifier.from_state(state["classifier"])
        return model


def _short_runs(document: Document) -> list[Tokens]:
    """All runs of up to `_MAX_WORDS` words that no punctuation or sentence end interrupts."""
    found = []
    for sentence in document.sentences:
        for stretch in runs(tuple(token for token in sentence if is_word(document, token))):
            for start in stretch:
                stops = range(start + 1, min(start + _MAX_WORDS, stretch.stop) + 1)
                found += [tuple(range(start, stop)) for stop in stops]
    return found
