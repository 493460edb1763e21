"""Timing a call, and running it where it can be stopped and disturbs nothing else."""

import multiprocessing
import os
import signal
import tracemalloc
from collections.abc import Callable, Iterable
from contextlib import suppress
from statistics import geometric_mean
from time import perf_counter
from typing import Any, TypeVar

from joblib import cpu_count

Result = TypeVar("Result")

CORES = cpu_count()


def timed(call: Callable[[], Result], budget: float = 0.6, most: int = 7) -> tuple[float, Result]:
    """The seconds of the fastest call, repeated until `budget` seconds are spent; its result."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return min(times), result


def peak_megabytes(call: Callable[[], Any]) -> float:
    """The most that Python, NumPy and numba allocate at once during the call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def isolated(call: Callable[[], Result], cap: float | None = None) -> Result | None:
    """The call's result from a forked process, or None if it takes over `cap` seconds.

    The fork inherits the data and the loaded kernels; the threads that a library leaves
    spinning end with it.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        os.setpgrp()
        sender.send(call())

    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(cap) else None
    except EOFError:
        raise RuntimeError("a measurement failed: its error is above") from None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join()


class Seconds(float):
    """Prints with three significant digits."""

    def __format__(self, _: str) -> str:
        return f"{float(self):,.0f}" if self >= 100 else f"{float(self):#.3g}"


class Ratio(float):
    def __format__(self, _: str) -> str:
        return f"{float(self):,.{0 if self >= 20 else 2}f}x"


def mean_ratio(ratios: Iterable[float]) -> Ratio:
    return Ratio(geometric_mean(ratios))
