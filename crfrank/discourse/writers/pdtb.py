"""PDTB-3: a file of relations with fields between bars, beside each raw text."""

from collections.abc import Iterable, Iterator

from crfrank.discourse.corpus.readers.pipes import PDTB3
from crfrank.discourse.text.document import GAP, Document, Relation, Tokens
from crfrank.discourse.writers.folders import filling_folder
from crfrank.formats.controls import without_controls
from crfrank.formats.tables.concordance import one_line
from crfrank.runtime.files import PathName

_FIELDS, _OFFSET, _PROVENANCE = 34, 31, 32
_SECTION = "00"  # the PDTB's tools expect a folder between the root and the files


def write_pdtb(documents: Iterable[Document], output: PathName | None) -> None:
    with filling_folder(output) as folder:
        for document in documents:
            stem = folder.stem_for(document)
            lines = (line for relation in document.relations for line in _lines(document, relation))
            folder.write(f"raw/{_SECTION}/{stem}", document.text)
            folder.write(f"gold/{_SECTION}/{stem}", "".join(lines))


def _lines(document: Document, relation: Relation) -> Iterator[str]:
    """A line has room for two senses. Further ones repeat it, as in GDTB."""

    def spans(tokens: Tokens) -> str:
        return ";".join(f"{start}..{end}" for start, end in document.character_spans(tokens))

    row = ["Explicit", *[""] * (_FIELDS - 1)]
    row[PDTB3.connective] = row[_OFFSET] = spans(relation.connective)
    row[PDTB3.text] = document.form(relation.connective).replace(GAP, " ")
    row[PDTB3.arg1], row[PDTB3.arg2] = spans(relation.arg1), spans(relation.arg2)
    row[_PROVENANCE] = "crfrank"
    for first in range(0, len(relation.senses) or 1, 2):
        row[PDTB3.senses] = (*relation.senses, "", "")[first : first + 2]
        yield without_controls("|".join(one_line(cell).replace("|", "/") for cell in row)) + "\n"
