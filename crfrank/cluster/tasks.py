"""Running tasks on a Dask cluster so that losing a worker loses no result."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

from crfrank.errors import InputError, Notice
from crfrank.runtime.files import PathName

Result = TypeVar("Result")
Future = Any
Noted = tuple[Any, list[Warning | str]]  # a result, and what its task warned of


class Cluster:
    """Nothing is scattered: all that a worker holds comes from a task that Dask can repeat."""

    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def workers(self) -> dict[str, int]:
        """Each worker's address, and its threads."""
        return dict(sorted(self.client.nthreads().items()))

    def share(self, value: Any) -> Future:
        """A value for several tasks, sent once."""
        import distributed

        if isinstance(value, distributed.Future):
            return value
        return self._submit(pickle.loads, _packed(value))

    def map(
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """`function(*task)` for each task, in order."""
        return map(self.result, self.start(function, tasks))

    def start(
        self, function: Callable[..., Any] | Future, tasks: Sequence[tuple[Any, ...]]
    ) -> list[Future]:
        """Start the tasks, for `result` to collect. An argument that they share travels once."""
        values = {id(value): value for task in tasks for value in (function, *task)}
        shared = {key: self.share(value) for key, value in values.items()}
        return [
            self._submit(
                _noting_warnings,
                *(shared[id(value)] for value in (function, *task)),
                priority=-place,
            )
            for place, task in enumerate(tasks)
        ]

    def hold_one_each(
        self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]
    ) -> list[Future]:
        """Start a task on each worker, whose result is to stay there."""
        return [
            self._submit(
                _call_packed, _packed((function, task)), workers=[worker], allow_other_workers=True
            )
            for task, worker in zip(tasks, cycle(self.workers))
        ]

    def beside(
        self, held: Sequence[Future], function: Callable[..., Any], *arguments: Any
    ) -> Future:
        """Start `function(*held, *arguments)` on a worker that has those values, or some."""
        return self._submit(_call_packed, _packed((function, arguments)), *held)

    def ask_each(
        self, held: Sequence[Future], function: Callable[..., Result], *arguments: Any
    ) -> list[Result]:
        """The results of `beside` for several values. The arguments are packed once."""
        call = _packed((function, arguments))
        return self.results([self._submit(_call_packed, call, value) for value in held])

    def results(self, futures: Sequence[Future]) -> list[Any]:
        return [_after_warning(*noted) for noted in self.client.gather(futures)]

    @staticmethod
    def result(future: Future) -> Any:
        """Wait for a started task, and let the cluster forget it."""
        noted = future.result()
        future.release()
        return _after_warning(*noted)

    def _submit(self, *call: Any, **options: Any) -> Future:
        return self.client.submit(*call, pure=False, **options)


def for_workers(source: PathName) -> PathName:
    """A file's whole path, since workers have another current folder. A corpus keeps its name."""
    path = Path(source)
    if str(source) == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError("workers cannot read a pipe: give --scheduler files", source)
    return str(path.absolute()) if path.exists() else source


def threads_of_worker() -> int:
    from distributed import get_worker

    return int(get_worker().state.nthreads)


def _packed(value: Any) -> bytes:
    """As bytes, or Dask would search every list for tasks and the scheduler import crfrank."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _call_packed(call: bytes, *held: Noted) -> Noted:
    """The warnings of a held value go along with the first answer about it."""
    function, arguments = pickle.loads(call)
    result, warned = _noting_warnings(function, *(value for value, _ in held), *arguments)
    for _, earlier in held:
        warned[:0], earlier[:] = earlier, []
    return result, warned


def _noting_warnings(function: Callable[..., Any], *arguments: Any) -> Noted:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        return function(*arguments), [warning.message for warning in caught]


def _after_warning(result: Result, warned: list[Warning | str]) -> Result:
    for warning in warned:
        warnings.warn(warning, stacklevel=3)
    return result
