"""One contender on one problem, measured once a run however many tables show it."""

import sys
import warnings
from functools import cache
from typing import NamedTuple

from benchmarks.contenders import Contender, Ours, Predict, estimator
from benchmarks.generated import dense_rows, sparse_rows, tagged_texts
from benchmarks.measure import Seconds, deadline, isolated, resident_megabytes, timed
from benchmarks.problems import Problem, hold_out, load
from crfrank import CRFRanker


class Trial(NamedTuple):
    fit: Seconds
    batch: float  # seconds to predict all test rows
    single: float  # seconds to predict one row
    dice: float
    equal: float
    unseen: float  # the share of predicted sets that no training row has
    megabytes: int  # the most memory that fitting added to the process
    calibration: float | None  # the error of the top set's probability, for the CRF

    @property
    def accuracy(self) -> str:
        return f"{self.dice:.3f} / {self.equal:.3f}"


@cache
def trial(contender: Contender, name: str, cap: float | None = None) -> Trial | None:
    """None if fitting took over `cap` seconds."""
    return run_trial(contender, load(name), cap)


def run_trial(contender: Contender, problem: Problem, cap: float | None = None) -> Trial | None:
    def measure() -> Trial:
        warnings.simplefilter("ignore")  # peers warn of each rare label
        fit = contender.prepare(problem)
        before = resident_megabytes("VmRSS")
        with deadline(cap):
            fit_seconds, predict = timed(fit)
        added = round(resident_megabytes("VmHWM") - before)
        batch, predicted = timed(lambda: predict(problem.test_x), 0.1)
        row = problem.test_x[:1]
        single, _ = timed(lambda: predict(row), 0.05, most=200)
        sets = problem.sets_of(predicted)
        scores = (*problem.score(sets), problem.unseen_share(sets), added)
        return Trial(Seconds(fit_seconds), batch, single, *scores, _calibration(predict, problem))

    load_kernels()
    problem.binarizer  # noqa: B018 - fitted here, so that every fork has it
    result = isolated(measure)
    outcome = f"{result.fit:} s, {result.accuracy}" if result else f"stopped at {cap:.1f} s"
    print(f"  {problem.name}, {contender.name}: {outcome}", file=sys.stderr)
    return result


def _calibration(predict: Predict, problem: Problem) -> float | None:
    if not (isinstance(predict, Ours) and isinstance(predict.model, CRFRanker)):
        return None
    sets, chances = zip(*(best for (best,) in predict.model.rank(problem.test_x, 1)), strict=True)
    return problem.calibration_error(sets, chances)


@cache
def load_kernels() -> None:
    """Compile or load the kernels in this process, from which every measurement forks."""
    texts = tagged_texts(3000, 1000)
    CRFRanker().fit(texts).rank(texts[:5], 2)
    for dataset in (sparse_rows(300, (3, 2), features=300), dense_rows(300, 8)):
        problem = hold_out("warm-up", dataset)
        for model in (estimator(problem), estimator(problem, tune="dice")):
            model.fit(problem.x, problem.labels).predict(problem.test_x[:5])
        model.rank(problem.test_x[:5], 2)
        for kind in ("GreedyRanker", "OneVsAll"):
            estimator(problem, kind).fit(problem.x, problem.labels)
