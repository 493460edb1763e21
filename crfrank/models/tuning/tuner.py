"""Choosing the CRF's penalties, temperature and way of decoding on folds of the training data."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import chain, count, starmap
from typing import Literal, NamedTuple, Self, TypeVar, get_args

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.forest.forest import Forest
from crfrank.forest.partial import unknown_in
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.learn.linear import Fit
from crfrank.learn.products import Matrix
from crfrank.models.crf_training import Trainer
from crfrank.models.decoding.cuts import F1_METRICS, Cuts, HeldOutLabels, candidates_of, choose_cuts
from crfrank.models.linear_scorer import map_batches
from crfrank.runtime.progress import track
from crfrank.runtime.state import State
from crfrank.scoring.bias import BiasChoices
from crfrank.scoring.folds import Split, tuning_folds
from crfrank.scoring.metrics import Metric, indicator, row_scores

Result = TypeVar("Result")
NewTrainer = Callable[[Matrix, list[LabelSet], np.ndarray], Trainer]

TuningMetric = Literal["dice", "equal", "micro_f1", "macro_f1"]
TUNING_METRICS = get_args(TuningMetric)
# Once so many rows are held out, further folds are skipped. Rare labels' cuts need more.
ENOUGH_ROWS, ENOUGH_ROWS_FOR_CUTS = 3000, 30_000
_MOST_ROWS, _MOST_SCORES = 20_000, 50_000_000  # of a fold, in judging one setting
_L2_RATIO, _L1_RATIO, _MOST_STEPS = 2.5, 2.0, 6
_FIRST_L1, _MOST_STEPS_WITH_L1 = 0.1, 2
_LEAST_GAIN = 0.003  # in the held-out score, for which l1 or a larger model is worth its cost
_TOL = 1e-3
_LARGEST_BIAS = 4
_LOG_TEMPERATURES = np.linspace(-0.6, 0.6, 5)
_TEMPERATURE_SPREAD = 0.25  # of the prior on its logarithm, which decides when rows are few


class Penalty(NamedTuple):
    l2: float
    l1: float


class Tuned(NamedTuple):
    l2: float
    l1: float
    bias: float
    decode: str  # "cuts", if they are in use
    temperature: float = 1.0  # all scores are divided by it
    cuts: Cuts | None = None

    def to_state(self) -> State:
        return self._asdict() | {"cuts": self.cuts and self.cuts.to_state()}

    @classmethod
    def from_state(cls, state: State, labels: int) -> Self:
        cuts = Cuts.from_state(state["cuts"], labels) if state["cuts"] else None
        l2, l1, temperature = (float(state[key]) for key in ("l2", "l1", "temperature"))
        return cls(l2, l1, state["bias"], state["decode"], temperature, cuts)


class TuningGoal(NamedTuple):
    metric: str | None  # without one, only the cuts for `precision` are chosen
    precision: float | None
    given: Tuned  # where the search starts; it stays if the rows are too few
    tries_l1: bool


def best_penalty(
    rate: Callable[[list[Penalty]], list[float]], goal: TuningGoal, at_once: int = 1
) -> Penalty:
    """The best `l2`, and then, if a first trial of `l1` beats that, the best `l1`.

    `rate` scores up to `at_once` penalties. Beyond the one that the search needs next, they are
    those that it may need later, so the result does not depend on their number.
    """
    scores: dict[Penalty, float] = {}

    def score(penalty: Penalty, later: Sequence[Penalty] = ()) -> float:
        if penalty not in scores:
            unrated = [each for each in dict.fromkeys([penalty, *later]) if each not in scores]
            scores.update(zip(unrated[:at_once], rate(unrated[:at_once]), strict=True))
        return scores[penalty]

    def walk(start: Penalty, most: int, l2_ratio: float = 1, l1_ratio: float = 1) -> Penalty:
        """Along a geometric grid, until the best has a worse one on either side."""

        def at(step: int) -> Penalty:
            return Penalty(start.l2 * l2_ratio**step, start.l1 * l1_ratio**step)

        best = 0
        for _ in track(range(most), "Tuning", total=0):
            nearby = [at(best + side * steps) for steps in range(1, 4) for side in (1, -1)]
            to_beat = score(at(best), nearby)
            better = (step for step in (best + 1, best - 1) if score(at(step), nearby) > to_beat)
            if (step := next(better, None)) is None:
                break
            best = step
        return at(best)

    if not goal.metric:
        return Penalty(goal.given.l2, goal.given.l1)
    best = walk(Penalty(goal.given.l2 or 1.0, goal.given.l1), _MOST_STEPS, l2_ratio=_L2_RATIO)
    with_l1 = Penalty(best.l2 / _L2_RATIO, _FIRST_L1)  # l1 takes over a part of l2's work
    if not goal.tries_l1 or score(with_l1) <= score(best) + _LEAST_GAIN:
        return best
    best = walk(with_l1, _MOST_STEPS_WITH_L1, l1_ratio=_L1_RATIO)
    # Rare labels gain from a far lighter l2, once l1 keeps their noise out.
    if goal.metric == "macro_f1":
        return walk(best, _MOST_STEPS_WITH_L1, l2_ratio=1 / _L2_RATIO)
    return best


class _Fold(NamedTuple):
    trainer: Trainer
    held: np.ndarray  # the numbers of the rows that judge it
    matrix: Matrix  # those rows


class _FittedFold(NamedTuple):
    fold: _Fold
    fit: Fit
    temperature: float = 1.0

    def map(self, function: Callable[[Posterior], Result]) -> list[Result]:
        """`function` of the posterior of each batch of held-out rows."""
        trainer, weights = self.fold.trainer, self.fit.weights
        intercepts, offsets = np.split(self.fit.constants, [trainer.forest.columns])

        def of_scores(_: slice, scores: np.ndarray) -> Result:
            return function(Posterior(trainer.forest, scores, offsets).tempered(self.temperature))

        return map_batches(of_scores, self.fold.matrix, weights, intercepts, trainer.workers)


class Tuner:
    def __init__(
        self,
        new_trainer: NewTrainer,
        forest: Forest,
        matrix: Matrix,
        gold: Sequence[LabelSet],
        weights: np.ndarray,
        groups: Sequence[Hashable] | None,
        seed: int,
        goal: TuningGoal,
    ) -> None:
        """`forest` is that of all rows."""
        self.new_trainer, self.forest, self.goal, self.seed = new_trainer, forest, goal, seed
        self.matrix, self.gold, self.weights = matrix, gold, weights
        self.splits = [
            (train, test)
            for train, test in tuning_folds(gold, seed, groups)
            if any(gold[row] for row in train.tolist())
        ]
        self._best: tuple[float, Penalty, list[_FittedFold]] | None = None

    def search(self) -> tuple[float, Penalty]:
        """The best penalty's held-out score, and that penalty."""
        penalty = best_penalty(self.rate, self.goal)
        return self._best[0] if self._best else 0.0, penalty

    def rate(self, penalties: list[Penalty]) -> list[float]:
        """The held-out score of each. Fits start from those of the best so far."""
        scores = []
        for penalty in penalties:
            fitted = self._fitted(penalty)
            scores.append(self._score(fitted) if fitted else 0.0)
            if not self._best or scores[-1] > self._best[0]:
                self._best = scores[-1], penalty, fitted
        return scores

    def settings(self, penalty: Penalty) -> Tuned:
        """The rest of the settings, for this penalty."""
        metric, precision, given, _ = self.goal
        if not self.splits:
            if precision:
                raise InputError("there are too few rows to hold any out for `precision=`")
            return given
        fitted = self._fitted(penalty)
        temperature = self._calibrate(fitted) if metric else 1.0
        fitted = [each._replace(temperature=temperature) for each in fitted]
        if precision or metric in F1_METRICS:
            return Tuned(*penalty, 0.0, "cuts", temperature, self._cuts(penalty, fitted))
        score, bias = self._best_bias(fitted)
        if metric == "dice" and self._score(fitted) > score:
            return Tuned(*penalty, 0.0, "dice", temperature)
        return Tuned(*penalty, bias, "map", temperature)

    @cached_property
    def _folds(self) -> list[_Fold]:
        most = np.clip(_MOST_SCORES // self.forest.columns, ENOUGH_ROWS, _MOST_ROWS)
        splits = first_splits(self.splits, ENOUGH_ROWS)
        return [self._fold(train, self._sample(test, most)) for train, test in splits]

    def _fold(self, train: np.ndarray, held: np.ndarray) -> _Fold:
        sets = [self.gold[row] for row in train.tolist()]
        trainer = self.new_trainer(self.matrix[train], sets, self.weights[train])
        trainer.tol = max(trainer.tol, _TOL)
        return _Fold(trainer, held, self.matrix[held])

    def _sample(self, rows: np.ndarray, most: int) -> np.ndarray:
        return np.sort(np.random.default_rng(self.seed).permutation(rows)[:most])

    def _fitted(self, penalty: Penalty) -> list[_FittedFold]:
        if not self._best:
            return [_FittedFold(fold, fold.trainer.fit(*penalty)) for fold in self._folds]
        _, best, fitted = self._best
        if penalty == best:
            return fitted
        return [_FittedFold(fold, fold.trainer.fit(*penalty, fit)) for fold, fit, _ in fitted]

    def _score(self, fitted: list[_FittedFold]) -> float:
        metric = self.goal.metric
        if metric in F1_METRICS:
            return self._held_out(list(map(self._candidates, fitted))).best_f1(metric)[0]
        if metric == "equal":
            return self._best_bias(fitted)[0]
        sets = list(chain.from_iterable(_batches(fitted, Posterior.best_expected_dice)))
        dice = row_scores(self._held_gold, sets, self._taxonomy, "dice")
        return float(np.average(dice, weights=self.weights[self._held]))

    def _best_bias(self, fitted: list[_FittedFold]) -> tuple[float, float]:
        """The rating of the chosen bias, and that bias."""
        metric: Metric = "dice" if self.goal.metric == "dice" else "equal"
        choices = BiasChoices.concatenate(
            starmap(BiasChoices, _batches(fitted, Posterior.single_and_multi))
        )
        scores = choices.score(self._held_gold, self._taxonomy, metric)
        bias, rating = scores.choose_bias(self.weights[self._held], _LARGEST_BIAS)
        return rating, bias

    def _calibrate(self, fitted: list[_FittedFold]) -> float:
        """The temperature at which the top set's probability best says whether it is right."""

        def tops(posterior: Posterior) -> tuple[list[LabelSet], np.ndarray]:
            tempered = map(posterior.tempered, np.exp(_LOG_TEMPERATURES).tolist())
            return posterior.most_probable(), np.array([p.top_probabilities() for p in tempered])

        sets, chances = zip(*_batches(fitted, tops), strict=True)
        right = row_scores(self._held_gold, list(chain(*sets)), self._taxonomy, "equal") > 0
        claimed, weights = np.hstack(chances), self.weights[self._held]
        surprises = -np.log(np.maximum(np.where(right, claimed, 1 - claimed), 1e-6))
        losses = surprises @ weights / weights.mean()
        losses += (_LOG_TEMPERATURES / _TEMPERATURE_SPREAD) ** 2 / 2
        # The loss is smooth, so a polynomial through a few values finds its minimum.
        places, curve = np.polynomial.Polynomial.fit(_LOG_TEMPERATURES, losses, 4).linspace(121)
        return float(np.exp(places[curve.argmin()]))

    def _cuts(self, penalty: Penalty, fitted: list[_FittedFold]) -> Cuts:
        parts = []
        for place, (train, test) in enumerate(first_splits(self.splits, ENOUGH_ROWS_FOR_CUTS)):
            held = self._sample(test, ENOUGH_ROWS_FOR_CUTS)
            if place < len(fitted):
                fold, fit = (
                    _Fold(fitted[place].fold.trainer, held, self.matrix[held]),
                    fitted[place].fit,
                )
            else:
                fold = self._fold(train, held)
                fit = fold.trainer.fit(*penalty)
            parts.append(self._candidates(_FittedFold(fold, fit, fitted[0].temperature)))
        goal, labels, sizes = self.goal, self.forest.labels, self.forest.sizes
        held_out = self._held_out(parts)
        return choose_cuts(held_out, goal.metric, goal.precision, labels, (sizes[0], sizes[-1]))

    def _candidates(self, fitted: _FittedFold) -> tuple[np.ndarray, sparse.csr_array]:
        """A fold's rows, and their likely labels in the columns of the whole forest."""
        batches = fitted.map(lambda posterior: candidates_of(posterior.own_marginals()))
        own_labels = [(label,) for label in fitted.fold.trainer.forest.labels]
        return fitted.fold.held, sparse.vstack(batches, "csr") @ self._indicator(own_labels)

    def _held_out(self, parts: list[tuple[np.ndarray, sparse.csr_array]]) -> HeldOutLabels:
        rows, candidates = zip(*parts, strict=True)
        held = np.concatenate(rows)
        sets, likely = [self.gold[row] for row in held.tolist()], sparse.vstack(candidates, "csr")
        judged = likely - likely.multiply(self._indicator(list(map(unknown_in, sets))))
        return HeldOutLabels(judged, self._indicator(sets), self.weights[held])

    def _indicator(self, sets: Sequence[LabelSet]) -> sparse.csr_array:
        columns = dict(zip(self.forest.labels, count()))
        return indicator([[columns[x] for x in row if x in columns] for row in sets], len(columns))

    @cached_property
    def _held(self) -> np.ndarray:
        return np.concatenate([fold.held for fold in self._folds])

    @cached_property
    def _held_gold(self) -> list[LabelSet]:
        return [self.gold[row] for row in self._held.tolist()]

    @property
    def _taxonomy(self) -> Taxonomy:
        return self.forest.taxonomy


def choose_among(tuners: Sequence[Tuner]) -> tuple[int, Tuned]:
    """Which of the tuners has the best features, and its settings. The simplest comes first."""
    scores, penalties = zip(*(tuner.search() for tuner in tuners), strict=True)
    best = int(np.argmax(scores - _LEAST_GAIN * np.arange(len(tuners))))
    return best, tuners[best].settings(penalties[best])


def first_splits(splits: Sequence[Split], enough: int) -> Sequence[Split]:
    """As many of the splits as it takes to hold out `enough` rows."""
    held = np.cumsum([len(test) for _, test in splits])
    return splits[: 1 + int(np.searchsorted(held, enough))]


def _batches(fitted: list[_FittedFold], function: Callable[[Posterior], Result]) -> list[Result]:
    return [result for each in fitted for result in each.map(function)]
