"""Hierarchies of labels that a file declares."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.tables.sheets import read_table
from crfrank.formats.text import Line, read_lines
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, quoted
from crfrank.runtime.xml import parse_xml

Edge = tuple[str | None, str]  # parent and child; a root has no parent


@dataclass(frozen=True)
class Hierarchy:
    """A tree has its paths. Any other graph has each label's ancestors, and no separator."""

    separator: str | None
    paths: tuple[str, ...] = ()
    ancestors: Mapping[str, LabelSet] = field(default_factory=dict)

    @classmethod
    def from_edges(cls, edges: Iterable[Edge], source: PathName) -> "Hierarchy":
        parents: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for parent, child in edges:
            parents[child].update({parent: None} if parent else {})
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise InputError(f"{quoted(error.args[1][0])} is its own ancestor", source) from None
        limits.LABELS.check(len(order), source)
        is_tree = all(len(above) < 2 for above in parents.values())
        ancestors: dict[str, LabelSet] = {}
        for label in order:
            above = (name for parent in parents[label] for name in (*ancestors[parent], parent))
            ancestors[label] = tuple(dict.fromkeys(above))
            limit = limits.LABEL_DEPTH if is_tree else limits.SET_SIZE
            limit.check(len(ancestors[label]) + 1, source)
        if not is_tree:
            shared = next(label for label in order if len(parents[label]) > 1)
            warnings.warn(
                f"{source}: the hierarchy is not a tree ({quoted(shared)} has several parents), "
                "so labels are read flat, each together with its ancestors",
                Notice,
                stacklevel=2,
            )
            return cls(None, ancestors=ancestors)
        names = "\n".join(order)
        separator = next((s for s in (".", "/", " > ") if s.strip() not in names), " → ")
        return cls(separator, tuple(separator.join((*ancestors[n], n)) for n in order))

    def written_with(self, separator: str) -> "Hierarchy":
        """The same tree, for labels whose paths have this separator."""
        if not self.separator:
            return self
        paths = (path.replace(self.separator, separator) for path in self.paths)
        return Hierarchy(separator, tuple(paths))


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
