"""How time and memory grow with rows, labels and threads, on generated data."""

from collections.abc import Iterator
from functools import partial

from benchmarks.contenders import CRF, estimator, ours
from benchmarks.generated import sparse_rows
from benchmarks.measure import CORES, Ratio, isolated, peak_megabytes
from benchmarks.problems import hold_out
from benchmarks.sections import Settings
from benchmarks.trials import run_trial, trial
from crfrank.reports.tables import Table

# Rows, children at each depth, and the size of the largest set.
SHAPES = {
    "Base": (10_000, (5, 4), 3),
    "Ten times the rows": (100_000, (5, 4), 3),
    "Ten times the fine labels": (10_000, (5, 40), 3),
    "20 classes of 50 labels, 4 a set": (10_000, (20, 50), 4),
}
ONE_THREAD = ours("crfrank, one thread", n_jobs=1)


def growth(settings: Settings) -> Iterator[Table]:
    rows, base = [], None
    for name, shape in SHAPES.items():
        problem = hold_out(name, sparse_rows(*shape, features=5_000))
        result = run_trial(CRF, problem)
        fit = partial(estimator(problem).fit, problem.x, problem.labels)
        megabytes = isolated(partial(peak_megabytes, fit))
        base = base or (result.fit, megabytes)
        sizes = [*problem.indicator.shape, result.fit, round(megabytes), result.accuracy]
        rows.append([name, *sizes, Ratio(result.fit / base[0]), Ratio(megabytes / base[1])])
    yield Table(
        "Growth of one fit",
        ["Data", "Rows", "Labels", "Seconds", "MB", "Dice / equal", "Time to base", "Memory"],
        rows,
        "The last row allows some 40 billion sets.",
    )


def threads(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(("tmc2007-500", "goemotions", "dense-768", "million-rows")):
        one, every = trial(ONE_THREAD, name).fit, trial(CRF, name).fit
        rows.append([name, one, every, Ratio(one / every)])
    headers = ["Set", "One thread, s", f"{CORES} threads, s", "Speed-up"]
    yield Table("Threads", headers, rows)
