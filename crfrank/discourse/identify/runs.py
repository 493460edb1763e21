"""Finding connectives in any language that a multilingual encoder reads, after training on one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from crfrank.discourse.encoder_features import Pool, Recipe, mean_vectors
from crfrank.discourse.identify.base import NOT_TRAINED, Identifier, with_weights
from crfrank.discourse.identify.classifiers import CandidateRows, RankerClassifier
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Document, Relation, Tokens, is_word, runs
from crfrank.encoder.vectors import Encoder
from crfrank.errors import InputError
from crfrank.features.components import Components
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State

MAX_WORDS = 3  # words in a candidate
# Chosen by training on English and tagging German: see docs/encoders.md.
_DEPTHS = (8 / 12,)
_COMPONENTS = 384
_SENSES = Recipe(_DEPTHS, (Pool("connective", 4, 256),))
_KEPT_SHARE = 0.1  # of the training runs that neither touch a connective nor are spelled like one


@dataclass(eq=False, kw_only=True)
class RunIdentifier(Identifier):
    """Every short run of words is a candidate, and only the encoder's vectors describe it."""

    kind = "runs"
    uses_syntax = False
    lexicon: Lexicon = field(default_factory=Lexicon)  # none, since it knows no words
    encoder: str = "FacebookAI/xlm-roberta-base"
    l2: float = 0.5
    seed: int = 0
    _encoder: Encoder = field(init=False, repr=False)
    _components: Components = field(init=False, repr=False)
    _classifier: RankerClassifier | None = field(default=None, init=False, repr=False)

    @property
    def default_threshold(self) -> float:
        return 0.2  # probabilities are lower in another language

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        weighted = with_weights(documents, weights)
        used = [(d, weight) for d, weight in weighted if d.exhaustive and d.words and weight]
        forms = {d.form(part) for d, _ in used for part in _parts(d)}
        self._encoder = Encoder.named(self.encoder, _DEPTHS)
        random = np.random.default_rng(self.seed)
        samples, answers, row_weights = [], [], []
        for document, weight in used:
            sample, gold = _sample(document, forms, random), _parts(document)
            samples.append((self._word_vectors(document).astype(np.float16), list(sample)))
            answers += [tokens in gold for tokens in sample]
            row_weights += [weight * factor for factor in sample.values()]
        if len(set(answers)) < 2:
            raise InputError('`learner="runs"` needs texts with all their connectives marked')
        first_words = np.vstack([words[[run[0] for run in sample]] for words, sample in samples])
        self._components = Components.fit(first_words, np.ones(len(answers)), _COMPONENTS)
        instances = Instances(np.vstack([self._rows(*sample) for sample in samples]))
        rows = CandidateRows(instances, np.array(answers), np.array(row_weights))
        self._classifier = RankerClassifier.fit(rows, self.l2, self.seed)
        return self

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        return list(map(self._scored, documents))

    def sense_model(self) -> SenseModel:
        """An untrained sense model that also uses the encoder's vectors alone."""
        return SenseModel(SenseFeatures(groups=()), encoder=self.encoder, recipe=_SENSES)

    def _scored(self, document: Document) -> list[Relation]:
        if not (found := short_runs(document)):
            return []
        rows = Instances(self._rows(self._word_vectors(document), found))
        probabilities = self._fitted.probabilities(rows).tolist()
        return [Relation(run, probability=p) for run, p in zip(found, probabilities, strict=True)]

    def _word_vectors(self, document: Document) -> np.ndarray:
        words = [(document, (token,)) for token in range(len(document))]
        return mean_vectors(self._encoder, words).mean(axis=1)

    def _rows(self, vectors: np.ndarray, found: Sequence[Tokens]) -> np.ndarray:
        """For each run: its first and last word, the words on either side, and its length."""
        words = np.pad(self._components(vectors), [(1, 1), (0, 0)])
        first, last = (np.array([run[end] + 1 for run in found], np.intp) for end in (0, -1))
        lengths = np.eye(MAX_WORDS, dtype=np.float32)[last - first]
        alone = lengths[:, :1]
        ends = [words[first] * alone, words[first] * (1 - alone), words[last] * (1 - alone)]
        return np.hstack([*ends, words[first - 1], words[last + 1], lengths])

    @property
    def _fitted(self) -> RankerClassifier:
        if self._classifier is None:
            raise InputError(NOT_TRAINED)
        return self._classifier

    def to_state(self) -> State:
        return {
            **super().to_state(),
            "classifier": self._fitted.to_state(),
            "encoder": self._encoder.to_state(),
            "components": self._components.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model._encoder = Encoder.from_state(state["encoder"])
        model.encoder = model._encoder.name
        model._components = Components.from_state(state["components"], model._encoder.width)
        model._classifier = RankerClassifier.from_state(state["classifier"])
        return model


def short_runs(document: Document) -> list[Tokens]:
    """All runs of up to `MAX_WORDS` words that no punctuation or sentence end interrupts."""
    found = []
    for sentence in document.sentences:
        for stretch in runs(tuple(token for token in sentence if is_word(document, token))):
            for start in stretch:
                stops = range(start + 1, min(start + MAX_WORDS, stretch.stop) + 1)
                found += [tuple(range(start, stop)) for stop in stops]
    return found


def _parts(document: Document) -> set[Tokens]:
    """The connectives, with "if … then" as two."""
    return {tuple(run) for relation in document.relations for run in runs(relation.connective)}


def _sample(
    document: Document, forms: set[str], random: np.random.Generator
) -> dict[Tokens, float]:
    """The runs to train on, with weights that make up for the easy ones that are left out."""
    marked = {token for relation in document.relations for token in relation.connective}
    sample = {}
    for run in short_runs(document):
        if document.form(run) in forms or not marked.isdisjoint(run):
            sample[run] = 1.0
        elif random.random() < _KEPT_SHARE:
            sample[run] = 1 / _KEPT_SHARE
    return sample
