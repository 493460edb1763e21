"""Tagging texts of any size, a bounded piece at a time."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any

from crfrank.discourse.corpus.pieces import PIECE_CHARACTERS, Piece
from crfrank.discourse.corpus.readers import conllu
from crfrank.discourse.tagger.resuming import resumable
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document, bare
from crfrank.discourse.text.tokenising import first_words
from crfrank.errors import InputError, Notice
from crfrank.runtime.jobs import batches, stream_tasks
from crfrank.runtime.memory import collector_paused

_WORDS_FOR_LANGUAGE = 5000


def tag_pieces(
    tagger: ConnectiveTagger,
    pieces: Iterable[Piece],
    render: Callable[[Piece], str],
    *,
    reparse: bool = False,
    top: int = 0,
    keep_connectives: bool = False,
    only: Callable[[str], bool] | None = None,
    keep_lines: bool = True,
    n_jobs: int = 1,
    job: Any = None,
) -> Iterator[str]:
    """Yield what `render` makes of the tagged pieces, several at a time.

    `reparse`, `top`, `keep_connectives` and `only` are those of `ConnectiveTagger.tag`. Without
    `keep_lines`, pieces of CoNLL-U have empty `sentences`, which makes them much quicker to send to
    another process. With a `job`, whose `repr` shows `render` and `only`, a run can resume.
    """
    tagger.check_options(top, keep_connectives)
    tag = partial(tagger.tag, top=top, keep_connectives=keep_connectives, only=only)

    def rendered(batch: Sequence[Piece]) -> str:
        with collector_paused():  # it would scan the batch's trees again and again
            return "".join(map(render, _tagged(tagger, tag, batch, reparse)))

    if keep_connectives:
        by_file = groupby(pieces, attrgetter("file"))
        pieces = chain.from_iterable(_with_marked_connectives(own) for _, own in by_file)
    if not keep_lines:
        pieces = (p._replace(sentences=()) if p.sentences else p for p in pieces)
    # Empty documents take memory too, so each piece counts as 100 characters more.
    tasks = batches(pieces, lambda piece: len(piece.document.text) + 100, PIECE_CHARACTERS)
    if job is None or not tagger.cache:
        return stream_tasks(rendered, tasks, n_jobs)
    settings = (
        job,
        tagger.provenance,
        tagger.parser,
        tagger.language,
        reparse,
        top,
        keep_connectives,
    )
    return resumable(rendered, tasks, settings, n_jobs)


def check_language(tagger: ConnectiveTagger, pieces: Iterable[Piece]) -> None:
    """Judge a file's pieces together, since the rows of a table may each be too short."""
    for file, own in groupby(pieces, attrgetter("file")):
        words = (word for piece in own for word in first_words(piece.document.text))
        tagger.check_language(list(islice(words, _WORDS_FOR_LANGUAGE)), file)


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
    raw = {place: piece.document for place, piece in enumerate(batch) if piece.is_raw}
    check_language(tagger, [piece for piece in batch if piece.is_raw])
    try:
        read = tagger.read_texts([d.name for d in raw.values()], [d.text for d in raw.values()])
        for (place, given), document in zip(raw.items(), read, strict=True):
            documents[place] = replace(document, attributes=given.attributes)
        tagged = tag(documents)
    except InputError as error:  # name the file as well as the document
        file = next((p.file for p in batch if p.document.name == error.file), error.file)
        within = f" (in the document {error.file})" * (file != error.file)
        raise InputError(error.cause + within, file, error.line) from error
    return [piece._replace(document=d) for piece, d in zip(batch, tagged, strict=True)]
