"""A fitted model's scores on labelled rows, and how far its probabilities can be trusted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crfrank.experiments.plans import primary_only
from crfrank.experiments.transfer import unknown_labels
from crfrank.experiments.validation import sets_and_probabilities
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.scoring.confidence import calibration_error, coverage_curve
from crfrank.scoring.metrics import Scores, evaluate, row_scores


@dataclass(frozen=True, eq=False)
class Evaluation:
    data: Dataset
    taxonomy: Taxonomy
    predicted: list[LabelSet]
    probabilities: list[float] | None  # of those sets
    unknown_labels: dict[str, int]

    @cached_property
    def scores(self) -> Scores:
        return evaluate(self.data.gold, self.predicted, self.taxonomy)

    @cached_property
    def correct(self) -> np.ndarray:
        return row_scores(self.data.gold, self.predicted, self.taxonomy, "equal") == 1

    def to_json(self) -> dict[str, Any]:
        document = self.scores.to_json() | {"unknown_labels": self.unknown_labels}
        if self.probabilities is not None:
            points = coverage_curve(self.probabilities, self.correct)
            document["coverage"] = [point._asdict() for point in points]
            document["calibration_error"] = calibration_error(self.probabilities, self.correct)
        return document


def evaluate_model(model: Ranker, data: Dataset, *, primary: bool = False) -> Evaluation:
    """With `primary`, only the first gold label of each row counts."""
    if primary:
        data = primary_only(data, model.taxonomy_)
    unknown = unknown_labels(model.label_names_, data, model.taxonomy_)
    predicted, probabilities = sets_and_probabilities(model, data.instances)
    return Evaluation(data, model.taxonomy_, predicted, probabilities, unknown)
