"""Results go to standard output, as tables or JSON; everything else to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from zipfile import is_zipfile

from typer import Option

from crfrank.cli.help import Panel
from crfrank.errors import InputError
from crfrank.formats.endings import PAGES, PLOTS, format_by_ending
from crfrank.reports.tables import Style, Table, printable
from crfrank.rows.schema import SHEETS
from crfrank.runtime.files import PathName, refuse_overwriting

notes: list[str] = []  # what this run has warned of so far, which its page repeats


def _checked_plot(path: Path | None) -> Path | None:
    if path:
        PLOTS.by_ending(path)
    return path


def _checked_page(path: Path | None) -> Path | None:
    if path:
        PAGES.by_ending(path)
    return path


def check_model_output(path: Path) -> None:
    """`-o a.csv b.csv` has left out the model's name, and must not replace `a.csv`."""
    format = format_by_ending(path) or path.suffix[1:].lower()
    # People also call a model .crf or .svm, so such a file is judged by what it holds.
    holds_other = path.is_file() and path.stat().st_size and not is_zipfile(path)
    if format in (*SHEETS, "parquet", "arff") or (holds_other and format not in ("", "model")):
        raise InputError("-o names the model to write, and this is another kind of file", path)


OutputFile = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="The file to write.  [default: standard output]"),
]
PlotFile = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_checked_plot, help="Draw a chart: .svg, .png or .pdf."),
    Panel.OUTPUT,
]
ReportFile = Annotated[
    Path | None,
    Option(
        metavar="FILE.html", callback=_checked_page, help="Write a page with charts and mistakes."
    ),
    Panel.OUTPUT,
]


@dataclass(frozen=True)
class Printing:
    """The options of a command that prints tables."""

    panel = Panel.OUTPUT

    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False
    tables: Annotated[Style, Option(help="How tables are written.")] = "text"

    def show(self, document: Any, tables: Iterable[Table]) -> None:
        if self.json:
            print(json.dumps(document, ensure_ascii=False))
        else:
            print_tables(tables, self.tables)


def print_tables(tables: Iterable[Table], style: Style = "text") -> None:
    print("\n\n".join(table.render(style) for table in tables))


def tell(message: str) -> None:
    """One line on standard error."""
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K")  # a progress bar may be on this line
    print(printable(message), file=sys.stderr)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[PathName | None]) -> None:
    """Refuse now the files that could not be written after the work, or only at a loss."""
    inputs, targets = list(inputs), set()
    for output in filter(None, outputs):
        refuse_overwriting(output, inputs)
        if output.is_dir():
            raise InputError("this is a folder; give the name of a file", output)
        if output.exists() and not output.is_file():  # a pipe or a device
            continue
        target = output.resolve()
        if target in targets:
            raise InputError("two outputs would go to this file", output)
        targets.add(target)
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder", output)
        if not all(os.access(path, os.W_OK) for path in (folder, target) if path.exists()):
            raise InputError("no permission to write here", output)
