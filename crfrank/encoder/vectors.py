"""Vectors for words in their context and for whole texts, each computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from threading import Lock
from typing import Any
from unicodedata import normalize

import numpy as np

from crfrank.encoder.identity import fingerprint, has_fingerprint
from crfrank.encoder.network import Network
from crfrank.encoder.source import Source, locate
from crfrank.errors import InputError
from crfrank.runtime import cache
from crfrank.runtime.jobs import batches
from crfrank.runtime.progress import track
from crfrank.runtime.state import State

Passage = Sequence[str]  # words that are read together

_BATCH_CHARACTERS = 40_000  # encoded, and then cached, at a time
_CACHE_VERSION = 1  # raise it when the same input gets other vectors
_OTHER_ENCODER = "this is not the encoder that the model was trained with"

# Parallel folds need the same vectors: one computes them, and the others wait for the cache.
_encoding = Lock()
_network = lru_cache(maxsize=1)(Network)


@dataclass(frozen=True)
class Encoder:
    """Some layers of a pretrained model. Its weights are loaded only for uncached text."""

    name: str
    layers: tuple[int, ...]  # 0 is the embeddings
    width: int
    fingerprint: str

    @classmethod
    def named(cls, name: str, depths: Sequence[float]) -> "Encoder":
        """A model on the Hugging Face hub or in a folder, read at these fractions of its depth."""
        source = locate(name)
        layers = sorted({round(depth * source.depth) for depth in depths})
        return cls(source.name, tuple(layers), source.width, fingerprint(source))

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoder":
        layers = tuple(state["layers"])
        if not layers or not all(type(layer) is int and layer >= 0 for layer in layers):
            raise ValueError("bad encoder layers")
        return cls(str(state["name"]), layers, int(state["width"]), str(state["fingerprint"]))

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
            raise InputError(f"{_OTHER_ENCODER}; {advice}", self.name)
        return source

    def _encode(self, source: Source, passages: list[tuple[str, ...]]) -> Iterator[np.ndarray]:
        keys = {words: [_key(source, words, layer) for layer in self.layers] for words in passages}
        with _encoding:
            entries = cache.fetch(key for own in keys.values() for key in own)
            missing = [words for words, own in keys.items() if not all(k in entries for k in own)]
            if missing:
                encoded = _network(source).encode(missing, self.layers)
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


def name_copy(state: State, name: str) -> None:
    """Make a model's state refer to this copy of its encoder."""
    if not (saved := list(_saved_encoders(state))):
        raise InputError("this model was trained without an encoder, so it takes no `encoder=`")
    source = locate(name)
    same = [encoder for encoder in saved if has_fingerprint(source, str(encoder["fingerprint"]))]
    if not same:
        raise InputError(f"{_OTHER_ENCODER}, which is {saved[0]['name']}", name)
    for encoder in same:
        encoder["name"] = source.name


def _saved_encoders(state: Any) -> Iterator[dict[str, Any]]:
    if isinstance(state, dict) and state.keys() == {field.name for field in fields(Encoder)}:
        yield state
    elif isinstance(state, dict | list):
        for part in state.values() if isinstance(state, dict) else state:
            if isinstance(part, dict | list):
                yield from _saved_encoders(part)


def _key(source: Source, words: Passage, layer: int) -> bytes:
    return cache.key_for(_CACHE_VERSION, fingerprint(source), layer, words)


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, at length 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _cleaned(word: str) -> str:
    """With single spaces and composed accents, which is all that subword vocabularies know."""
    return " ".join(normalize("NFC", word).split()).encode(errors="replace").decode()


def _characters(passage: Passage) -> int:
    return sum(len(word) + 1 for word in passage)
