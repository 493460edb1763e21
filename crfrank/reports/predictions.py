"""A model's answers, one output row for each input row."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from heapq import nlargest
from typing import IO, Any, NamedTuple

from crfrank.errors import InputError
from crfrank.formats.text import open_output
from crfrank.models.base import Prediction, Ranker
from crfrank.models.fitted_crf import FittedCRF
from crfrank.reports.records import record_format, write_records
from crfrank.rows.dataset import Dataset
from crfrank.rows.tables.frames import Record
from crfrank.rows.tables.tags import label_cell
from crfrank.runtime.files import PathName
from crfrank.runtime.progress import track

_NUMBERS_AT_ONCE = 200_000  # marginals and ranked sets, which outweigh the rows they describe
_MANY_LABELS, _MIN_MARGINAL = 100, 0.001


class _Fields(NamedTuple):
    top: int
    top_labels: int
    min_probability: float | None
    min_marginal: float


def write_predictions(
    model: Ranker,
    batches: Iterable[Dataset],
    output: PathName | None = None,
    *,
    to: str | None = None,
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
    if use_known and not isinstance(model, FittedCRF):
        raise InputError(f"only the CRF takes `use_known=True`, and this is a {model.kind} model")
    to = record_format(output, to)
    if min_marginal is None:
        min_marginal = _MIN_MARGINAL if len(model.label_names_) > _MANY_LABELS else 0.0
    fields = _Fields(top, top_labels, min_probability, min_marginal)
    with open_output(output) as stream:
        records: Iterable[Record] = _records(model, _flushing(batches, stream), fields, use_known)
        if output:  # on a terminal, the bar would be drawn between the rows
            records = track(records, "predicting")
        write_records(
            stream, records, to, partial(_cells, labels=model.label_names_ if min_marginal else ())
        )


def _flushing(batches: Iterable[Dataset], stream: IO[str]) -> Iterator[Dataset]:
    """The next batch may not come until the answers to this one are out."""
    for batch in batches:
        yield batch
        stream.flush()


def _records(
    model: Ranker, batches: Iterable[Dataset], fields: _Fields, use_known: bool
) -> Iterator[Record]:
    top, top_labels, min_probability, min_marginal = fields
    least = 0 if top_labels else min_marginal  # the likeliest labels may be less likely than that
    labels = len(model.label_names_)
    step = 1 + _NUMBERS_AT_ONCE // (min(labels, _MANY_LABELS if least else labels) + 4 * top)
    for batch in batches:
        for start in range(0, len(batch), step):
            rows = slice(start, start + step)
            part = batch[rows] if use_known else batch.instances[rows]
            known = {"known": part} if use_known else {}
            predictions = model.predict_rows(part, top, min_marginal=least, **known)
            if top and not predictions[0].ranked:
                raise InputError(f"a {model.kind} model ranks no sets, so it takes no `top=`")
            if min_probability is not None and predictions[0].probability is None:
                raise InputError(f"a {model.kind} model has no probabilities to abstain by")
            if top_labels and not predictions[0].marginals:
                raise InputError(
                    f"a {model.kind} model ranks no labels, so it takes no `top_labels=`"
                )
            for row_id, prediction in zip(batch.ids[rows], predictions, strict=True):
                yield _record(row_id, prediction, fields)


def _record(row_id: Any, prediction: Prediction, fields: _Fields) -> Record:
    """A row below `min_probability` has None for its labels."""
    labels, probability, marginals, ranked = prediction
    top, top_labels, min_probability, min_marginal = fields
    record = {"id": row_id, "labels": labels, "probability": probability, "marginals": marginals}
    if min_probability is not None:
        record["abstained"] = (probability or 0) < min_probability
        record["labels"] = None if record["abstained"] else labels
    if top:
        record["ranked"] = [{"labels": labels, "probability": share} for labels, share in ranked]
    if top_labels:
        likeliest = nlargest(top_labels, marginals, key=marginals.__getitem__)
        record["top_labels"] = [{"label": x, "probability": marginals[x]} for x in likeliest]
        record["marginals"] = {x: p for x, p in marginals.items() if p >= min_marginal}
    return record


def _cells(record: Record, labels: Sequence[str]) -> Record:
    """Each of `labels` has a column, which is empty where its marginal is left out."""
    cells = {name: record[name] for name in ("id", "labels", "probability")}
    cells["labels"] = "" if record["labels"] is None else label_cell(record["labels"])
    if "abstained" in record:
        cells["abstained"] = int(record["abstained"])
    for rank, ranked in enumerate(record.get("ranked", ()), 1):
        cells[f"set {rank}"] = label_cell(ranked["labels"])
        cells[f"P(set {rank})"] = ranked["probability"]
    for rank, likely in enumerate(record.get("top_labels", ()), 1):
        cells[f"label {rank}"], cells[f"P(label {rank})"] = likely["label"], likely["probability"]
    marginals = dict.fromkeys(labels) | record["marginals"]
    return cells | {f"P({label})": share for label, share in marginals.items()}
