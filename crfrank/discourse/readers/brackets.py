"""Bracketed trees in the style of the Penn Treebank."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from crfrank.discourse.text.constituents import TOP, Constituent
from crfrank.errors import InputError
from crfrank.formats.text import Line, read_lines
from crfrank.runtime import limits
from crfrank.runtime.files import PathName

_ITEM = re.compile(r"[()]|[^\s()]+")
_FUNCTION = re.compile(r"(?<=[^-=])[-=]")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TRACE = "-NONE-"


@dataclass
class Treebank:
    """Trees whose leaves are numbered through the whole document."""

    trees: list[Constituent] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    @property
    def sentence_starts(self) -> list[int]:
        return [tree.first for tree in self.trees]

    def add(self, lines: Iterable[Line], source: PathName) -> None:
        # Per open bracket, its label and words, and its finished children.
        pending: list[tuple[list[str], list[Constituent]]] = []
        number = 0
        for number, item in _items(lines):
            if item == "(":
                pending.append(([], []))
                limits.TREE_DEPTH.check(len(pending), source, number)
            elif not pending:
                raise InputError(f"{item[:40]!r} stands outside any tree", source, number)
            elif item != ")":
                pending[-1][0].append(item)
            elif node := self._node(*pending.pop()):
                if pending:
                    pending[-1][1].append(node)
                else:
                    limits.SENTENCE_LENGTH.check(len(self.words) - node.first, source, number)
                    self.trees.append(node if node.category == TOP else Constituent(TOP, [node]))
        if pending:
            raise InputError("the last tree is not closed", source, number)

    def _node(self, items: list[str], children: list[Constituent]) -> Constituent | None:
        """None for a trace, and for a phrase of nothing but traces."""
        label, *words = items or [TOP]
        if children:
            category, edge, *_ = [*_FUNCTION.split(label), ""]
            return Constituent(
                TOP if category == "TOP" else category, children, edge=edge.strip("0123456789")
            )
        if not words or label == _TRACE:
            return None
        word = " ".join(words)
        self.words.append(_ESCAPES.get(word, word))
        self.tags.append(label)
        return Constituent(label, token=len(self.words) - 1)


def read_treebank(path: PathName, encoding: str = "utf-8") -> Treebank:
    treebank = Treebank()
    lines = read_lines(path, encoding)
    treebank.add((line for line in lines if not line[1].startswith("*x*")), path)
    return treebank


def _items(lines: Iterable[Line]) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        for match in _ITEM.finditer(line):
            yield number, match[0]
