"""Choosing a connective's arguments among candidate spans, as an annotated corpus would."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import Self

import numpy as np
from scipy import sparse

from crfrank.discourse.arguments.candidates import Candidates, Choice, Layouts
from crfrank.discourse.arguments.rules import within_reach
from crfrank.discourse.lexicon.taxonomies import LOOKING_BACK
from crfrank.discourse.text.document import Document, Relation, Tokens, has_parse, is_word
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features
from crfrank.runtime.memory import collector_paused
from crfrank.runtime.state import State, checked_array, checked_strings, expect

MIN_EXAMPLES = 100  # with fewer annotated connectives, there is next to no gain over the rules
_L2, _TOLERANCE = 3.0, 1e-3
_MIN_COUNT = 2  # parts that must have a feature
_BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}

Weights = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class ArgumentRanker:
    """A span scores the sum of its features' weights. `arg2` is chosen first, then `arg1`."""

    arg1: Weights
    arg2: Weights
    follows_senses: bool = True  # whether `arg1` must agree with the direction of the first sense

    @classmethod
    def fit(
        cls, documents: Sequence[Document], weights: Sequence[float] | None = None
    ) -> Self | None:
        """None if too few connectives have a parse and both arguments."""
        arg1, arg2, count = _Comparisons(), _Comparisons(), 0
        weights = [1.0] * len(documents) if weights is None else weights
        with collector_paused():
            for document, weight in zip(documents, weights, strict=True):
                for candidates, gold1, gold2 in _examples(document) if weight else ():
                    count += 1
                    choice = candidates.for_arg2()
                    if arg2.add(choice, gold2, weight) or (gold2 := _closest(choice, gold2)):
                        arg1.add(candidates.for_arg1(gold2), gold1, weight)
        if count < MIN_EXAMPLES or min(len(arg1.pairs), len(arg2.pairs)) < 2:
            return None
        return cls(arg1.learned_weights(), arg2.learned_weights())

    def predict(self, document: Document) -> Document:
        """The document with arguments on each connective. Without a parse it stays as it is."""
        if not has_parse(document):
            return document
        layouts: Layouts = {}
        relations = [self._with_arguments(document, r, layouts) for r in document.relations]
        return replace(document, relations=relations)

    def _with_arguments(self, document: Document, relation: Relation, layouts: Layouts) -> Relation:
        if not relation.connective:
            return relation
        candidates, offset = _candidates(document, relation, layouts)
        arg1, arg2, _ = candidates.by_rules
        if words := _best(candidates.for_arg2(), self.arg2):
            arg2 = _with_punctuation(candidates, words)
            choice, start = candidates.for_arg1(words), candidates.connective[0]
            if self.follows_senses and start < words[0] and _looks_back(relation):
                choice = _starting_before(choice, start)
            arg1 = _with_punctuation(candidates, _best(choice, self.arg1))
        arg1, arg2 = (tuple(token + offset for token in own) for own in (arg1, arg2))
        return replace(relation, arg1=arg1, arg2=arg2)

    def to_state(self) -> State:
        def saved(own: Weights) -> State:
            return {"features": list(own), "weights": np.array(list(own.values()), np.float32)}

        return vars(self) | {"arg1": saved(self.arg1), "arg2": saved(self.arg2)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        def weights(saved: State) -> Weights:
            names = checked_strings(saved, "features")
            values = checked_array(saved, "weights", np.float32, (len(names),))
            expect(np.isfinite(values).all(), "weights of the arguments")
            return dict(zip(names, values.tolist(), strict=True))

        return cls(weights(state["arg1"]), weights(state["arg2"]), bool(state["follows_senses"]))


class _Comparisons:
    """Training data for one argument: each annotated span against each of its rivals.

    A row is the difference of their features. The CRF learns which of the two is the annotated one,
    so its weights score single spans.
    """

    def __init__(self) -> None:
        self.parts: list[list[str]] = []
        self.span_parts: list[int] = []  # the numbers of each span's parts, span after span
        self.span_ends = [0]
        self.pairs: list[tuple[int, int]] = []  # the annotated span, and a rival
        self.weights: list[float] = []

    def add(self, choice: Choice, gold: list[int], weight: float) -> bool:
        """Whether the annotated words are a candidate. If not, there is nothing to learn."""
        spans = dict(enumerate(choice.candidates, len(self.span_ends) - 1))
        annotated = next((number for number, span in spans.items() if span.words == gold), None)
        if annotated is None or len(spans) == 1:
            return annotated is not None
        features = choice.features()
        numbers = {part: number for number, part in enumerate(features, len(self.parts))}
        self.parts += features.values()
        for span in spans.values():
            self.span_parts += [numbers[part] for part in span.parts if part in numbers]
            self.span_ends.append(len(self.span_parts))
        self.pairs += [(annotated, rival) for rival in spans if rival != annotated]
        self.weights += [weight] * (len(spans) - 1)
        return True

    def learned_weights(self) -> Weights:
        parts = from_named_features(self.parts)
        parts = parts.with_columns(np.flatnonzero(parts.values.sum(axis=0) >= _MIN_COUNT).tolist())
        ones = np.ones(len(self.span_parts), np.float32)
        spans = sparse.csr_array(
            (ones, self.span_parts, self.span_ends), (len(self.span_ends) - 1, len(parts))
        )
        pairs = np.array(self.pairs)
        pairs[1::2] = pairs[1::2, ::-1]  # so that both answers occur
        differences = (spans[pairs[:, 0]] - spans[pairs[:, 1]]) @ parts.values
        answers = [[] if row % 2 else ["first"] for row in range(len(pairs))]
        ranker = CRFRanker(l2=_L2, scale=False, combinations="seen", tol=_TOLERANCE)
        ranker.fit(Instances(differences.sorted_indices(), parts.names), answers, self.weights)
        table = ranker.weight_table()
        return dict(zip(table.features, table.weights[:, 0].tolist(), strict=True))


def _examples(document: Document) -> Iterator[tuple[Candidates, list[int], list[int]]]:
    """The candidates of each annotated connective, and the words of its two arguments."""
    layouts: Layouts = {}
    for relation in document.relations if has_parse(document) else ():
        if relation.connective and relation.arg1 and relation.arg2:
            candidates, offset = _candidates(document, relation, layouts)
            arg1, arg2 = (
                [t - offset for t in own if t not in relation.connective and is_word(document, t)]
                for own in (relation.arg1, relation.arg2)
            )
            yield candidates, arg1, arg2


def _candidates(document: Document, relation: Relation, layouts: Layouts) -> tuple[Candidates, int]:
    """The candidates, and the offset of the excerpt in which they are counted."""
    excerpt, offset = within_reach(document, relation.connective)
    connective = tuple(token - offset for token in relation.connective)
    return Candidates(excerpt, connective, layouts if excerpt is document else {}), offset


def _closest(choice: Choice, gold: list[int]) -> list[int]:
    """The candidate that differs least from the annotated words, among those that share any."""
    wanted = set(gold)
    spans = (span.words for span in choice.candidates if not wanted.isdisjoint(span.words))
    return list(min(spans, key=lambda words: len(wanted.symmetric_difference(words)), default=()))


def _looks_back(relation: Relation) -> bool:
    return bool(relation.senses) and relation.senses[0].endswith(LOOKING_BACK)


def _starting_before(choice: Choice, token: int) -> Choice:
    """The choice among those spans, if there are any."""
    earlier = [span for span in choice.candidates if span.words[0] < token]
    return choice._replace(candidates=earlier or choice.candidates)


def _best(choice: Choice, weights: Weights) -> Sequence[int]:
    if not choice.candidates:
        return ()
    zeros = repeat(0.0)
    scores = {part: sum(map(weights.get, own, zeros)) for part, own in choice.features().items()}
    return max(choice.candidates, key=lambda span: sum(map(scores.get, span.parts, zeros))).words


def _with_punctuation(candidates: Candidates, words: Sequence[int]) -> Tokens:
    """The words, the marks that lie between two of them alone, and the brackets that close them."""
    tokens = list(words[:1])
    for before, after in pairwise(words):
        if after - before > 1:
            between = [t for t in range(before + 1, after) if t not in candidates.connective]
            if not any(is_word(candidates.document, token) for token in between):
                tokens += between
        tokens.append(after)
    text = candidates.document.words
    unclosed = sum(_BRACKETS.get(text[token], 0) for token in tokens)
    for token in range(tokens[-1] + 1, len(text)) if tokens else ():
        is_needed = text[token] == "%" or (unclosed > 0 and _BRACKETS.get(text[token]) == -1)
        if not is_needed or token in candidates.connective:
            break
        unclosed += _BRACKETS.get(text[token], 0)
        tokens.append(token)
    return tuple(tokens)
