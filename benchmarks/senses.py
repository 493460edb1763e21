"""The labellers' agreement, and the ready taggers' senses on real uses and their speed."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from benchmarks.real_uses import Use, as_documents, read_rows, read_uses, without_uses
from crfrank import Notice, load
from crfrank.corpora.locate import locate
from crfrank.discourse.ready import model_file
from crfrank.discourse.ready.recipes import READY
from crfrank.discourse.text.document import WRITTEN, Relation
from crfrank.reports.tables import Table

# For each word, the senses that are told from the merely temporal one.
QUESTIONS = {
    "während": "Comparison.Contrast",
    "nachdem": "Contingency.Cause",
    "since": "Contingency.Cause",
    "while": "Comparison",
}
_BINS = 5
_DRAWS = 5000
_NOVEL = "DEU052.txt"  # of about the median length

Judged = Sequence[tuple[Use, Relation]]


def agreement() -> Table:
    """Uses that are not among the disputes got the same set twice."""
    disputes = read_rows("disputes.csv")
    disputed = {row["use"] for row in disputes}
    agreed = {
        "written": [row for code in ("de", "en") for row in read_rows(f"{WRITTEN}/{code}.csv")],
        "real": [
            row
            for row in read_rows("real-uses.csv")
            if f"{row['file']}:{row['offset']}" not in disputed
        ],
    }
    rows = []
    for part, same in agreed.items():
        cells = [(row["senses"], row["senses"]) for row in same]
        cells += [(row["first"], row["second"]) for row in disputes if row["part"] == part]
        pairs = [[set(cell.split("; ")) for cell in pair] for pair in cells]
        first, second = (["+".join(sorted(pair[n])) for pair in pairs] for n in (0, 1))
        dice = fmean(2 * len(a & b) / (len(a) + len(b)) for a, b in pairs)
        exact = fmean(a == b for a, b in pairs)
        rows.append([part, len(pairs), exact, dice, cohen_kappa_score(first, second)])
    return Table("Agreement of two labellings", ["", "uses", "exact", "Dice", "kappa"], rows)


def balanced_accuracy(gold: np.ndarray, found: np.ndarray) -> str:
    """With a 95% interval from Jeffreys' prior, which stays wide where all of a few are right."""
    counts = [(int((found[gold == side] == side).sum()), int(sum(gold == side))) for side in (1, 0)]
    random = np.random.default_rng(0)
    draws = sum(random.beta(hits + 0.5, n - hits + 0.5, _DRAWS) for hits, n in counts) / 2
    low, high = np.quantile(draws, [0.025, 0.975])
    shown = ", ".join(f"{hits}/{n}" for hits, n in counts)
    return f"{fmean(hits / n for hits, n in counts):.2f} [{low:.2f}, {high:.2f}] ({shown})"


