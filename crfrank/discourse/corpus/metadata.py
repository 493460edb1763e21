"""A table that gives attributes to texts, with a row for each file or document."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.text_tables import column_named
from crfrank.discourse.text.document import short_attributes
from crfrank.errors import InputError, Notice
from crfrank.formats.read import whole_table
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, listing, quoted

_KEY_NAMES = ("file", "filename", "file_name", "file name", "path", "datei", "document", "id")


class Metadata:
    """A row names a document, or a file by the end of its path, with or without the ending."""

    def __init__(self, file: PathName, encoding: str = "utf-8") -> None:
        table = whole_table(file, ReadOptions(encoding=encoding))
        columns = {name: column.cells() for name, column in table.columns.items()}
        keys = columns.pop(column_named(columns, *_KEY_NAMES) or next(iter(columns)))
        self.file = file
        self._rows: dict[str, dict[str, str]] = {}
        for row, key in enumerate(map(_as_path, keys)):
            attributes = short_attributes({name: cells[row] for name, cells in columns.items()})
            if self._rows.setdefault(key, attributes) != attributes and key != ".":
                cause = f"{quoted(key)} has an earlier row with other values"
                raise InputError(cause, file, int(table.lines[row]))
        self._file_of: dict[str, Path] = {}
        self._lacking: dict[str, None] = {}

    def described(self, piece: Piece) -> Piece:
        """The piece with its row's attributes, which replace those that it has."""
        document = piece.document
        file = document.attributes.get("file", piece.file)
        found = {}
        if key := next(filter(self._rows.__contains__, _names_of(file)), None):
            if self._file_of.setdefault(key, path := Path(file)) != path:
                cause = f"{quoted(key)} may be {self._file_of[key]} or {file}: add its folder"
                raise InputError(cause, self.file)
            found = self._rows[key]
        own = self._rows.get(_as_path(document.name)) if document.name != file else None
        if key is None and own is None:
            self._lacking[document.name] = None
        attributes = {**document.attributes, **found, **(own or {})}
        return piece._replace(document=replace(document, attributes=attributes))

    def report_lacking(self) -> None:
        if self._lacking:
            message = f"{self.file} has no row for {listing(list(self._lacking))}"
            warnings.warn(message, Notice, stacklevel=2)
            self._lacking.clear()


def _as_path(name: str) -> str:
    return str(PurePosixPath(composed(name).replace("\\", "/")))


def _names_of(file: str) -> Iterator[str]:
    """What a row may call the file, the most exact first."""
    parts = PurePosixPath(_as_path(str(Path(file).absolute()))).parts
    for start in range(len(parts)):
        path = PurePosixPath(*parts[start:])
        unpacked = str(path).removesuffix(".gz")
        yield from (str(path), unpacked, unpacked.removesuffix(PurePosixPath(unpacked).suffix))
