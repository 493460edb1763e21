"""The command that writes instances in another format."""

from typing import Annotated, Literal

from typer import Option

from crfrank.cli.learner import Data
from crfrank.cli.output import OutputFile, check_outputs, tell
from crfrank.cli.reading import Reading


def convert(
    data: Data,
    *,
    output: OutputFile = None,
    to: Annotated[
        Literal["jsonl", "csv", "tsv", "arff", "svmlight", "fasttext", "crfsuite"] | None,
        Option(help="What to write.  [default: by the output's ending, else jsonl]"),
    ] = None,
    paths: Annotated[
        bool, Option("--paths", help="Write each label as its whole path in the hierarchy.")
    ] = False,
    reading: Reading,
) -> None:
    """Write instances in another format, or see how a file is read."""
    from crfrank.formats.writers import output_format, write_dataset
    from crfrank.formats.writers.paths import keeps_its_hierarchy, with_whole_paths

    check_outputs([output], reading.inputs(data))
    written = output_format(output, to)
    dataset = reading.dataset(data, labels_optional=True)
    if dataset.labels is None:
        tell("note: no labels were found; if there are some, name their columns with --labels")
    if paths:
        dataset = with_whole_paths(dataset)
    elif not keeps_its_hierarchy(dataset):
        tell("note: the labels are written as given, without their hierarchy: --paths keeps it")
    write_dataset(dataset, output, written)
