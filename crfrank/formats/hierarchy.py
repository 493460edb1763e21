"""Taxonomy files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from crfrank.errors import InputError
from crfrank.formats.endings import ending_of
from crfrank.formats.tables.sheets import read_table
from crfrank.formats.text import Line, entry_lines, open_text
from crfrank.rows.hierarchy import Edge, Hierarchy
from crfrank.rows.tables.tags import path_separator, trimmed
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, quoted
from crfrank.runtime.xml import parse_xml

_LABEL_COLUMNS = ("child", "label", "labels", "path", "tag", "class", "category", "name")
_DESCRIPTION_COLUMNS = ("description", "descriptions", "definition")
_HEADER = re.compile(
    r'(?i)^\W*labels?\W*$|(^|[,;\t|])[ "]*(parent|descriptions?|definition)[ "]*($|[,;\t|])'
)


def read_hierarchy(path: PathName, separator: str | None, encoding: str = "utf-8") -> Hierarchy:
    """A taxonomy file: paths, an indented outline, a table of labels, JSON or XML."""
    if ending_of(path) == ".xlsx":
        return _from_table(path, separator, encoding)
    if ending_of(path) == ".xml":
        return Hierarchy.from_edges([(up, name) for name, up in mulan_labels(path).items()], path)
    lines = [(number, composed(text)) for number, text in entry_lines(path, encoding)]
    if "".join(text for _, text in lines).lstrip().startswith("{"):
        return Hierarchy.from_edges(_json_edges(path, encoding), path)
    if not lines:
        raise InputError("the file is empty", path)
    titles = 3 if ending_of(path) in (".csv", ".tsv") else 0  # rows that may stand above a header
    if any(_HEADER.search(text) for _, text in lines[: titles + 1]):
        return _from_table(path, separator, encoding)
    texts = [text.strip() for _, text in lines]
    if separator is None:
        marks = (" > ", ">", "\t", ".", "/", "::", ";", ",")
        separator = max(marks, key=lambda mark: sum(mark in text for text in texts))
    is_outline = any(text[0].isspace() for _, text in lines)
    if not separator or (is_outline and 2 * sum(separator in t for t in texts) < len(texts)):
        return Hierarchy.from_edges(_outline_edges(lines), path)
    steps = [
        list(filter(None, map(str.strip, t.split(separator.strip(" ") or " ")))) for t in texts
    ]
    for (number, _), path_steps in zip(lines, steps, strict=True):
        limits.LABEL_DEPTH.check(len(path_steps), path, number)
    limits.LABELS.check(len(steps), path)
    separator = " > " if separator in "\t;," else separator
    return Hierarchy(separator, tuple(dict.fromkeys(map(separator.join, filter(None, steps)))))


def mulan_labels(path: PathName) -> dict[str, str | None]:
    """Each label of a Mulan XML file, with its parent."""
    labels = [label for label in parse_xml(path).iter("{*}label") if label.get("name")]
    return {
        composed(label.get("name")): next(
            (composed(above.get("name", "")) for above in label.iterancestors("{*}label")), None
        )
        for label in labels
    }


def _outline_edges(lines: Sequence[Line]) -> Iterator[Edge]:
    above: list[tuple[int, str]] = []
    for _, text in lines:
        text = text.expandtabs()
        indent, name = len(text) - len(text.lstrip()), re.sub(r"^[-*•] +", "", text.lstrip())
        while above and above[-1][0] >= indent:
            above.pop()
        yield above[-1][1] if above else None, name
        above.append((indent, name))


def _from_table(path: PathName, separator: str | None, encoding: str) -> Hierarchy:
    """A row for each label, which is a whole path unless a column names its `parent`."""
    sheet = read_table(path, encoding, ["parent", *_LABEL_COLUMNS, *_DESCRIPTION_COLUMNS])
    others = sheet.column("parent"), sheet.column(*_DESCRIPTION_COLUMNS)
    label = sheet.column(*_LABEL_COLUMNS)
    if label is None and others != (None, None):
        label = next((at for at in range(len(sheet.header)) if at not in others), None)
    if label is None:
        raise InputError("expected the columns `label` and `description` or `parent`", path)
    edges: list[Edge] = []
    described: dict[str, str] = {}
    for line, cells in sheet:
        name, parent, text = ("" if at is None else composed(cells[at]) for at in (label, *others))
        if text and not name:
            raise InputError("this description has no label", path, line)
        if text and described.setdefault(name, text) != text:
            raise InputError(f"{quoted(name)} has another description above", path, line)
        edges += [(parent or None, name)] if name else []
    if not edges:
        raise InputError("there are no labels in this table", path)
    names = [name for _, name in edges]
    if others[0] is None and (separator := path_separator(names, separator)):
        limits.LABELS.check(len(names), path)
        paths = {name: trimmed(name, separator) for name in names}
        hierarchy = Hierarchy(separator, tuple(dict.fromkeys(paths.values())))
    else:
        hierarchy = Hierarchy.from_edges(edges, path)
        paths = {p.rsplit(hierarchy.separator, 1)[-1]: p for p in hierarchy.paths}
    return replace(hierarchy, descriptions={paths.get(n, n): t for n, t in described.items()})


def _json_edges(path: PathName, encoding: str) -> list[Edge]:
    def edges(parent: str | None, below: Any) -> Iterator[Edge]:
        if isinstance(below, dict):
            for name, children in below.items():
                if name != parent:
                    yield parent, name
                yield from edges(name, children)
        elif isinstance(below, list):
            for child in below:
                yield from edges(parent, child)
        elif below is not None and below != parent:
            yield parent, str(below)

    try:
        with open_text(path, encoding) as stream:
            return list(edges(None, json.loads(composed(stream.read()))))
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not readable JSON: {error}", path) from error
