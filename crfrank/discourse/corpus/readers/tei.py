"""TEI: the running text of each `<TEI>` element, with what its header says about it."""

import re
from collections.abc import Iterator
from html import unescape

from lxml import etree

from crfrank.discourse.text.document import Document, raw_document
from crfrank.errors import InputError
from crfrank.formats.text import source_name
from crfrank.runtime.files import PathName
from crfrank.runtime.xml import Element, stream_elements

_XML = "{http://www.w3.org/XML/1998/namespace}"
_BLOCKS = {"p", "ab", "head", "lg", "item", "label", "u", "sp", "stage", "cell", "div", "trailer"}
_BLOCKS |= {"opener", "closer", "byline", "dateline", "salute", "signed", "epigraph", "castItem"}
_BREAKS = {"lb", "pb", "cb"}
_SPACED = {"l", "s", "gap", "space", "pause"}
_NOT_RUNNING_TEXT = {"front", "back", "note", "fw", "del", "speaker", "figDesc", "desc"}
_ALTERNATIVES = {"choice", "app", "rdgGrp"}
_EDITED = ("corr", "reg", "expan", "lem")  # which of those is read, or else the first
# These stand in the text until its white space is normalised. XML cannot contain them.
_PARAGRAPH, _JOIN, _NO_SPACE = "\x01", "\x02", "\x03"
_DIVIDED_WORD = re.compile(rf"\s*(?:[-¬]\s*)?{_JOIN}[\s{_JOIN}]*")


def read_tei(file: PathName) -> Iterator[Document]:
    """The first text is named after the file. Later ones, in a `<teiCorpus>`, get a number."""
    count, path = 0, "/dev/stdin" if file == "-" else file
    for count, root in enumerate(stream_elements(path, "{*}TEI", "TEI.2"), 1):
        if (text := root.find("{*}text")) is None:
            raise InputError("this TEI document has no <text>", file, root.sourceline)
        name = source_name(file)
        if root.getparent() is not None:
            name = root.get(f"{_XML}id") or f"{name}:{count}"
        yield raw_document(name, _normalised("".join(_content(text, file))), _attributes(root))
    if not count:
        raise InputError("there is no <TEI> element in this file", file)


def _content(element: Element, file: PathName) -> Iterator[str]:
    if element.tag is etree.Entity:
        if (character := unescape(element.text)) == element.text:
            raise InputError(
                f"replace the entity {character} by its text", file, element.sourceline
            )
        yield character
        return
    name = _name(element)
    if not name or name in _NOT_RUNNING_TEXT:
        return
    if name in _ALTERNATIVES:
        options = sorted(filter(_name, element), key=lambda child: _name(child) not in _EDITED)
        yield from (part for option in options[:1] for part in _content(option, file))
        return
    edge = _PARAGRAPH if name in _BLOCKS else " " * (name in _SPACED)
    yield edge
    if name in _BREAKS:
        yield _JOIN if element.get("break") == "no" else "\n"
    # Tokenised texts need not have white space between their words and segments.
    is_word = name == "w" and _name(element.getparent()) != "w"
    if is_word or name == _name(element.getprevious()) == "seg":
        yield " "
    joins = element.get("join") if name in ("w", "pc") else None
    yield _NO_SPACE * (joins in ("left", "both"))
    yield element.text or ""
    for child in element:
        yield from _content(child, file)
        yield child.tail or ""
    yield _NO_SPACE * (joins in ("right", "both"))
    yield edge


def _normalised(text: str) -> str:
    # Without `break="no"`, a hyphen divides a word if a small letter follows, except in "Ein- und".
    text = re.sub(r"(?<=\w)(?:¬|-(?= *\n\s*(?!und\b|oder\b|and\b|or\b)[a-zäöüßſ]))", _JOIN, text)
    text = "".join(part.strip() for part in text.split(_NO_SPACE))
    paragraphs = (" ".join(part.split()) for part in text.split(_PARAGRAPH))
    return "\n\n".join(_DIVIDED_WORD.sub("", paragraph) for paragraph in paragraphs if paragraph)


def _attributes(root: Element) -> dict[str, str]:
    def first(*paths: str) -> Element | None:
        found = (root.find("{*}teiHeader//{*}" + path.replace("/", "//{*}")) for path in paths)
        return next((element for element in found if element is not None), None)

    source_date = first(
        "creation/date", "sourceDesc/bibl[@type='firstEdition']/date", "sourceDesc/date"
    )
    attributes = {
        "title": _text_of(first("title")),
        "author": _text_of(first("author")),
        "date": _text_of(source_date, "when"),
        "language": root.get(f"{_XML}lang") or _text_of(first("language"), "ident"),
        "genre": _text_of(first("textClass/term", "textClass/classCode")),
    }
    if year := re.search(r"(?<!\d)\d{4}(?!\d)", attributes["date"]):
        attributes["year"] = year[0]
    for term in root.iterfind("{*}teiHeader//{*}textClass//{*}term[@type]"):
        attributes[term.get("type")] = _text_of(term)
    for described in root.iterfind("{*}teiHeader//{*}textDesc/*"):  # as ELTeC's authorGender
        attributes[_name(described)] = _text_of(described, "key", "type")
    return attributes


def _text_of(element: Element | None, *preferred_attributes: str) -> str:
    if element is None:
        return ""
    stated = next(filter(None, map(element.get, preferred_attributes)), None)
    return stated or " ".join(" ".join(element.itertext()).split())


def _name(element: Element | None) -> str:
    """Empty for a comment, and for what else is no element."""
    is_element = element is not None and isinstance(element.tag, str)
    return etree.QName(element).localname if is_element else ""
