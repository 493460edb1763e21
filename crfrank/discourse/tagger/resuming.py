"""Keeping the finished parts of a long run, so that the same command can go on after a break."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from crfrank.errors import Notice
from crfrank.runtime import cache
from crfrank.runtime.jobs import stream_tasks

Task = TypeVar("Task")


def resumable(
    function: Callable[[Task], str], tasks: Iterable[Task], settings: Any, n_jobs: int
) -> Iterator[str]:
    """As `stream_tasks`, but results stay in the cache until the last has been taken.

    The `repr` of `settings` and of a task must show all that its result depends on.
    """
    job, keys = cache.key_for(settings), []

    def with_results() -> Iterator[tuple[bytes | None, Task | bytes]]:
        is_resuming = False
        for number, task in enumerate(tasks):
            if not number:  # a small input has no second task, and so never reaches the disk
                yield None, task
                continue
            keys.append(key := cache.key_for(job, task))
            done = cache.fetch([key]).get(key)
            if done is not None and not is_resuming:
                is_resuming = True
                warnings.warn("resuming: an earlier run did a part of this", Notice, stacklevel=2)
            yield key, task if done is None else done

    def result(keyed: tuple[bytes | None, Task | bytes]) -> str:
        key, task = keyed
        if isinstance(task, bytes):
            return task.decode(errors="surrogatepass")
        text = function(task)
        if key:
            cache.store({key: text.encode(errors="surrogatepass")})
        return text

    yield from stream_tasks(result, with_results(), n_jobs)
    if keys:
        cache.discard(keys)
