"""CRFsuite's items: `label<TAB>name<TAB>name:2.5`."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import IO

import numpy as np

from crfrank.errors import InputError
from crfrank.formats import bulk
from crfrank.formats.output import (
    Number,
    entries,
    has_own_ids,
    label_names,
    refuse_matches,
    refuse_text,
    warn_of_loss,
)
from crfrank.formats.text import LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import sparse_rows
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables.table import CellTable, feature_table

_ESCAPE = re.compile(r"\\([:\\])")


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    """Blank lines end sequences, which become groups."""
    mark = "|" if options.tag_separator is None else options.tag_separator
    sequence, previous = 0, -1
    for block in lines.blocks():
        labels, groups, features = [], [], []
        numbers, texts = block.filled()
        for number, line in zip(numbers, texts, strict=True):
            sequence, previous = sequence + (number > previous + 1), number
            label, _, rest = line.partition("\t")
            labels.append(tuple(label.split(mark)) if mark else (label,))
            groups.append(str(sequence))
            features.append(rest.rstrip(" "))
        if features:
            values, indexes, ends, names = bulk.weighted_names(features)
            if np.isinf(values).any():
                row = np.searchsorted(ends, np.isinf(values).argmax(), "right") - 1
                raise InputError("a weight is infinite", lines.name, numbers[row])
            names = [_ESCAPE.sub(r"\1", name) if "\\" in name else name for name in names]
            instances = Instances(sparse_rows(values, indexes, ends, len(names)), names)
            yield feature_table(lines.name, "crfsuite", numbers, instances, labels, groups)


def write(data: Dataset, stream: IO[str]) -> None:
    refuse_text(data, "CRFsuite")
    names = data.instances.names or ()
    refuse_matches(r"[|\t\n\r]", label_names(data), "CRFsuite", "label")
    refuse_matches(r"[\t\n\r]|^$", names, "CRFsuite", "feature")
    if data.groups and sum(1 for _ in groupby(data.groups)) > len(set(data.groups)):
        warn_of_loss("CRFsuite", "a group whose rows lie apart: each run becomes one")
    if has_own_ids(data):
        warn_of_loss("CRFsuite", "ids")
    escaped = [re.sub(r"[:\\]", r"\\\g<0>", name) for name in names]

    def item(name: str, value: Number) -> str:
        is_bare = value == 1 and not name[-1].isspace()
        return name if is_bare else f"{name}:{'nan' if value is None else value}"

    for row, (columns, values) in enumerate(entries(data.instances.values)):
        if row and data.groups and data.groups[row] != data.groups[row - 1]:
            stream.write("\n")
        tags = "|".join(data.labels[row] if data.labels else ()) or "|"
        items = map(item, map(escaped.__getitem__, columns), values)
        stream.write("\t".join([tags, *items]) + "\n")
