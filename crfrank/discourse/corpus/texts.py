"""The texts that a command is given: files and folders in any format, with their metadata."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from crfrank.discourse.corpus.inputs import InputFormat, list_inputs
from crfrank.discourse.corpus.metadata import Metadata
from crfrank.discourse.corpus.pieces import Piece, read_pieces
from crfrank.errors import Notice
from crfrank.formats.text import source_name
from crfrank.runtime.files import PathName, path_list
from crfrank.runtime.progress import track
from crfrank.runtime.strings import listing


class TextKeywords(TypedDict, total=False):
    """How texts are read. `tag`, `count` and `concordance` share these."""

    format: InputFormat | None  # by default, what each file's name or start shows
    encoding: str
    text: str | None  # the column of a table that holds the texts
    metadata: PathName | None  # a table of attributes; by default a folder's own metadata.csv


class Texts:
    def __init__(
        self,
        sources: PathName | Iterable[PathName],
        *,
        format: InputFormat | None = None,
        encoding: str = "utf-8",
        text: str | None = None,
        metadata: PathName | None = None,
    ) -> None:
        sources = path_list(sources)
        self._folders = [str(source) for source in sources if Path(source).is_dir()]
        found = list_inputs(sources, with_tables=bool(text), metadata=metadata)
        self.files, self.format, self.encoding, self.text = found.files, format, encoding, text
        if found.skipped:
            skipped = listing(list(map(str, found.skipped)))
            warnings.warn(f"these files are not read as texts: {skipped}", Notice, stacklevel=3)
        if found.metadata and not metadata:
            warnings.warn(f"taking attributes from {found.metadata}", Notice, stacklevel=3)
        self.metadata = Metadata(found.metadata, encoding, found.files) if found.metadata else None

    @property
    def inputs(self) -> list[PathName]:
        """The files that no output may replace."""
        return [*self.files, *([self.metadata.file] if self.metadata else [])]

    @property
    def record(self) -> dict[str, Any]:
        """What it takes, beside the names of the files with connectives, to read these again."""
        record = {
            "files": len(self.files) if len(self.files) > 1 else None,
            "folders": self._folders,
            "metadata": self.metadata and str(self.metadata.file),
            "text": self.text,
            "format": self.format,
            "encoding": self.encoding if self.encoding != "utf-8" else None,
        }
        return {name: value for name, value in record.items() if value}

    def pieces(self) -> Iterator[Piece]:
        empty = dict.fromkeys(map(source_name, self.files))
        for file in track(self.files, "files"):
            for piece in self.pieces_of(file):
                empty.pop(piece.file, None)
                yield piece
        if empty:
            message = f"files without words are left out: {listing(list(empty))}"
            warnings.warn(message, Notice, stacklevel=2)
        if self.metadata:
            self.metadata.report_lacking()

    def pieces_of(self, file: PathName, path: PathName | None = None) -> Iterator[Piece]:
        """`path` is where the file is now, if that is not what the output should call it."""
        name = source_name(file)
        for piece in read_pieces(path or file, self.encoding, self.format, self.text):
            if piece.file != name:
                own = piece.document.name.replace(piece.file, name, 1)
                piece = piece._replace(file=name, document=replace(piece.document, name=own))
            yield self.described(piece)

    def described(self, piece: Piece) -> Piece:
        return self.metadata.described(piece) if self.metadata else piece
