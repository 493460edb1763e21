"""One CRF from rows that stay on the workers: weights go out, and gradients come back."""

from collections import ChainMap, Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.cluster.shards import FilePart, Shards
from crfrank.cluster.tasks import Cluster, Future, Parcel, threads_of_worker
from crfrank.errors import InputError
from crfrank.features.familiarity.rows import Familiarity
from crfrank.features.pairs import count_pairs, sorted_rows
from crfrank.features.text.terms import TermCounts, Tokens
from crfrank.features.vectoriser import Vectoriser
from crfrank.forest.building import count_sets
from crfrank.forest.forest import Forest
from crfrank.forest.opening import Opening
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.linear import Penalty
from crfrank.learn.products import expanded, stacked
from crfrank.learn.terms import Loss, MatrixTerm, Moments
from crfrank.learn.weights import Layout
from crfrank.models.crf import CRFRanker
from crfrank.models.learner import ForestLikelihood, Learner, Trainer
from crfrank.models.penalised import Names
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.forest_tuner import ForestTuner
from crfrank.models.tuning.held_out import TrainingSet
from crfrank.models.tuning.tuner import Choices, Tuner, TuningGoal, best_penalty
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.stacking import stack_rows
from crfrank.runtime.workers import Workers, blas_on_one_thread
from crfrank.scoring.folds import inner_groups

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
    if model.risk:
        raise InputError("`risk=` holds rows out on one machine, so it cannot train on shards")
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
        shards, cluster, counts = (
            self.shards,
            self.shards.cluster,
            count_sets(sets.gold, sets.weights),
        )
        self._has_text = shards.terms is not None
        forest, opening, names = self._labelling(counts)
        vectoriser = self._vectoriser_for(sets.x.names, names)
        rows = zip(shards.outline.ids, shards.outline.gold, strict=True)
        kept = [labels for name, labels in rows if name not in self.left_out_]
        trained_as = dict(zip(kept, sets.gold, strict=True))
        learner, goal = self._learner(ForestLikelihood(forest)), self._own_goal()
        held = [
            cluster.submit_near([s], _Shard.of, vectoriser, learner, trained_as)
            for s in shards.held
        ]
        examples = []
        if names.gold:
            matrix, weights = vectoriser.example_rows(names.examples), np.ones(len(names.gold))
            examples.append(TrainingSet(TrainingRows(matrix, names.gold, weights), len(weights)))
            held.append(cluster.submit_near([], _Shard, *examples, learner))
        drawing = min(_TUNING_ROWS / shards.counts.sum(), 1), self.random_state
        asked = zip(shards.held, shards.parts, strict=True)
        samples = [cluster.submit_near([own], _sample, parts, *drawing) for own, parts in asked]
        sample = cluster.submit_near(samples, _joined, vectoriser, trained_as, examples)
        self._samples, choices = samples, Choices(goal.first_guess)
        if self._has_text or self.tune or self.precision:
            ask = partial(_ask_tuner, forest, opening, learner, goal, self.random_state)
            choices = _choose_on_workers(cluster, sample, ask, goal)
        with Workers(self.n_jobs) as workers:
            with_names = Counter(counts) + Counter(names.gold)
            fit = Trainer(
                learner, with_names, ShardedTerm(cluster, held), workers, choices.vetoes
            ).fit(choices.penalty)
        self._keep_crf(forest, counts, vectoriser, fit, choices)
        if opening:
            typical = cluster.submit_near([sample], lambda parcel: parcel.value.typical_rows())
            self._open(opening, *cluster.results([typical]))

    def _fit_familiarity(self, _: TrainingRows[Instances]) -> Familiarity | None:
        cluster, given = self.shards.cluster, (self.scorer_.vectoriser, self._label_phrases())
        return cluster.results([cluster.submit_near(self._samples, _familiarity, *given)])[0]

    def _vectoriser_for(self, columns: Sequence[str] | None, names: Names) -> Vectoriser:
        shards, vectoriser, terms = self.shards, self._new_vectoriser(), self.shards.terms
        if terms and names.examples:
            tokens = Tokens.of(names.examples, Workers(1))
            terms = TermCounts.merged(
                [terms, TermCounts.of(tokens, np.zeros(len(names.examples)))[0]]
            )
        vectoriser.fit_totals(shards.statistics, columns, terms)
        vectoriser.fit_names(names.labels)
        if self.degree == 2:
            first, *others = shards.cluster.ask_each(shards.held, _pairs, vectoriser)
            vectoriser.fit_pairs(sum(others, first))
        return vectoriser


def _choose_on_workers(
    cluster: Cluster, sample: Future, ask: Callable[..., Any], goal: TuningGoal
) -> Choices:
    """Each penalty is a task, and as many are tried at once as there are workers."""

    def rate(penalties: list[Penalty]) -> list[float]:
        return [
            score
            for (score,) in cluster.spread(
                [sample], partial(ask, Tuner.rate), [[p] for p in penalties]
            )
        ]

    def answer(method: Callable[[Tuner, Any], Any], question: Any = None) -> Any:
        return cluster.spread([sample], partial(ask, method), [question])[0]

    if not goal.metric:
        return answer(lambda tuner, _: tuner.choices(tuner.likeliest())._replace(start=None))
    penalty = best_penalty(
        rate, answer(lambda tuner, _: tuner.likeliest()), goal, len(cluster.workers)
    )
    return answer(lambda tuner, penalty: tuner.choices(penalty)._replace(start=None), penalty)


