"""A spreadsheet's undecided rows among the instances, so that a ranker can propose their senses."""

from collections.abc import Sequence
from dataclasses import replace

from crfrank.discourse.corpus.readers.spreadsheet import UNDECIDED
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Document
from crfrank.rows.dataset import Dataset

_PLACEHOLDER = (UNDECIDED,)


def dataset_with_undecided(model: SenseModel, documents: Sequence[Document]) -> Dataset:
    """The model's dataset, and a row for each undecided one, in which every sense is unknown."""
    data = model.dataset(list(map(_with_placeholders, documents)))
    is_undecided = [labels == _PLACEHOLDER for labels in data.gold]
    if not any(is_undecided):
        return data
    senses = sorted({sense for labels in data.gold for sense in labels} - {UNDECIDED})
    if not senses:
        return replace(data, labels=None, taxonomy=())
    return replace(
        data,
        labels=[
            () if is_open else own for is_open, own in zip(is_undecided, data.gold, strict=True)
        ],
        unknown=[tuple(senses) if is_open else () for is_open in is_undecided],
        taxonomy=tuple(node for node in data.taxonomy if node != UNDECIDED),
        schema=replace(data.schema, labels=senses),
    )


def _with_placeholders(document: Document) -> Document:
    if not document.undecided:
        return document
    rows = [*document.relations, *(replace(row, senses=_PLACEHOLDER) for row in document.undecided)]
    return replace(document, relations=sorted(rows, key=lambda row: row.connective))
