"""How a CRF decodes, once held-out rows have decided that."""

from typing import NamedTuple, Self

from crfrank.models.decoding.cuts import Cuts
from crfrank.runtime.state import State


class Tuned(NamedTuple):
    bias: float
    decode: str  # "cuts", if they are in use
    cuts: Cuts | None = None

    def to_state(self) -> State:
        return self._asdict() | {"cuts": self.cuts and self.cuts.to_state()}

    @classmethod
    def from_state(cls, state: State, labels: int) -> Self:
        cuts = Cuts.from_state(state["cuts"], labels) if state["cuts"] else None
        return cls(state["bias"], state["decode"], cuts)
