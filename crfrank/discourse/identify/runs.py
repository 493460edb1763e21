"""Finding connectives in any language that a multilingual encoder reads, after training on some."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from crfrank.discourse.features.fine_tuning import Tunable, fine_tune_together
from crfrank.discourse.features.vectors import EncoderFeatures, Mention, Pool, Recipe
from crfrank.discourse.identify.base import NOT_TRAINED, Identifier, with_weights
from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.identify.spans import WordOdds, connective_probabilities
from crfrank.discourse.lexicon import Lexicon, all_lexicons
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Document, Relation, fold_groups, runs
from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.crf import CRFRanker
from crfrank.runtime.jobs import batches
from crfrank.runtime.state import State, expect

_FIRST, _LATER = "first", "later"  # the tags of a connective's words; other words have none
# Checked by tagging German and Italian without training on them: see docs/multilingual.md.
_DEPTHS = (7 / 12, 9 / 12)
_WORDS = Recipe(_DEPTHS, (Pool("connective", 1, 384),))
_SENSES = Recipe(_DEPTHS, (Pool("connective", 4, 256),))
_KEPT_SHARE = 0.2  # of the training words that are spelled like no word of a connective
_WORDS_AT_ONCE = 10_000
_LEAST_PROBABILITY = 1e-6  # float32 knows nothing smaller about "no connective"


@dataclass(eq=False, kw_only=True)
class RunIdentifier(Identifier):
    """Each word is tagged by its vector alone, and runs of tagged words are the candidates.

    The lexicon holds several languages. That of a document adds its forms, and favours them.
    """

    kind = "word-tags"
    uses_syntax = False
    lexicon: Lexicon = field(default_factory=all_lexicons)
    encoder: str = "FacebookAI/xlm-roberta-base"
    fine_tune: bool = False  # whether the encoder's top layers are trained too
    l2: float = 0.5
    seed: int = 0
    vectors: EncoderFeatures | None = field(default=None, init=False, repr=False)
    _ranker: CRFRanker = field(default_factory=CRFRanker, init=False, repr=False)
    _matchers: dict[str | None, Matcher] = field(default_factory=dict, init=False, repr=False)

    @property
    def default_threshold(self) -> float:
        return 0.3  # probabilities are lower in another language

    def sense_model(self) -> SenseModel:
        """An untrained sense model that knows no words either."""
        features = SenseFeatures(groups=("lexicon",) if self.lexicon.entries else ())
        return SenseModel(features, encoder=self.encoder, recipe=_SENSES, fine_tune=self.fine_tune)

    def fit(self, documents: Sequence[Document], weights: Sequence[float] | None = None) -> Self:
        fine_tune_together(self.fit_frozen(documents, weights))
        return self

    def fit_frozen(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> list[Tunable]:
        # A list of connectives with no counter-examples would only bias what a full corpus shows.
        weighted = with_weights(documents, weights)
        used = [(d, weight) for d, weight in weighted if weight and (d.exhaustive or d.rejected)]
        rows = list(_sample(used, np.random.default_rng(self.seed)))
        if len({bool(tags) for word, tags, _ in rows if word.document.exhaustive}) < 2:
            raise InputError('`learner="runs"` needs texts with all their connectives marked')
        words, gold, factors = zip(*rows, strict=True)
        self.vectors, instances = EncoderFeatures.fit(self.encoder, _WORDS, words, self.fine_tune)
        self._ranker = CRFRanker(
            l2=self.l2, scale=False, combinations="seen", random_state=self.seed
        ).fit(instances, list(map(list, gold)), np.array(factors))
        groups = fold_groups([word.document for word in words])
        tunable = Tunable(self, self._ranker, instances, gold, np.array(factors), groups, words)
        return [tunable] if self.fine_tune else []

    def for_senses(
        self, documents: Sequence[Document], weights: Sequence[float] | None
    ) -> tuple[Sequence[Document], Sequence[float] | None]:
        """Senses are learnt with the lexicon and without it, since most languages have none."""
        halves = [weight / 2 for _, weight in with_weights(documents, weights)]
        return [*documents, *(replace(d, language=None) for d in documents)], halves * 2

    def score(self, documents: Sequence[Document]) -> list[list[Relation]]:
        scored = []
        for document, odds in zip(documents, self._odds(documents), strict=True):
            matcher = self._matcher(document.language)
            listed = matcher(document) if matcher.forms else None
            found = connective_probabilities(document, odds, listed)
            scored.append([Relation(tokens, probability=found[tokens]) for tokens in sorted(found)])
        return scored

    def _odds(self, documents: Sequence[Document]) -> Iterator[WordOdds]:
        if self.vectors is None:
            raise InputError(NOT_TRAINED)
        for batch in batches(documents, len, _WORDS_AT_ONCE):
            words = [Mention(d, (token,)) for d in batch for token in range(len(d))]
            chances, is_bound = np.zeros((len(words), 2)), np.zeros(len(words), bool)
            if words:
                instances = self.vectors.instances(words)
                columns = [(_FIRST, _LATER).index(tag) for tag in self._ranker.label_names_]
                chances[:, columns] = self._ranker.predict_proba(instances)
                is_bound = (instances.values != 0).sum(axis=1) == 0  # it has no subword of its own
            outside = (1 - chances.sum(axis=1, keepdims=True)).clip(_LEAST_PROBABILITY)
            first, later = np.log(chances.clip(_LEAST_PROBABILITY) / outside).T
            for start, stop in pairwise(np.cumsum([0, *map(len, batch)])):
                yield WordOdds(first[start:stop], later[start:stop], is_bound[start:stop])

    def _matcher(self, language: str | None) -> Matcher:
        if language not in self._matchers:
            self._matchers[language] = Matcher(self.lexicon.forms_in(language))
            if self.lexicon.languages and language not in self.lexicon.languages:
                cause = f"{language!r} has none" if language else "`language=` is not given"
                listed = ", ".join(self.lexicon.languages)
                message = f"no lexicon is used, since {cause}; the model has those of {listed}"
                warnings.warn(message, Notice, stacklevel=2)
        return self._matchers[language]

    def to_state(self) -> State:
        if self.vectors is None:
            raise InputError(NOT_TRAINED)
        return {
            **super().to_state(),
            "vectors": self.vectors.to_state(),
            "ranker": self._ranker.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model.vectors = EncoderFeatures.from_state(state["vectors"])
        model.encoder = model.vectors.encoder.name
        model.fine_tune = bool(model.vectors.encoder.changes)
        model._ranker = CRFRanker.from_state(state["ranker"])
        expect(set(model._ranker.label_names_) <= {_FIRST, _LATER}, "tags of the words")
        return model


def _sample(
    weighted: Sequence[tuple[Document, float]], random: np.random.Generator
) -> Iterator[tuple[Mention, LabelSet, float]]:
    """Words to train on, with their tags. Weights make up for the easy ones that are left out."""
    spelled = {d.lowered[t] for d, _ in weighted for r in d.relations for t in r.connective}
    for document, weight in weighted:
        tags = {
            token: (_FIRST if token == part.start else _LATER,)
            for relation in document.relations
            for part in runs(relation.connective)
            for token in part
        }
        judged = {*tags, *(tokens[0] for tokens in document.rejected if len(tokens) == 1)}
        for token, word in enumerate(document.lowered):
            share = 1.0 if word in spelled else _KEPT_SHARE
            if (document.exhaustive or token in judged) and random.random() < share:
                yield Mention(document, (token,)), tags.get(token, ()), weight / share
