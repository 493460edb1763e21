"""Features from an encoder's vectors of a connective, or of its neighbours and arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crfrank.discourse.features.groups import per_connective, side_by_side
from crfrank.discourse.text.document import Document, Tokens
from crfrank.discourse.text.spacing import as_written
from crfrank.encoder.vectors import Encoder, Passage, Spans, unit
from crfrank.encoder.windows import windows
from crfrank.features.components import Components
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, checked_strings, expect

# Passages are cut by words and not by sentences, so every parse of a text shares its vectors.
PASSAGE_WORDS = 256
GROUP = "encoder"  # of the features


class Mention(NamedTuple):
    """A connective or a candidate in its document."""

    document: Document
    tokens: Tokens
    arg1: Tokens = ()
    arg2: Tokens = ()


PARTS: dict[str, Callable[[Mention], Tokens]] = {
    "connective": lambda m: m.tokens,
    "before": lambda m: tuple(first - 1 for first in m.tokens[:1] if first),
    "after": lambda m: tuple(last + 1 for last in m.tokens[-1:] if last + 1 < len(m.document)),
    "arg1": lambda m: m.arg1,
    "arg2": lambda m: m.arg2,
}


class Pool(NamedTuple):
    """The mean vector of some tokens, and how it becomes features."""

    part: str  # one of PARTS
    length: float  # the norm of a typical row; the larger, the weaker the penalty on its weights
    components: int  # the number of principal components that are kept
    crossed: int = 0  # how many of them also get a copy for each connective


class Recipe(NamedTuple):
    depths: tuple[float, ...]  # the layers that are averaged, as shares of the encoder's depth
    pools: tuple[Pool, ...]
    # With a reach, the encoder reads only the connective's sentence, up to that many words on each
    # side. That is quicker than whole passages where few sentences need vectors.
    reach: int | None = None
    forms: tuple[str, ...] = ()  # only these connectives get vectors; by default all
    tuned: float = 4 / 12  # the share of the layers to fine-tune, ending at the highest depth
    from_arg1: bool = False  # within its reach, also read an `arg1` in the sentence before


# Chosen on inner folds: see docs/encoders.md.
_DEPTHS = (8 / 12, 10 / 12)
IDENTIFICATION = Recipe(_DEPTHS, (Pool("connective", 7, 256, 64),))
SENSES = Recipe(_DEPTHS, (Pool("connective", 2.2, 256, 64),))


@dataclass(frozen=True, eq=False)
class EncoderFeatures:
    encoder: Encoder
    pools: tuple[Pool, ...]
    components: tuple[Components, ...]  # for each pool
    reach: int | None = None
    forms: tuple[str, ...] = ()
    from_arg1: bool = False

    @classmethod
    def fit(
        cls, name: str, recipe: Recipe, mentions: Sequence[Mention], fine_tune: bool = False
    ) -> tuple[Self, Instances]:
        """Learn the principal components of these mentions. Returns their rows as well.

        `fine_tune` only prepares for that.
        """
        encoder = Encoder.named(name, recipe.depths, recipe.tuned if fine_tune else 0)
        vectors = _pool_vectors(encoder, recipe, mentions)
        components = tuple(
            Components.fit(own, np.ones(len(mentions)), pool.components, pool.length)
            for pool, own in zip(recipe.pools, vectors, strict=True)
        )
        fitted = cls(
            encoder, recipe.pools, components, recipe.reach, recipe.forms, recipe.from_arg1
        )
        return fitted, fitted._instances(mentions, vectors)

    def instances(self, mentions: Sequence[Mention]) -> Instances:
        return self._instances(mentions, _pool_vectors(self.encoder, self, mentions))

    def feature_names(self) -> list[list[str]]:
        """For each pool, those that all connectives share."""
        return [
            [f"{GROUP}:{pool.part}{number}" for number in range(len(components))]
            for pool, components in zip(self.pools, self.components, strict=True)
        ]

    def spans(self, mentions: Sequence[Mention]) -> Spans:
        """The words whose mean is each mention's vector in the first pool."""
        rows, read = _as_read(self, mentions)
        part = PARTS[self.pools[0].part]
        passages, uses = _passages([(mention.document, part(mention)) for mention in read])
        firsts = np.cumsum([0, *map(len, passages)])
        cells = [np.empty((2, 0), int)]
        for first, (targets, members, own) in zip(firsts, uses, strict=False):
            places, words = members.nonzero()
            cells.append(np.array([np.take(rows, targets[places]), first + own.start + words]))
        places, words = np.hstack(cells)
        ones, shape = np.ones(len(words), np.float32), (len(mentions), firsts[-1])
        return Spans(passages, sparse.csr_array((ones, (places, words)), shape))

    def _instances(self, mentions: Sequence[Mention], vectors: np.ndarray) -> Instances:
        forms = [mention.document.form(mention.tokens) for mention in mentions]
        parts = []
        for pool, components, names, own in zip(
            self.pools, self.components, self.feature_names(), vectors, strict=True
        ):
            values = components(own)
            crossed = Instances(values[:, : pool.crossed], names[: pool.crossed])
            parts += [Instances(values, names), per_connective(crossed, forms)]
        return side_by_side(*parts)

    def to_state(self) -> State:
        return {
            "encoder": self.encoder.to_state(),
            "pools": list(map(list, self.pools)),
            "components": [components.to_state() for components in self.components],
            "reach": self.reach,
            "forms": list(self.forms),
            "from_arg1": self.from_arg1,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = Encoder.from_state(state["encoder"])
        pools = tuple(Pool(p, float(v), int(n), int(c)) for p, v, n, c in state["pools"])
        expect(pools and all(pool.part in PARTS for pool in pools), "pools")
        components = tuple(Components.from_state(s, encoder.width) for s in state["components"])
        expect(len(components) == len(pools), "components")
        reach = state["reach"]
        expect(reach is None or (type(reach) is int and reach >= 0), "reach")
        forms = tuple(checked_strings(state, "forms"))
        return cls(encoder, pools, components, reach, forms, bool(state["from_arg1"]))


def _pool_vectors(
    encoder: Encoder, settings: Recipe | EncoderFeatures, mentions: Sequence[Mention]
) -> np.ndarray:
    """(pools, mentions, width), averaged over the layers. Zeros for forms that get no vectors."""
    pools, (rows, read) = settings.pools, _as_read(settings, mentions)
    vectors = np.zeros((len(pools), len(mentions), encoder.width), np.float32)
    if read:
        spans = [(m.document, PARTS[pool.part](m)) for pool in pools for m in read]
        means = mean_vectors(encoder, spans).mean(axis=1)
        vectors[:, rows] = means.reshape(len(pools), len(rows), encoder.width)
    return vectors


def _as_read(
    settings: Recipe | EncoderFeatures, mentions: Sequence[Mention]
) -> tuple[list[int], list[Mention]]:
    """Which mentions get vectors, and those in the text that the encoder reads."""
    reach, forms = settings.reach, settings.forms
    rows = [n for n, m in enumerate(mentions) if not forms or m.document.form(m.tokens) in forms]
    if reach is None:
        return rows, [mentions[n] for n in rows]
    return rows, [in_sentence(mentions[n], reach, settings.from_arg1) for n in rows]


def in_sentence(mention: Mention, reach: int, from_arg1: bool = False) -> Mention:
    """The mention in an excerpt: its sentence, up to `reach` words before and after its start."""
    document, first = mention.document, (mention.tokens or mention.arg2)[0]
    sentence = document.sentences[document.sentence_of(first)]
    start = min((sentence.start, *mention.arg1[:1])) if from_arg1 else sentence.start
    near = range(max(start, first - reach), min(sentence.stop, first + reach + 1))
    moved = (tuple(t - near.start for t in tokens if t in near) for tokens in mention[1:])
    return Mention(document.excerpt(near), *moved)


def mean_vectors(encoder: Encoder, spans: Sequence[tuple[Document, Tokens]]) -> np.ndarray:
    """(spans, layers, width): the mean vector of each span's tokens, scaled to length 1.

    An empty span gets zeros. Passages in which no span has a token are not encoded.
    """
    passages, uses = _passages(spans)
    sums = np.zeros((len(spans), len(encoder.layers), encoder.width), np.float32)
    for vectors, (targets, part, own) in zip(encoder.words(passages), uses, strict=True):
        flat = vectors[own].reshape(part.shape[1], -1)
        sums[targets] += (part @ flat).reshape(-1, *sums.shape[1:])
    return unit(sums)


def _passages(
    spans: Sequence[tuple[Document, Tokens]],
) -> tuple[list[Passage], list[tuple[np.ndarray, sparse.csc_array, slice]]]:
    """The passages to read. For each: its spans, and their words in the part that is kept."""
    rows_of: dict[Document, list[int]] = {}
    for row, (document, _) in enumerate(spans):
        rows_of.setdefault(document, []).append(row)
    passages: list[Passage] = []
    uses = []
    for document, rows in rows_of.items():
        members = _membership([spans[row][1] for row in rows], len(document))
        for read, kept in windows(len(document), PASSAGE_WORDS):
            part = members[:, kept.start : kept.stop]
            if part.nnz:
                used = np.unique(part.indices)
                own = slice(kept.start - read.start, kept.stop - read.start)
                passages.append(as_written(document, read))
                uses.append((np.take(rows, used), part[used], own))
    return passages, uses


def _membership(spans: Sequence[Tokens], length: int) -> sparse.csc_array:
    starts = np.cumsum([0, *map(len, spans)])
    tokens = np.fromiter(chain.from_iterable(spans), np.int64)
    ones = np.ones(len(tokens), np.float32)
    return sparse.csr_array((ones, tokens, starts), shape=(len(spans), length)).tocsc()
