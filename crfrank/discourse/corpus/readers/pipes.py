"""The pipe files of PDTB-2 and PDTB-3: one relation per line, as offsets into a raw text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.text.document import (
    Document,
    Relation,
    Span,
    Unaligned,
    fold,
    with_relations,
)
from crfrank.errors import InputError
from crfrank.formats.text import open_text, read_lines
from crfrank.runtime.files import PathName


class _PipeFields(NamedTuple):
    connective: int
    text: int
    senses: slice
    arg1: int
    arg2: int
    verdict: int | None


PDTB3, _PDTB3_WIDTH = _PipeFields(1, 7, slice(8, 10), 14, 20, 27), 32
_PDTB2, _PDTB2_WIDTH = _PipeFields(3, 5, slice(11, 13), 22, 32, None), 48
_TYPES = {"explicit", "implicit", "altlex", "altlexc", "entrel", "hypophora", "norel"}
_SPAN = re.compile(r"\s*(\d{1,12})\.\.(\d{1,12})\s*")


class Standoff(NamedTuple):
    """An explicit relation as character offsets."""

    place: str
    text: str  # the connective, where the file spells it out
    senses: tuple[str, ...]
    connective: list[Span]
    arg1: list[Span]
    arg2: list[Span]


def is_explicit(kind: str, path: PathName, line: int) -> bool:
    """A misspelt type is refused, since its relation would silently go missing."""
    if kind.strip().lower() not in _TYPES:
        raise InputError(f"{kind[:40]!r} is no type of PDTB relation", path, line)
    return kind.strip().lower() == "explicit"


def read_pipes(path: PathName, encoding: str = "utf-8") -> Iterator[Standoff]:
    """The explicit relations, except those that the annotators rejected or left unfinished."""
    for number, line in read_lines(path, encoding):
        if line.isspace():
            continue
        row = [cell.strip() for cell in line.split("|")]
        if len(row) < _PDTB3_WIDTH:
            cause = f"a PDTB relation has 34 or 48 fields between bars, not {len(row)}"
            raise InputError(cause, path, number)
        fields = _PDTB2 if len(row) >= _PDTB2_WIDTH else PDTB3
        senses = tuple(normalise_sense(sense) for sense in row[fields.senses] if sense)
        rejected = fields.verdict is not None and row[fields.verdict].lower() == "rejected"
        if is_explicit(row[0], path, number) and senses and row[fields.connective] and not rejected:
            columns = (fields.connective, fields.arg1, fields.arg2)
            spans = (_spans(row[column], path, number) for column in columns)
            yield Standoff(f"{path}:{number}", row[fields.text], senses, *spans)


def _spans(cell: str, path: PathName, line: int) -> list[Span]:
    spans = []
    for piece in filter(None, cell.split(";")):
        if not (match := _SPAN.fullmatch(piece)):
            raise InputError(f"{piece[:40]!r} is no span of the form start..end", path, line)
        spans.append((int(match[1]), int(match[2])))
    return spans


def with_standoffs(
    document: Document, standoffs: Iterable[Standoff], layout: Document | None = None
) -> Document:
    """The document with these relations. Offsets count in the text of `layout`, if given."""
    relations = (_aligned(standoff, layout or document) for standoff in standoffs)
    return replace(with_relations(document, relations), gapless=False)


def _aligned(standoff: Standoff, document: Document) -> Relation | Unaligned:
    tokens = document.tokens_in(standoff.connective)
    marked = "".join(document.text[start:end] for start, end in standoff.connective)
    # Annotators often mark one character too many or too few, and the word is still clear.
    if tokens and abs(_letters(marked) - _letters(document.quote(tokens))) <= 1:
        arguments = document.tokens_in(standoff.arg1), document.tokens_in(standoff.arg2)
        return Relation(tokens, standoff.senses, *arguments)
    return Unaligned(standoff.place, standoff.text or marked.strip(), standoff.senses)


def _letters(text: str) -> int:
    return sum(map(str.isalnum, fold(text)))


def read_raw_text(file: Path, encoding: str, newline: str | None = None) -> str:
    """Annotation tools count a byte order mark as a character. The PDTB's counts CRLF as one."""
    with open_text(file, encoding, newline) as stream, file.open("rb") as raw:
        return " " * (raw.read(3) == "\ufeff".encode()) + stream.read()
