"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import sys
import tempfile
import traceback
import warnings
from time import perf_counter

from benchmarks.manual import write_block
from benchmarks.problems import LARGE, MATRICES, TEXTS
from benchmarks.sections import (
    Settings,
    abstaining,
    annotation,
    cluster,
    commands,
    few_rows,
    fitting,
    known_labels,
    machine,
    nonlinear,
    operating_points,
    prediction,
    quality,
    reading,
    texts,
)
from crfrank.errors import InputError, Notice

# What matters most comes first, and sections that share measurements follow each other.
USUAL = (
    machine.machine,
    few_rows.few,
    few_rows.typos,
    few_rows.names,
    texts.texts,
    fitting.fit,
    prediction.predict,
    quality.tune,
    quality.forest,
    quality.calibration,
    quality.defaults,
    fitting.large,
    texts.labels,
    fitting.others,
    commands.csv,
    commands.deployment,
    prediction.answers,
    prediction.rules,
    nonlinear.hierarchies,
    nonlinear.trees,
    known_labels.unknown,
    known_labels.revealed,
    operating_points.precision,
    operating_points.audit,
    operating_points.macro,
    abstaining.foreign,
    abstaining.risk,
)
ON_REQUEST = (reading.reading, cluster.cluster, annotation.annotation, annotation.latency)
SECTIONS = {section.__name__: section for section in USUAL + ON_REQUEST}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of: {', '.join(SECTIONS)}")
    add(
        "--sets",
        nargs="+",
        default=(),
        choices=dict.fromkeys(MATRICES + TEXTS + LARGE),
        help="in place of the usual",
    )
    add("--cap", type=float, default=12, help="seconds for a slow peer on one set (default: 12)")
    add("--tables", default="markdown", choices=("markdown", "text"))
    add("--write", action="store_true", help="also put each section's tables into docs/")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section named {', '.join(unknown)}")
    return arguments


def run_section(name: str, arguments: argparse.Namespace) -> None:
    tables = list(SECTIONS[name](Settings(arguments.sets, arguments.cap)))
    print(*(table.render(arguments.tables) for table in tables), "", sep="\n\n", flush=True)
    if arguments.write:
        write_block(name, "\n\n".join(table.render("markdown") for table in tables))


def main() -> None:
    arguments, failed, start = parse_arguments(), [], perf_counter()
    warnings.simplefilter("ignore", Notice)
    with tempfile.TemporaryDirectory() as scratch:
        tempfile.tempdir = scratch  # so that the files of stopped peers go too
        for name in arguments.sections or [section.__name__ for section in USUAL]:
            print(f"{name}, at {perf_counter() - start:.0f} s", file=sys.stderr)
            try:
                run_section(name, arguments)
            except InputError as error:
                sys.exit(f"error: {error}")
            except Exception:  # one broken peer must not cost the rest of a long run
                traceback.print_exc()
                failed.append(name)
    print(f"done in {perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
