"""Timing a call, and running it where it can be stopped and disturbs nothing else."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter
from typing import TypeVar

from joblib import cpu_count

Result = TypeVar("Result")

CORES = cpu_count()


def timed(call: Callable[[], Result], budget: float = 0.6, most: int = 30) -> tuple[float, Result]:
    """The seconds of the fastest call, repeated until `budget` seconds are spent; its result."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return min(times), result


def timed_when_compiled(
    call: Callable[[], Result], budget: float, most: int = 30
) -> tuple[float, Result]:
    """As `timed`, after a first call that compiles or loads its kernels."""
    call()
    return timed(call, budget, most)


def resident_megabytes(field: str) -> float:
    """This process's memory: "VmRSS" now, or "VmHWM" at its peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def isolated(call: Callable[[], Result]) -> Result | None:
    """The call's result from a forked process, or None if a `deadline` in it has passed.

    The fork inherits the data and the loaded kernels; the threads that a library leaves
    spinning end with it.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(call()))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode == -signal.SIGALRM:
            return None
        raise RuntimeError(f"a measurement failed with status {child.exitcode}") from None
    finally:
        child.kill()
        child.join()


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """End this process if the block takes longer, even in the middle of a peer's C code."""
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


class Seconds(float):
    """Prints with three significant digits."""

    def __format__(self, _: str) -> str:
        return f"{float(self):,.0f}" if self >= 100 else f"{float(self):#.3g}"


class Ratio(float):
    def __format__(self, _: str) -> str:
        return f"{float(self):,.{0 if self >= 20 else 2}f}x"


def mean_ratio(ratios: Iterable[float]) -> Ratio:
    return Ratio(geometric_mean(ratios))
