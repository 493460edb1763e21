"""Table 1 of Bourgonje and Stede (2018) and their further experiments, beside crfrank's figures."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.manual import write_block
from crfrank.corpora.locate import locate
from crfrank.errors import InputError
from crfrank.reports.tables import Table

FOREST = "--learner random-forest --features"
PROJECTED = "projected.csv"
# The options of `connectives cv pcc`, with the paper's precision, recall and F1.
TABLE_1 = {
    "majority vote": ("--learner majority", 73.76, 87.32, 79.60),
    "base features, gold trees": (f"{FOREST} base --gold-trees", 86.44, 85.13, 85.76),
    "base features": (f"{FOREST} base", 78.88, 85.16, 81.90),
    "base features, projected data": (f"{FOREST} base --extra {PROJECTED}", 74.23, 59.54, 65.96),
    "extended features": (f"{FOREST} extended", 82.16, 85.69, 83.89),
}
FURTHER = {
    "extended, no prepositions": (f"{FOREST} extended --no-prepositions", None, None, 85.99),
    "extended, a forest per group": (f"{FOREST} extended --per-group", None, None, None),
    "BIO tagger": ("--learner bio", None, None, None),
    "CRF, extended features": ("--features extended", None, None, None),
    "CRF, no parser": ("--parser none", None, None, None),
    "CRF, gold trees": ("--gold-trees", None, None, None),
    "CRF (the default)": ("", None, None, None),
}


def connectives(folder: str, *arguments: str | Path) -> str:
    print("crfrank connectives", *arguments, file=sys.stderr)
    command = [sys.executable, "-m", "crfrank", "connectives", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def project(folder: str) -> None:
    """English and German PUD stand in for the paper's Europarl."""
    english, german = (next(locate("ud").rglob(f"{code}_pud*.conllu")) for code in ("en", "de"))
    connectives(folder, "train", "gum:train", "--no-senses", "-o", "english")
    connectives(folder, "project", "english", english.resolve(), german.resolve(), "-o", PROJECTED)


def row(folder: str, name: str, options: str, *paper: float | None) -> list[Any]:
    scores = json.loads(connectives(folder, "cv", "pcc", "--no-senses", "--json", *options.split()))
    ours = [scores["candidates"][measure] for measure in ("precision", "recall", "f1")]
    figures = [*paper, *(100 * share for share in (*ours, scores["identification"]["f1"]))]
    return [name, options, *("" if figure is None else f"{figure:.2f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make identification", description=__doc__)
    parser.add_argument("--write", action="store_true", help="also put the table into docs/")
    write = parser.parse_args().write
    with tempfile.TemporaryDirectory() as folder:
        project(folder)
        rows = [row(folder, name, *setup) for name, setup in (TABLE_1 | FURTHER).items()]
    headers = ["", "options", "paper P", "paper R", "paper F1", "P", "R", "F1", "F1, all"]
    table = Table("", headers, rows).render("markdown")
    print(table)
    if write:
        write_block("identification", table)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
