"""One CRF from rows that stay on the workers: weights go out, and gradients come back."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from crfrank.cluster.shards import Shards
from crfrank.cluster.tasks import Cluster, Future, Parcel, threads_of_worker
from crfrank.errors import InputError
from crfrank.features.pairs import count_pairs, sorted_rows
from crfrank.features.vectoriser import Vectoriser
from crfrank.forest.building import count_sets
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.products import Matrix
from crfrank.learn.terms import Loss, MatrixTerm, Moments
from crfrank.learn.weights import Layout
from crfrank.models.crf import CRFRanker
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.tuner import Penalty, Tuned, Tuner, best_penalty
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.runtime.workers import Workers, blas_on_one_thread

_TUNING_ROWS = 100_000  # a sample of all shards, which each task of tuning gets


def fit_on_shards(model: CRFRanker, shards: Shards, outline: Dataset | None = None) -> CRFRanker:
    """A fitted copy of the model: what `fit` would make of all the rows in one place.

    `outline` is `shards.outline` with other labels to learn, such as the primary ones.
    """
    if model.encoder:
        raise InputError("an encoder needs all texts on one machine, so it cannot train on shards")
    if model.kernel == "rbf":
        raise InputError(
            '`kernel="rbf"` needs all rows on one machine, so it cannot train on shards'
        )
    ranker = _ShardedRanker(**model.get_params())
    ranker.shards = shards
    ranker.fit(outline or shards.outline, sample_weight=shards.counts)
    fitted = CRFRanker.from_state(ranker.to_state())
    fitted.left_out_ = ranker.left_out_
    return fitted


class _ShardedRanker(CRFRanker):
    """Is given each distinct label set once, with its count as its weight."""

    shards: Shards

    def _fit(self, sets: TrainingRows[Instances]) -> None:
        instances, gold, weights = sets.x, sets.gold, sets.weights
        shards, cluster, counts = self.shards, self.shards.cluster, count_sets(gold, weights)
        vectoriser, forest = self._new_vectoriser(), self._new_forest(counts)
        vectoriser.fit_totals(shards.statistics, instances.names, shards.terms)
        if self.degree == 2:
            first, *others = cluster.ask_each(shards.held, _pairs, vectoriser)
            vectoriser.fit_pairs(sum(others, first))
        rows = zip(shards.outline.ids, shards.outline.gold, strict=True)
        kept = [labels for name, labels in rows if name not in self.left_out_]
        trained_as = dict(zip(kept, gold, strict=True))
        held = [
            cluster.submit_near([s], _Shard.of, vectoriser, forest, trained_as) for s in shards.held
        ]
        tuned = self._tune_on_workers(held) if self.tune or self.precision else None
        with Workers(self.n_jobs) as workers:
            trainer = self._trainer_for(forest, counts, ShardedTerm(cluster, held), workers)
            fit = trainer.fit((tuned or self).l2, (tuned or self).l1)
        self._keep(vectoriser, trainer, fit, tuned)

    def _tune_on_workers(self, held: Sequence[Future]) -> Tuned:
        """Each penalty is a task, and as many are tried at once as there are workers."""
        cluster, share = self.shards.cluster, min(_TUNING_ROWS / self.shards.counts.sum(), 1)
        samples = [cluster.submit_near([s], _Shard.sample, share, self.random_state) for s in held]
        sample = cluster.submit_near(samples, lambda *parts: Parcel.of(_Shard.joined(*parts)))
        portable = clone(self)  # without the shards
        portable.taxonomy_ = self.taxonomy_

        def rate(penalties: list[Penalty]) -> list[float]:
            task = partial(portable._ask_tuner, Tuner.rate)
            return [score for (score,) in cluster.spread([sample], task, [[p] for p in penalties])]

        penalty = best_penalty(rate, self._tuning_goal(), len(cluster.workers))
        return cluster.spread([sample], partial(portable._ask_tuner, Tuner.settings), [penalty])[0]

    def _ask_tuner(self, method: Callable[[Tuner, Any], Any], sample: Parcel, question: Any) -> Any:
        rows: _Shard = sample.value
        with Workers(threads_of_worker()) as workers:
            tuner = Tuner(
                partial(self._trainer, workers),
                rows.forest,
                rows.matrix,
                rows.gold,
                np.ones(len(rows.gold)),
                rows.groups or None,
                self.random_state,
                self._tuning_goal(),
            )
            return method(tuner, question)


class ShardedTerm:
    """The likelihood of all shards. They are added in their order, whichever is done first."""

    def __init__(self, cluster: Cluster, held: Sequence[Future]) -> None:
        self.cluster, self.held = cluster, held
        moments = cluster.ask_each(held, _Shard.moments)
        self.moments = Moments._make(map(sum, zip(*moments, strict=True)))

    def cooccurrences(self) -> sparse.csr_array:
        first, *others = self.cluster.ask_each(self.held, _Shard.cooccurrences)
        return sum(others, first)

    def loss(self, layout: Layout) -> Loss:
        """The layout travels once; each step sends only its weights, and gets their gradient."""
        held = [
            self.cluster.submit_near([shard], _Shard.with_layout, layout) for shard in self.held
        ]

        def evaluate(
            weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray
        ) -> tuple[float, np.ndarray]:
            answers = self.cluster.ask_each(held, _Shard.evaluate, weights, constants)
            losses, constant_gradients, gradients = zip(*answers, strict=True)
            gradient[:] = gradients[0]
            for part in gradients[1:]:
                gradient += part
            return sum(losses), np.sum(constant_gradients, axis=0)

        return evaluate


@dataclass(eq=False)
class _Shard:
    matrix: Matrix
    gold: list[LabelSet]
    groups: list[str]  # empty, if the rows have none
    forest: Forest
    layout: Layout | None = None

    @classmethod
    def of(
        cls,
        datasets: list[Dataset],
        vectoriser: Vectoriser,
        forest: Forest,
        trained_as: Mapping[LabelSet, LabelSet],
    ) -> "_Shard":
        datasets = [_rows_among(trained_as, data) for data in datasets]
        gold = [trained_as[labels] for data in datasets for labels in data.gold]
        groups = [group for data in datasets for group in data.groups or ()]
        groups = groups if len(groups) == len(gold) else []
        return cls(_matrix(datasets, vectoriser), gold, groups, forest)

    def sample(self, share: float, seed: int) -> "_Shard":
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(self.gold)) < share)
        groups = self.groups and [self.groups[row] for row in rows]
        return _Shard(self.matrix[rows], [self.gold[row] for row in rows], groups, self.forest)

    @staticmethod
    def joined(*shards: "_Shard") -> "_Shard":
        gold = [labels for shard in shards for labels in shard.gold]
        groups = [group for shard in shards for group in shard.groups]
        matrix = _stacked([shard.matrix for shard in shards])
        return _Shard(matrix, gold, groups if len(groups) == len(gold) else [], shards[0].forest)

    @cached_property
    def term(self) -> MatrixTerm:
        weights, workers = np.ones(len(self.gold)), Workers(threads_of_worker())
        return likelihood_term(self.forest, self.matrix, self.gold, weights, workers)

    @cached_property
    def loss(self) -> Loss:
        assert self.layout
        return self.term.loss(self.layout)

    def with_layout(self, layout: Layout) -> "_Shard":
        return replace(self, layout=layout)

    def moments(self) -> Moments:
        return self.term.moments

    def cooccurrences(self) -> sparse.csr_array:
        return self.term.cooccurrences()

    def evaluate(
        self, weights: np.ndarray, constants: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        gradient = np.empty_like(weights)
        with self.term.workers, blas_on_one_thread():
            return *self.loss(weights, constants, gradient), gradient

    def __getstate__(self) -> dict[str, Any]:
        """Dask may move a shard to an idle worker, which then lays it out for its own threads."""
        return vars(replace(self))


def _rows_among(sets: Container[LabelSet], data: Dataset) -> Dataset:
    rows = [row for row, labels in enumerate(data.gold) if labels in sets]
    return data if len(rows) == len(data) else data[rows]


def _pairs(datasets: list[Dataset], vectoriser: Vectoriser) -> sparse.csr_array:
    return count_pairs(sorted_rows(_matrix(datasets, vectoriser)))


def _matrix(datasets: list[Dataset], vectoriser: Vectoriser) -> Matrix:
    return _stacked([vectoriser.transform(data.instances) for data in datasets if len(data)])


def _stacked(blocks: list[Matrix]) -> Matrix:
    if len(blocks) == 1:
        return blocks[0]
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)
