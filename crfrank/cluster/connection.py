"""Reaching a Dask cluster, or starting one on this machine."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from tempfile import TemporaryDirectory
from typing import Any

from joblib import cpu_count

from crfrank.cluster.tasks import Cluster
from crfrank.errors import InputError, Notice, import_extra
from crfrank.runtime.jobs import tasks_run_by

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
    """On loopback only, with temporary TLS keys: whoever reaches a worker can run code on it."""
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
