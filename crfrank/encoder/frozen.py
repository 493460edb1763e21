"""The output of the layers that fine-tuning leaves alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crfrank.encoder.network import Network, Piece, encoding
from crfrank.runtime import cache


@dataclass(frozen=True)
class FrozenStates:
    """They lie in the disk cache, so they take no memory, and epochs and folds share them."""

    network: Network
    fingerprint: str
    layer: int

    def of(self, pieces: Sequence[Piece]) -> list[np.ndarray]:
        """Per piece, float16 (subwords, width). What the cache lacks is computed."""
        keys = list(map(self._key, pieces))
        entries = cache.fetch(keys)
        missing = [piece for piece, key in zip(pieces, keys, strict=True) if key not in entries]
        if missing:
            with encoding:
                computed = list(self.network.states(missing, [self.layer]))
            entries |= self.store([(piece, states[0]) for piece, states in computed])
        return [
            np.frombuffer(entries[key], "<f2").reshape(len(piece.ids), -1)
            for piece, key in zip(pieces, keys, strict=True)
        ]

    def store(self, states: Sequence[tuple[Piece, np.ndarray]]) -> dict[bytes, bytes]:
        entries = {self._key(piece): state.astype("<f2").tobytes() for piece, state in states}
        cache.store(entries)
        return entries

    def _key(self, piece: Piece) -> bytes:
        return cache.key_for("frozen states", self.fingerprint, self.layer, piece.ids)
