"""Running tasks on a Dask cluster so that losing a worker loses no result."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

from crfrank.errors import InputError, Notice
from crfrank.runtime.files import PathName

Result = TypeVar("Result")
Future = Any
WithWarnings = tuple[Any, list[Warning | str]]  # a result, and the warnings of its task


class Parcel:
    """A value for several workers. They pass on its first pickle, and never pickle it again.

    A running task may be filling the value's caches. Pickling it then can fail, and Dask would wait
    for the transfer for ever.
    """

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        return cls(_pickled(value))

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._pickled,)


class Cluster:
    """A Dask client. It never uses `scatter`, so Dask can recompute all that a lost worker held."""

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
        return self._submit(Parcel, _pickled(value))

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
                _call_parcels,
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
                _call_pickled,
                _pickled((function, task)),
                workers=[worker],
                allow_other_workers=True,
            )
            for task, worker in zip(tasks, cycle(self.workers))
        ]

    def submit_near(
        self, held: Sequence[Future], function: Callable[..., Any], *arguments: Any
    ) -> Future:
        """Start `function(*held, *arguments)` on a worker that has those values, or some."""
        return self._submit(_call_pickled, _pickled((function, arguments)), *held)

    def spread(
        self, held: Sequence[Future], function: Callable[..., Result], tasks: Sequence[Any]
    ) -> list[Result]:
        """`function(*held, task)` for each task, on one worker after another."""
        futures = [
            self._submit(
                _call_pickled,
                _pickled((function, (task,))),
                *held,
                workers=[worker],
                allow_other_workers=True,
            )
            for task, worker in zip(tasks, cycle(self.workers))
        ]
        return self.results(futures)

    def ask_each(
        self, held: Sequence[Future], function: Callable[..., Result], *arguments: Any
    ) -> list[Result]:
        """The results of `beside` for several values. The arguments are pickled once."""
        call = _pickled((function, arguments))
        return self.results([self._submit(_call_pickled, call, value) for value in held])

    def results(self, futures: Sequence[Future]) -> list[Any]:
        return [_repeat_warnings(*outcome) for outcome in self.client.gather(futures)]

    @staticmethod
    def result(future: Future) -> Any:
        """Wait for a started task, and let the cluster forget it."""
        outcome = future.result()
        future.release()
        return _repeat_warnings(*outcome)

    def _submit(self, *call: Any, **options: Any) -> Future:
        return self.client.submit(*call, pure=False, **options)


def for_workers(source: PathName) -> PathName:
    """A file's absolute path, since workers run in another folder. A corpus keeps its name."""
    path = Path(source)
    if str(source) == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError("workers cannot read a pipe: save it to a file first", source)
    return str(path.absolute()) if path.exists() else source


def threads_of_worker() -> int:
    from distributed import get_worker

    return int(get_worker().state.nthreads)


def _pickled(value: Any) -> bytes:
    """Pickled here, so that Dask searches no list for tasks and the scheduler needs no crfrank."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _call_pickled(call: bytes, *held: WithWarnings) -> WithWarnings:
    """Warnings from making a held value are returned with the first result that uses it."""
    function, arguments = pickle.loads(call)
    result, warned = _recording_warnings(function, *(value for value, _ in held), *arguments)
    for _, earlier in held:
        warned[:0], earlier[:] = earlier, []
    return result, warned


def _call_parcels(*call: Parcel) -> WithWarnings:
    return _recording_warnings(*(parcel.value for parcel in call))


def _recording_warnings(function: Callable[..., Any], *arguments: Any) -> WithWarnings:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        return function(*arguments), [warning.message for warning in caught]


def _repeat_warnings(result: Result, warned: list[Warning | str]) -> Result:
    for warning in warned:
        warnings.warn(warning, stacklevel=3)
    return result
