"""DiscoGeM's QA files: pairs of sentences with no connective, and the senses that a crowd chose."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crfrank.discourse.readers.options import CorpusOptions
from crfrank.discourse.senses.spelling import place_sense
from crfrank.discourse.senses.taxonomies import PDTB3
from crfrank.discourse.text.document import Document, Relation
from crfrank.errors import InputError
from crfrank.formats.tables.sheets import Table, read_table

_ENDING = "_qa_wide.tsv"
# The senses with at least 20% of the votes. The other vote columns are gold too, and are not read.
_GOLD = ("majority_distrlabel20", "majority_distrlabel20_qa")
COLUMNS = ("datasource", "sent1", "sent2", *_GOLD)
_BREAK = "\n\n"


class _Item(NamedTuple):
    arguments: tuple[str, str]
    senses: tuple[str, ...]


def discogem_files(folder: Path, genre: str = "") -> list[Path]:
    files = sorted(folder.glob(f"[!.]*{_ENDING}"))
    return [file for file in files if genre.lower() in ("", file.name.removesuffix(_ENDING))]


def is_discogem(table: Table) -> bool:
    return table.column(*_GOLD) is not None


def read_discogem(files: list[Path], options: CorpusOptions) -> list[Document]:
    """A document for each source text, in which each argument is a paragraph."""
    items = defaultdict(list)
    for file in files:
        table = read_table(file, options.encoding, COLUMNS)
        columns = [table.required_column(name) for name in COLUMNS[:3]]
        columns.append(table.required_column(*_GOLD))
        for line, cells in table:
            source, first, second, gold = (cells[column] for column in columns)
            names = [name.strip() for name in gold.split(";") if name.strip()]
            if not names:
                raise InputError("this row has no sense", file, line)
            senses = tuple(dict.fromkeys(place_sense(name, PDTB3) for name in names))
            items[source].append(_Item((first, second), senses))
    texts = [_BREAK.join(text for item in own for text in item.arguments) for own in items.values()]
    documents = options.from_texts(list(items), texts)
    return [_with_relations(document, items[document.name]) for document in documents]


def _with_relations(document: Document, items: list[_Item]) -> Document:
    relations, start = [], 0
    for item in items:
        arguments = []
        for text in item.arguments:
            arguments.append(document.tokens_in([(start, start + len(text))]))
            start += len(text) + len(_BREAK)
        relations.append(Relation((), item.senses, arguments[0], arguments[1]))
    return replace(document, relations=relations, exhaustive=False)
