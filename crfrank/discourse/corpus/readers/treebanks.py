"""Constituent trees: bracketed as in the Penn Treebank, or in TIGER-XML, where branches cross."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from crfrank.discourse.text.constituents import TOP, Constituent
from crfrank.errors import InputError
from crfrank.formats.text import Line, read_lines
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.xml import Element, attribute, stream_elements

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

    def add_brackets(self, lines: Iterable[Line], source: PathName) -> None:
        # Per open bracket, its label and words, and its finished children.
        pending: list[tuple[list[str], list[Constituent]]] = []
        items = ((number, item) for number, line in lines for item in _ITEM.findall(line))
        number = 0
        for number, item in items:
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


def read_brackets(path: PathName, encoding: str = "utf-8") -> Treebank:
    treebank = Treebank()
    lines = read_lines(path, encoding)
    treebank.add_brackets((line for line in lines if not line[1].startswith("*x*")), path)
    return treebank


def read_tiger(path: PathName) -> Treebank:
    treebank = Treebank()
    for sentence in stream_elements(path, "s"):
        leaves = {}
        for terminal in sentence.iter("t"):
            tag = terminal.get("pos", "")
            leaves[attribute(terminal, "id", path)] = Constituent(tag, token=len(treebank.words))
            treebank.words.append(attribute(terminal, "word", path))
            treebank.tags.append(tag)
        if leaves:
            limits.SENTENCE_LENGTH.check(len(leaves), path, sentence.sourceline)
            treebank.trees.append(_tiger_tree(sentence, leaves, path))
    if sum(len(tree.tokens()) for tree in treebank.trees) != len(treebank.words):
        raise InputError("two words of a sentence have the same id", path)
    return treebank


def _tiger_tree(sentence: Element, leaves: dict[str, Constituent], path: PathName) -> Constituent:
    phrases = {attribute(phrase, "id", path): phrase for phrase in sentence.iter("nt")}
    edges = {name: phrase.findall("edge") for name, phrase in phrases.items()}
    governed = {edge.get("idref") for group in edges.values() for edge in group}
    tops = [name for name in phrases if name not in governed]
    unused = dict(leaves)

    def build(name: str, depth: int) -> Constituent:
        limits.TREE_DEPTH.check(depth, path, sentence.sourceline)
        if name in unused:
            return unused.pop(name)
        if not edges.get(name):
            cause = f"the node {name[:40]!r} is missing, empty or has two parents"
            raise InputError(cause, path, sentence.sourceline)
        children = []
        for edge in edges.pop(name):
            children.append(build(attribute(edge, "idref", path), depth + 1))
            children[-1].edge = edge.get("label", "")
        return Constituent(phrases[name].get("cat", ""), children)

    built = [build(name, 1) for name in tops]
    if edges:
        raise InputError("the phrases of this sentence form a cycle", path, sentence.sourceline)
    below = [n for top in built for n in (top.children if top.category == "VROOT" else [top])]
    return Constituent(TOP, below + list(unused.values()))
