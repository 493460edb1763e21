"""One contender on one problem, measured once a run however many tables show it."""

import sys
import warnings
from functools import cache
from typing import NamedTuple

from benchmarks.contenders import Contender, Ours, Predict
from benchmarks.measure import Seconds, deadline, isolated, resident_megabytes, timed
from benchmarks.problems import Problem, load
from crfrank import CRFRanker
from crfrank.deployment.rehearsal import rehearse_everything


class Trial(NamedTuple):
    fit: Seconds
    batch: float  # seconds to predict all test rows
    single: float  # seconds to predict one row
    dice: float
    equal: float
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
        scores = (*problem.score(sets), added)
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
    with warnings.catch_warnings(action="ignore"):
        rehearse_everything()
