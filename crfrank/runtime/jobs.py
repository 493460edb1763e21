"""The one place where independent fits are spread over cores or machines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from crfrank.runtime.progress import track

Result = TypeVar("Result")
Runner = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterable[Any]]

_runner: ContextVar[Runner | None] = ContextVar("runner of tasks", default=None)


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

    Threads are enough, since the kernels release the GIL. For a cluster's sake, the function,
    its arguments and its results can all be pickled.
    """
    if runner := _runner.get():
        return list(track(runner(function, tasks), what, len(tasks)))
    alone = len(tasks) == 1 or effective_n_jobs(n_jobs) == 1
    pool = Parallel(1 if alone else n_jobs, prefer="threads", return_as="generator")
    with threadpool_limits(None if alone else 1):
        return list(track(pool(delayed(function)(*task) for task in tasks), what, len(tasks)))
