"""What a study is given: texts, tagged output and annotated corpora, as one run of pieces."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from crfrank.discourse.corpus import corpus_files, is_annotated_corpus, load_corpus
from crfrank.discourse.corpus.inputs import list_inputs
from crfrank.discourse.corpus.metadata import Metadata
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.options import NO_PARSER, CorpusOptions
from crfrank.discourse.corpus.texts import TextKeywords, Texts
from crfrank.discourse.study.listings import is_listing, listed_inputs, listed_pieces
from crfrank.discourse.study.marks import Marks, conllu_marks, marks_of
from crfrank.discourse.study.selection import Text, check_attributes
from crfrank.errors import InputError, Notice
from crfrank.runtime.files import PathName, path_list

# A piece with the connectives that its source marks, or None if the format has no marks.
MarkedPiece = tuple[Piece, Marks | None]


class Sources:
    def __init__(self, sources: PathName | Iterable[PathName], reading: TextKeywords) -> None:
        self._sources, self._reading = list(dict.fromkeys(path_list(sources))), reading
        self._kinds = {source: self._kind(source) for source in self._sources}

    @property
    def inputs(self) -> list[PathName]:
        """The files that no output may replace."""
        corpora = [source for source, kind in self._kinds.items() if kind == "corpus"]
        others = [source for source in self._sources if source not in corpora]
        found = list_inputs(others, bool(self._reading.get("text")), self._reading.get("metadata"))
        annotated = (file for corpus in corpora for file in corpus_files(corpus))
        listings = (source for source, kind in self._kinds.items() if kind == "listing")
        listed = (file for listing in listings for file in listed_inputs(listing, self._reading))
        return [*found.files, *annotated, *listed, *filter(None, [found.metadata])]

    def pieces(self) -> Iterator[MarkedPiece]:
        for kind, sources in groupby(self._sources, self._kinds.__getitem__):
            if kind == "texts":
                for piece in Texts(list(sources), **self._reading).pieces():
                    yield piece, None if piece.sentences is None else conllu_marks(piece)
            elif kind == "listing":
                yield from (own for file in sources for own in listed_pieces(file, self._reading))
            else:
                yield from (own for corpus in sources for own in self._corpus_pieces(corpus))

    def check_attributes(self, attributes: Sequence[str]) -> None:
        """Before the long work. A pipe cannot be read twice, so its check comes after."""
        if not any(s == "-" or Path(s).is_fifo() for s in self._sources):
            with warnings.catch_warnings(action="ignore", category=Notice):
                check_attributes((text_of(piece) for piece, _ in self.pieces()), attributes)

    def _kind(self, source: PathName) -> str:
        if source == "-" or self._reading.get("format") not in (None, "table"):
            return "texts"
        if is_annotated_corpus(source):
            return "corpus"
        return "listing" if is_listing(source, self._reading.get("encoding", "utf-8")) else "texts"

    def _corpus_pieces(self, corpus: PathName) -> Iterator[MarkedPiece]:
        encoding = self._reading.get("encoding", "utf-8")
        table = self._reading.get("metadata") or next(Path(corpus).glob("metadata.*"), None)
        metadata = Metadata(table, encoding) if table else None
        options = CorpusOptions(encoding=encoding, fallback_parser=NO_PARSER)
        for document in load_corpus(corpus, options):
            if not document.exhaustive:
                raise InputError("this corpus marks only some of its connectives", corpus)
            piece = Piece(str(corpus), document, 0)
            piece = metadata.described(piece) if metadata else piece
            yield piece, marks_of(piece)
        if metadata:
            metadata.report_lacking()


def text_of(piece: Piece) -> Text:
    return Text(piece.file, piece.document.name, piece.document.attributes)
