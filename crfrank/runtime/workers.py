"""Spreading kernel calls over cores, so that the result does not depend on how many there are."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import pairwise
from threading import Lock
from typing import Any, Self, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

from crfrank.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

_SMALLEST_TASK = 1_500_000  # multiply-adds: about twice what waking a thread costs
_ENOUGH_PIECES = 16


class Workers:
    """Threads that live for one fit or prediction, because threads do not survive a fork."""

    def __init__(self, n_jobs: int | None = -1) -> None:
        if n_jobs == 0:
            raise InputError("n_jobs cannot be 0: give a number of threads, or -1 for all cores")
        self._n_jobs = n_jobs or 1
        self._pool: ThreadPoolExecutor | None = None

    @property
    def count(self) -> int:
        return self._n_jobs if self._n_jobs > 0 else max(_cores() + 1 + self._n_jobs, 1)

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


class unlocked_property(cached_property[Result]):
    """For an object of one thread. Python 3.11's `cached_property` locks the whole class."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        value = vars(instance)[self.attrname] = self.func(instance)
        return value


def even_tasks(
    length: int, work: float, multiple: int = 1, *, fewest: int = 1, overhead: float = 0
) -> list[slice]:
    """`range(length)` as even tasks, each starting at a multiple of `multiple`.

    `work` counts the multiply-adds of all, and `overhead` what each task past the second must
    be worth. The data alone decide, not the cores.
    """
    pieces = 1
    while pieces < _ENOUGH_PIECES and work >= 2 * pieces**2 * _SMALLEST_TASK:
        if pieces > 1 and work < 2 * pieces * overhead:
            break
        pieces *= 2
    units = -(-length // multiple)
    pieces = max(min(max(pieces, fewest), units), 1)
    edges = [min(units * piece // pieces * multiple, length) for piece in range(pieces + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


@cache
def _cores() -> int:
    from joblib import cpu_count  # late: a small request starts no thread

    return int(cpu_count())


_blas_lock = Lock()


_blas_users: list[Any] = []


@contextmanager
def blas_on_one_thread(needed: bool = True) -> Iterator[None]:
    """Keep BLAS from waking threads beside ours: after one call they spin for a tenth of a second.

    The setting is global, so fits share it.
    """
    if not needed:
        yield
        return
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _libraries().limit(limits=1))
        # threadpoolctl lets only the thread that set a limit change it, until that gives it up.
        OpenBLASController.clear_controlling_thread()
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_users.pop()
            if not _blas_users:
                limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
