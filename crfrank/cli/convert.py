"""The command that writes instances in another format."""

from typing import Annotated

from typer import Option

from crfrank.cli.learner import Data
from crfrank.cli.output import OutputFile, check_outputs
from crfrank.cli.reading import Reading
from crfrank.cli.registry import command
from crfrank.formats.endings import DATASETS, DatasetFormat


@command(
    "crfrank convert tickets.csv",
    "crfrank convert tickets.csv -o tickets.parquet",
    main=["labels", "text"],
)
def convert(
    data: Data,
    *,
    output: OutputFile = None,
    to: Annotated[
        DatasetFormat | None,
        Option(help="What to write.  [default: by the output's ending, else jsonl]"),
    ] = None,
    paths: Annotated[
        bool, Option("--paths", help="Write each label as its whole path in the hierarchy.")
    ] = False,
    reading: Reading,
) -> None:
    """Write instances in another format, or see how a file is read."""
    from crfrank.formats.write import write_dataset

    check_outputs([output], reading.inputs(data))
    written = DATASETS.choose(output, to)  # refuses a bad ending before the work
    write_dataset(reading.dataset(data, labels_optional=True), output, written, paths=paths)
