"""Noticing that a file as a whole is unlike the rows that a model was trained on."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from crfrank.errors import Notice

_LOW = 0.05  # the familiarity of that share of rows like those of training
_TOLERATED = 0.2  # a share of such rows that ordinary change, or a small training set, can cause
_LEVEL = 0.01


@dataclass
class DriftWatch:
    """Counts the unfamiliar rows of a stream."""

    rows: int = 0
    unfamiliar: int = 0

    def add(self, familiarities: ArrayLike) -> None:
        values = np.asarray(familiarities)
        self.rows += len(values)
        self.unfamiliar += int(np.count_nonzero(values <= _LOW))

    def warn(self, source: str) -> None:
        """If significantly more rows are unfamiliar than is tolerated."""
        if (
            self.unfamiliar
            and scipy.special.bdtrc(self.unfamiliar - 1, self.rows, _TOLERATED) < _LEVEL
        ):
            warnings.warn(
                f"{source} is unlike the training rows: {self.unfamiliar:,} of its {self.rows:,} "
                f"rows have a familiarity of at most {_LOW:g}, where 1 in {1 / _LOW:.0f} is usual, "
                "so its probabilities may be too high",
                Notice,
                stacklevel=2,
            )
