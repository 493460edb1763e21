"""Tagging files of any size, a bounded piece at a time."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

from crfrank.discourse.corpus.inputs import InputFormat, input_format_of, refuse_office_file
from crfrank.discourse.corpus.readers import conllu
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import BLANK_LINE, Document, bare
from crfrank.discourse.text.tokenising import passages
from crfrank.errors import InputError, Notice
from crfrank.formats.text import open_text, source_name
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.jobs import batches, stream_tasks
from crfrank.runtime.memory import collector_paused

PIECE_TOKENS = 10_000
PIECE_CHARACTERS = 100_000


class Piece(NamedTuple):
    """A document, or a part of a long one."""

    file: str
    document: Document
    offset: int  # of its text within that of the whole document
    sentences: Sequence[conllu.ConlluSentence] | None = None  # as read, if the file is CoNLL-U
    continues_paragraph: bool = False  # raw text only


def tag_files(
    tagger: ConnectiveTagger,
    files: Iterable[PathName],
    render: Callable[[Piece], str],
    encoding: str = "utf-8",
    input_format: InputFormat | None = None,
    *,
    reparse: bool = False,
    top: int = 0,
    keep_connectives: bool = False,
    keep_lines: bool = True,
    n_jobs: int = 1,
) -> Iterator[str]:
    """Tag the files piece by piece, and yield what `render` makes of the tagged pieces.

    `reparse`, `top` and `keep_connectives` are those of `ConnectiveTagger.tag`. Without
    `keep_lines`, pieces of CoNLL-U have empty `sentences`, which makes them much quicker to send to
    another process.
    """
    tagger.check_options(top, keep_connectives)
    tag = partial(tagger.tag, top=top, keep_connectives=keep_connectives)

    def rendered(batch: Sequence[Piece]) -> str:
        with collector_paused():  # it would scan the batch's trees again and again
            return "".join(map(render, _tagged(tagger, tag, batch, reparse)))

    by_file = (read_pieces(file, encoding, input_format) for file in files)
    pieces: Iterator[Piece] = chain.from_iterable(
        map(_with_marked_connectives, by_file) if keep_connectives else by_file
    )
    if not keep_lines:
        pieces = (p._replace(sentences=()) if p.sentences else p for p in pieces)
    # Empty documents take memory too, so each piece counts as 100 characters more.
    tasks = batches(pieces, lambda piece: len(piece.document.text) + 100, PIECE_CHARACTERS)
    return stream_tasks(rendered, tasks, n_jobs)


def _with_marked_connectives(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The pieces of one file, with the connectives that it marks as their relations."""
    file, count = None, 0
    for piece in pieces:
        if piece.sentences is None:
            cause = f"`keep_connectives=True` needs CoNLL-U with {conllu.BEGIN}, not plain text"
            raise InputError(cause, piece.file)
        relations = conllu.marked_relations(piece.sentences, piece.file)
        file, count = piece.file, count + len(relations)
        yield piece._replace(document=replace(piece.document, relations=relations))
    if file and not count:
        message = f"{file}: no connective is marked ({conllu.BEGIN} in the last column)"
        warnings.warn(message, Notice, stacklevel=2)


def _tagged(
    tagger: ConnectiveTagger,
    tag: Callable[[Sequence[Document]], list[Document]],
    batch: Sequence[Piece],
    reparse: bool,
) -> list[Piece]:
    documents = [bare(piece.document) if reparse else piece.document for piece in batch]
    raw = {place: piece.document for place, piece in enumerate(batch) if piece.sentences is None}
    read = tagger.read_texts([d.name for d in raw.values()], [d.text for d in raw.values()])
    for place, document in zip(raw, read, strict=True):
        documents[place] = document
    try:
        tagged = tag(documents)
    except InputError as error:  # name the file in place of the document
        file = next((p.file for p in batch if p.document.name == error.file), error.file)
        raise InputError(error.cause, file, error.line) from error
    return [piece._replace(document=d) for piece, d in zip(batch, tagged, strict=True)]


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
        cut = max(passages(text))[0] if more else len(text)  # the last passage may go on
        if cut:
            yield Piece(name, Document(name, text[:cut], (), (), ()), offset, None, continues)
            continues = not BLANK_LINE.search(text, len(text[:cut].rstrip()), cut)
        text, offset = text[cut:] + more, offset + cut
