"""The time of each public method, on a small set and a large one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import crfrank
from benchmarks.contenders import estimator
from benchmarks.measure import Seconds, isolated, timed_when_compiled
from benchmarks.problems import Problem, load
from benchmarks.sections import Settings
from benchmarks.trials import load_kernels
from crfrank.reports.tables import Table


def methods(settings: Settings) -> Iterator[Table]:
    load_kernels()
    problems = [load(name) for name in settings.among(("emotions", "enron", "goemotions"))]
    columns = [isolated(partial(_time_methods, problem)) for problem in problems]
    yield Table(
        "Methods, in milliseconds",
        ["Method", *(f"{p.name}, {len(p.test_labels):,} test rows" for p in problems)],
        [[call, *(Seconds(1000 * times[call]) for times in columns)] for call in columns[0]],
    )


def _time_methods(problem: Problem) -> dict[str, float]:
    model, one_vs_all = estimator(problem), estimator(problem, "OneVsAll", tune=None)
    x, path = problem.test_x, Path(mkdtemp()) / "model"
    calls = {
        "fit": lambda: model.fit(problem.x, problem.labels),
        "predict": lambda: model.predict(x),
        "predict_proba": lambda: model.predict_proba(x),
        "predict_rows": lambda: model.predict_rows(x),
        "rank, k=5": lambda: model.rank(x, 5),
        "score": lambda: model.score(x, problem.test_labels),
        "explain, 100 rows": lambda: model.explain(x[:100]),
        "weight_table": model.weight_table,
        "save": lambda: model.save(path),
        "load": lambda: crfrank.load(path),
        'predict, decode="dice"': lambda: model.set_params(decode="dice").predict(x),
        "OneVsAll.fit, untuned": lambda: one_vs_all.fit(problem.x, problem.labels),
        "OneVsAll.predict": lambda: one_vs_all.predict(x),
    }
    return {name: timed_when_compiled(call, 0.2)[0] for name, call in calls.items()}
