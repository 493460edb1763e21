"""Features from an encoder's vectors of a connective, its neighbours and its arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crfrank.discourse.pooling import pooled
from crfrank.discourse.text.document import Document, Tokens
from crfrank.encoder.vectors import Encoder
from crfrank.features.components import Components
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, expect

GROUP = "encoder"


class Subject(NamedTuple):
    """A connective or a candidate."""

    document: Document
    tokens: Tokens
    arg1: Tokens = ()
    arg2: Tokens = ()


def _before(subject: Subject) -> Tokens:
    return tuple(first - 1 for first in subject.tokens[:1] if first)


def _after(subject: Subject) -> Tokens:
    return tuple(last + 1 for last in subject.tokens[-1:] if last + 1 < len(subject.document))


PARTS: dict[str, Callable[[Subject], Tokens]] = {
    "connective": lambda subject: subject.tokens,
    "before": _before,
    "after": _after,
    "arg1": lambda subject: subject.arg1,
    "arg2": lambda subject: subject.arg2,
}


class Pool(NamedTuple):
    """The mean vector of some tokens, and how it becomes features."""

    part: str  # one of PARTS
    length: float  # of a typical row; the longer, the less its weights are penalised
    components: int
    crossed: int = 0  # so many of them get weights for each connective as well


class Recipe(NamedTuple):
    depths: tuple[float, ...]  # the layers that are averaged, as shares of the encoder's depth
    pools: tuple[Pool, ...]


# Chosen on inner folds: see docs/encoders.md.
_DEPTHS = (8 / 12, 10 / 12)
IDENTIFICATION = Recipe(
    _DEPTHS, (Pool("connective", 7, 256, 64), Pool("before", 1.5, 64), Pool("after", 1.5, 64))
)
SENSES = Recipe(
    _DEPTHS, (Pool("connective", 2.2, 256, 64), Pool("arg1", 0.7, 64), Pool("arg2", 0.7, 64))
)


@dataclass(frozen=True, eq=False)
class EncoderFeatures:
    encoder: Encoder
    pools: tuple[Pool, ...]
    components: tuple[Components, ...] = ()  # for each pool, once fitted

    @classmethod
    def named(cls, name: str, recipe: Recipe) -> Self:
        """For a model on the Hugging Face hub or in a folder."""
        return cls(Encoder.named(name, recipe.depths), recipe.pools)

    def fit(self, subjects: Sequence[Subject]) -> tuple[Self, Instances]:
        """A copy with the components of these subjects, and their rows."""
        vectors, weights = self._vectors(subjects), np.ones(len(subjects))
        components = (
            Components.fit(own, weights, pool.components, pool.length)
            for pool, own in zip(self.pools, vectors, strict=True)
        )
        fitted = replace(self, components=tuple(components))
        return fitted, fitted._instances(subjects, vectors)

    def instances(self, subjects: Sequence[Subject]) -> Instances:
        return self._instances(subjects, self._vectors(subjects))

    def _vectors(self, subjects: Sequence[Subject]) -> np.ndarray:
        """(pools, subjects, width)"""
        members = [(s.document, PARTS[pool.part](s)) for pool in self.pools for s in subjects]
        vectors = pooled(self.encoder, members).mean(axis=1)
        return vectors.reshape(len(self.pools), len(subjects), self.encoder.width)

    def _instances(self, subjects: Sequence[Subject], vectors: np.ndarray) -> Instances:
        forms = [subject.document.form(subject.tokens) for subject in subjects]
        parts = []
        for pool, components, own in zip(self.pools, self.components, vectors, strict=True):
            values = components(own)
            names = [f"{pool.part}{number}" for number in range(len(components))]
            parts.append(Instances(values, [f"{GROUP}:{name}" for name in names]))
            if pool.crossed:
                parts.append(_crossed(values[:, : pool.crossed], names[: pool.crossed], forms))
        return side_by_side(*parts)

    def to_state(self) -> State:
        return {
            "encoder": self.encoder.to_state(),
            "pools": list(map(list, self.pools)),
            "components": [components.to_state() for components in self.components],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = Encoder.from_state(state["encoder"])
        pools = tuple(Pool(p, float(v), int(n), int(c)) for p, v, n, c in state["pools"])
        expect(pools and all(pool.part in PARTS for pool in pools), "pools")
        components = tuple(Components.from_state(s, encoder.width) for s in state["components"])
        expect(len(components) == len(pools), "components")
        return cls(encoder, pools, components)


def side_by_side(*parts: Instances) -> Instances:
    """The named columns of the same rows."""
    values = sparse.hstack([sparse.csr_array(part.values) for part in parts], "csr", np.float32)
    return Instances(values, [name for part in parts for name in part.names or ()])


def _crossed(values: np.ndarray, names: Sequence[str], forms: Sequence[str]) -> Instances:
    """The values, in columns of their own for each form."""
    numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
    first = np.array([numbers[form] for form in forms], np.int32) * len(names)
    columns = first[:, None] + np.arange(len(names), dtype=np.int32)
    ends = np.arange(len(forms) + 1) * len(names)
    shape = (len(forms), len(numbers) * len(names))
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), ends), shape)
    return Instances(matrix, [f"{GROUP}:{form}&{name}" for form in numbers for name in names])
