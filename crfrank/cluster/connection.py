"""Reaching a Dask cluster, and running tasks on it so that losing a worker loses no result."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from joblib import cpu_count

from crfrank.errors import InputError, Notice, import_extra
from crfrank.experiments.parallel import tasks_run_by
from crfrank.files import PathName

Result = TypeVar("Result")
Future = Any
Noted = tuple[Any, list[Warning | str]]  # a result, and what its task warned of

_CONNECT_SECONDS = 10
_SETTINGS = {
    # Tasks carry their data, so that the scheduler can send it again.
    "distributed.admin.large-graph-warning-threshold": "1TB",
}
_LOCAL_SETTINGS = {
    # By default, a worker that is not back 15 s after it died is given up for good.
    "distributed.deploy.lost-worker-timeout": "1d",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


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


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    """Inside the block, folds, ablations and grids run on the cluster at this address.

    "local" starts a worker process for each core, and stops them at the end.
    """
    distributed = import_extra("distributed", "cluster")
    import dask

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        address: Any = scheduler
        if scheduler == "local":
            address = stack.enter_context(local_cluster(cpu_count()))
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"no Dask scheduler can be reached at {scheduler!r} ({error}): "
                "give its address, such as tcp://HOST:8786, or `local`"
            ) from error
        stack.callback(client.close)
        _check_workers(client)
        cluster = Cluster(client)
        try:
            with tasks_run_by(cluster.map):
                yield cluster
        except distributed.KilledWorker as error:
            raise InputError(
                "one task ended each worker that tried it; workers may be short of memory"
            ) from error
        except distributed.client.FutureCancelledError as error:
            raise InputError(f"the scheduler at {scheduler} was lost") from error


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    """On loopback only, and with throwaway keys, since whoever reaches a worker can run code."""
    distributed = import_extra("distributed", "cluster")
    import_extra("cryptography", "cluster")
    import dask

    with (
        dask.config.set(_LOCAL_SETTINGS),
        TemporaryDirectory(prefix="crfrank-") as scratch,
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=None,
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _check_workers(client: Any) -> None:
    if not client.nthreads():
        warnings.warn("the cluster has no workers yet: waiting for one", Notice, stacklevel=2)
        client.wait_for_workers(1)
    own = version("crfrank")
    for worker, found in client.run(version, "crfrank", on_error="return").items():
        if found != own:
            has = f"crfrank {found}" if isinstance(found, str) else "no crfrank"
            raise InputError(f"the worker {worker} has {has}: install {own} on every worker")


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
