"""One CRF from rows that stay on the workers: weights go out, and gradients come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.cluster.connection import Cluster, Future, threads_of_worker
from crfrank.cluster.shards import Shards
from crfrank.errors import InputError
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import LabelSet
from crfrank.forest.workers import Workers
from crfrank.formats.dataset import Dataset
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.linear import DataTerm, MatrixTerm, Moments
from crfrank.learn.products import Design, Matrix, blas_on_one_thread
from crfrank.models.crf import CRFRanker
from crfrank.models.instances import Instances
from crfrank.models.pairs import Pairs, sorted_rows
from crfrank.models.vectoriser import TrainingMatrix, Vectoriser


def fit_on_shards(
    model: CRFRanker, shards: Shards, gold: Sequence[LabelSet] | None = None
) -> CRFRanker:
    """A fitted copy of the model: what `fit` would make of all the rows in one place.

    `gold` gives the labels to learn in place of each set of `shards.outline`.
    """
    if model.tune:
        raise InputError("tune on a sample that one machine holds, and give its l2 for the shards")
    if model.encoder:
        raise InputError("an encoder needs all texts on one machine, so it cannot train on shards")
    ranker = _ShardedRanker(**model.get_params())
    ranker.shards = shards
    ranker.fit(shards.outline.instances, gold or shards.outline.gold, shards.counts)
    return CRFRanker.from_state(ranker.to_state())


class _ShardedRanker(CRFRanker):
    """Is given each distinct label set once, with its count as its weight."""

    shards: Shards

    def _vectorise(
        self, vectoriser: Vectoriser, instances: Instances, weights: np.ndarray
    ) -> TrainingMatrix:
        shards, self._vectoriser = self.shards, vectoriser
        vectoriser.fit_totals(shards.statistics, instances.names, shards.terms)
        if self.degree == 2:
            found = shards.cluster.ask_each(shards.held, _pairs, vectoriser)
            vectoriser.pairs = Pairs.merged(found)
        return TrainingMatrix(
            sparse.csr_array((len(instances), vectoriser.width), dtype=np.float32)
        )

    def _likelihood(
        self, forest: Forest, design: Design, gold: list[LabelSet], weights: np.ndarray
    ) -> DataTerm:
        shards = self.shards
        recipe = self._vectoriser, forest, dict(zip(shards.outline.gold, gold, strict=True))
        held = [shards.cluster.beside(datasets, _Shard.of, *recipe) for datasets in shards.held]
        return ShardedTerm(shards.cluster, held)


class ShardedTerm:
    """The likelihood of all shards. They are added in their order, whichever is done first."""

    def __init__(self, cluster: Cluster, held: Sequence[Future]) -> None:
        self.cluster, self.held = cluster, held
        moments = cluster.ask_each(held, _Shard.moments)
        self.moments = Moments._make(map(sum, zip(*moments, strict=True)))

    def __call__(
        self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        answers = self.cluster.ask_each(self.held, _Shard.evaluate, weights, constants)
        losses, slopes, gradients = zip(*answers, strict=True)
        gradient[:] = gradients[0]
        for part in gradients[1:]:
            gradient += part
        return sum(losses), sum(slopes)


@dataclass(eq=False)
class _Shard:
    matrix: Matrix
    gold: list[LabelSet]
    forest: Forest

    @classmethod
    def of(
        cls,
        datasets: list[Dataset],
        vectoriser: Vectoriser,
        forest: Forest,
        trained_as: Mapping[LabelSet, LabelSet],
    ) -> "_Shard":
        gold = [trained_as[labels] for data in datasets for labels in data.gold]
        return cls(_matrix(datasets, vectoriser), gold, forest)

    @cached_property
    def term(self) -> MatrixTerm:
        design = Design(self.matrix, Workers(threads_of_worker()))
        return likelihood_term(self.forest, design, self.gold, np.ones(len(self.gold)))

    def moments(self) -> Moments:
        return self.term.moments

    def evaluate(
        self, weights: np.ndarray, constants: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        gradient = np.empty_like(weights)
        with self.term.design.workers, blas_on_one_thread():
            return *self.term(weights, constants, gradient), gradient

    def __getstate__(self) -> dict[str, Any]:
        """Dask may move a shard to an idle worker, which then lays it out for its own threads."""
        return vars(replace(self))


def _pairs(datasets: list[Dataset], vectoriser: Vectoriser) -> Pairs:
    return Pairs.observed(sorted_rows(_matrix(datasets, vectoriser)))


def _matrix(datasets: list[Dataset], vectoriser: Vectoriser) -> Matrix:
    blocks = [vectoriser.transform(data.instances) for data in datasets if len(data)]
    if len(blocks) == 1:
        return blocks[0]
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)
