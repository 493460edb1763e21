"""sklearn-crfsuite with each label set as one class: whole sets without a forest."""

import multiprocessing
from itertools import pairwise
from time import perf_counter
from typing import Any, NamedTuple

import pycrfsuite
from scipy import sparse
from sklearn_crfsuite import CRF

from benchmarks.measure import Seconds, deadline, isolated, timed
from benchmarks.problems import Problem

ITERATIONS = 100  # as in its tutorial


class WholeSets(NamedTuple):
    seconds: Seconds  # the cap, if it was stopped
    iterations: int
    projected: Seconds  # if it was stopped: ITERATIONS at the pace so far, else `seconds`
    accuracy: str | None


def fit_whole_sets(problem: Problem, cap: float) -> WholeSets:
    progress = multiprocessing.RawArray("d", 3)  # iterations, and when the first and last ended
    started = multiprocessing.RawValue("d")

    class Counting(pycrfsuite.Trainer):
        def message(self, text: str) -> None:
            if text.startswith("***** Iteration"):
                now = perf_counter() - started.value
                progress[:] = progress[0] + 1, progress[1] or now, now

    sets = sorted({tuple(sorted(labels)) for labels in problem.labels})
    number_of = {labels: str(number) for number, labels in enumerate(sets)}
    x, test_x = _sequences(problem.x), _sequences(problem.test_x)
    y = [[number_of[tuple(sorted(labels))]] for labels in problem.labels]

    def fit() -> CRF:
        progress[:], started.value = (0, 0, 0), perf_counter()
        return CRF(c2=0.1, max_iterations=ITERATIONS, trainer_cls=Counting).fit(x, y)

    def measure() -> tuple[float, tuple[float, float]]:
        with deadline(cap):
            seconds, model = timed(fit)
        return seconds, problem.score([sets[int(found)] for (found,) in model.predict(test_x)])

    result = isolated(measure)
    done, first, last = progress
    if result:
        seconds, (dice, equal) = Seconds(result[0]), result[1]
        return WholeSets(seconds, int(done), seconds, f"{dice:.3f} / {equal:.3f}")
    # With one iteration or none there is no pace, and the cap is all that is known.
    projected = first + (last - first) / (done - 1) * (ITERATIONS - 1) if done > 1 else cap
    return WholeSets(Seconds(cap), int(done), Seconds(projected), None)


def _sequences(matrix: Any) -> list[list[dict[str, float]]]:
    """Each row as a sequence of one item."""
    rows = sparse.csr_matrix(matrix)
    pairs = list(zip(map(str, rows.indices.tolist()), rows.data.tolist(), strict=True))
    return [[dict([("bias", 1.0), *pairs[start:end]])] for start, end in pairwise(rows.indptr)]
