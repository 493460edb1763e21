"""What a fitted model says about labelled rows, gathered from batches in bounded memory."""

from collections import defaultdict
from itertools import chain, count
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.features.familiarity.rows import Familiarities
from crfrank.forest.partial import unknown_in
from crfrank.forest.taxonomy import LabelSet, TaxonomyNode
from crfrank.models.base import PredictedBatch, Ranker
from crfrank.models.fitted_crf import FittedCRF
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.scoring.bias import BiasChoices
from crfrank.scoring.metrics import indicator, number_distinct
from crfrank.scoring.ranking import RankingCounts


class Answers(NamedTuple):
    """What one model predicts for its test rows."""

    predicted: list[LabelSet]
    probabilities: list[float] | None  # of those sets
    fit_seconds: float = 0.0
    choices: BiasChoices | None = None  # what other biases would give
    ranking: RankingCounts | None = None
    familiarities: Familiarities | None = None
    abstained: np.ndarray | None = None  # if the model has a `risk` or a `precision`


def predict_answers(
    fitted: Ranker, instances: Instances, fit_seconds: float, probabilities: bool
) -> Answers:
    """The predicted sets; with `probabilities`, also the rest of what a report shows."""
    if not probabilities:
        return Answers(fitted.predict_sets(instances), None, fit_seconds)
    answers = _joined(fitted.map_predictions(lambda batch: batch, instances))
    return answers._replace(fit_seconds=fit_seconds, choices=bias_choices(fitted, instances))


def ranked_answers(fitted: Ranker, data: Dataset) -> Answers:
    """The predicted sets with their probabilities, and how well the labels are ranked."""
    nodes, gold = _nodes_and_gold(fitted, data)
    unknown = _unknown_cells(fitted, data, nodes)
    counts, lock = RankingCounts(), Lock()

    def count_batch(batch: PredictedBatch) -> PredictedBatch:
        if batch.marginals is not None:
            if unknown is not None:  # ranked last, where they change no score
                batch.marginals[unknown[batch.rows].nonzero()] = 0
            with lock:
                counts.add(batch.marginals, gold[batch.rows], len(fitted.label_names_))
        return batch._replace(marginals=None)

    answers = _joined(fitted.map_predictions(count_batch, data.instances, nodes))
    return answers._replace(ranking=counts if counts.rows else None)


def bias_choices(fitted: Ranker, instances: Instances) -> BiasChoices | None:
    return fitted.bias_choices(instances) if isinstance(fitted, FittedCRF) else None


def _joined(batches: list[PredictedBatch]) -> Answers:
    probabilities = list(chain.from_iterable(batch.probabilities or () for batch in batches))
    answers = Answers([labels for batch in batches for labels in batch.sets], probabilities or None)
    if found := [batch.familiarities for batch in batches if batch.familiarities]:
        columns = map(np.concatenate, zip(*found, strict=True))
        answers = answers._replace(familiarities=Familiarities(*columns))
    if abstained := [batch.abstained for batch in batches if batch.abstained is not None]:
        answers = answers._replace(abstained=np.concatenate(abstained))
    return answers


def _unknown_cells(
    model: Ranker, data: Dataset, nodes: list[TaxonomyNode]
) -> sparse.csr_array | None:
    """(rows, nodes): those that a row is not known to have, but may have."""
    if not data.unknown:
        return None
    taxonomy = model.taxonomy_
    columns = {taxonomy.path(x) if isinstance(x, str) else x: at for at, x in enumerate(nodes)}
    sets, set_of_row = number_distinct(data.gold)
    unknown = (taxonomy.nodes(unknown_in(labels)) - taxonomy.nodes(labels) for labels in sets)
    rows = [[columns[path] for path in paths if path in columns] for paths in unknown]
    return indicator(rows, len(nodes))[set_of_row]


def _nodes_and_gold(model: Ranker, data: Dataset) -> tuple[list[TaxonomyNode], sparse.csr_array]:
    """The model's labels and then its other nodes; and those that each row has, new ones last."""
    taxonomy, labels = model.taxonomy_, model.label_names_
    paths = list(map(taxonomy.path, labels))
    inner = sorted(taxonomy.nodes(labels).difference(paths))
    columns = defaultdict(count(len(paths) + len(inner)).__next__, zip(paths + inner, count()))
    sets, set_of_row = number_distinct(data.gold)
    nodes = [sorted(columns[path] for path in taxonomy.nodes(labels)) for labels in sets]
    return [*labels, *inner], indicator(nodes, len(columns))[set_of_row]
