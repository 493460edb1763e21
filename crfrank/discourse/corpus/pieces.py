"""Reading text and CoNLL-U of any size, a bounded piece at a time."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

from crfrank.discourse.corpus.inputs import InputFormat, input_format_of, refuse_office_file
from crfrank.discourse.corpus.readers import conllu
from crfrank.discourse.text.document import BLANK_LINE, Document
from crfrank.discourse.text.tokenising import passages
from crfrank.errors import InputError
from crfrank.formats.text import open_text, source_name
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


def read_pieces(
    file: PathName, encoding: str = "utf-8", input_format: InputFormat | None = None
) -> Iterator[Piece]:
    """Pieces of raw text have no tokens yet. Line ends are kept, since offsets count them."""
    name = source_name(file)
    if not input_format:
        refuse_office_file(file)
    with open_text(file, encoding, newline="") as stream:
        head = stream.read(PIECE_CHARACTERS)
        if "\0" in head:
            raise InputError('this is not plain text, or it needs `encoding="utf-16"`', name)
        if (input_format or input_format_of(file, head)) == "text":
            yield from _text_pieces(name, head, stream)
            return
        read_line = partial(stream.readline, limits.LINE_LENGTH.most)
        lines = chain(io.StringIO(head + read_line(), newline=""), iter(read_line, ""))
        sentences = conllu.sentences_in(enumerate(lines, 1), name)
        for section in conllu.sections_of(sentences, file, PIECE_TOKENS):
            yield Piece(name, section.document, section.offset, section.sentences)


def _text_pieces(name: str, text: str, stream: IO[str]) -> Iterator[Piece]:
    offset, continues = 0, False
    while text:
        more = stream.read(PIECE_CHARACTERS)
        end = max(passages(text))[0] if more else len(text)  # the last passage may go on
        if end:
            yield Piece(name, Document(name, text[:end], (), (), ()), offset, None, continues)
            continues = not BLANK_LINE.search(text, len(text[:end].rstrip()), end)
        text, offset = text[end:] + more, offset + end
