"""A token a line, as CWB, Sketch Engine and TreeTagger have it, with structure in XML's tags.

Only the words are read. A model needs a parse, and its parser brings its own tags.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import unescape
from itertools import chain, islice, takewhile
from pathlib import Path

from crfrank.discourse.corpus.readers.text_tables import DocumentNames
from crfrank.discourse.text.document import Document, Span, short_attributes
from crfrank.discourse.text.tokenising import tidy_words
from crfrank.errors import InputError
from crfrank.formats.text import Line
from crfrank.runtime import limits

_TAG = re.compile(r"<(/?)([^\W\d][\w:.-]*)(\s[^\t]*?)?/?>|<[?!].*>")
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&#?\w+;")
_HEAD_LINES = 200
_DOCUMENTS = ("doc", "text", "document", "article")
_SENTENCES, _PARAGRAPHS, _GLUE = ("s", "sentence"), ("p", "paragraph", "head", "u"), "g"
_FULL_STOPS, _CLOSERS = (".", "!", "?", "。"), (")", "”", "’", "''")


@dataclass
class _Section:
    """A document, or a part of a long one, as far as it has been read."""

    name: str
    attributes: dict[str, str]
    offset: int = 0
    text: str = ""
    words: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    paragraphs: set[int] = field(default_factory=set)

    def add(self, word: str, after: set[str]) -> None:
        """`after` has the tags since the last word."""
        if not self.words or after - {_GLUE}:
            self.starts.append(len(self.words))
        if not after.isdisjoint(_PARAGRAPHS):
            self.paragraphs.add(len(self.words))
        self.text += " " * bool(self.words and after != {_GLUE}) + word
        self.spans.append((len(self.text) - len(word), len(self.text)))
        self.words.append(word)

    def finished(self) -> tuple[Document, int]:
        tokens = tidy_words(self.words), self.spans, self.starts
        paragraphs, attributes = frozenset(self.paragraphs), short_attributes(self.attributes)
        document = Document(
            self.name, self.text, *tokens, paragraph_starts=paragraphs, attributes=attributes
        )
        return document, self.offset


def is_vertical(head: str) -> bool:
    """Whether the text starts with lines of one token each, which have tags or columns."""
    lines = [line.strip() for line in head.splitlines()[:_HEAD_LINES] if line.strip()]
    tokens = [line.split("\t") for line in lines if not _TAG.fullmatch(line)]
    single = [row for row in tokens if " " not in "".join(row[:2]) and "><" not in row[0]]
    has_columns = sum(len(row) > 1 for row in single) >= 0.9 * len(tokens)
    has_structure = any(
        tag and tag[2] in _DOCUMENTS + _SENTENCES for tag in map(_TAG.fullmatch, lines)
    )
    is_bare = has_structure and not any("</" in row[0] for row in tokens)
    return len(tokens) > 1 and len(single) >= 0.9 * len(tokens) and (has_columns or is_bare)


def read_vertical(
    lines: Iterable[Line], file: str, most_tokens: int
) -> Iterator[tuple[Document, int]]:
    """Each document with its offset, cut at the first sentence end past `most_tokens`."""
    lines = ((number, line.strip("\ufeff \r\n")) for number, line in lines)
    head = list(islice(lines, _HEAD_LINES))
    filled = [line.rstrip("\t") for _, line in head if line.strip()]
    document_tags, word_column = _document_tags(filled), _word_column(filled, file)
    section: _Section | None = _Section(file, {})  # None from a document's tag to its first word
    count, names = 0, DocumentNames()
    open_documents: dict[str, dict[str, str]] = {}
    after: set[str] = set()
    in_sentence = False
    for number, line in chain(head, lines):
        if tag := _TAG.fullmatch(line.rstrip("\t")):
            closes, name = bool(tag[1]), (tag[2] or "").lower()
            structure, _, attribute = name.partition("_")
            if name in document_tags:
                if section and section.words:
                    yield section.finished()
                section = None
                open_documents.pop(name, None)
                if not closes:
                    open_documents[name] = _attributes(tag[3] or "")
            elif structure in open_documents and tag[3]:  # CWB decodes as <text_genre news>
                open_documents[structure][attribute] = unescape(tag[3].strip())
            elif name in (*_SENTENCES, *_PARAGRAPHS, _GLUE):
                after.add(name)
                in_sentence = not closes if name in _SENTENCES else in_sentence
            continue
        if not line.strip():
            after.update(() if in_sentence else ["s"])
            continue
        cell = "".join(line.split("\t")[word_column : word_column + 1])
        if not (word := _ENTITY.sub(lambda found: unescape(found[0]), cell).strip()):
            raise InputError(f"this line has no word in column {word_column + 1}", file, number)
        if section is None:
            count += 1
            attributes = {k: v for own in open_documents.values() for k, v in own.items()}
            name, repeated_id = names.next(attributes.pop("id", f"{Path(file).name}:{count}"))
            section = _Section(name, attributes | repeated_id)
        if not in_sentence and _GLUE not in after and _ends_sentence(section.words, word):
            after.add("s")
        if after - {_GLUE} and len(section.words) >= most_tokens:
            yield section.finished()
            offset = section.offset + len(section.text) + 1
            section = _Section(section.name, section.attributes, offset)
        section.add(word, after)
        limits.SENTENCE_LENGTH.check(len(section.words) - section.starts[-1], file, number)
        after = set()
    if section and section.words:
        yield section.finished()


def _document_tags(head: list[str]) -> tuple[str, ...]:
    """The usual ones; or if none opens the file, also the first with attributes, as `<novel>`."""
    opening = [tag for tag in takewhile(bool, map(_TAG.fullmatch, head)) if tag and tag[2]]
    if any(tag[2].lower() in _DOCUMENTS for tag in opening):
        return _DOCUMENTS
    described = (tag[2].lower() for tag in opening if _attributes(tag[3] or ""))
    others = [name for name in described if name not in ("corpus", *_SENTENCES, *_PARAGRAPHS)]
    return (*_DOCUMENTS, *others[:1])


def _word_column(head: list[str], file: str) -> int:
    """The first, unless it numbers the tokens."""
    rows = [line.split("\t") for line in head if not _TAG.fullmatch(line)]
    if 2 * sum(len(row) == 1 and " " in row[0] for row in rows) > len(rows):
        cause = "a vertical file has a token in each line, and tabs between its columns"
        raise InputError(f"{cause}, but these lines have spaces", file)
    return int(len(rows) > 1 and all(row[1:] and row[0].isdecimal() for row in rows))


def _ends_sentence(words: list[str], following: str) -> bool:
    """For text without `<s>`. A tokeniser leaves the full stop of an abbreviation on its word."""
    last = next((word for word in reversed(words[-3:]) if word not in _CLOSERS), "")
    return last in _FULL_STOPS and following not in (*_FULL_STOPS, *_CLOSERS, ",")


def _attributes(written: str) -> dict[str, str]:
    return {name: unescape("".join(values)) for name, *values in _ATTRIBUTE.findall(written)}
