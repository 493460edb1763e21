"""The features of Bourgonje and Stede (2018).

Their base set is that of Lin, Ng and Kan (2014), which builds on Pitler and Nenkova (2009).
"""

from bisect import bisect_left
from itertools import groupby, islice

from crfrank.discourse.identify.context import EDGE, Context, syntactic_group
from crfrank.discourse.text.constituents import Constituent, TreeIndex
from crfrank.discourse.text.document import Tokens

_MAX_PATH_LENGTH = 30
_CLAUSES = frozenset(["S", "SBAR", "SBARQ", "SINV", "SQ", "SIMPX", "R-SIMPX"])


def token(context: Context, tokens: Tokens) -> list[str]:
    """The candidate with its case kept: "Und" is a connective far more often than "und"."""
    return [_written(context, tokens)]


def neighbours(context: Context, tokens: Tokens) -> list[str]:
    word = _written(context, tokens)
    before, after = context.around(context.words, tokens)
    return [
        f"before={before}",
        f"after={after}",
        f"left={before} {word}",
        f"right={word} {after}",
    ]


def tags(context: Context, tokens: Tokens) -> list[str]:
    tag = "+".join([context.tags[token] for token in tokens])
    before, after = context.around(context.tags, tokens)
    return [
        f"own={tag}",
        f"before={before}",
        f"after={after}",
        f"left={before} {tag}",
        f"right={tag} {after}",
    ]


def constituents(context: Context, tokens: Tokens) -> list[str]:
    tree, has_verb_phrase = context.constituents(tokens[0])
    own = _own_node(tree, tokens)
    parent = tree.parents.get(own)
    left, right = _siblings(own, parent)
    path = [
        own.category,
        *(node.category for node in islice(tree.ancestors(own), _MAX_PATH_LENGTH)),
    ]
    return [
        f"own={own.category}",
        f"parent={parent.category if parent else EDGE}",
        f"left={left.category if left else EDGE}",
        f"right={right.category if right else EDGE}",
        f"right has VP={right in has_verb_phrase}",
        f"path={'>'.join(path)}",
        f"compressed={'>'.join([category for category, _ in groupby(path)])}",
    ]


def group(context: Context, tokens: Tokens) -> list[str]:
    return [syntactic_group(context.document, tokens)]


def clause_initial(context: Context, tokens: Tokens) -> list[str]:
    tree, _ = context.constituents(tokens[0])
    node = tree.parents.get(tree.leaves[tokens[0]])
    while node and node.first == tokens[0] and node.category not in _CLAUSES:
        node = tree.parents.get(node)
    return [str(node is not None and node.first == tokens[0])]


def sentence_length(context: Context, tokens: Tokens) -> list[str]:
    return [f"{min(len(context.sentence[tokens[0]]) // 6, 7) * 6}+"]


def _written(context: Context, tokens: Tokens) -> str:
    return " ".join([context.cased[token] for token in tokens])


def _own_node(tree: TreeIndex, tokens: Tokens) -> Constituent:
    """The highest node over just the candidate's words, or else the lowest over them all."""
    node, parents = tree.leaves[tokens[0]], tree.parents
    for token in tokens[1:]:
        if token in tree.leaves:
            above = set(tree.ancestors(tree.leaves[token]))
            while node not in above and node in parents:
                node = parents[node]
    while parents.get(node) in parents and len(parents[node].children) == 1:
        node = parents[node]
    return node


def _siblings(
    node: Constituent, parent: Constituent | None
) -> tuple[Constituent | None, Constituent | None]:
    row = parent.children if parent else [node]
    place = bisect_left(row, node.first, key=lambda sibling: sibling.first)
    return row[place - 1] if place else None, row[place + 1] if place + 1 < len(row) else None
