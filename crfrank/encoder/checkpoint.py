"""The state of a fine-tuning, kept in the disk cache until it has ended."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import torch

from crfrank.runtime import cache

_PART_BYTES = 2**26  # SQLite limits the size of one value
_PARTS = 256


@dataclass(frozen=True)
class Checkpoint:
    key: bytes  # of all that the run depends on

    def save(self, state: dict[str, Any]) -> None:
        """One transaction, so an interruption leaves the last state whole."""
        stream = BytesIO()
        torch.save(state, stream)
        data = stream.getbuffer()
        size = max(_PART_BYTES, -(-len(data) // _PARTS))
        cache.store({key: bytes(data[n * size :][:size]) for n, key in enumerate(self._keys)})

    def load(self) -> dict[str, Any] | None:
        parts = cache.fetch(self._keys)
        if len(parts) < _PARTS:
            return None
        stream = BytesIO(b"".join(map(parts.pop, self._keys)))
        return torch.load(stream, map_location="cpu", weights_only=True)

    def discard(self) -> None:
        cache.discard(self._keys)

    @property
    def _keys(self) -> list[bytes]:
        return [cache.key_for("checkpoint", self.key, part) for part in range(_PARTS)]
