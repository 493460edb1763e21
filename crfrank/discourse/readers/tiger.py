"""TIGER-XML: constituent trees whose branches may cross."""

from crfrank.discourse.readers.brackets import Treebank
from crfrank.discourse.text.constituents import TOP, Constituent
from crfrank.errors import InputError
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.xml import Element, attribute, stream_elements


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
            treebank.trees.append(_tree(sentence, leaves, path))
    if sum(len(tree.tokens()) for tree in treebank.trees) != len(treebank.words):
        raise InputError("two words of a sentence have the same id", path)
    return treebank


def _tree(sentence: Element, leaves: dict[str, Constituent], path: PathName) -> Constituent:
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
