"""Taxonomy files."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from crfrank.errors import InputError
from crfrank.formats.tables.sheets import read_table
from crfrank.formats.text import Line, read_lines
from crfrank.rows.hierarchy import Edge, Hierarchy
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed
from crfrank.runtime.xml import parse_xml


def read_hierarchy(path: PathName, separator: str | None, encoding: str = "utf-8") -> Hierarchy:
    """A taxonomy file: paths, an indented outline, a parent and child table, JSON or XML."""
    if Path(path).suffix.lower() == ".xml":
        return Hierarchy.from_edges([(up, name) for name, up in mulan_labels(path).items()], path)
    lines = [(number, composed(text).rstrip()) for number, text in read_lines(path, encoding)]
    if "".join(text for _, text in lines).lstrip().startswith("{"):
        return Hierarchy.from_edges(_json_edges(lines, path), path)
    lines = [line for line in lines if line[1] and not line[1].lstrip().startswith("# ")]
    if not lines:
        raise InputError("the file is empty", path)
    if re.search(r"(?i)(^|[,;\t])[ \"]*parent[ \"]*($|[,;\t])", lines[0][1]):
        return Hierarchy.from_edges(_table_edges(path, encoding), path)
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


def _table_edges(path: PathName, encoding: str) -> Iterator[Edge]:
    table = read_table(path, encoding, ["parent", "child", "label"])
    parent = table.column("parent")
    children = [table.column(name) for name in ("child", "label", "name")]
    child = next((c for c in children if c is not None), int(parent == 0))
    if parent is None or child >= len(table.header):
        raise InputError("expected the columns `parent` and `child`", path)
    for _, cells in table:
        if cells[child]:
            yield composed(cells[parent]) or None, composed(cells[child])


def _json_edges(lines: Sequence[Line], path: PathName) -> list[Edge]:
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
        return list(edges(None, json.loads("\n".join(text for _, text in lines))))
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not readable JSON: {error}", path) from error
