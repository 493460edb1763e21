"""Fine-tuning one encoder for all the rankers of a tagger, so that they share its pass."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from crfrank.discourse.features.vectors import GROUP, EncoderFeatures, Mention, Recipe
from crfrank.encoder.vectors import Encoder
from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.base import Ranker
from crfrank.models.crf import CRFRanker, Reader, fine_tune_encoder
from crfrank.models.fine_tuning.task import VectorColumns
from crfrank.models.parameters import check_fine_tuning
from crfrank.models.training_rows import TrainingRows
from crfrank.rows.instances import Instances


class HasVectors(Protocol):
    vectors: EncoderFeatures | None


class Tunable(NamedTuple):
    """A ranker that was fitted on its owner's frozen vectors, with the rows of that fit."""

    owner: HasVectors
    ranker: CRFRanker
    instances: Instances
    gold: Sequence[LabelSet]
    weights: np.ndarray
    groups: Sequence[str]
    mentions: Sequence[Mention]  # of the first rows; any others have no vector

    @property
    def vectors(self) -> EncoderFeatures:
        assert self.owner.vectors is not None
        return self.owner.vectors


def check_tunable(
    encoder: str | None, recipe: Recipe, kernel: str = "linear", precision: float | None = None
) -> None:
    check_fine_tuning(encoder, kernel, precision)
    if len(recipe.pools) != 1:
        raise InputError("`fine_tune=True` needs a recipe with one pool")


def ready_for_fine_tuning(ranker: Ranker, encoder: str | None, recipe: Recipe) -> CRFRanker:
    """The ranker, if its scores will be linear in one vector for each row."""
    if not isinstance(ranker, CRFRanker) or ranker.scale or ranker.degree != 1:
        raise InputError("`fine_tune=True` needs a CRFRanker with `scale=False` and `degree=1`")
    check_tunable(encoder, recipe, ranker.kernel, ranker.precision)
    return ranker.set_params(kernel="linear")


def fine_tune_together(tunables: Sequence[Tunable]) -> None:
    """Train each encoder once. Its owners get the changed one, and the rankers weights to match."""
    by_encoder: defaultdict[Encoder, list[Tunable]] = defaultdict(list)
    for tunable in tunables:
        by_encoder[tunable.vectors.encoder].append(tunable)
    for frozen, sharing in by_encoder.items():
        changed = fine_tune_encoder(frozen, list(map(_reader, sharing)))
        for tunable in sharing:
            tunable.owner.vectors = replace(tunable.vectors, encoder=changed)


def _reader(tunable: Tunable) -> Reader:
    ranker, vectors, weights = tunable.ranker, tunable.vectors, tunable.weights
    gold, vectoriser = ranker.taxonomy_.reduce_each(tunable.gold), ranker.scorer_.vectoriser
    kept = [n for n, labels in enumerate(gold) if weights[n] and ranker.forest_.allows(labels)]
    mentions = [tunable.mentions[row] for row in kept if row < len(tunable.mentions)]
    [names], [components] = vectors.feature_names(), vectors.components
    column_of = {name: column for column, name in enumerate(vectoriser.feature_names())}
    shared = np.array([column_of.pop(name, -1) for name in names], int)
    copies = np.array([c for name, c in column_of.items() if name.startswith(f"{GROUP}:")], int)
    columns = VectorColumns(vectors.spans(mentions), components, shared, copies)
    rows = TrainingRows(tunable.instances, gold, weights, tunable.groups)[np.array(kept, int)]
    return Reader(
        ranker, rows.with_x(vectoriser.transform(rows.x)), columns, rescale=not vectors.forms
    )
