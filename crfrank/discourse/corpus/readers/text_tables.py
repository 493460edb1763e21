"""A table with a text in each row, whose other columns are the text's attributes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from crfrank.discourse.text.document import Document, raw_document
from crfrank.errors import InputError
from crfrank.formats.read import tables_in
from crfrank.formats.tables.concordance import ConcordanceColumns
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded, listing, quoted

Columns = dict[str, list[str]]

_TEXT_NAMES = ("text", "content", "body", "fulltext", "full_text")
_ID_NAMES = ("id", "doc_id", "document_id", "text_id", "docid", "doc", "document")
_WORDS_OF_PROSE = 5  # in the mean cell


def read_text_table(
    file: PathName, options: ReadOptions, text: str | None = None
) -> Iterator[tuple[Document, int]]:
    """Each row's text with its offset. Consecutive rows that differ only in it are one document."""
    last, offset, name, uses = None, 0, "", Counter[str]()
    for table in tables_in(file, options):
        columns = {name: column.cells() for name, column in table.columns.items()}
        text = _text_column(columns, text, table.source)
        texts = columns.pop(text)
        id_column = column_named(columns, *_ID_NAMES)
        ids = columns.pop(id_column) if id_column else [""] * len(texts)
        for row, line in enumerate(table.lines):
            attributes = {name: cells[row] for name, cells in columns.items()}
            if not ids[row] or (ids[row], attributes) != last:
                name = ids[row] or f"{Path(table.source).name}:{line}"
                uses[name] += 1
                if uses[name] > 1:
                    attributes[id_column or "id"] = name  # so that a count can take it as its unit
                    name = f"{name}#{uses[name]}"
                last, offset = (ids[row], {key: attributes[key] for key in columns}), 0
            yield raw_document(name, texts[row], attributes), offset
            offset += len(texts[row]) + 2 if texts[row] else 0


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
