"""SVMlight and LIBSVM: `1,3 qid:2 1:0.5 7:1 # comment`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO

import numpy as np
import orjson
import pyarrow as pa

from crfrank.errors import InputError
from crfrank.formats import bulk
from crfrank.formats.output import (
    entries,
    has_own_ids,
    label_names,
    refuse_text,
    warn_of_loss,
)
from crfrank.formats.text import Line, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import sparse_rows
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables.cells import finite_number
from crfrank.rows.tables.table import CellTable, feature_table
from crfrank.runtime import limits
from crfrank.runtime.strings import quoted

Legend = dict[str, dict[str, str]]  # the names of label numbers and of feature indexes

_NAMING = re.compile(r'# (label|feature) (\d+) (".*")')
_SIZES = re.compile(r"\s*(\d{1,12})\s+\d+\s+\d+\s*")
_SPACED_COMMA = re.compile(r"\s*,\s*")
_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    """A feature is named by its index, and a qid is the group."""
    announced, count, first = None, 0, True
    legend = _legend(lines)
    for block in lines.blocks():
        rows = block.filled_lines()
        if "#" in block.text:
            rows = [
                (number, row) for number, text in rows if (row := text.partition("#")[0]).strip()
            ]
        if rows and first:
            first = False
            if sizes := _SIZES.fullmatch(rows[0][1]):  # the extreme-classification header
                announced, rows = int(sizes[1]), rows[1:]
        if rows:
            count += len(rows)
            yield _table(rows, legend, lines.name)
    if announced is not None and announced != count:
        cause = f"the first line announces {announced:,} rows, but there are {count:,}"
        raise InputError(cause, lines.name)


def _legend(lines: LineReader) -> Legend:
    """Take the opening comments that name numbers, as in `# label 0 "Temporal"`."""
    legend: Legend = {"label": {}, "feature": {}}
    for line in lines:
        if line[1].strip() and not line[1].startswith("#"):
            lines.unread([line])
            break
        if found := _NAMING.fullmatch(line[1].rstrip()):
            with suppress(orjson.JSONDecodeError):  # then it is any other comment
                legend[found[1]][found[2]] = orjson.loads(found[3])
    return legend


def _table(rows: list[Line], legend: Legend, name: str) -> CellTable:
    labels, groups, features = [], [], []
    for number, text in rows:
        colon = text.find(":")
        head = text[:colon] if colon >= 0 else text + " 0"
        tags, key = ("", *head.rsplit(None, 1))[-2:] if head.strip() else ("", "")
        rest = text[colon - len(key) :].rstrip() if colon >= 0 else ""
        group = ""
        if key == "qid":
            group, rest = (*rest[4:].split(None, 1), "", "")[:2]
        if len(tags.split()) > 1 and len(_SPACED_COMMA.sub(",", tags).split()) > 1:
            raise InputError(f"expected labels such as 1,3, not {quoted(tags)}", name, number)
        labels.append(tuple(tags.split(",")))
        groups.append(group)
        features.append(rest)
    try:
        values, indexes, ends = bulk.pairs(features, " ", ":")
        if indexes.max(initial=0) > limits.FEATURE_INDEX.most:
            raise bulk.Irregular
    except bulk.Irregular:
        numbered = zip(rows, features, strict=True)
        features = [_checked_pairs(text, name, number) for (number, _), text in numbered]
        values, indexes, ends = bulk.pairs(features, " ", ":")
    coded = pa.array(indexes).dictionary_encode()
    order = np.argsort(coded.dictionary.to_numpy())
    places = np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]
    names = bulk.strings(coded.dictionary.take(order).cast(bulk.STRING))
    names = list(map(legend["feature"].get, names, names))
    numbers = {tags: list(map(_numeric_label, tags)) for tags in set(labels)}
    named = {tags: tuple(map(legend["label"].get, found, found)) for tags, found in numbers.items()}
    return feature_table(
        name,
        "svmlight",
        [number for number, _ in rows],
        Instances(sparse_rows(values, places, ends, len(names)), names),
        list(map(named.__getitem__, labels)),
        groups,
    )


def _numeric_label(tag: str) -> str:
    """`+1`, `1.0` and `1` are one label."""
    whole = re.fullmatch(r"\s*\+?(-?\d+)(\.0*)?\s*", tag)
    return whole[1] if whole else tag


def _checked_pairs(text: str, name: str, line: int) -> str:
    pairs = []
    for item in text.split():
        index, _, written = item.partition(":")
        value = finite_number(written)
        if not index.isdecimal() or len(index) > 100 or value is None:
            raise InputError(f"expected INDEX:NUMBER, not {quoted(item)}", name, line)
        limits.FEATURE_INDEX.check(int(index), name, line)
        pairs.append(f"{int(index)}:{value!r}")
    return " ".join(pairs)


def write(data: Dataset, stream: IO[str]) -> None:
    """Names that are not numbers are numbered, and listed in comments above the rows."""
    refuse_text(data, "SVMlight")
    names, labels = data.instances.names or (), label_names(data)
    indexes, numbers = _numbered(names, 1), _numbered(labels, 0)
    for kind, numbering in (("label", numbers), ("feature", indexes)):
        if any(name != str(number) for name, number in numbering.items()):
            warn_of_loss("SVMlight", f"{kind} names: comments list the numbers that this file uses")
            stream.writelines(
                f"# {kind} {number} {json.dumps(name)}\n" for name, number in numbering.items()
            )
    if has_own_ids(data):
        warn_of_loss("SVMlight", "ids")
    queries = _numbered(list(dict.fromkeys(data.groups or ())), 1)
    for row, (columns, values) in enumerate(entries(data.instances.values)):
        pairs = sorted(zip((indexes[names[column]] for column in columns), values, strict=True))
        items = [f"{index}:{'nan' if value is None else value}" for index, value in pairs]
        if data.groups:
            items.insert(0, f"qid:{queries[data.groups[row]]}")
        tags = ",".join(str(numbers[label]) for label in data.labels[row]) if data.labels else ""
        # An empty line would be no row.
        stream.write(" ".join([tags, *(items or ([] if tags else ["1:0"]))]) + "\n")


def _numbered(names: Sequence[str], first: int) -> dict[str, int]:
    if all(_WHOLE.fullmatch(name) and int(name) <= limits.FEATURE_INDEX.most for name in names):
        return {name: int(name) for name in names}
    return {name: number for number, name in enumerate(names, first)}
