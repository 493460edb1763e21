"""Reading a file of texts in any format and of any size, a bounded piece at a time."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from crfrank.discourse.corpus.inputs import (
    InputFormat,
    format_by_name,
    format_by_start,
    refuse_office_file,
)
from crfrank.discourse.corpus.readers import conllu
from crfrank.discourse.corpus.readers.conll2016 import read_parses
from crfrank.discourse.corpus.readers.subtitles import read_subtitles
from crfrank.discourse.corpus.readers.tei import read_tei
from crfrank.discourse.corpus.readers.text_tables import read_text_table
from crfrank.discourse.corpus.readers.vertical import read_vertical
from crfrank.discourse.text.document import BLANK_LINE, Document, raw_document
from crfrank.discourse.text.tokenising import passages
from crfrank.errors import InputError
from crfrank.formats.text import open_text, source_name
from crfrank.rows.schema import ReadOptions
from crfrank.runtime import limits
from crfrank.runtime.files import PathName

PIECE_TOKENS = 10_000
PIECE_CHARACTERS = 100_000


class Piece(NamedTuple):
    """A document, or a part of a long one."""

    file: str
    document: Document
    offset: int  # of its text within that of the whole document
    sentences: Sequence[conllu.ConlluSentence] | None = None  # as read, if the file is CoNLL-U
    continues_paragraph: bool = False  # raw text only

    @property
    def is_raw(self) -> bool:
        """Whether it came without tokens, and has none yet."""
        return self.sentences is None and not self.document.words


def read_pieces(
    file: PathName,
    encoding: str = "utf-8",
    format: InputFormat | None = None,
    text_column: str | None = None,
) -> Iterator[Piece]:
    """Pieces of raw text have no tokens yet. Line ends are kept, since offsets count them."""
    name = source_name(file)
    if not format:
        refuse_office_file(file)
        format = "table" if text_column and file == "-" else format_by_name(file)
    if format == "conll2016":
        yield from (Piece(name, document, 0) for document in read_parses(file, encoding))
        return
    if format not in ("table", "tei"):
        with open_text(file, encoding, newline="") as stream:
            head = stream.read(PIECE_CHARACTERS)
            if "\0" in head:
                raise InputError('this is not plain text, or it needs `encoding="utf-16"`', name)
            format = format or format_by_start(file, head)
            if format not in ("table", "tei"):
                yield from _stream_pieces(file, format, head, stream)
                return
        if not Path(file).is_file():  # these two readers start again, which a pipe cannot
            raise InputError(f'this is not plain text: give `format="{format}"`', name)
    if format == "table":
        documents = read_text_table(file, ReadOptions(encoding=encoding), text_column)
    else:
        documents = ((document, 0) for document in read_tei(file))
    for document, offset in documents:
        yield from _parts_of(name, document, offset)


def _stream_pieces(file: PathName, format: str, head: str, stream: IO[str]) -> Iterator[Piece]:
    name = source_name(file)
    if format == "text":
        yield from _text_pieces(name, raw_document(name, head), stream)
    elif format in ("conllu", "vertical"):
        read_line = partial(stream.readline, limits.LINE_LENGTH.most)
        lines = chain(io.StringIO(head + read_line(), newline=""), iter(read_line, ""))
        if format == "vertical":
            yield from (
                Piece(name, *own) for own in read_vertical(enumerate(lines, 1), name, PIECE_TOKENS)
            )
            return
        sentences = conllu.sentences_in(enumerate(lines, 1), name)
        for section in conllu.sections_of(sentences, file, PIECE_TOKENS):
            yield Piece(name, section.document, section.offset, section.sentences)
    else:
        yield from _parts_of(name, read_subtitles(head + stream.read(), name, format))


def _parts_of(file: str, document: Document, offset: int = 0) -> Iterator[Piece]:
    stream = io.StringIO(document.text, newline="")
    return _text_pieces(file, replace(document, text=stream.read(PIECE_CHARACTERS)), stream, offset)


def _text_pieces(file: str, start: Document, stream: IO[str], offset: int = 0) -> Iterator[Piece]:
    """`start` has the beginning of the text, and `stream` the rest."""
    text, continues = start.text, False
    while text:
        more = stream.read(PIECE_CHARACTERS)
        end = max(passages(text))[0] if more else len(text)  # the last passage may go on
        if end:
            yield Piece(file, replace(start, text=text[:end]), offset, None, continues)
            continues = not BLANK_LINE.search(text, len(text[:end].rstrip()), end)
        text, offset = text[end:] + more, offset + end
