"""Vectors for words in their context and for whole texts, each computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from scipy import sparse

from crfrank.encoder.changes import Changes
from crfrank.encoder.frozen import FrozenStates
from crfrank.encoder.identity import fingerprint, has_fingerprint
from crfrank.encoder.network import Network, encoding
from crfrank.encoder.source import Source, locate
from crfrank.errors import InputError
from crfrank.runtime import cache
from crfrank.runtime.jobs import batches
from crfrank.runtime.progress import track

Passage = Sequence[str]  # words that are read together

_BATCH_CHARACTERS = 40_000  # encoded, and then cached, at a time
_CACHE_VERSION = 1  # raise it when the same input gets other vectors
SAVED_KEYS = ("name", "layers", "width", "fingerprint")
OTHER_ENCODER = "this is not the encoder that the model was trained with"

_network = lru_cache(maxsize=2)(Network)  # a tagger may use a frozen and a fine-tuned one


class Spans(NamedTuple):
    """Rows that each stand for some words of some passages."""

    passages: Sequence[Passage]
    members: sparse.csr_array  # float32 (rows, the words of all passages)

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> "Spans":
        """A text is read as one long word."""
        return cls([[text] for text in texts], sparse.eye_array(len(texts), dtype="f4").tocsr())

    @classmethod
    def stacked(cls, parts: Sequence["Spans"]) -> "Spans":
        """The rows of all the parts. A passage that several of them read is kept once."""
        passages = list(dict.fromkeys(tuple(words) for part in parts for words in part.passages))
        firsts = np.cumsum([0, *map(len, passages)])
        first_of, blocks = dict(zip(passages, firsts, strict=False)), []
        for own, members in parts:
            columns = (first_of[tuple(words)] + np.arange(len(words)) for words in own)
            moved = np.concatenate([np.empty(0, int), *columns])[members.indices]
            shape = members.shape[0], firsts[-1]
            blocks.append(sparse.csr_array((members.data, moved, members.indptr), shape))
        return cls(passages, sparse.vstack(blocks, "csr"))

    def cleaned(self) -> "Spans":
        return self._replace(passages=[tuple(map(_cleaned, words)) for words in self.passages])


@dataclass(frozen=True)
class Encoder:
    """Some layers of a pretrained model. Its weights are loaded only for uncached text."""

    name: str
    layers: tuple[int, ...]  # 0 is the embeddings
    width: int
    fingerprint: str  # of the pretrained tensors
    changes: Changes | None = None
    frozen: int | None = None  # until it is fine-tuned: how many lower layers will stay as they are

    @classmethod
    def named(cls, name: str, depths: Sequence[float], tuned: float = 0) -> "Encoder":
        """A model on the Hugging Face hub or in a folder, read at these fractions of its depth.

        If a fraction of its layers is to be `tuned`, it is read at the highest alone.
        """
        source = locate(name)
        layers = sorted({round(depth * source.depth) for depth in depths})
        encoder = cls(source.name, tuple(layers), source.width, fingerprint(source))
        if not tuned:
            return encoder
        with encoding:
            depth = len(_network(source, None).layers)  # refuses other types before any work
        top, count = max(layers[-1], 1), max(round(tuned * depth), 1)
        return replace(encoder, layers=(top,), frozen=max(top - count, 0))

    def frozen_states(self) -> FrozenStates:
        assert self.frozen is not None
        return FrozenStates(_network(self._source(), None), self.fingerprint, self.frozen)

    def to_state(self) -> dict[str, Any]:
        changed = {"changes": self.changes.to_state()} if self.changes else {}
        return {key: getattr(self, key) for key in SAVED_KEYS} | changed

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoder":
        layers = tuple(state["layers"])
        if not layers or not all(type(layer) is int and layer >= 0 for layer in layers):
            raise ValueError("bad encoder layers")
        changes = Changes.from_state(state["changes"]) if "changes" in state else None
        name, width = str(state["name"]), int(state["width"])
        return cls(name, layers, width, str(state["fingerprint"]), changes)

    def words(self, passages: Sequence[Passage]) -> Iterator[np.ndarray]:
        """Per passage, (words, layers, width): the direction of the mean of a word's subwords.

        A word that the tokenizer drops has a vector of zeros.
        """
        source = self._source()
        for batch in track(list(batches(passages, _characters, _BATCH_CHARACTERS)), "encoding"):
            yield from self._encode(source, [tuple(map(_cleaned, words)) for words in batch])

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, layers, width): the direction of the mean of a text's subwords."""
        # Sorted by length, the texts of a batch need almost no padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        rows = [vectors[0] for vectors in self.words([[texts[row]] for row in order])]
        return np.array(rows, np.float32).reshape(len(texts), len(self.layers), self.width)[
            np.argsort(order)
        ]

    def _source(self) -> Source:
        advice = "`encoder=` names another copy when the model is loaded"
        try:
            source = locate(self.name)
        except InputError as error:
            raise InputError(f"{error}; {advice}") from error
        is_same = source.width == self.width and has_fingerprint(source, self.fingerprint)
        if not is_same or max(self.layers) > source.depth:
            raise InputError(f"{OTHER_ENCODER}; {advice}", self.name)
        return source

    def _encode(self, source: Source, passages: list[tuple[str, ...]]) -> Iterator[np.ndarray]:
        keys = {words: self._keys(source, words) for words in passages}
        with encoding:
            entries = cache.fetch(key for own in keys.values() for key in own)
            missing = [words for words, own in keys.items() if not all(k in entries for k in own)]
            if missing:
                encoded = self._word_sums(source, missing)
                fresh = {
                    key: unit(layer).astype("<f2").tobytes()
                    for words, layers in zip(missing, encoded, strict=True)
                    for key, layer in zip(keys[words], layers, strict=True)
                }
                cache.store(fresh)
                entries |= fresh
        for words in passages:
            layers = [np.frombuffer(entries[k], "<f2").reshape(len(words), -1) for k in keys[words]]
            yield np.stack(layers, axis=1).astype(np.float32)

    def _word_sums(self, source: Source, passages: Sequence[Passage]) -> list[np.ndarray]:
        """Per passage (layers, words, width): the sum of each word's subword vectors."""
        network, count = _network(source, self.changes), len(self.layers)
        layers = self.layers if self.frozen is None else (*self.layers, self.frozen)
        sums = [np.zeros((count, len(words), self.width), np.float32) for words in passages]
        for_tuning = []
        for chunk, states in network.states(network.chunks(passages), layers):
            own = chunk.words >= 0
            words, starts = np.unique(chunk.words[own], return_index=True)
            sums[chunk.passage][:, words] += np.add.reduceat(states[:count, own], starts, axis=1)
            for_tuning += [(chunk, state.astype("<f2")) for state in states[count:]]
        if for_tuning:
            self.frozen_states().store(for_tuning)
        return sums

    def _keys(self, source: Source, words: Passage) -> list[bytes]:
        weights = [fingerprint(source), *([self.changes.digest] if self.changes else [])]
        return [cache.key_for(_CACHE_VERSION, *weights, layer, words) for layer in self.layers]


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, at length 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _cleaned(word: str) -> str:
    """With single spaces and composed accents, which is all that subword vocabularies know."""
    return " ".join(normalize("NFC", word).split()).encode(errors="replace").decode()


def _characters(passage: Passage) -> int:
    return sum(len(word) + 1 for word in passage)
