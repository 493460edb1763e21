"""The time to predict, in batches and one row at a time, and to train under rules."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from benchmarks.contenders import CRF, SCIKIT_LEARN, estimator, fasttext_line, prepare_fasttext
from benchmarks.measure import Ratio, Seconds, mean_ratio, timed_when_compiled
from benchmarks.problems import STANDARD, TEXTS, Problem, load, load_texts
from benchmarks.sections import Settings
from benchmarks.trials import trial
from crfrank import CRFRanker
from crfrank.reports.tables import Table

SINGLE_TEXTS = 100


def predict(settings: Settings) -> Iterator[Table]:
    def compare(own: float, peer: float) -> list[float]:
        return [Seconds(1000 * own), Seconds(1000 * peer), Ratio(peer / own)]

    rows = []
    for name in settings.among(STANDARD):
        own, peer = trial(CRF, name), trial(SCIKIT_LEARN, name)
        rows.append([name, *compare(own.batch, peer.batch), *compare(own.single, peer.single)])
    batch, single = (mean_ratio(row[column] for row in rows) for column in (3, 6))
    yield Table(
        "Prediction in milliseconds, against scikit-learn's one-vs-rest",
        [
            "Set",
            *("All test rows: crfrank", "scikit-learn", "Speed-up"),
            *("One row: crfrank", "scikit-learn", "Speed-up"),
        ],
        rows,
        f"Geometric means: {batch:} for a batch, {single:} for one row.",
    )


def answers(settings: Settings) -> Iterator[Table]:
    batches, singles = [], []
    for name in settings.among(TEXTS):
        problem = load_texts(name)
        texts, lines = problem.test_x, list(map(fasttext_line, problem.test_x))
        peer, model = prepare_fasttext(problem)(), _default_fit(problem)
        own, theirs = (_milliseconds(predict, [texts]) for predict in (model.predict, peer))
        prepared = _milliseconds(peer.of_lines, [lines])
        alone = _milliseconds(model.set_params(n_jobs=1).predict, [texts])
        ratios = Ratio(theirs / own), Ratio(theirs / alone), Ratio(prepared / own)
        batches.append([f"{name}: {len(texts):,} texts", own, theirs, *ratios])
        requests = [[text] for text in texts[:SINGLE_TEXTS]]
        methods = peer, model.predict, model.predict_rows, model.rank, model.explain
        times = [_milliseconds(method, requests) for method in methods]
        singles.append([name, *times, Ratio(times[-1] / times[1])])
    yield Table(
        "From texts to predictions in a batch, in milliseconds",
        ["Set", "crfrank", "fastText", "Speed-up", "On one thread", "If its text is prepared"],
        batches,
        f"Geometric mean: {mean_ratio(row[3] for row in batches):}. fastText predicts on one "
        "thread. The last column does not count the regular expression that cuts its words.",
    )
    yield Table(
        "One text, in milliseconds",
        ["Set", "fastText", "predict", "predict_rows", "rank", "explain", "explain to predict"],
        singles,
        f"Means over the first {SINGLE_TEXTS} test texts.",
    )


def rules(settings: Settings) -> Iterator[Table]:
    rows, counts = [], (0, 100, 200, 1000)
    for name in settings.among(("enron", "bibtex", "cooking", "reuters")):
        problem = load_texts(name) if name in TEXTS else load(name)
        pairs, cells = _pairs_never_seen(problem), []
        for count in counts:
            fit = partial(_default_fit, problem, never=pairs[:count])
            seconds, model = timed_when_compiled(fit, 0.3)
            cells.append((seconds, "open" if model.forest_.is_open else "seen"))
        ratios = (f"{Ratio(seconds / cells[0][0]):}, {kind}" for seconds, kind in cells[1:])
        rows.append([name, Seconds(cells[0][0]), *ratios])
    yield Table(
        "Training with rules against pairs: the time to that without, and the combinations",
        ["Set", "Seconds without", *(f"{count:,} rules" for count in counts[1:])],
        rows,
        "The rules are random pairs of classes that no training row has.",
    )


def _default_fit(problem: Problem, **options: Any) -> CRFRanker:
    return estimator(problem, **options).fit(problem.x, problem.labels)


def _pairs_never_seen(problem: Problem) -> list[tuple[str, str]]:
    sets = set(map(problem.taxonomy.classes, problem.labels))
    seen = {pair for classes in sets for pair in combinations(classes, 2)}
    pairs = [pair for pair in combinations(sorted(set().union(*sets)), 2) if pair not in seen]
    return [pairs[at] for at in np.random.default_rng(0).permutation(len(pairs))]


def _milliseconds(method: Callable[[Any], Any], requests: list[Any]) -> Seconds:
    """Of one request, on average."""
    seconds, _ = timed_when_compiled(lambda: list(map(method, requests)), 0.5)
    return Seconds(1000 * seconds / len(requests))
