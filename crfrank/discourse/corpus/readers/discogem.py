"""DiscoGeM's QA files: pairs of sentences with no connective, and the senses that a crowd chose."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.lexicon.spelling import place_sense
from crfrank.discourse.lexicon.taxonomies import PDTB3
from crfrank.discourse.text.document import Document, Relation
from crfrank.errors import InputError
from crfrank.formats.tables.sheets import Sheet, read_table

_ENDING = "_qa_wide.tsv"
# The senses with at least 20% of the votes. The other vote columns are gold too, and are not read.
_GOLD = ("majority_distrlabel20", "majority_distrlabel20_qa")
COLUMNS = ("datasource", "sent1", "sent2", *_GOLD)
_BREAK = "\n\n"


def discogem_files(folder: Path, genre: str = "") -> list[Path]:
    files = sorted(folder.glob(f"[!.]*{_ENDING}"))
    return [file for file in files if genre.lower() in ("", file.name.removesuffix(_ENDING))]


def is_discogem(table: Sheet) -> bool:
    return table.column(*_GOLD) is not None


def read_discogem(files: list[Path], options: CorpusOptions) -> list[Document]:
    """A document for each source text, in which each argument is a paragraph."""
    arguments: defaultdict[str, list[str]] = defaultdict(list)  # by source text
    senses = defaultdict(list)
    for file in files:
        table = read_table(file, options.encoding, COLUMNS)
        columns = [table.required_column(name) for name in COLUMNS[:3]]
        columns.append(table.required_column(*_GOLD))
        for line, cells in table:
            source, first, second, gold = (cells[column] for column in columns)
            names = [name.strip() for name in gold.split(";") if name.strip()]
            if not names:
                raise InputError("this row has no sense", file, line)
            arguments[source] += [first, second]
            senses[source].append(tuple(dict.fromkeys(place_sense(name, PDTB3) for name in names)))
    documents = options.from_texts(list(arguments), list(map(_BREAK.join, arguments.values())))
    return list(map(_with_arguments, documents, arguments.values(), senses.values()))


def _with_arguments(
    document: Document, arguments: list[str], senses: list[tuple[str, ...]]
) -> Document:
    """`arguments` alternates between each relation's first and second."""
    tokens, start = [], 0
    for text in arguments:
        tokens.append(document.tokens_in([(start, start + len(text))]))
        start += len(text) + len(_BREAK)
    relations = [Relation((), *row) for row in zip(senses, tokens[::2], tokens[1::2], strict=True)]
    return replace(document, relations=relations, exhaustive=False)
