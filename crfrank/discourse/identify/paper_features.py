"""The features of Bourgonje and Stede (2018).

Their base set is that of Lin, Ng and Kan (2014), which builds on Pitler and Nenkova (2009).
"""

from bisect import bisect_left
from itertools import groupby, islice

from crfrank.discourse.constituents import Node
from crfrank.discourse.document import Tokens
from crfrank.discourse.identify.context import EDGE, Context, syntactic_group

_LONGEST_PATH = 30
_CLAUSES = frozenset(["S", "SBAR", "SBARQ", "SINV", "SQ", "SIMPX", "R-SIMPX"])


def token(context: Context, tokens: Tokens) -> list[str]:
    """The candidate with its case kept: "Und" is a connective far more often than "und"."""
    return [f"token:{_written(context, tokens)}"]


def neighbours(context: Context, tokens: Tokens) -> list[str]:
    word = _written(context, tokens)
    before, after = context.around(context.words, tokens)
    return [
        f"neighbours:before={before}",
        f"neighbours:after={after}",
        f"neighbours:left={before} {word}",
        f"neighbours:right={word} {after}",
    ]


def tags(context: Context, tokens: Tokens) -> list[str]:
    tag = "+".join([context.tags[token] for token in tokens])
    before, after = context.around(context.tags, tokens)
    return [
        f"tags:own={tag}",
        f"tags:before={before}",
        f"tags:after={after}",
        f"tags:left={before} {tag}",
        f"tags:right={tag} {after}",
    ]


def constituents(context: Context, tokens: Tokens) -> list[str]:
    leaves, verbal = context.constituents(tokens[0])
    own = _own_node(leaves, tokens)
    left, right = _siblings(own)
    path = [own.category, *(node.category for node in islice(own.ancestors(), _LONGEST_PATH))]
    return [
        f"constituents:own={own.category}",
        f"constituents:parent={own.parent.category if own.parent else EDGE}",
        f"constituents:left={left.category if left else EDGE}",
        f"constituents:right={right.category if right else EDGE}",
        f"constituents:right has VP={right in verbal}",
        f"constituents:path={'>'.join(path)}",
        f"constituents:compressed={'>'.join([category for category, _ in groupby(path)])}",
    ]


def group(context: Context, tokens: Tokens) -> list[str]:
    return [f"group:{syntactic_group(context.document, tokens)}"]


def clause_initial(context: Context, tokens: Tokens) -> list[str]:
    node = context.constituents(tokens[0])[0][tokens[0]].parent
    while node and node.first == tokens[0] and node.category not in _CLAUSES:
        node = node.parent
    return [f"initial:{node is not None and node.first == tokens[0]}"]


def sentence_length(context: Context, tokens: Tokens) -> list[str]:
    return [f"length:{min(len(context.sentence[tokens[0]]) // 6, 7) * 6}+"]


def _written(context: Context, tokens: Tokens) -> str:
    return " ".join([context.document.words[token] for token in tokens])


def _own_node(leaves: dict[int, Node], tokens: Tokens) -> Node:
    """The highest node over just the candidate's words, or else the lowest over them all."""
    node = leaves[tokens[0]]
    for token in tokens[1:]:
        if token in leaves:
            above = set(leaves[token].ancestors())
            while node not in above and node.parent:
                node = node.parent
    while node.parent and node.parent.parent and len(node.parent.children) == 1:
        node = node.parent
    return node


def _siblings(node: Node) -> tuple[Node | None, Node | None]:
    row = node.parent.children if node.parent else [node]
    place = bisect_left(row, node.first, key=lambda sibling: sibling.first)
    return row[place - 1] if place else None, row[place + 1] if place + 1 < len(row) else None
