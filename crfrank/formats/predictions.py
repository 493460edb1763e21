"""A model's answers, one output row for each input row."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from crfrank.errors import InputError
from crfrank.formats.json_records import Record
from crfrank.formats.labels import label_cell
from crfrank.formats.tables.sheets import write_table
from crfrank.models.base import Prediction, Ranker
from crfrank.rows.dataset import Dataset

_NUMBERS_AT_ONCE = 200_000  # marginals and ranked sets, which outweigh the rows they describe


def prediction_records(
    model: Ranker, batches: Iterable[Dataset], top: int = 0, min_probability: float | None = None
) -> Iterator[Record]:
    """A row below `min_probability` has None for its labels."""
    step = 1 + _NUMBERS_AT_ONCE // (len(model.label_names_) + 4 * top)
    for batch in batches:
        for start in range(0, len(batch), step):
            rows = slice(start, start + step)
            predictions = model.predict_rows(batch.instances[rows], top)
            if top and not predictions[0].ranked:
                raise InputError(f"a {model.kind} model ranks no sets, so it takes no --top")
            if min_probability is not None and predictions[0].probability is None:
                raise InputError(f"a {model.kind} model has no probabilities to abstain by")
            for row_id, prediction in zip(batch.ids[rows], predictions, strict=True):
                yield _record(row_id, prediction, top, min_probability)


def _record(row_id: Any, prediction: Prediction, top: int, min_probability: float | None) -> Record:
    labels, probability, marginals, ranked = prediction
    record = {"id": row_id, "labels": labels, "probability": probability, "marginals": marginals}
    if min_probability is not None:
        record["abstained"] = (probability or 0) < min_probability
        record["labels"] = None if record["abstained"] else labels
    if top:
        record["ranked"] = [{"labels": labels, "probability": share} for labels, share in ranked]
    return record


def write_prediction_table(stream: IO[str], records: Iterator[Record], delimiter: str) -> None:
    rows = map(_cells, records)
    first = next(rows)
    cells = ([row.get(name) for name in first] for row in chain([first], rows))
    write_table(stream, chain([list(first)], cells), delimiter)


def _cells(record: Record) -> Record:
    cells = {name: record[name] for name in ("id", "labels", "probability")}
    cells["labels"] = label_cell(record["labels"] or ())
    if "abstained" in record:
        cells["abstained"] = int(record["abstained"])
    for rank, ranked in enumerate(record.get("ranked", ()), 1):
        cells[f"set {rank}"] = label_cell(ranked["labels"])
        cells[f"P(set {rank})"] = ranked["probability"]
    return cells | {f"P({label})": share for label, share in record["marginals"].items()}
