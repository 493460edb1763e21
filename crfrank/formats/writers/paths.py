"""Carrying a declared hierarchy in the labels themselves, since no written format declares one."""

from dataclasses import replace

from crfrank.forest.taxonomy import LabelPath, Taxonomy
from crfrank.formats.labels import usual_separator
from crfrank.formats.writers.rows import label_names
from crfrank.rows.dataset import Dataset


def keeps_its_hierarchy(data: Dataset) -> bool:
    """Whether the labels alone, read without options, have the paths that they have now."""
    paths = _paths(data)
    plain = Taxonomy(usual_separator(paths))
    return all(len(path) == 1 or plain.path(label) == path for label, path in paths.items())


def with_whole_paths(data: Dataset) -> Dataset:
    paths = _paths(data)
    has_dots = any("." in step or " " in step for path in paths.values() for step in path)
    separator = " > " if has_dots else "."
    labels = data.labels and [
        tuple(separator.join(paths[label]) for label in tags) for tags in data.labels
    ]
    return replace(data, labels=labels, separator=separator, taxonomy=())


def _paths(data: Dataset) -> dict[str, LabelPath]:
    taxonomy = Taxonomy(data.separator, data.taxonomy)
    return {label: taxonomy.path(label) for label in label_names(data)}
