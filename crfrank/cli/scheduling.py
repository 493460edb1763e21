"""The option that moves a command's work to a Dask cluster."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crfrank.cli.help import Panel

if TYPE_CHECKING:
    from crfrank.cluster.tasks import Cluster

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster, or on 'local' worker processes."),
    Panel.RUNNING,
]


def connected(scheduler: str | None) -> AbstractContextManager["Cluster | None"]:
    """Inside the block, folds and grids run on the cluster, if there is one."""
    if scheduler is None:
        return nullcontext()
    from crfrank.cluster.connection import connect

    return connect(scheduler)
