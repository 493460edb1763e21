"""A model's answers, one output row for each input row."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO

from crfrank.experiments.predicting import PredictedRow, default_min_marginal, predicted_rows
from crfrank.formats.endings import PREDICTIONS, PredictionFormat
from crfrank.formats.own import OPTION_COLUMNS, case_option
from crfrank.formats.tables.writing import Record, write_records
from crfrank.formats.text import open_output
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.rows.tables.tags import label_cell
from crfrank.runtime.files import PathName
from crfrank.runtime.progress import track


def write_predictions(
    model: Ranker,
    batches: Iterable[Dataset],
    output: PathName | None = None,
    *,
    to: PredictionFormat | None = None,
    top: int = 0,
    top_labels: int = 0,
    min_probability: float | None = None,
    min_marginal: float | None = None,
    use_known: bool = False,
) -> None:
    """What `crfrank predict` writes, to a file or to standard output, in constant memory.

    Past 100 labels, `min_marginal` is 0.001 unless given.
    With `use_known`, the answers agree with the batches' own labels: read them with it too.
    """
    to = PREDICTIONS.choose(output, to)
    min_marginal = default_min_marginal(model) if min_marginal is None else min_marginal
    with open_output(output) as stream:
        rows: Iterable[PredictedRow] = predicted_rows(
            model,
            _flushing(batches, stream),
            top=top,
            top_labels=top_labels,
            min_probability=min_probability,
            min_marginal=min_marginal,
            use_known=use_known,
        )
        if output:  # on a terminal, the bar would be drawn between the rows
            rows = track(rows, "predicting")
        options = case_option(model.label_names_)
        may_abstain = model.may_abstain or min_probability is not None
        records = (_record(row, may_abstain) | options for row in rows)
        as_cells = partial(_cells, labels=model.label_names_ if min_marginal else ())
        write_records(stream, records, to, as_cells)


def _flushing(batches: Iterable[Dataset], stream: IO[str]) -> Iterator[Dataset]:
    """The next batch may not come until the answers to this one are out."""
    for batch in batches:
        yield batch
        stream.flush()


def _record(row: PredictedRow, may_abstain: bool) -> Record:
    record: Record = {
        "id": row.id,
        "labels": row.labels,
        "probability": row.probability,
        "familiarity": row.familiarity,
        "marginals": row.marginals,
    }
    if may_abstain:
        record["abstained"] = row.abstained
    if row.ranked:
        record["ranked"] = [{"labels": labels, "probability": p} for labels, p in row.ranked]
    if row.top_labels:
        record["top_labels"] = [{"label": label, "probability": p} for label, p in row.top_labels]
    return record


def _cells(record: Record, labels: Sequence[str]) -> Record:
    """Each of `labels` has a column, which is empty where its marginal is left out."""
    cells = {name: record[name] for name in ("id", "labels", "probability", "familiarity")}
    cells["labels"] = "" if record["labels"] is None else label_cell(record["labels"])
    if "abstained" in record:
        cells["abstained"] = int(record["abstained"])
    for rank, ranked in enumerate(record.get("ranked", ()), 1):
        cells[f"set {rank}"] = label_cell(ranked["labels"])
        cells[f"P(set {rank})"] = ranked["probability"]
    for rank, likely in enumerate(record.get("top_labels", ()), 1):
        cells[f"label {rank}"], cells[f"P(label {rank})"] = likely["label"], likely["probability"]
    marginals = dict.fromkeys(labels) | record["marginals"]
    cells |= {f"P({label})": share for label, share in marginals.items()}
    return cells | {name: record[name] for name in OPTION_COLUMNS if name in record}
