"""Constituent trees."""

from collections.abc import Iterator

TOP = "ROOT"  # the category above every sentence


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
