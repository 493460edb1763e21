"""Each row's out-of-fold answer: the predictions of `cv`, and an audit's ranking."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from crfrank.experiments.auditing import Audit, AuditedRow
from crfrank.experiments.validation import CrossValidation
from crfrank.formats.endings import AUDITS, PREDICTIONS, AuditFormat
from crfrank.formats.output import option_columns
from crfrank.formats.tables.writing import Record, write_records
from crfrank.formats.text import open_output
from crfrank.reports.excerpts import marked_row
from crfrank.reports.pages import Mistake, Mistakes, Sections, write_page
from crfrank.reports.tables import Table, set_name, shortened
from crfrank.rows.dataset import Dataset
from crfrank.rows.tables.tags import label_cell
from crfrank.runtime.files import PathName

_ROWS_ON_A_PAGE = 200
_MOST_CHANGES = 12


def write_out_of_fold(outcome: CrossValidation, output: PathName | None = None) -> None:
    """What `cv --predictions` writes, in the order of the data."""
    plan, to = outcome.plan, PREDICTIONS.by_ending(output)
    folds = plan.in_order([fold] * len(test) for fold, (_, test) in enumerate(plan.splits, 1))
    no_probabilities = [None] * len(folds)
    columns = {
        "id": plan.tested.ids,
        "labels": outcome.predicted,
        "probability": outcome.probabilities or no_probabilities,
        "gold": list(map(list, outcome.gold)),
        "fold": folds,
    }
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    with open_output(output) as stream:
        write_records(stream, _with_options(records, plan.tested), to, _cells)


def write_audit(
    audit: Audit,
    output: PathName | None = None,
    *,
    to: AuditFormat | None = None,
    first: int | None = None,
    notes: Sequence[str] = (),
) -> None:
    """What `crfrank audit` writes: all rows or the `first` so many, and at most 200 on a page."""
    to = AUDITS.choose(output, to)
    if to == "html":
        assert output
        _write_audit_page(audit, output, first or _ROWS_ON_A_PAGE, notes)
    else:
        with open_output(output) as stream:
            records = _with_options(_audit_records(audit, first), audit.plan.tested)
            write_records(stream, records, to, _cells)


def summary(audit: Audit) -> str:
    disputed = sum(row.is_disputed for row in audit.rows)
    return f"{audit.plan.describe()}: the labels of {disputed:,} rows fit worse than chance"


def _audit_records(audit: Audit, first: int | None) -> Iterator[Record]:
    texts = audit.plan.tested.instances.texts
    for row in audit.rows[:first]:
        record = row._asdict()
        record["reasons"] = [{"feature": name, "score": score} for name, score in row.reasons]
        del record["row"]
        yield record if texts is None else record | {"text": texts[row.row]}


def _with_options(records: Iterator[Record], data: Dataset) -> Iterator[Record]:
    options = option_columns(data)
    return (record | options for record in records)


def _cells(record: Record) -> Record:
    cells = dict(record)
    for name in record.keys() & {"labels", "gold", "suggested"}:
        cells[name] = label_cell(record[name])
    if "reasons" in record:
        cells["reasons"] = "; ".join(reason["feature"] for reason in record["reasons"])
        cells["unseen"] = "; ".join(record["unseen"])
    return cells


def _write_audit_page(audit: Audit, path: PathName, most: int, notes: Sequence[str]) -> None:
    data, disputed = audit.plan.tested, [row for row in audit.rows if row.is_disputed]
    shown = []
    for row in disputed[:most]:
        context, reasons = marked_row(data, row.row, [name for name, _ in row.reasons])
        details = {
            "because of": ", ".join(shortened(reason, 60) for reason in reasons),
            "probabilities": f"{row.probability:.2g} and {row.suggested_probability:.2g}",
            "in no other fold": ", ".join(row.unseen),
            "doubt": f"{row.doubt:.1f}",
        }
        sets = {"labelled": row.labels, "suggested": row.suggested}
        shown.append(Mistake(str(row.id), sets, context, details))
    note = f"These are the first {len(shown):,} of {len(disputed):,}." * (len(disputed) > most)
    rows = Mistakes("The likeliest error first", shown, note)
    sections: Sections = {"Changes": [_change_table(disputed[:most])], "Rows": [rows]}
    explanation = (
        f"{summary(audit)}. Each row is judged by a model that never saw it. Its doubt is the log "
        "of how much likelier its labels are by chance than by that model. The model errs too, so "
        "read a row before you change it."
    )
    if data.instances.texts is not None:
        explanation += " The marked words speak for the suggested labels."
    title = f"Audit: {Path(data.source).name}"
    write_page(path, title, explanation, sections if shown else {}, notes)


def _change_table(rows: Sequence[AuditedRow]) -> Table:
    changes = Counter((set_name(sorted(r.labels)), set_name(sorted(r.suggested))) for r in rows)
    frequent = [[*change, n] for change, n in changes.most_common(_MOST_CHANGES)]
    title = "The most frequent changes among the rows below"
    return Table(title, ["labelled", "suggested", "rows"], frequent)
