"""Constituent trees, and how one is projected from dependencies."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crfrank.discourse.text.document import Document

TOP = "ROOT"  # the category above every sentence

_PHRASES = {"ADJ": "AP", "ADP": "PP", "ADV": "ADVP", "CCONJ": "CONJP", "SCONJ": "SBAR"}
_VERBS = ("VERB", "AUX")


class Constituent:
    """A phrase, or a leaf: then `token` is its position and `category` its tag.

    Branches may cross, so a phrase's tokens need not be adjacent.
    """

    __slots__ = ("category", "children", "edge", "first", "token")

    def __init__(
        self,
        category: str,
        children: list["Constituent"] | None = None,
        token: int | None = None,
        edge: str = "",
    ) -> None:
        self.category = category
        self.token = token
        self.edge = edge  # the function in the parent, such as HD or SB
        self.children = sorted(children, key=_first) if children else []
        self.first: int = self.children[0].first if token is None else token

    def walk(self) -> list["Constituent"]:
        """This node and all below it, parents before their children."""
        found = [self]
        for node in found:
            found.extend(node.children)
        return found

    def tokens(self) -> set[int]:
        return {node.token for node in self.walk() if node.token is not None}

    def __repr__(self) -> str:
        inside = self.token if self.token is not None else " ".join(map(repr, self.children))
        return f"({self.category} {inside})"


class TreeIndex:
    """A tree's leaves and parents. Nodes store no parent, as cycles are slow to free."""

    def __init__(self, root: Constituent) -> None:
        nodes = root.walk()
        self.leaves = {node.token: node for node in nodes if node.token is not None}
        self.parents = {child: node for node in nodes for child in node.children}  # top down

    def ancestors(self, node: Constituent) -> Iterator[Constituent]:
        while node in self.parents:
            node = self.parents[node]
            yield node


def _first(node: Constituent) -> int:
    return node.first


def project(document: "Document", sentence: range) -> Constituent:
    """A flat tree in which each word with dependents heads one phrase."""
    tags = document.tags or document.upos or document.lowered
    if not document.parsed:
        return Constituent(TOP, [Constituent(tags[token], token=token) for token in sentence])
    children, deprels = document.children, document.deprels
    roots = [token for token in sentence if document.heads[token] < 0]
    top_down = list(roots)
    for token in top_down:
        top_down.extend(children[token])
    nodes: dict[int, Constituent] = {}
    for token in reversed(top_down):
        if children[token]:
            parts = [nodes[child] for child in children[token]]
            parts.append(Constituent(tags[token], None, token, "HD"))
            nodes[token] = Constituent(
                phrase_category(document, token), parts, None, deprels[token]
            )
        else:
            nodes[token] = Constituent(tags[token], None, token, deprels[token])
    return Constituent(TOP, [nodes[root] for root in roots])


def phrase_category(document: "Document", head: int) -> str:
    """The category of the phrase that a word heads, judged by universal parts of speech."""
    upos = document.upos
    if not upos:
        return "XP"
    before = [upos[child] for child in document.children[head] if child < head]
    # Universal Dependencies make the predicate the head of a clause with a copula.
    verbs = [word for word in (head, *document.children[head]) if upos[word] == "AUX"]
    if upos[head] not in _VERBS and not any(not document.children[verb] for verb in verbs):
        return "PP" if "ADP" in before[:2] else _PHRASES.get(upos[head], "NP")
    if "SCONJ" in before:
        return "SBAR"
    morphs = document.morphs
    finite = not morphs or any("VerbForm=Fin" in morphs[verb] for verb in (head, *verbs))
    return "S" if finite else "VP"
