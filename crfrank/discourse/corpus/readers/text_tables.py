"""A table with a text in each row, whose other columns are the text's attributes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from crfrank.discourse.text.document import Document, raw_document
from crfrank.errors import InputError
from crfrank.formats.read import tables_in
from crfrank.formats.tables.concordance import ConcordanceColumns
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables.cells import list_or_dict
from crfrank.rows.tables.feature_cells import texts_in
from crfrank.rows.tables.table import Column
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded, listing, quoted

Columns = dict[str, list[str]]

_TEXT_NAMES = ("text", "content", "body", "fulltext", "full_text")
ID_NAMES = ("id", "doc_id", "document_id", "text_id", "docid", "doc", "document")
_ROW_NUMBERS = "Unnamed: 0"  # as pandas and R write them
_WORDS_OF_PROSE = 5  # in the mean cell


class DocumentNames:
    """An id that comes again in a file gets a number, since outputs find a text by its name."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def next(self, name: str, id_attribute: str = "id") -> tuple[str, dict[str, str]]:
        """With the id as an attribute if the name is another, so that it can be a count's unit."""
        self._uses[name] += 1
        if self._uses[name] == 1:
            return name, {}
        return f"{name}#{self._uses[name]}", {id_attribute: name}


def read_text_table(
    file: PathName, options: ReadOptions, text: str | None = None
) -> Iterator[tuple[Document, int]]:
    """Each row's text with its offset. Consecutive rows that differ only in it are one document."""
    last, offset, name, names = None, 0, "", DocumentNames()
    for table in tables_in(file, options):
        columns = {name: column.cells() for name, column in table.columns.items()}
        text = _text_column(columns, text, table.source)
        texts = texts_in(table.columns[text])
        del columns[text]
        id_column = column_named(columns, *ID_NAMES)
        ids = columns.pop(id_column) if id_column else [""] * len(texts)
        for row, line in enumerate(table.lines):
            attributes = attributes_in(columns, row)
            if not ids[row] or (ids[row], attributes) != last:
                given = ids[row] or f"{Path(table.source).name}:{line}"
                name, repeated_id = names.next(given, id_column or "id")
                last, offset = (ids[row], attributes), 0
            yield raw_document(name, texts[row], attributes | repeated_id), offset
            offset += len(texts[row]) + 2 if texts[row] else 0


def attributes_in(columns: Columns, row: int) -> dict[str, str]:
    """A row's cells. An object such as `"meta": {"genre": "news"}` gives one for each key."""
    attributes: dict[str, str] = {}
    for name, cells in columns.items():
        if isinstance(nested := cells[row][:2] == '{"' and list_or_dict(cells[row]), dict):
            keys = (f"{name}.{key}" if key in columns else key for key in nested)
            attributes |= dict(zip(keys, Column.of(list(nested.values())).cells(), strict=True))
        elif name != _ROW_NUMBERS:
            attributes[name] = cells[row]
    return attributes


def column_named(columns: Columns, *names: str) -> str | None:
    """The first of these that the table has, whatever its letter case."""
    own = {folded(name): name for name in columns}
    return next((own[name] for name in map(folded, names) if name in own), None)


def _text_column(columns: Columns, given: str | None, file: str) -> str:
    header = listing(list(columns), 20)
    if given:
        if not (found := column_named(columns, given)):
            raise InputError(f"no column is named {quoted(given)} (there are {header})", file)
        return found
    is_tagged = ConcordanceColumns(columns).sentence is not None or "spans" in columns
    if is_tagged and column_named(columns, "connective"):
        raise InputError("this lists connectives, and has no whole texts: name those instead", file)
    if found := column_named(columns, *_TEXT_NAMES):
        return found
    prose = [
        name
        for name, cells in columns.items()
        if sum(len(cell.split()) for cell in cells[:500]) >= _WORDS_OF_PROSE * len(cells[:500])
    ]
    if len(prose) != 1:
        raise InputError(f"name the column of the texts with `text=` (there are {header})", file)
    return prose[0]
