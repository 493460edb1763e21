"""Running independent tasks in parallel.

Fits run on threads, since the kernels release the GIL, or on a cluster: `run_tasks`. Tagging is
mostly Python, so it needs processes, and its input may not fit in memory: `stream_tasks`.
"""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from threading import Thread
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from crfrank.runtime.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")
Runner = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterable[Any]]

_runner: ContextVar[Runner | None] = ContextVar("runner of tasks", default=None)
_worker_function: Callable[[Any], Any]  # set in each forked worker

_ITEMS_BEFORE_FORKING = 2  # they load kernels and parsers once, and a small input has no more
_MOST_PROCESSES = 6  # one process reads the items, and it cannot feed more


@contextmanager
def tasks_run_by(runner: Runner) -> Iterator[None]:
    """Inside the block, `run_tasks` hands its function and tasks to this runner."""
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def run_tasks(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], what: str, n_jobs: int = -1
) -> list[Result]:
    """`function(*task)` for each task, in order.

    The function, its arguments and its results must be picklable, to work on a cluster too.
    """
    from joblib import Parallel, delayed, effective_n_jobs  # late: prediction needs none of it

    if runner := _runner.get():
        return list(track(runner(function, tasks), what, len(tasks)))
    alone = len(tasks) == 1 or effective_n_jobs(n_jobs) == 1
    pool = Parallel(1 if alone else n_jobs, prefer="threads", return_as="generator")
    with threadpool_limits(None if alone else 1):
        return list(track(pool(delayed(function)(*task) for task in tasks), what, len(tasks)))


def stream_tasks(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int = -1
) -> Iterator[Result]:
    """`function(item)` for each item, in order, with only a few items in memory at a time.

    Workers are forked, so they share the loaded model and the function need not be picklable.
    """
    from joblib import effective_n_jobs

    items, processes = iter(items), min(effective_n_jobs(n_jobs), _MOST_PROCESSES)
    yield from map(function, islice(items, _ITEMS_BEFORE_FORKING))
    # Neither the system libraries of macOS nor PyTorch's threads survive a fork.
    if processes < 2 or sys.platform != "linux" or "torch" in sys.modules:
        yield from map(function, items)
        return
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(processes, context, _start_worker, (function,)) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(_call_in_worker, item))
            if len(running) > 2 * processes:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def batches(
    items: Iterable[Item], size_of: Callable[[Item], int], size: int
) -> Iterator[list[Item]]:
    """The items in order, in lists that each end as soon as they reach this size."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_in_worker(item: Any) -> Any:
    return _worker_function(item)
