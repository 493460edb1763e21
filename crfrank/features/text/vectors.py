"""Texts as an encoder's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crfrank.encoder.vectors import Encoder
from crfrank.errors import InputError
from crfrank.features.components import Components
from crfrank.runtime.state import State

# Chosen on inner folds: see docs/encoders.md.
_DEPTHS = (4 / 12, 6 / 12)  # the layers that are averaged, as shares of the encoder's depth
_COMPONENTS = 256
_TUNED = 1 / 2  # the share of the layers that fine-tuning trains; it reads the last
_LENGTH = 1.0  # of a typical row, where that of the words is 1


@dataclass(frozen=True, eq=False)
class TextVectors:
    encoder: Encoder
    components: Components

    @classmethod
    def fit(
        cls, name: str, texts: Sequence[str] | None, weights: np.ndarray, fine_tune: bool = False
    ) -> tuple[Self, np.ndarray]:
        """The features of these texts, and their matrix. `fine_tune` only prepares for that."""
        if texts is None:
            raise InputError("an encoder reads texts, and these rows have none")
        encoder = Encoder.named(name, (1,), _TUNED) if fine_tune else Encoder.named(name, _DEPTHS)
        vectors = encoder.texts(texts).mean(axis=1)
        components = Components.fit(vectors, weights, _COMPONENTS, _LENGTH)
        return cls(encoder, components), components(vectors)

    def __len__(self) -> int:
        return len(self.components)

    def feature_names(self) -> list[str]:
        return [f"encoder:{number}" for number in range(len(self))]

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        return self.components(self.encoder.texts(texts).mean(axis=1))

    def to_state(self) -> State:
        return {"encoder": self.encoder.to_state(), "components": self.components.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = Encoder.from_state(state["encoder"])
        return cls(encoder, Components.from_state(state["components"], encoder.width))
