"""From raw texts to a model, with every library at its true defaults."""

from collections.abc import Iterator
from itertools import repeat

from benchmarks.character_svm import CHARACTER_SVM
from benchmarks.contenders import (
    CRF,
    FASTTEXT,
    LABEL_TREE,
    LIBMULTILABEL,
    NAPKINXC,
    after_tf_idf,
)
from benchmarks.measure import Ratio, Seconds, mean_ratio
from benchmarks.problems import TEXTS, load_texts
from benchmarks.sections import Settings
from benchmarks.trials import run_trial
from crfrank.reports.tables import Table

WORD_PEERS = after_tf_idf(NAPKINXC), after_tf_idf(LIBMULTILABEL)
PEERS = (*WORD_PEERS, FASTTEXT, CHARACTER_SVM)
_PATIENCE = 4  # times the cap, for the SVM on characters


def texts(settings: Settings) -> Iterator[Table]:
    times, scores = [], []
    for name in settings.among(TEXTS):
        problem = load_texts(name)
        caps = [settings.cap * (_PATIENCE if peer is CHARACTER_SVM else 1) for peer in PEERS]
        own, results = run_trial(CRF, problem), list(map(run_trial, PEERS, repeat(problem), caps))
        seconds = [
            each.fit if each else Seconds(cap) for each, cap in zip(results, caps, strict=True)
        ]
        size = f"{name}: {len(problem.labels):,} rows, {problem.indicator.shape[1]:,} labels"
        ratios = Ratio(min(seconds[: len(WORD_PEERS)]) / own.fit), Ratio(seconds[-1] / own.fit)
        times.append([size, own.fit, *seconds, *ratios])
        accuracies = (each.accuracy if each else "stopped" for each in (own, *results))
        scores.append([name, *accuracies, own.megabytes, results[0] and results[0].megabytes])
    names = [each.name for each in (CRF, *PEERS)]
    on_words, on_characters = ([row[at] for row in times] for at in (-2, -1))
    yield Table(
        "From texts to a model, in seconds",
        ["Set", *names, "Speed-up: on words", "on characters"],
        times,
        f"Against the faster SVM on words: geometric mean {mean_ratio(on_words):}, worst set "
        f"{min(on_words):}. Against that on words and characters: {mean_ratio(on_characters):}.",
    )
    yield Table("Dice / equal, and memory", ["Set", *names, "MB: crfrank", "napkinXC"], scores)


def labels(settings: Settings) -> Iterator[Table]:
    problem = load_texts("30000-tags")
    size = f"{len(problem.labels):,} rows, {problem.indicator.shape[1]:,} labels"
    own, tree = (run_trial(each, problem) for each in (CRF, after_tf_idf(LABEL_TREE)))
    rows = [
        [size, "crfrank", own.fit, own.accuracy, own.megabytes, None],
        ["", LABEL_TREE.name, tree.fit, tree.accuracy, tree.megabytes, Ratio(tree.fit / own.fit)],
    ]
    headers = ["Set", "Library", "Seconds", "Dice / equal", "Memory, MB", "crfrank's speed-up"]
    yield Table("Generated texts with very many labels", headers, rows)
