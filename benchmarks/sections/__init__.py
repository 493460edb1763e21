"""Each section takes the run's settings and yields tables."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    sets: Sequence[str]  # if empty, each section takes its own
    cap: float  # seconds after which a slow peer is stopped

    def among(self, usual: Sequence[str]) -> Sequence[str]:
        return self.sets or usual