def _ask_tuner(
    forest: Forest,
    opening: Opening | None,
    learner: Learner,
    goal: TuningGoal,
    seed: int,
    method: Callable[[Tuner, Any], Any],
    sample: Parcel,
    question: Any,
) -> Any:
    with Workers(threads_of_worker()) as workers:
        return method(
            ForestTuner(forest, opening, learner, sample.value, goal, seed, workers), question
        )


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
        return _ShardedLoss(self.cluster, held)


@dataclass(eq=False)
class _ShardedLoss:
    cluster: Cluster
    held: Sequence[Future]

    def __call__(
        self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        self._last = weights, constants
        answers = self.cluster.ask_each(self.held, _Shard.evaluate, *self._last)
        losses, constant_gradients, gradients = zip(*answers, strict=True)
        gradient[:] = gradients[0]
        for part in gradients[1:]:
            gradient += part
        return sum(losses), np.sum(constant_gradients, axis=0)

    def false_alarms(self) -> sparse.csr_array:
        first, *others = self.cluster.ask_each(self.held, _Shard.false_alarms, *self._last)
        return sum(others, first)


@dataclass(eq=False)
class _Shard:
    data: TrainingSet
    learner: Learner
    layout: Layout | None = None

    @classmethod
    def of(
        cls,
        datasets: list[Dataset],
        vectoriser: Vectoriser,
        learner: Learner,
        trained_as: Mapping[LabelSet, LabelSet],
    ) -> "_Shard":
        return cls(_training_set(datasets, vectoriser, trained_as), learner)

    @cached_property
    def term(self) -> MatrixTerm:
        return self.learner.likelihood.term(self.data.rows, Workers(threads_of_worker()))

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

    def false_alarms(self, weights: np.ndarray, constants: np.ndarray) -> sparse.csr_array:
        self.evaluate(weights, constants)  # the shard may have moved since the last step
        with self.term.workers:
            return self.loss.false_alarms()

    def __getstate__(self) -> dict[str, Any]:
        """Dask may move a shard to an idle worker, which then lays it out for its own threads."""
        return vars(replace(self))


def _rows_among(sets: Container[LabelSet], data: Dataset) -> Dataset:
    rows = [row for row, labels in enumerate(data.gold) if labels in sets]
    return data if len(rows) == len(data) else data[rows]


def _training_set(
    datasets: list[Dataset], vectoriser: Vectoriser, trained_as: Mapping[LabelSet, LabelSet]
) -> TrainingSet:
    parts = []
    for data in filter(len, (_rows_among(trained_as, data) for data in datasets)):
        matrix, matches, _ = vectoriser.rows(data.instances)
        gold = [trained_as[labels] for labels in data.gold]
        parts.append(
            TrainingSet(TrainingRows(matrix, gold, np.ones(len(gold)), data.groups), 0, matches)
        )
    return TrainingSet.stacked(parts)


def _sample(
    datasets: list[Dataset], parts: list[FilePart], share: float, seed: int
) -> dict[FilePart, Dataset]:
    random = np.random.default_rng(seed)
    return {
        part: data[random.random(len(data)) < share]
        for part, data in zip(parts, datasets, strict=True)
    }


def _joined(*arguments: Any) -> Parcel:
    """The samples in the order of the files, with copies of a text in one group."""
    *samples, vectoriser, trained_as, examples = arguments
    datasets = [_rows_among(trained_as, data) for data in _in_file_order(samples)]
    data = _training_set(datasets, vectoriser, trained_as)
    if texts := [text for own in datasets for text in own.instances.texts or ()]:
        groups = inner_groups(Instances(np.empty((len(texts), 0)), texts=texts), data.rows.groups)
        data = data._replace(rows=replace(data.rows, groups=groups))
    return Parcel.of(TrainingSet.stacked([data, *examples]))


def _familiarity(*arguments: Any) -> Familiarity | None:
    *samples, vectoriser, phrases = arguments
    datasets = [data for data in _in_file_order(samples) if len(data)]
    rows = stack_rows(data.instances for data in datasets)
    groups = [group for data in datasets for group in data.groups or ()]
    return Familiarity.fit(vectoriser, rows, groups if len(groups) == len(rows) else None, phrases)


def _in_file_order(samples: Sequence[dict[FilePart, Dataset]]) -> list[Dataset]:
    by_part = ChainMap(*samples)
    return [by_part[part] for part in sorted(by_part, key=lambda part: part[:2])]


def _pairs(datasets: list[Dataset], vectoriser: Vectoriser) -> sparse.csr_array:
    matrix = stacked([vectoriser.transform(data.instances) for data in datasets if len(data)])
    return count_pairs(sorted_rows(expanded(matrix)))
