"""Choosing the penalty on held-out rows: by their likelihood, and then by a metric."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.forest.partial import unknown_in
from crfrank.learn.linear import Fit, Penalty
from crfrank.learn.shared import SharedWeights
from crfrank.models.decoding.cuts import Cuts, HeldOutLabels, choose_cuts
from crfrank.models.learner import Learner, label_matrix
from crfrank.models.linear_scorer import LinearMap, map_scores
from crfrank.models.tuning.held_out import HeldOut, TrainingSet, Trial
from crfrank.runtime.progress import track
from crfrank.runtime.workers import Workers

Result = TypeVar("Result")

TuningMetric = Literal["dice", "equal", "micro_f1", "macro_f1"]
TUNING_METRICS = get_args(TuningMetric)
# From what suits noisy tags to what suits clean intents: (l2, adaptivity).
LADDER = (0.5, 1.0), (0.05, 0.6), (0.03, 0.0)
_PROBE_STEPS = 4  # from the fit before, which show whether the next of those is better
_PROMISING = 0.005  # of the held-out loss: what a guess at the second must gain, to be probed
# Once so many rows are held out, further folds are skipped. Rare labels' cuts need more.
ENOUGH_ROWS, ENOUGH_ROWS_FOR_CUTS = 3000, 30_000
_MOST_ROWS, _MOST_SCORES = 20_000, 50_000_000  # of a fold, in judging one setting
_L2_RATIO, _L1_RATIO, _MOST_STEPS = 2.5, 2.0, 6
_FIRST_L1, _MOST_STEPS_WITH_L1 = 0.1, 2
_LEAST_GAIN = 0.003  # in the held-out score, for which l1 or a larger model is worth its cost


class TuningGoal(NamedTuple):
    metric: str | None
    precision: float | None
    penalties: Sequence[Penalty]  # to start from the likeliest of; the middle one if rows are few
    tries_l1: bool

    @property
    def first_guess(self) -> Penalty:
        return self.penalties[len(self.penalties) // 2]


class Choices(NamedTuple):
    penalty: Penalty
    shared: SharedWeights | None = None
    rarities: np.ndarray = np.empty(0)  # of the matches
    decoding: Any = None  # what the learner's `Tuner` chose for a metric or a precision
    start: Fit | None = None  # these two are for the next fit on all rows
    vetoes: sparse.csr_array | None = None

    def settings(self) -> "Choices":
        """What also holds for other rows."""
        return self._replace(start=None, vetoes=None)


def best_penalty(
    rate: Callable[[list[Penalty]], list[float]], first: Penalty, goal: TuningGoal, at_once: int = 1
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
            return start._replace(l2=start.l2 * l2_ratio**step, l1=start.l1 * l1_ratio**step)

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
        return first
    best = walk(first._replace(l2=first.l2 or 1.0), _MOST_STEPS, l2_ratio=_L2_RATIO)
    with_l1 = best._replace(l2=best.l2 / _L2_RATIO, l1=_FIRST_L1)  # l1 does a part of l2's work
    if not goal.tries_l1 or score(with_l1) <= score(best) + _LEAST_GAIN:
        return best
    best = walk(with_l1, _MOST_STEPS_WITH_L1, l1_ratio=_L1_RATIO)
    # Rare labels gain from a far lighter l2, once l1 keeps their noise out.
    if goal.metric == "macro_f1":
        return walk(best, _MOST_STEPS_WITH_L1, l2_ratio=1 / _L2_RATIO)
    return best


class Tuner:
    """A subclass says how its learner scores in a metric, and how it should decode."""

    def __init__(
        self, learner: Learner, data: TrainingSet, goal: TuningGoal, seed: int, workers: Workers
    ) -> None:
        enough = ENOUGH_ROWS if goal.metric or goal.precision else None
        self.held_out, self.goal = HeldOut(learner, data, seed, workers, enough), goal
        self.rows, self.labels, self.workers = data.rows, learner.likelihood.labels, workers
        self._best: Trial | None = None
        self._best_score = -np.inf

    def likeliest(self) -> Penalty:
        """Down the goal's penalties, for as long as the held-out loss falls."""
        if len(self.goal.penalties) == 1 or not self.held_out.folds:
            return self.goal.first_guess
        first, *others = self.goal.penalties
        best = whole = start = self._trial(first)
        # On noisy rows a guess shows that lighter penalties fail. It misleads if the user has
        # fixed l2 or the adaptivity.
        if others[0].l2 < first.l2 and others[0].adaptivity < first.adaptivity:
            start = self.held_out.guess(others[0], whole)
            if start.loss > (1 - _PROMISING) * whole.loss:
                others = []
        for penalty in track(others, "Tuning"):
            trial = self.held_out.trial(penalty, start, _PROBE_STEPS)
            if trial.loss >= best.loss:
                break
            best = start = trial
        # The shared weights hardly change in further steps, but cuts and scores do.
        is_final = best is whole or not (self.goal.metric or self.goal.precision)
        self._best = best if is_final else self.held_out.trial(best.penalty, best)
        return best.penalty

    def rate(self, penalties: list[Penalty]) -> list[float]:
        """The held-out score of each. Fits start from those of the best so far."""
        scores = []
        for trial in map(self._trial, penalties):
            scores.append(self._score(trial) if trial.fits else 0.0)
            if scores[-1] > self._best_score:
                self._best, self._best_score = trial, scores[-1]
        return scores

    def search(self) -> tuple[float, Penalty]:
        """The best penalty's held-out score, and that penalty."""
        penalty = best_penalty(self.rate, self.likeliest(), self.goal)
        return max(self._best_score, 0.0), penalty

    def choices(self, penalty: Penalty) -> Choices:
        """The rest of the settings, for this penalty."""
        trial, goal = self._trial(penalty), self.goal
        if goal.precision and not trial.fits:
            raise InputError("there are too few rows to hold any out for `precision=`")
        decoding = self._decoding(trial) if trial.fits and (goal.metric or goal.precision) else None
        return Choices(
            penalty,
            trial.shared,
            self.held_out.rarities,
            decoding,
            next(iter(trial.fits), None),
            self.held_out.vetoes,
        )

    def _score(self, trial: Trial) -> float:
        raise NotImplementedError

    def _decoding(self, trial: Trial) -> Any:
        raise NotImplementedError

    def _candidates(self, scores: np.ndarray, offsets: np.ndarray) -> sparse.csr_array:
        """`candidates_of` the labels' probabilities."""
        raise NotImplementedError

    def _trial(self, penalty: Penalty) -> Trial:
        is_best = self._best and self._best.penalty == penalty
        return self._best if self._best and is_best else self.held_out.trial(penalty, self._best)

    def _solutions(
        self, trial: Trial, enough: int
    ) -> Iterator[tuple[np.ndarray, LinearMap, np.ndarray]]:
        return self.held_out.solutions(trial, enough)

    def _map(
        self, trial: Trial, function: Callable[[np.ndarray, np.ndarray], Result], enough: int = 0
    ) -> tuple[np.ndarray, list[Result]]:
        """The held-out rows, and `function` of the scores and offsets of each batch of them."""
        columns = self.held_out.learner.likelihood.columns
        most = enough or np.clip(_MOST_SCORES // columns, ENOUGH_ROWS, _MOST_ROWS)
        rows, results = [], []
        for held, linear_map, offsets in self._solutions(trial, enough):

            def of_batch(_: slice, scores: np.ndarray, offsets: np.ndarray = offsets) -> Result:
                return function(scores, offsets)

            rows.append(held[:most])
            results += map_scores(
                of_batch, self.held_out.data.features(rows[-1]), linear_map, self.workers
            )
        return np.concatenate(rows), results

    def _held_out_labels(self, trial: Trial, enough: int = 0) -> HeldOutLabels:
        held, batches = self._map(trial, self._candidates, enough)
        sets, likely = [self.rows.gold[row] for row in held.tolist()], sparse.vstack(batches, "csr")
        judged = likely - likely.multiply(label_matrix(list(map(unknown_in, sets)), self.labels))
        return HeldOutLabels(judged, label_matrix(sets, self.labels), self.rows.weights[held])

    def _cuts(self, trial: Trial, sizes: tuple[int, int]) -> Cuts:
        held_out = self._held_out_labels(trial, ENOUGH_ROWS_FOR_CUTS)
        return choose_cuts(held_out, self.goal.metric, self.goal.precision, self.labels, sizes)


def choose_among(tuners: Sequence[Tuner]) -> tuple[int, Choices]:
    """Which of the tuners has the best features, and its choices. The simplest comes first."""
    scores, penalties = zip(*(tuner.search() for tuner in tuners), strict=True)
    best = int(np.argmax(scores - _LEAST_GAIN * np.arange(len(tuners))))
    return best, tuners[best].choices(penalties[best])
