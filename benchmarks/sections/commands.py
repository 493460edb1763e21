"""Commands as whole processes, from start to exit."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import generated
from benchmarks.measure import Ratio, Seconds, timed
from benchmarks.problems import TEST_SPLITS, load_texts
from benchmarks.sections import Settings
from crfrank import CRFRanker
from crfrank.corpora.locate import instance_files
from crfrank.formats.examples import example_file
from crfrank.reports.tables import Table

CRFRANK = ("-m", "crfrank")
MINIMAL_SCRIPT = Path(__file__).parents[1] / "minimal_script.py"
ENRON_LABELS = 53
OWN_ANSWER = """
import sys, crfrank
print(crfrank.load_for_prediction(sys.argv[1]).predict(list(open(sys.argv[2], encoding="utf-8"))))
"""
PEER_ANSWER = """
import sys, joblib
sys.modules["pandas"] = None  # as in an image without it: scikit-learn imports it if it can
print(joblib.load(sys.argv[1]).predict(list(open(sys.argv[2], encoding="utf-8"))))
"""


def startup(settings: Settings) -> Iterator[Table]:
    folder, (enron,) = Path(mkdtemp()), instance_files("enron:train")
    train = (*CRFRANK, "train", enron, "-o", folder / "model")
    rivals = {
        "crfrank --help": ((*CRFRANK, "--help"), "import numpy", ("-c", "import numpy")),
        "crfrank train on enron": (
            train,
            "a minimal scikit-learn script",
            (MINIMAL_SCRIPT, enron, ENRON_LABELS, folder / "pickle"),
        ),
        "sweep of 1,000 values on enron": (
            (*CRFRANK, "sweep", "enron", "--steps", 1000),
            "cv",
            (*CRFRANK, "cv", "enron"),
        ),
    }
    rows = []
    for name, (own, rival, theirs) in rivals.items():
        times = [_seconds(*arguments, repeats=3) for arguments in (own, theirs)]
        rows.append([name, times[0], rival, times[1], Ratio(times[0] / times[1])])
    first = _seconds(*train, NUMBA_CACHE_DIR=str(folder / "kernels"))
    yield Table(
        "Whole processes",
        ["Command", "Seconds", "Against", "Seconds", "Time to it"],
        rows,
        f"The first train, which compiles its kernels, takes {first:} s.",
    )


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
        "Python, without `compile`": _seconds(*own, NUMBA_CACHE_DIR=str(folder / "empty")),
    }
    yield Table(
        "A new process that loads a model of GoEmotions, answers for one text, and ends",
        ["Process", "Seconds", "Speed-up"],
        [[name, seconds, Ratio(theirs / seconds)] for name, seconds in times.items()],
        f"Against {theirs:} s for scikit-learn's tf-idf and SVMs, without pandas. "
        f"`crfrank compile` on this model takes {compiling:} s.",
    )


def commands(settings: Settings) -> Iterator[Table]:
    names = settings.among(("emotions", "tmc2007-500"))
    _instance_commands("emotions")  # compiles what is not cached yet
    columns = list(map(_instance_commands, names))
    yield Table(
        "Commands on instances, in seconds",
        ["Command", *names],
        [[command, *(times[command] for times in columns)] for command in columns[0]],
        "Each trains on the training split and is applied to the test split.",
    )
    folder, text = Path(mkdtemp()), example_file("sentences.conllu")
    model = folder / "tagger"
    lines = {
        "demo": ("demo",),
        "connectives train": ("connectives", "train", "examples", "-o", model),
        "connectives tag": ("connectives", "tag", model, text),
        "connectives evaluate": ("connectives", "evaluate", model, "examples"),
        "connectives cv": ("connectives", "cv", "examples"),
        "connectives extract": ("connectives", "extract", "examples", "-o", folder / "x.jsonl"),
        "ablate, on what extract wrote": ("ablate", folder / "x.jsonl"),
        "connectives associations": ("connectives", "associations", text, "-o", folder / "a.tsv"),
    }
    rows = [[name, _seconds(*CRFRANK, *line, cwd=folder)] for name, line in lines.items()]
    yield Table("Commands on the parsed example sentences", ["Command", "Seconds"], rows)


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


@cache
def _instance_commands(name: str) -> dict[str, Seconds]:
    folder, train, test = (
        Path(mkdtemp()),
        f"{name}:train",
        f"{name}:{TEST_SPLITS.get(name, 'test')}",
    )
    model = folder / "model"
    lines = {
        "train": (train, "-o", model),
        "predict": (model, test),
        "evaluate": (model, test),
        "explain": (model, test),
        "inspect": (model,),
        "convert": (train, "-o", folder / "rows.jsonl"),
        **dict.fromkeys(("cv", "sweep", "curve", "benchmark"), (train, "--test", test)),
    }
    return {command: _seconds(*CRFRANK, command, *line) for command, line in lines.items()}


def _seconds(
    *arguments: object, repeats: int = 1, cwd: Path | None = None, **variables: str
) -> Seconds:
    """The fastest of `repeats` runs of Python. As after an install, it may keep its bytecode."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    command = [sys.executable, *map(str, arguments)]

    def run() -> None:
        done = subprocess.run(command, capture_output=True, env=environment, cwd=cwd)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed: {done.stderr.decode()}")

    return Seconds(timed(run, float("inf"), repeats)[0])
