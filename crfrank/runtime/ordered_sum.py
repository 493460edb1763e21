"""Adding up long vectors from many tasks, to the same bits on any number of threads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from crfrank.runtime.lanes import aligned_zeros
from crfrank.runtime.workers import Workers, even_tasks

Task = TypeVar("Task")
Result = TypeVar("Result")


class OrderedSum:
    """Tasks run a few for each thread at a time, so memory grows with the threads alone."""

    def __init__(self, workers: Workers, longest: int, most_tasks: int) -> None:
        self._workers, self._at_once = workers, min(2 * workers.count, most_tasks)
        spares = self._at_once - (self._at_once == most_tasks)
        self._spares = [aligned_zeros(longest) for _ in range(spares)]

    def add(
        self,
        function: Callable[[Task, np.ndarray], Result],
        tasks: Sequence[Task],
        total: np.ndarray,
    ) -> list[Result]:
        """`function` adds a task's share to a vector. The first task gets the `total` itself."""
        spares, results = [spare[: len(total)] for spare in self._spares], []

        def run(task_and_vector: tuple[Task, np.ndarray]) -> Result:
            task, vector = task_and_vector
            if vector is not total:
                vector.fill(0)
            return function(task, vector)

        for first in range(0, len(tasks), self._at_once):
            vectors = spares if first else [total, *spares]
            wave = list(zip(tasks[first : first + self._at_once], vectors, strict=False))
            results += self._workers.run(run, wave)
            shares = [vector for _, vector in wave if vector is not total]
            parts = even_tasks(len(total), 8 * len(total) * len(shares))
            self._workers.run(partial(_add_parts, shares, total), parts)
        return results


def _add_parts(shares: Sequence[np.ndarray], total: np.ndarray, part: slice) -> None:
    for share in shares:
        total[part] += share[part]
