"""Texts as an encoder's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from crfrank.encoder.vectors import Encoder
from crfrank.errors import InputError
from crfrank.features.components import Components
from crfrank.runtime.state import State

# Chosen on inner folds: see docs/encoders.md.
_DEPTHS = (4 / 12, 6 / 12, 1)  # the layers that are read, as shares of the encoder's depth
_COMPONENTS = 256
_TUNED = 1 / 2  # the share of the layers that fine-tuning trains; it reads the last
_LENGTH = 1.0  # of a typical row, where that of the words is 1


class Encoded(NamedTuple):
    components: np.ndarray  # the features
    meanings: np.ndarray  # the last layer's vectors, which are compared with those of names


@dataclass(frozen=True, eq=False)
class TextVectors:
    encoder: Encoder
    components: Components

    @classmethod
    def fit(
        cls, name: str, texts: Sequence[str] | None, weights: np.ndarray, fine_tune: bool = False
    ) -> tuple[Self, Encoded]:
        """The features of these texts, and their rows. `fine_tune` only prepares for that."""
        if texts is None:
            raise InputError("an encoder reads texts, and these rows have none")
        encoder = Encoder.named(name, (1,), _TUNED) if fine_tune else Encoder.named(name, _DEPTHS)
        layers = encoder.texts(texts)
        features = cls(encoder, Components.fit(_pooled(layers), weights, _COMPONENTS, _LENGTH))
        return features, features._encoded(layers)

    def __len__(self) -> int:
        return len(self.components)

    def feature_names(self) -> list[str]:
        return [f"encoder:{number}" for number in range(len(self))]

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        return self.encode(texts).components

    def encode(self, texts: Sequence[str]) -> Encoded:
        return self._encoded(self.encoder.texts(texts))

    def _encoded(self, layers: np.ndarray) -> Encoded:
        return Encoded(self.components(_pooled(layers)), layers[:, -1])

    def to_state(self) -> State:
        return {"encoder": self.encoder.to_state(), "components": self.components.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = Encoder.from_state(state["encoder"])
        return cls(encoder, Components.from_state(state["components"], encoder.width))


def _pooled(layers: np.ndarray) -> np.ndarray:
    """The top layer counts half: it is a sentence encoder's best, and a language model's worst."""
    lower = layers[:, :-1] if layers.shape[1] > 1 else layers
    return (lower.mean(axis=1) + layers[:, -1]) / 2
