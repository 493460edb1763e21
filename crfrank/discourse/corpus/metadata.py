"""A table that gives attributes to texts, with a row for each file or document."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.text_tables import (
    ID_NAMES,
    Columns,
    attributes_in,
    column_named,
)
from crfrank.discourse.text.document import short_attributes
from crfrank.errors import InputError, Notice
from crfrank.formats.read import whole_table
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, listing, quoted

_KEY_NAMES = ("file", "filename", "file_name", "file name", "path", "document", *ID_NAMES)


class Metadata:
    """A row names a document, or a file by the end of its path, with or without the ending."""

    def __init__(
        self, file: PathName, encoding: str = "utf-8", texts: Iterable[PathName] = ()
    ) -> None:
        table = whole_table(file, ReadOptions(encoding=encoding))
        columns = {name: column.cells() for name, column in table.columns.items()}
        key_column, keys = _keys(columns, texts)
        del columns[key_column]
        self.file = file
        self._rows: dict[str, dict[str, str]] = {}
        for row, key in enumerate(keys):
            attributes = short_attributes(attributes_in(columns, row))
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


def _keys(columns: Columns, texts: Iterable[PathName]) -> tuple[str, list[str]]:
    """The column that names the rows' texts, and those names.

    It is the first to name one of the files, even if they have moved to another folder since.
    Without any, the rows name documents.
    """
    usual = column_named(columns, *_KEY_NAMES) or next(iter(columns))
    distinct = [name for name, cells in columns.items() if len(set(cells)) == len(cells)]
    paths = {name: list(map(_as_path, columns[name])) for name in [usual, *distinct]}
    moved = {name: _without_shared_folder(own) for name, own in paths.items()}
    files = {name for file in texts for name in _names_of(str(file))}
    fitting = (pair for pair in [*paths.items(), *moved.items()] if not files.isdisjoint(pair[1]))
    return next(fitting, (usual, paths[usual]))


def _without_shared_folder(paths: list[str]) -> list[str]:
    folders = (path.split("/")[:-1] for path in paths if path != ".")
    shared = takewhile(lambda steps: len(set(steps)) == 1, zip(*folders, strict=False))
    folder = "".join(f"{steps[0]}/" for steps in shared)
    return [path.removeprefix(folder) for path in paths]


def _as_path(name: str) -> str:
    return str(PurePosixPath(composed(name).replace("\\", "/")))


def _names_of(file: str) -> Iterator[str]:
    """What a row may call the file, the most exact first."""
    parts = PurePosixPath(_as_path(str(Path(file).absolute()))).parts
    for start in range(len(parts)):
        path = PurePosixPath(*parts[start:])
        unpacked = str(path).removesuffix(".gz")
        yield from (str(path), unpacked, unpacked.removesuffix(PurePosixPath(unpacked).suffix))
