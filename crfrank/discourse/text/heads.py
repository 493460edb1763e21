"""Deriving dependencies from constituents, and universal annotation from treebank tags."""

from dataclasses import replace
from typing import Any

from crfrank.discourse.text.constituents import Constituent
from crfrank.discourse.text.document import ROOT, Document
from crfrank.discourse.text.languages import language_data, universal_tags


def completed(document: Document) -> Document:
    """The document with the annotation it lacks derived from its tags and trees."""
    derived: dict[str, Any] = {}
    universal = universal_tags(document.language)
    if document.tags and universal and not document.upos:
        derived["upos"] = [universal.get(tag, "X") for tag in document.tags]
    if document.tags and universal and not document.morphs:
        derived["morphs"] = tag_morphology(document)
    if document.trees and not document.parsed:
        derived["heads"], derived["deprels"] = _dependencies(document)
    return replace(document, **derived) if derived else document


def tag_morphology(document: Document) -> list[str]:
    table = language_data(document.language, "syntax").get("tag_morphology", {})
    implied = {tag: morph for morph, tags in table.items() for tag in tags.split()}
    return [implied.get(tag, "") for tag in document.tags]


def _dependencies(document: Document) -> tuple[list[int], list[str]]:
    """Each phrase's head word governs those of its other children, labelled by their edge."""
    rules = language_data(document.language, "syntax").get("heads", {})
    heads, labels = [ROOT] * len(document), ["ROOT"] * len(document)
    for tree in document.trees:
        head_words: dict[Constituent, int] = {}
        for node in reversed(tree.walk()):
            if node.token is not None:
                head_words[node] = node.token
                continue
            head = _head_child(node, rules)
            head_words[node] = head_words[head]
            for child in node.children:
                # A topological field is not a phrase: everything in it depends on the verb.
                is_field = child.category in rules.get("fields", ())
                for part in [] if child is head else child.children if is_field else [child]:
                    heads[head_words[part]] = head_words[head]
                    named = part.edge not in ("", "-")
                    labels[head_words[part]] = part.edge if named else child.category
    return heads, labels


def _head_child(node: Constituent, rules: dict[str, Any]) -> Constituent:
    side, *categories = rules.get(node.category, rules.get("default", "left")).split()
    children = node.children if side == "left" else node.children[::-1]
    by_edge = (c for edge in rules.get("edges", ()) for c in node.children if c.edge == edge)
    by_category = (c for category in categories for c in children if c.category == category)
    phrases = (child for child in children if child.category[:1].isalpha())
    return next(by_edge, None) or next(by_category, None) or next(phrases, children[0])
