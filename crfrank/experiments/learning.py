"""Learning curves: the same splits again, with ever more of the training units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np

from crfrank.errors import InputError
from crfrank.reports.plots import Lines
from crfrank.reports.tables import Table
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.folds import Split

SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
Result = TypeVar("Result")


@dataclass(frozen=True)
class LearningCurve:
    unit: str  # what training sets are counted in, such as "rows" or "documents"
    shares: list[float]
    sizes: list[int]  # the mean size of a training set at each share
    scores: dict[str, list[float]]  # by name, one for each share

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def table(self, note: str = "") -> Table:
        return Table(
            "Learning curve",
            ["share of the training data", *(f"{100 * share:g}%" for share in self.shares)],
            [[self.unit, *self.sizes], *([name, *row] for name, row in self.scores.items())],
            note,
        )

    def chart(self) -> Lines:
        return Lines("Learning curve", f"training {self.unit}", "score", self.sizes, self.scores)


def learning_curve(
    train_and_test: Callable[[np.ndarray, np.ndarray], Result],
    score: Callable[[list[Result]], Mapping[str, float]],
    splits: Sequence[Split],
    shares: Sequence[float] = SHARES,
    *,
    unit: str = "rows",
    seed: int = 0,
    n_jobs: int = -1,
) -> LearningCurve:
    """Call `train_and_test(train, test)` for every share of every split, in parallel.

    Both arguments are positions of units. `score` turns the results of one share, in the order of
    `splits`, into named scores. A larger share of a split contains the smaller ones.
    """
    shares = sorted(set(shares))
    if not shares or not all(0 < share <= 1 for share in shares):
        raise InputError("a share of the training data must be above 0 and at most 1")
    random = np.random.default_rng(seed)
    shuffled = [(random.permutation(train), test) for train, test in splits]
    tasks = [
        (np.sort(train[: max(1, round(share * len(train)))]), test)
        for share in shares
        for train, test in shuffled
    ]
    results = run_tasks(train_and_test, tasks, "learning curve", n_jobs)
    points = [slice(start, start + len(splits)) for start in range(0, len(tasks), len(splits))]
    scores = [score(results[point]) for point in points]
    return LearningCurve(
        unit,
        shares,
        [round(sum(len(train) for train, _ in tasks[point]) / len(splits)) for point in points],
        {name: [point[name] for point in scores] for name in scores[-1]},
    )
