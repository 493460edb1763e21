"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import sys
import tempfile
import warnings
from time import perf_counter

from benchmarks.manual import write_block
from benchmarks.problems import FURTHER, STANDARD
from benchmarks.sections import Settings, fitting, prediction, quality
from crfrank.errors import InputError, Notice

USUAL = (
    fitting.fit,
    quality.tune,
    fitting.crfsuite,
    fitting.greedy,
    prediction.predict,
    quality.calibration,
    quality.delicious,
    fitting.further,
    fitting.others,
)
SECTIONS = {section.__name__: section for section in USUAL}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of: {', '.join(SECTIONS)}")
    add("--sets", nargs="+", default=(), choices=STANDARD + FURTHER, help="in place of the usual")
    add("--cap", type=float, default=12, help="seconds for CRFsuite on one set (default: 12)")
    add("--ours-only", action="store_true", help="no peers in fit, further, tune and delicious")
    add("--tables", default="markdown", choices=("markdown", "text"))
    add("--write", action="store_true", help="also put each section's tables into docs/")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section named {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    settings = Settings(arguments.sets, arguments.cap, arguments.ours_only)
    warnings.simplefilter("ignore", Notice)
    start = perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        tempfile.tempdir = scratch  # so that the files of stopped peers go too
        for name in arguments.sections or [section.__name__ for section in USUAL]:
            print(f"{name}, at {perf_counter() - start:.0f} s", file=sys.stderr)
            tables = list(SECTIONS[name](settings))
            print(*(table.render(arguments.tables) for table in tables), "", sep="\n\n", flush=True)
            if arguments.write:
                write_block(name, "\n\n".join(table.render("markdown") for table in tables))
    print(f"done in {perf_counter() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
