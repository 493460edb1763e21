"""From raw texts to a model, with every library at its true defaults."""

from collections.abc import Iterator

from benchmarks.contenders import (
    DEFAULT_CRF,
    FASTTEXT,
    LABEL_TREE,
    LIBMULTILABEL,
    NAPKINXC,
    after_tf_idf,
)
from benchmarks.measure import Ratio, mean_ratio
from benchmarks.problems import TEXTS, load_texts
from benchmarks.sections import Settings
from benchmarks.trials import run_trial
from crfrank.reports.tables import Table

HEADERS = ["Set", "Library", "Seconds", "Dice / equal", "Memory, MB", "crfrank's speed-up"]


def texts(settings: Settings) -> Iterator[Table]:
    rows, speed_ups = [], []
    for name in settings.among(TEXTS):
        problem = load_texts(name)
        own = run_trial(DEFAULT_CRF, problem)
        size = f"{name}: {len(problem.labels):,} rows, {problem.indicator.shape[1]:,} labels"
        rows.append([size, "crfrank", own.fit, own.accuracy, own.megabytes, None])
        ratios = []
        for peer in (after_tf_idf(NAPKINXC), after_tf_idf(LIBMULTILABEL), FASTTEXT):
            result = run_trial(peer, problem, settings.cap)
            ratios.append(Ratio((result.fit if result else settings.cap) / own.fit))
            figures = [result.fit, result.accuracy, result.megabytes] if result else ["stopped"]
            rows.append(["", peer.name, *[*figures, None, None][:3], ratios[-1]])
        speed_ups.append(min(ratios))
    yield Table(
        "From texts to a model",
        HEADERS,
        rows,
        f"Against the fastest peer of each set: geometric mean {mean_ratio(speed_ups):}, worst set "
        f"{min(speed_ups):}. A peer is stopped after {settings.cap:g} s.",
    )


def labels(settings: Settings) -> Iterator[Table]:
    problem = load_texts("30000-tags")
    size = f"{len(problem.labels):,} rows, {problem.indicator.shape[1]:,} labels"
    own, tree = (run_trial(each, problem) for each in (DEFAULT_CRF, after_tf_idf(LABEL_TREE)))
    rows = [
        [size, "crfrank", own.fit, own.accuracy, own.megabytes, None],
        ["", LABEL_TREE.name, tree.fit, tree.accuracy, tree.megabytes, Ratio(tree.fit / own.fit)],
    ]
    yield Table("Generated texts with very many labels", HEADERS, rows)
