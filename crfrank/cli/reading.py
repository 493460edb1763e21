"""The options of every command that reads instance files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crfrank.cli.output import tell
from crfrank.formats.options import Format, ReadOptions
from crfrank.runtime.files import PathName

if TYPE_CHECKING:
    from crfrank.models.base import Ranker
    from crfrank.rows.dataset import Dataset

Columns = list[str] | None


def _column(summary: str) -> Any:
    return Option(metavar="COLUMN", help=summary)


def _columns(summary: str) -> Any:
    return Option(metavar="COLUMNS", help=summary)


@dataclass(frozen=True)
class Reading:
    format: Annotated[
        Format | None, Option(metavar="NAME", help="The file's format, if it is not recognised.")
    ] = None
    labels: Annotated[
        Columns, _columns("A column of tags, or 0/1 columns: a,b,c or first..last or 'tag_*'.")
    ] = None
    text: Annotated[Columns, _columns("Columns of text.")] = None
    id: Annotated[str | None, _column("The column that names each row.")] = None
    group: Annotated[str | None, _column("Rows that agree here stay in one fold.")] = None
    ignore: Annotated[Columns, _columns("Columns or features to leave out.")] = None
    numeric: Annotated[Columns, _columns("Columns of numbers.")] = None
    categorical: Annotated[Columns, _columns("Columns whose values are categories.")] = None
    tag_separator: Annotated[
        str | None, Option(metavar="MARK", help="Between the tags in a cell, or 'none'.")
    ] = None
    path_separator: Annotated[
        str | None,
        Option(
            "--path-separator",
            "--separator",
            metavar="MARK",
            help="Between the steps of a label's path, or 'none' for flat labels.",
        ),
    ] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    keep_case: Annotated[
        bool, Option("--keep-case", help="Keep labels and categories apart that differ in case.")
    ] = False
    taxonomy: Annotated[
        Path | None, Option(metavar="FILE", help="A hierarchy in which to place the labels.")
    ] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The text encoding.")] = "utf-8"

    def options(self, like: Mapping[str, Any] | None = None) -> ReadOptions:
        """With `like`, a training set's `reading`, the options for a file to test or predict on."""
        given = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in asdict(self).items()
            if value is not None
        }
        none = {
            name: "" for name in ("tag_separator", "path_separator") if given.get(name) == "none"
        }
        options = ReadOptions(**given | none)  # type: ignore[arg-type]
        return options if like is None else options.like(like)

    def dataset(
        self,
        source: PathName,
        like: Mapping[str, Any] | None = None,
        *,
        labels_optional: bool = False,
    ) -> "Dataset":
        from crfrank.formats.read import read_dataset

        options = self.options(like)
        dataset = read_dataset(
            source, replace(options, labels_optional=True) if labels_optional else options
        )
        tell_roles(dataset)
        return dataset

    def dataset_for(self, model: "Ranker", source: PathName) -> "Dataset":
        """Rows for a fitted model, read as its training file was. They need not have labels."""
        from crfrank.formats.model_input import check_usable

        dataset = self.dataset(source, _training_record(model))
        check_usable(model, dataset)
        return dataset

    def batches_for(self, model: "Ranker", source: PathName) -> Iterator["Dataset"]:
        """The rows of `dataset_for`, a few megabytes at a time."""
        from crfrank.formats.model_input import usable_batches
        from crfrank.formats.read import read_batches

        batches = read_batches(source, self.options(_training_record(model)))
        first = next(batches)
        tell_roles(first)
        return usable_batches(model, chain([first], batches))

    def inputs(self, *sources: PathName | None) -> list[PathName]:
        """The files that reading these sources opens, and that no output may replace."""
        from crfrank.formats.read import input_files

        return [
            file for source in sources if source for file in input_files(source, self.options())
        ]


def _training_record(model: "Ranker") -> Mapping[str, Any]:
    """A model that was fitted in Python has no record of a file, only its labels and columns."""
    from crfrank.formats.roles import MARK
    from crfrank.models.linear_ranker import LinearRanker

    if reading := model.metadata_.get("reading"):
        return reading
    labels = list(model.label_names_)
    roles = model.frame_roles() if isinstance(model, LinearRanker) else {}
    if not roles:
        return {"labels": labels}
    roles |= {label: MARK for label in labels if label not in roles}  # should they be columns
    return {"labels": labels, "format": "csv", "roles": roles}


def tell_roles(dataset: "Dataset") -> None:
    from crfrank.formats.roles import listing

    columns = defaultdict(list)
    for name, role in dataset.reading["roles"].items():
        columns[role].append(name)
    if columns and all(names == [role] for role, names in columns.items()):
        return  # the names say it all
    tell(f"{dataset.source}, read as {dataset.reading['format']}{':' if columns else ''}")
    most_names = 20 if len(dataset.reading["roles"]) <= 40 else 4
    for role, names in columns.items():
        tell(f"  {role + ':':<13}{listing(names, most_names)}")
