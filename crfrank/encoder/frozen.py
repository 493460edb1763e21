"""The output of the layers that fine-tuning leaves alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crfrank.encoder.network import Chunk, Network, encoding
from crfrank.runtime import cache


@dataclass(frozen=True)
class FrozenStates:
    """They lie in the disk cache, so they take no memory, and epochs and folds share them."""

    network: Network
    fingerprint: str
    layer: int

    def of(self, chunks: Sequence[Chunk]) -> list[np.ndarray]:
        """Per chunk, float16 (subwords, width). What the cache lacks is computed."""
        keys = list(map(self._key, chunks))
        entries = cache.fetch(keys)
        missing = [chunk for chunk, key in zip(chunks, keys, strict=True) if key not in entries]
        if missing:
            with encoding:
                computed = list(self.network.states(missing, [self.layer]))
            entries |= self.store([(chunk, states[0]) for chunk, states in computed])
        return [
            np.frombuffer(entries[key], "<f2").reshape(len(chunk.ids), -1)
            for chunk, key in zip(chunks, keys, strict=True)
        ]

    def store(self, states: Sequence[tuple[Chunk, np.ndarray]]) -> dict[bytes, bytes]:
        entries = {self._key(chunk): state.astype("<f2").tobytes() for chunk, state in states}
        cache.store(entries)
        return entries

    def _key(self, chunk: Chunk) -> bytes:
        return cache.key_for("frozen states", self.fingerprint, self.layer, chunk.ids)
