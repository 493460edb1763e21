"""Spreading kernel calls over cores, so that the result does not depend on how many there are."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, Self, TypeVar

from joblib import cpu_count

from crfrank.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

_SMALLEST_TASK = 1_500_000  # multiply-adds: about twice what waking a thread costs
_LONGEST_CALL = 500_000_000  # multiply-adds in one call, after which Ctrl-C should get its turn
_ENOUGH_PIECES = 16


class Workers:
    """Threads that live for one fit or prediction, because threads do not survive a fork."""

    def __init__(self, n_jobs: int | None = -1) -> None:
        if n_jobs == 0:
            raise InputError("n_jobs cannot be 0: give a number of threads, or -1 for all cores")
        n_jobs = n_jobs or 1
        self.count = n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None

    def run(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """`function(task)` for each task, in order. The calling thread takes its share."""
        if len(tasks) < 2 or self.count == 1:
            return [function(task) for task in tasks]
        results: list[Any] = [None] * len(tasks)
        waiting = iter(list(enumerate(tasks)))

        def drain() -> None:
            try:
                for place, task in waiting:
                    results[place] = function(task)
            finally:
                list(waiting)  # after an error or Ctrl-C, leave nothing for the others to start

        self._pool = self._pool or ThreadPoolExecutor(self.count - 1)
        others = [self._pool.submit(drain) for _ in range(min(self.count, len(tasks)) - 1)]
        drain()
        for other in others:
            other.cancel() or other.result()
        return results


def count_pieces(work: float) -> int:
    """Into how many tasks to cut this many multiply-adds. The data alone decide, not the cores."""
    pieces = 1
    while pieces < _ENOUGH_PIECES and work >= 2 * pieces**2 * _SMALLEST_TASK:
        pieces *= 2
    return max(pieces, int(work // _LONGEST_CALL))


def cut(length: int, work: float, multiple: int = 1) -> list[slice]:
    """`range(length)` as even tasks, each starting at a multiple of `multiple`."""
    units = -(-length // multiple)
    pieces = max(min(count_pieces(work), units), 1)
    edges = [min(units * piece // pieces * multiple, length) for piece in range(pieces + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


@cache
def _cores() -> int:
    return int(cpu_count())
