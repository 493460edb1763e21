"""Writing a dataset so that it is read back as the same rows.

What a format cannot hold is an error if a model would learn from it, and a notice otherwise.
"""

import warnings
from dataclasses import replace

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import Taxonomy
from crfrank.formats.endings import DATASETS, DatasetFormat
from crfrank.formats.output import label_names
from crfrank.formats.recognise import format_module
from crfrank.formats.text import open_output
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import SHEETS, TABLES
from crfrank.rows.tables.tags import path_separator
from crfrank.runtime.files import PathName


def write_dataset(
    data: Dataset,
    output: PathName | None = None,
    to: DatasetFormat | None = None,
    *,
    paths: bool = False,
) -> None:
    """Write to a file or to standard output, in the format `to` or else that of the file's ending.

    No format declares a hierarchy. `paths` keeps one by writing each label as its whole path.
    """
    to = DATASETS.choose(output, to)
    if data.labels is None:
        message = "no labels were found; if there are some, name their columns with `labels=`"
        if data.schema.format:  # rows that came from no table have no columns to name
            warnings.warn(message, Notice, stacklevel=2)
    elif paths:
        data = _with_whole_paths(data)
    elif not _keeps_hierarchy(data, to):
        message = "the labels are written as given, without their hierarchy: `paths=True` keeps it"
        warnings.warn(message, Notice, stacklevel=2)
    if data.unknown and to not in ("jsonl", *SHEETS):
        raise InputError(f"{to} is not written with unknown labels: write JSON Lines", data.source)
    if to == "parquet":
        format_module(to).write_file(data, output)
        return
    with open_output(output) as stream:
        if to in SHEETS:
            format_module(to).write(data, stream, to)
        else:
            format_module(to).write(data, stream)


def _keeps_hierarchy(data: Dataset, format: str) -> bool:
    """Whether the written labels, read without options, have the paths that they have now."""
    labels = label_names(data)
    separator = data.separator if format in TABLES else path_separator(labels)
    now, plain = Taxonomy(data.separator, data.taxonomy), Taxonomy(separator)
    return all(len(now.path(name)) == 1 or plain.path(name) == now.path(name) for name in labels)


def _with_whole_paths(data: Dataset) -> Dataset:
    path = Taxonomy(data.separator, data.taxonomy).path
    steps = (step for label in label_names(data) for step in path(label))
    separator = " > " if any("." in step or " " in step for step in steps) else "."
    labels = [tuple(separator.join(path(label)) for label in tags) for tags in data.gold]
    unknown = [tuple(separator.join(path(label)) for label in own) for own in data.unknown or ()]
    return replace(data, labels=labels, unknown=unknown or None, separator=separator)