def calibration_error(right: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean gap between probability and accuracy, in bins of equally many uses."""
    bins = np.array_split(np.argsort(probabilities, kind="stable"), _BINS)
    return sum(abs((right[rows] - probabilities[rows]).sum()) for rows in bins) / len(right)


def real_uses(language: str, half: str) -> list[Table]:
    """Sense models are trained without the senses of any real use, and are given the connective."""
    held_out = [use for use in read_uses() if use.language == language]
    uses = [use for use in held_out if use.half == half and use.senses]
    documents = without_uses(READY[language].documents(), held_out)
    corpus = [document for document in documents if document.source != WRITTEN]
    tested = as_documents(uses, READY[language].choose_parser())
    light = f"{language}-light"
    systems = {f"{READY[light].corpus} alone": (light, corpus), light: (light, documents)}
    systems[language] = language, documents
    forms = [form for form in QUESTIONS if any(use.form == form for use in uses)]
    rows, questions = [], []
    for title, (name, training) in systems.items():
        tagger = READY[name].untrained(training)
        model = tagger.senses.with_default_lexicon(tagger.identifier.lexicon).fit(training)
        tagged = model.predict(tested, top=1)
        judged = [(use, d.relations[0]) for use, d in zip(uses, tagged, strict=True)]
        rows.append([title, *_whole_sets(judged)])
        questions += [[form, title, *_question(judged, form)] for form in forms]
    header = ["", "", "balanced accuracy", "AUC", "on uses with one sense"]
    return [
        Table(f"The half '{half}'", header, sorted(questions, key=lambda row: row[0])),
        Table(
            f"All its {len(uses)} connectives",
            ["", "exact set", "mean probability", "calibration error"],
            rows,
        ),
    ]


def _question(judged: Judged, form: str) -> list[object]:
    def has_sense(senses: Iterable[str]) -> bool:
        return any(sense.startswith(QUESTIONS[form]) for sense in senses)

    own = [(use, relation) for use, relation in judged if use.form == form]
    gold, found = np.array([[has_sense(use.senses), has_sense(r.senses)] for use, r in own]).T
    chances = [sum(p for sense, p in r.marginals.items() if has_sense([sense])) for _, r in own]
    single = np.array([len(use.senses) == 1 for use, _ in own])
    return [
        balanced_accuracy(gold, found),
        f"{roc_auc_score(gold, chances):.2f}",
        balanced_accuracy(gold[single], found[single]) if len(set(gold[single])) == 2 else "",
    ]


def _whole_sets(judged: Judged) -> list[object]:
    right = np.array([set(use.senses) == set(relation.senses) for use, relation in judged])
    probabilities = np.array([relation.sense_probability for _, relation in judged])
    samples = np.random.default_rng(0).integers(len(right), size=(_DRAWS, len(right)))
    errors = [calibration_error(right[rows], probabilities[rows]) for rows in samples]
    low, high = np.quantile(errors, [0.025, 0.975])
    error = f"{calibration_error(right, probabilities):.3f} [{low:.2f}, {high:.2f}]"
    return [float(right.mean()), float(probabilities.mean()), error]


def identification(half: str) -> Table:
    """The real uses outside the training corpora. The light taggers identify as the others do."""
    rows = []
    for language in ("de", "en"):
        uses = [u for u in read_uses() if (u.language, u.half) == (language, half)]
        uses = [use for use in uses if use.file.startswith(("eltec/", "ud/"))]
        documents = as_documents(uses, READY[language].choose_parser())
        found = [
            any(d.relations[0].connective[0] in relation.connective for relation in t.relations)
            for d, t in zip(documents, load(f"{language}-light").tag(documents), strict=True)
        ]
        connectives = [is_found for use, is_found in zip(uses, found, strict=True) if use.senses]
        rows.append([language, sum(connectives), len(connectives)])
    return Table("Real connectives that are found", ["", "found", "of"], rows)


def speed() -> Table:
    """The whole command on one novel, with the taggers trained and nothing else in the cache."""
    novel, rows = locate("eltec") / _NOVEL, []
    for name in ("de-light", "de"):
        command = [sys.executable, "-m", "crfrank", "connectives", "tag", model_file(name)]
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"CRFRANK_CACHE": folder}
            run = partial(subprocess.run, env=environment, stdout=subprocess.DEVNULL, check=True)
            # The encoder's fingerprint is computed once on a machine, so it is not timed.
            run([*command, "-"], input="Sie las, während er kochte.".encode())
            start = time.perf_counter()
            run([*command, novel])
            rows.append([name, time.perf_counter() - start])
    words = len(novel.read_text(encoding="utf-8").split())
    return Table(f"Tagging {_NOVEL}, {words:,} words", ["", "seconds"], rows)


def main() -> None:
    parts = ["agreement", "de", "en", "identification", "speed"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.senses", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--half", choices=["choose", "report"], default="report")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    tables = {
        "agreement": lambda: [agreement()],
        "de": lambda: real_uses("de", arguments.half),
        "en": lambda: real_uses("en", arguments.half),
        "identification": lambda: [identification(arguments.half)],
        "speed": lambda: [speed()],
    }
    for part in arguments.only:
        for table in tables[part]():
            print(table.render("markdown"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
