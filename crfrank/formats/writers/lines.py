"""Writing the formats without columns: JSON Lines, SVMlight, fastText and CRFsuite items."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import IO, Any

from crfrank.errors import InputError
from crfrank.formats.json_records import write_json_lines
from crfrank.formats.line_formats import FASTTEXT_LABEL
from crfrank.formats.writers.rows import (
    Number,
    entries,
    has_own_ids,
    label_names,
    mention_loss,
    refuse_matches,
)
from crfrank.rows.dataset import Dataset
from crfrank.runtime import limits

_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")


def write_jsonl(data: Dataset, stream: IO[str]) -> None:
    names, texts = data.instances.names or (), data.instances.texts

    def record(row: int, columns: list[int], numbers: list[Number]) -> dict[str, Any]:
        fields: dict[str, Any] = {"id": data.ids[row]}
        for key, cells in (("group", data.groups), ("labels", data.labels), ("text", texts)):
            if cells is not None:
                fields[key] = cells[row]
        if names:
            used = [names[column] for column in columns]
            is_list = numbers.count(1) == len(numbers)
            fields["features"] = used if is_list else dict(zip(used, numbers, strict=True))
        return fields

    rows = enumerate(entries(data.instances.values))
    write_json_lines(stream, (record(row, *found) for row, found in rows))


def write_svmlight(data: Dataset, stream: IO[str]) -> None:
    """Names that are not numbers are numbered, and listed in comments above the rows."""
    _refuse_text(data, "SVMlight")
    names, labels = data.instances.names or (), label_names(data)
    indexes, numbers = _numbered(names, 1), _numbered(labels, 0)
    for kind, numbering in (("label", numbers), ("feature", indexes)):
        if any(name != str(number) for name, number in numbering.items()):
            mention_loss("SVMlight", f"{kind} names: comments list the numbers that this file uses")
            stream.writelines(
                f"# {kind} {number} {json.dumps(name)}\n" for name, number in numbering.items()
            )
    if has_own_ids(data):
        mention_loss("SVMlight", "ids")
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


def write_fasttext(data: Dataset, stream: IO[str]) -> None:
    texts, labels = data.instances.texts, label_names(data)
    if texts is None or data.instances.shape[1]:
        raise InputError(
            "fastText holds text and nothing else: choose it with --text, "
            "and leave out other features with --ignore",
            data.source,
        )
    refuse_matches(r"[^\S ]", labels, "fastText", "label")
    refuse_matches(rf"(?<!\S){FASTTEXT_LABEL}", texts, "fastText", "text")
    if has_own_ids(data) or data.groups:
        mention_loss("fastText", "ids and groups")
    tokens = {label: FASTTEXT_LABEL + _without_spaces(label) for label in labels}
    for row, text in enumerate(texts):
        words = [tokens[label] for label in data.labels[row]] if data.labels else []
        stream.write((" ".join(words + text.split()) or FASTTEXT_LABEL) + "\n")


def _without_spaces(label: str) -> str:
    return label.replace("%", "%25").replace(" ", "%20") if re.search(" |%20", label) else label


def write_crfsuite(data: Dataset, stream: IO[str]) -> None:
    _refuse_text(data, "CRFsuite's format")
    names = data.instances.names or ()
    refuse_matches(r"[|\t\n\r]", label_names(data), "CRFsuite's format", "label")
    refuse_matches(r"[\t\n\r]|^$", names, "CRFsuite's format", "feature")
    if data.groups and sum(1 for _ in groupby(data.groups)) > len(set(data.groups)):
        mention_loss("CRFsuite's format", "a group whose rows lie apart: each run becomes one")
    if has_own_ids(data):
        mention_loss("CRFsuite's format", "ids")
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


def _refuse_text(data: Dataset, format: str) -> None:
    if any(data.instances.texts or ()):
        cause = f"{format} cannot hold text: leave it out with --ignore, or write JSON Lines"
        raise InputError(cause, data.source)
