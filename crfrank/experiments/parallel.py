"""The one place where independent fits are spread over cores."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from crfrank.progress import track

Result = TypeVar("Result")


def run_tasks(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], what: str, n_jobs: int = -1
) -> list[Result]:
    """`function(*task)` for each task, in order.

    Threads are enough, since the kernels release the GIL. Inside `joblib.parallel_config`, the
    backend chosen there runs the tasks instead.
    """
    alone = len(tasks) == 1 or effective_n_jobs(n_jobs) == 1
    pool = Parallel(1 if alone else n_jobs, prefer="threads", return_as="generator")
    with threadpool_limits(None if alone else 1):
        return list(track(pool(delayed(function)(*task) for task in tasks), what, len(tasks)))
