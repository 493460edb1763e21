"""A token a line, as CWB, Sketch Engine and TreeTagger have it, with structure in XML's tags.

Only the first column is read. A model needs a parse, and its parser brings its own tags.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path

from crfrank.discourse.text.document import Document, Span, short_attributes
from crfrank.discourse.text.tokenising import tidy_words
from crfrank.errors import InputError
from crfrank.formats.text import Line
from crfrank.runtime import limits

_TAG = re.compile(r"<(/?)([^\W\d][\w:.-]*)(\s[^\t]*?)?/?>|<[?!].*>")
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&#?\w+;")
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
    lines = [line.strip() for line in head.splitlines()[:200] if line.strip()]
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
    section, count = _Section(file, {}), 0
    open_documents: dict[str, dict[str, str]] = {}
    after: set[str] = set()
    in_sentence = False
    for number, line in lines:
        line = line.strip("\ufeff \r\n")
        if tag := _TAG.fullmatch(line.rstrip("\t")):
            closes, name = bool(tag[1]), (tag[2] or "").lower()
            if name in _DOCUMENTS:
                if section.words:
                    yield section.finished()
                    count += 1
                open_documents.pop(name, None)
                if not closes:
                    open_documents[name] = _attributes(tag[3] or "")
                attributes = {k: v for own in open_documents.values() for k, v in own.items()}
                section = _Section(
                    attributes.pop("id", f"{Path(file).name}:{count + 1}"), attributes
                )
            elif name in (*_SENTENCES, *_PARAGRAPHS, _GLUE):
                after.add(name)
                in_sentence = not closes if name in _SENTENCES else in_sentence
            continue
        if not line.strip():
            after.update(() if in_sentence else ["s"])
            continue
        if not (word := _ENTITY.sub(lambda found: unescape(found[0]), line.split("\t")[0]).strip()):
            raise InputError("this line has no word in its first column", file, number)
        if not in_sentence and _GLUE not in after and _ends_sentence(section.words, word):
            after.add("s")
        if after - {_GLUE} and len(section.words) >= most_tokens:
            yield section.finished()
            offset = section.offset + len(section.text) + 1
            section = _Section(section.name, section.attributes, offset)
        section.add(word, after)
        limits.SENTENCE_LENGTH.check(len(section.words) - section.starts[-1], file, number)
        after = set()
    if section.words:
        yield section.finished()


def _ends_sentence(words: list[str], following: str) -> bool:
    """For text without `<s>`. A tokeniser leaves the full stop of an abbreviation on its word."""
    last = next((word for word in reversed(words[-3:]) if word not in _CLOSERS), "")
    return last in _FULL_STOPS and following not in (*_FULL_STOPS, *_CLOSERS, ",")


def _attributes(written: str) -> dict[str, str]:
    return {name: unescape("".join(values)) for name, *values in _ATTRIBUTE.findall(written)}
