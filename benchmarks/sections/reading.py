"""Reading a 100 MB file of each format. Memory is measured as Linux reports it."""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from benchmarks.files import KINDS, Kind
from benchmarks.measure import Ratio, Seconds, isolated
from benchmarks.sections import Settings
from crfrank.formats.read import read_dataset
from crfrank.reports.tables import Table
from crfrank.rows.dataset import Dataset


class Cost(NamedTuple):
    seconds: Seconds
    peak: int  # bytes by which the process grew
    kept: int  # bytes of the matrix or the texts


def reading(settings: Settings) -> Iterator[Table]:
    yield Table(
        "Reading 100 MB",
        ["File", "crfrank, s", "Library", "Its time, s", "Time to it", "Memory", "Time to 10 MB"],
        [[name, *measured(kind)] for name, kind in KINDS.items()],
        "Memory is the peak over the size of the matrix or texts.",
    )


def measured(kind: Kind) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (kind.write(Path(folder), size) for size in (1, 10, 100))
        read_dataset(tiny)  # imports
        tenth = _best(partial(read_dataset, small))
        ours, theirs = _best(partial(read_dataset, large)), _best(partial(kind.read, large))
    ratios = ours.seconds / theirs.seconds, ours.peak / ours.kept, ours.seconds / tenth.seconds
    return [ours.seconds, kind.library, theirs.seconds, *map(Ratio, ratios)]


def _best(read: Callable[[], Any]) -> Cost:
    """Each reading has a process of its own. Quick ones are repeated."""
    costs: list[Cost] = []
    while len(costs) < 4 and sum(cost.seconds for cost in costs) < 4:
        costs.append(isolated(partial(_cost, read)))
    return min(costs)


def _cost(read: Callable[[], Any]) -> Cost:
    before, start = _resident("VmRSS"), perf_counter()
    result = read()
    seconds, peak = Seconds(perf_counter() - start), _resident("VmHWM") - before
    return Cost(seconds, peak, _size(result) if isinstance(result, Dataset) else 0)


def _resident(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _size(data: Dataset) -> int:
    values = data.instances.values
    arrays = [values] if isinstance(values, np.ndarray) else [values.data, values.indices]
    return sum(a.nbytes for a in arrays) + sum(map(sys.getsizeof, data.instances.texts or ()))
