"""TüBa-D/Z in ExportXML, read one text at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crfrank.discourse.corpus.readers.conllu import document_heads
from crfrank.discourse.lexicon.spelling import place_sense
from crfrank.discourse.lexicon.taxonomies import VERSLEY
from crfrank.discourse.text.constituents import TOP, Constituent, TreeIndex
from crfrank.discourse.text.document import ROOT, Document, Relation, Tokens, fold, join_words
from crfrank.discourse.text.heads import tag_morphology
from crfrank.discourse.text.phrases import tree_of
from crfrank.errors import InputError
from crfrank.runtime import limits
from crfrank.runtime.strings import composed
from crfrank.runtime.xml import Element, attribute, stream_elements

SUFFIXES = (".xml", ".exml", ".xml.gz", ".exml.gz")

_ID = "{http://www.w3.org/XML/1998/namespace}id"
_CLAUSES = ("SIMPX", "R-SIMPX", "FKONJ")
# `morph` has a letter for each category: "3sit" on finite verbs, "nsf" or "nsn3" on nominals.
_PERSON = {person: f"Person={person}" for person in "123"}
_NUMBER = {"s": "Number=Sing", "p": "Number=Plur"}
_MOOD = {"i": "Mood=Ind", "k": "Mood=Sub"}
_TENSE = {"s": "Tense=Pres", "t": "Tense=Past"}
_CASE = {"n": "Case=Nom", "g": "Case=Gen", "d": "Case=Dat", "a": "Case=Acc"}
_GENDER = {"m": "Gender=Masc", "f": "Gender=Fem", "n": "Gender=Neut"}


class _Sentence(NamedTuple):
    element: Element
    words: list[Element]
    phrases: list[Element]


def read_tueba(path: Path) -> Iterator[Document]:
    """The texts that have words. Only some connectives are annotated, so none is exhaustive."""
    number = 0
    for number, text in enumerate(stream_elements(path, "text"), 1):
        if text.find(".//word") is not None:
            name = text.get("origin") or text.get(_ID) or f"{path.name}-{number}"
            yield _document(name, text, path)
    if not number:
        raise InputError("this is not ExportXML: it has no <text> element", path)


def _document(name: str, text: Element, path: Path) -> Document:
    words: list[Element] = []
    starts, trees, heads = [], [], []
    for sentence in _sentences(text, path):
        if own := sentence.words:
            limits.SENTENCE_LENGTH.check(len(own), path, sentence.element.sourceline)
            starts.append(len(words))
            trees.append(_tree(own, sentence.phrases, len(words), path))
            heads += _heads(own, len(words), path)
            words += own
    forms = [composed(attribute(word, "form", path)) for word in words]
    joined, spans = join_words(forms)
    has_dependencies = any(head != ROOT for head in heads)
    document = Document(
        *(name, joined, forms, spans, starts),
        lemmas=list(map(_lemma, words)),
        tags=[attribute(word, "pos", path) for word in words],
        heads=heads if has_dependencies else (),
        deprels=[word.get("deprel", "ROOT") for word in words] if has_dependencies else (),
        trees=trees,
        exhaustive=False,
        language="de",
    )
    return replace(
        document,
        morphs=list(map(_morphology, words, tag_morphology(document))),
        relations=[
            _relation(document, token, connective)
            for token, word in enumerate(words)
            for connective in word.findall("connective")[:1]
        ],
    )


def _sentences(text: Element, path: Path) -> list[_Sentence]:
    """A sentence that a discourse unit cuts closes early, and its `span` names its last word."""
    sentences: list[_Sentence] = []
    awaited = None  # that word, until it has come
    for element in text.iter("sentence", "node", "word"):
        if element.tag == "sentence":
            if awaited:
                break
            sentences.append(_Sentence(element, [], []))
            awaited = re.split(r"\.\.|,", element.get("span", ""))[-1].strip()
        elif not awaited and next(element.iterancestors("sentence"), None) is None:
            raise InputError(f"this {element.tag} is in no <sentence>", path, element.sourceline)
        elif element.tag == "node":
            sentences[-1].phrases.append(element)
        else:
            sentences[-1].words.append(element)
            if element.get(_ID) == awaited:
                awaited = None
    if awaited:
        cause = f"this sentence's span ends at {awaited!r}, which is none of its words"
        raise InputError(cause, path, sentences[-1].element.sourceline)
    return sentences


def _tree(words: list[Element], phrases: list[Element], start: int, path: Path) -> Constituent:
    """Built from `parent`, since named entities and discourse units cut across the nesting."""
    ids = {phrase.get(_ID) for phrase in phrases}
    below: defaultdict[str | None, list[Element]] = defaultdict(list)
    for element in (*words, *phrases):
        parent = element.get("parent")
        if parent is not None and parent not in ids:
            cause = f"the parent {parent!r} is no node of this sentence"
            raise InputError(cause, path, element.sourceline)
        below[parent].append(element)
    positions = {word: token for token, word in enumerate(words, start)}

    def build(elements: list[Element], depth: int) -> list[Constituent]:
        limits.TREE_DEPTH.check(depth, path, words[0].sourceline)
        nodes = []
        for element in elements:
            edge = element.get("func", "")
            if element in positions:
                nodes.append(
                    Constituent(attribute(element, "pos", path), None, positions[element], edge)
                )
            elif children := build(below.pop(attribute(element, _ID, path), []), depth + 1):
                nodes.append(Constituent(attribute(element, "cat", path), children, None, edge))
        return nodes

    top = build(below.pop(None, []), 1)
    if below:
        raise InputError("the parents in this sentence form a cycle", path, words[0].sourceline)
    return Constituent(TOP, top)


def _heads(words: list[Element], start: int, path: Path) -> list[int]:
    """A head in another sentence counts as none."""
    positions = {word.get(_ID, ""): position for position, word in enumerate(words)}
    heads = [positions.get(word.get("dephead"), ROOT) for word in words]
    return document_heads(heads, start, path, words[0].sourceline)


def _lemma(word: Element) -> str:
    """Without the marks in `auf#hören` and `haben%aux`, and the first of several readings."""
    lemma = re.sub(r"#refl$|#|(?<=\w)[%|].*", "", word.get("lemma", ""))
    return composed(lemma if lemma.strip("-") else word.get("form"))


def _morphology(word: Element, implied: str) -> str:
    finite = word.get("pos").endswith("FIN")
    categories = (_PERSON, _NUMBER, _MOOD, _TENSE) if finite else (_CASE, _NUMBER, _GENDER, _PERSON)
    values = map(dict.get, categories, word.get("morph", ""))
    return "|".join(sorted(filter(None, [implied, *values])))


def _relation(document: Document, token: int, connective: Element) -> Relation:
    names = (connective.get(key, "").strip() for key in ("rel1", "rel2"))
    senses = (place_sense(name, VERSLEY) for name in names if fold(name) not in ("", "null"))
    return Relation((token,), tuple(dict.fromkeys(senses)), *_clauses(document, token))


def _clauses(document: Document, token: int) -> tuple[Tokens, Tokens]:
    """The main and the subordinate clause of a word in the complementiser field, C."""
    tree = TreeIndex(tree_of(document, document.sentence_of(token)))
    above = list(tree.ancestors(tree.leaves[token]))
    if len(above) < 2 or above[0].category != "C":
        return (), ()
    subordinate = whole = above[1]
    while whole.edge == "KONJ" and whole in tree.parents:  # "nachdem es taute und bevor es fror"
        whole = tree.parents[whole]
    main = next((node for node in tree.ancestors(whole) if node.category in _CLAUSES), None)
    if main is None:
        return (), ()
    outside = main.tokens() - whole.tokens()
    return tuple(sorted(outside)), tuple(sorted(subordinate.tokens() - {token}))
