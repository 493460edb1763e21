"""What fine-tuning is given for each CRF that reads the encoder, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crfrank.encoder.vectors import Spans
from crfrank.features.components import Components
from crfrank.forest.forest import Forest
from crfrank.learn.products import Matrix
from crfrank.learn.weights import Weights
from crfrank.models.training_rows import TrainingRows

Solution = tuple[Weights, np.ndarray]  # the features' weights, and the forest's constants


class VectorColumns(NamedTuple):
    """How the matrix depends on the encoder."""

    spans: Spans  # what it reads for the first rows; any others have no vector
    components: Components
    shared: np.ndarray  # the column of each component, or -1 if the matrix lacks it
    copies: np.ndarray  # any further columns that hold components


class Task(NamedTuple):
    forest: Forest
    rows: TrainingRows[Matrix]
    columns: VectorColumns
    fit: Callable[[TrainingRows[Matrix]], Solution]  # with the CRF's settings, on any such rows
    rescale: bool = True  # False: rows that have no vector keep the scores of their features

    @property
    def size(self) -> int:
        """The number of rows that the encoder reads."""
        return self.columns.spans.members.shape[0]


class FineTuned(NamedTuple):
    held_out_losses: list[float]  # with the frozen encoder, and then at each check
    solution: Solution | None  # for the changed encoder; None if that did not help
