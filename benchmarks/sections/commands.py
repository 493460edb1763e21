"""Commands as whole processes, from start to exit."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import generated
from benchmarks.measure import Ratio, Seconds, timed
from benchmarks.problems import load_texts
from benchmarks.sections import Settings
from crfrank import CRFRanker
from crfrank.reports.tables import Table

CRFRANK = ("-m", "crfrank")
OWN_ANSWER = """
import sys, crfrank
print(crfrank.load_for_prediction(sys.argv[1]).predict(list(open(sys.argv[2], encoding="utf-8"))))
"""
PEER_ANSWER = """
import sys, joblib
sys.modules["pandas"] = None  # as in an image without it: scikit-learn imports it if it can
print(joblib.load(sys.argv[1]).predict(list(open(sys.argv[2], encoding="utf-8"))))
"""


def deployment(settings: Settings) -> Iterator[Table]:
    folder, problem = Path(mkdtemp()), load_texts("goemotions")
    model, pickle, text = folder / "model", folder / "pickle", folder / "text.txt"
    CRFRanker().fit(problem.x, problem.labels).save(model)
    pipeline = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LinearSVC()))
    joblib.dump(pipeline.fit(problem.x, problem.indicator), pickle)
    text.write_text(f"{problem.test_x[0]}\n", "utf-8")
    cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    compiling = _seconds(*CRFRANK, "compile", model, **cache)
    own, peer = ("-c", OWN_ANSWER, model, text), ("-c", PEER_ANSWER, pickle, text)
    theirs = _seconds(*peer, repeats=5)
    times = {
        "Python": _seconds(*own, repeats=5, **cache),
        "Python, on another processor": _seconds(
            *own, repeats=5, **cache, NUMBA_CPU_NAME="generic"
        ),
        "crfrank predict": _seconds(*CRFRANK, "predict", model, text, repeats=5, **cache),
        "Python, not compiled ahead": _seconds(*own, NUMBA_CACHE_DIR=str(folder / "empty")),
    }
    yield Table(
        "A new process that loads a model of GoEmotions, answers for one text, and ends",
        ["Process", "Seconds", "Speed-up"],
        [[name, seconds, Ratio(theirs / seconds)] for name, seconds in times.items()],
        f"Against {theirs:} s for scikit-learn's tf-idf and SVMs, without pandas. "
        f"Compiling ahead for this model takes {compiling:} s.",
    )


def csv(settings: Settings) -> Iterator[Table]:
    folder, texts = Path(mkdtemp()), generated.tagged_texts()
    rows, model = folder / "rows.csv", folder / "model"
    generated.write_csv(texts, rows)
    lines = [("train", rows, "-o", model), ("evaluate", model, rows)]
    yield Table(
        f"A CSV file of {len(texts):,} texts with 500 tags, {rows.stat().st_size / 1e6:.0f} MB",
        ["Command", "Seconds"],
        [[line[0], _seconds(*CRFRANK, *line)] for line in lines],
    )


def _seconds(*arguments: object, repeats: int = 1, **variables: str) -> Seconds:
    """The fastest of `repeats` runs of Python. As after an install, it may keep its bytecode."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    command = [sys.executable, *map(str, arguments)]

    def run() -> None:
        done = subprocess.run(command, capture_output=True, env=environment)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed: {done.stderr.decode()}")

    return Seconds(timed(run, float("inf"), repeats)[0])
