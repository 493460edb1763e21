"""The options of every command that reads instance files."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crfrank.cli.help import Panel
from crfrank.cli.output import tell
from crfrank.rows.schema import FORMATS, Blank, Format, ReadOptions, Unused
from crfrank.runtime.files import PathName

if TYPE_CHECKING:
    from crfrank.models.base import Ranker
    from crfrank.rows.dataset import Dataset

Columns = list[str] | None
UseKnown = Annotated[
    bool,
    Option("--use-known", help="Take the labels in the file as known, and predict the rest."),
    Panel.DECODING,
]


def _column(summary: str) -> Any:
    return Option(metavar="COLUMN", help=summary)


def _columns(summary: str) -> Any:
    return Option(metavar="COLUMNS", help=summary)


@dataclass(frozen=True)
class Reading:
    panel = Panel.COLUMNS

    format: Annotated[
        Format | None,
        Option(metavar="NAME", help=f"One of {', '.join(FORMATS)}.  [default: recognised]"),
        Panel.CELLS,
    ] = None
    header: Annotated[
        bool,
        Option("--header/--no-header", help="Without a header, the columns are called 1, 2, 3..."),
        Panel.CELLS,
    ] = True
    labels: Annotated[
        Columns,
        _columns(
            "The labels: a column of tags, or 0/1 columns as in a,b,c or first..last or 'tag_*'.  "
            "[default: recognised]"
        ),
    ] = None
    levels: Annotated[Columns, _columns("Columns that hold the steps of a label's path.")] = None
    text: Annotated[Columns, _columns("Columns of text.  [default: recognised]")] = None
    id: Annotated[str | None, _column("The column that names each row.")] = None
    group: Annotated[str | None, _column("Rows with the same value here stay in one fold.")] = None
    ignore: Annotated[Columns, _columns("Columns or features to leave out.")] = None
    numeric: Annotated[Columns, _columns("Columns of numbers.")] = None
    categorical: Annotated[Columns, _columns("Columns whose values are categories.")] = None
    lists: Annotated[Columns, _columns("Columns with several categories in a cell.")] = None
    tag_separator: Annotated[
        str | None,
        Option(metavar="MARK", help="Between the tags in a cell, or 'none'."),
        Panel.CELLS,
    ] = None
    path_separator: Annotated[
        str | None,
        Option(
            "--path-separator",
            "--separator",
            metavar="MARK",
            help="Between the steps of a label's path, or 'none' for flat labels.",
        ),
        Panel.CELLS,
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark: . or ,"), Panel.CELLS
    ] = None
    blank: Annotated[
        Blank | None,
        Option(help="A blank label cell is the empty set, or a row to leave out."),
        Panel.CELLS,
    ] = None
    unused: Annotated[
        Unused | None,
        Option(help="A label that one file never uses is absent from its rows, or unknown there."),
        Panel.CELLS,
    ] = None
    keep_case: Annotated[
        bool,
        Option("--keep-case", help="Keep labels and categories apart that differ in case."),
        Panel.CELLS,
    ] = False
    rename: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename or merge labels. Also takes a file of such pairs."),
        Panel.CELLS,
    ] = None
    taxonomy: Annotated[
        Path | None,
        Option(metavar="FILE", help="All labels, with their hierarchy and descriptions."),
        Panel.CELLS,
    ] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The text encoding."), Panel.CELLS] = (
        "utf-8"
    )

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that were given, for `read_dataset`."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {
            n: "" for n in ("tag_separator", "path_separator") if given.get(n) == "none"
        }

    def dataset(self, source: PathName | list[str], **further: Any) -> "Dataset":
        from crfrank.formats.read import read_dataset

        dataset = read_dataset(source, **self.keywords, **further)
        tell_roles(dataset)
        return dataset

    def batches_for(self, model: "Ranker", source: PathName, **further: Any) -> Iterator["Dataset"]:
        from crfrank.formats.read import read_batches

        batches = read_batches(source, like=model, **self.keywords, **further)
        first = next(batches)
        tell_roles(first)
        return chain([first], batches)

    def inputs(self, *sources: PathName | None) -> list[PathName]:
        """The files that reading these sources opens, and that no output may replace."""
        from crfrank.formats.read import input_files

        options = ReadOptions(**self.keywords)
        return [file for source in sources if source for file in input_files(source, options)]


def tell_roles(dataset: "Dataset") -> None:
    from crfrank.reports.roles import role_lines

    for line in role_lines(dataset):
        tell(line)
