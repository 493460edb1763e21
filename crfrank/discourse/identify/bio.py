"""A tagger that needs no lexicon: a linear-chain CRF over the tags B, I and O.

CRFsuite trains it. Only its weights are kept, so its own file format is never read back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from crfrank.discourse.identify.base import NOT_TRAINED, Identifier
from crfrank.discourse.identify.context import EDGE
from crfrank.discourse.text.document import ROOT, Document, Relation, runs
from crfrank.errors import InputError
from crfrank.rows.named_features import from_named_features
from crfrank.runtime.state import State, checked_array, checked_strings, expect

_TAGS = "OBI"
_BEGIN, _INSIDE = 1, 2
_IMPOSSIBLE = -1e4  # the weight of a tag that training never showed
_MIN_PROBABILITY = 0.01  # of a span that is worth listing
_MAX_SPAN_LENGTH = 20


@dataclass(eq=False, kw_only=True)
class BioIdentifier(Identifier):
    """Each part of a discontinuous connective is learned as a connective of its own."""

    kind = "bio"
    l2: float = 0.1
    features: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    weights: np.ndarray = field(init=False, repr=False)  # (features, tags)
    transitions: np.ndarray = field(init=False, repr=False)  # (tags, following tags)

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        from sklearn_crfsuite import CRF

        if weights is not None and len(set(weights)) > 1:
            raise InputError("CRFsuite cannot give documents different weights")
        documents = [document for document in documents if document.exhaustive]
        if not any(document.relations for document in documents):
            raise InputError("the BIO tagger needs a corpus in which every connective is marked")
        # CRFsuite reports its weights as text, where numbers are the only safe names.
        numbers: dict[str, str] = {}
        sentences = (
            [[numbers.setdefault(name, str(len(numbers))) for name in row] for row in rows]
            for document in documents
            for rows in _sentence_features(document)
        )
        tags = [sentence for document in documents for sentence in self._tags(document)]
        crf = CRF(c1=0.05, c2=self.l2 / 2, max_iterations=100, all_possible_transitions=True)
        self._copy_weights(crf.fit(list(sentences), tags), list(numbers))
        return self

    def _copy_weights(self, crf: Any, names: list[str]) -> None:
        used = sorted({"bias"} | {names[int(number)] for number, _ in crf.state_features_})
        self.features = {name: row for row, name in enumerate(used)}
        self.weights, self.transitions = np.zeros((len(used), 3)), np.zeros((3, 3))
        for (number, tag), weight in crf.state_features_.items():
            self.weights[self.features[names[int(number)]], _TAGS.index(tag)] = weight
        for (tag, following), weight in crf.transition_features_.items():
            self.transitions[_TAGS.index(tag), _TAGS.index(following)] = weight
        self.weights[self.features["bias"], [t not in crf.classes_ for t in _TAGS]] = _IMPOSSIBLE

    def _tags(self, document: Document) -> list[list[str]]:
        tags = ["O"] * len(document)
        for relation in document.relations:
            if self.covers(document, relation.connective):
                for run in runs(relation.connective):
                    tags[run.start : run.stop] = "B".ljust(len(run), "I")
        return [tags[sentence.start : sentence.stop] for sentence in document.sentences]

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        if not self.features:
            raise InputError(NOT_TRAINED)
        return [
            [span for span in self._spans(document) if self.covers(document, span.connective)]
            for document in documents
        ]

    def _spans(self, document: Document) -> Iterator[Relation]:
        """The spans above `_MIN_PROBABILITY`, each with its exact marginal probability."""
        if not document.words:
            return
        rows = from_named_features(row for rows in _sentence_features(document) for row in rows)
        known = np.array([self.features.get(name, -1) for name in rows.names or ()])
        scores = rows.values @ (self.weights[known] * (known >= 0)[:, None])
        marginals, following = chain_probabilities(scores, self.transitions, document.sentences)
        for start in np.flatnonzero(marginals[:, _BEGIN] > _MIN_PROBABILITY).tolist():
            reaching, tag = float(marginals[start, _BEGIN]), _BEGIN
            for last in range(start, start + _MAX_SPAN_LENGTH):
                continuing = reaching * float(following[last, tag, _INSIDE])
                if reaching - continuing > _MIN_PROBABILITY:
                    yield Relation(tuple(range(start, last + 1)), probability=reaching - continuing)
                if continuing <= _MIN_PROBABILITY:
                    break
                reaching, tag = continuing, _INSIDE

    def to_state(self) -> State:
        arrays = {"weights": self.weights, "transitions": self.transitions}
        return {**super().to_state(), "features": list(self.features), **arrays}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model, names = super().from_state(state), checked_strings(state, "features")
        model.features = {name: row for row, name in enumerate(names)}
        model.weights = checked_array(state, "weights", np.float64, (len(names), 3))
        model.transitions = checked_array(state, "transitions", np.float64, (3, 3))
        expect(max(abs(model.weights).max(), abs(model.transitions).max()) < 1e6, "weights")
        return model


def chain_probabilities(
    scores: np.ndarray, transitions: np.ndarray, sentences: Sequence[range]
) -> tuple[np.ndarray, np.ndarray]:
    """P(tag) per token, and P(next tag | tag), which is zero at the end of a sentence."""
    starts = np.array([sentence.start for sentence in sentences])
    lengths = np.array(list(map(len, sentences)))
    # For each position, the tokens there that have a successor. All sentences advance together.
    places = [starts[lengths > place + 1] + place for place in range(lengths.max() - 1)]
    backward = scores.copy()  # the log weight of a tag, summed over all tags that can follow
    following = np.zeros((len(scores), 3, 3))
    for tokens in reversed(places):
        steps = transitions + backward[tokens + 1, None, :]
        totals = np.logaddexp.reduce(steps, axis=2)
        following[tokens] = np.exp(steps - totals[:, :, None])
        backward[tokens] += totals
    marginals = np.exp(backward - np.logaddexp.reduce(backward, axis=1, keepdims=True))
    for tokens in places:
        marginals[tokens + 1] = np.einsum("nt,ntu->nu", marginals[tokens], following[tokens])
    return marginals.clip(0, 1), following.clip(0, 1)


def _sentence_features(document: Document) -> Iterator[list[list[str]]]:
    tags = document.tags or document.upos
    for sentence in document.sentences:
        rows = [_word_features(document, token) for token in sentence]
        for kind, values in (("word", document.lowered), ("tag", tags)):
            if values:
                padded = [EDGE, EDGE, *values[sentence.start : sentence.stop], EDGE, EDGE]
                for place, row in enumerate(rows):
                    window = padded[place : place + 5]
                    row += [f"{kind}{at}={value}" for at, value in enumerate(window, -2)]
                    row += [
                        f"{kind}s{at}={a} {b}" for at, (a, b) in enumerate(pairwise(window), -2)
                    ]
        yield rows


def _word_features(document: Document, token: int) -> list[str]:
    """Endings matter where connectives are suffixes, as in Turkish."""
    word = document.lowered[token]
    found = ["bias", f"written={document.words[token]}", f"start={word[:4]}"]
    found += [f"end{size}={word[-size:]}" for size in (2, 3, 4) if len(word) > size]
    if document.parsed:
        head, label = document.heads[token], document.deprels[token]
        above = EDGE if head == ROOT else document.deprels[head]
        kind = document.upos[head] if document.upos and head != ROOT else EDGE
        found += [f"label={label}", f"label={label} {word}", f"above={above} {word}"]
        found.append(f"head={kind} {word}")
    return found
