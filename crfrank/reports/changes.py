"""A new model against an old one, as tables and as a section of a page."""

from crfrank.experiments.changes import ChangedRow, ModelComparison
from crfrank.reports.excerpts import locate_row
from crfrank.reports.pages import Block, Mistake, Mistakes
from crfrank.reports.scores import gain_heading, interval_note, left_out_note
from crfrank.reports.tables import Table, set_name, shortened
from crfrank.scoring.metrics import METRIC_NAMES

_MOST_LABELS, _ROWS_IN_A_TABLE, _ROWS_ON_A_PAGE = 20, 10, 20
_LONGEST_CELL = 40


def change_tables(comparison: ModelComparison, old_name: str) -> list[Table]:
    """The overall difference comes last, so that it stays in view in a terminal."""
    changed = comparison.changed_rows
    rows = [
        [
            str(row.id),
            *(shortened(set_name(x), _LONGEST_CELL) for x in (row.gold, row.old, row.new)),
        ]
        for row in changed[:_ROWS_IN_A_TABLE]
    ]
    note = left_out_note(len(changed) - len(rows), "--json has them all")
    table = Table(
        "Rows that changed, the largest loss first", ["id", "gold", "old", "new"], rows, note
    )
    listed = [each for each in (_worse_labels(comparison), table) if each.rows]
    return [*listed, _difference(comparison, old_name)]


def change_section(comparison: ModelComparison, old_name: str) -> list[Block]:
    changed = comparison.changed_rows
    kinds = {
        "Rows that got worse": [row for row in changed if row.gain < 0],
        "Rows that got better": [row for row in reversed(changed) if row.gain > 0],
        "Rows that changed, for neither better nor worse": [row for row in changed if not row.gain],
    }

    def quoted(row: ChangedRow) -> Mistake:
        place, context = locate_row(comparison.new.data, row.row)
        sets = {"gold": row.gold, "old": row.old, "new": row.new}
        return Mistake(place, {side: sorted(labels) for side, labels in sets.items()}, context)

    blocks: list[Block] = [_difference(comparison, old_name)]
    if comparison.worse_labels:
        blocks.append(_worse_labels(comparison))
    for title, rows in kinds.items():
        shown = list(map(quoted, rows[:_ROWS_ON_A_PAGE]))
        if shown:
            blocks.append(Mistakes(title, shown, left_out_note(len(rows) - len(shown), "")))
    return blocks


def _difference(comparison: ModelComparison, old_name: str) -> Table:
    gaps, gains = comparison.differences, [row.gain for row in comparison.changed_rows]
    rows = [
        [name, comparison.old.scores.at(metric), comparison.new.scores.at(metric), gaps[metric]]
        for metric, name in METRIC_NAMES.items()
    ]
    note = (
        f"{len(gains):,} of {len(comparison.new.gold):,} rows changed: "
        f"{sum(g > 0 for g in gains):,} for the better and "
        f"{sum(g < 0 for g in gains):,} for the worse. "
    )
    headers = ["", "old", "new", gain_heading(gaps.values())]
    return Table(f"Against {old_name}", headers, rows, note + interval_note(gaps.values()))


def _worse_labels(comparison: ModelComparison) -> Table:
    worse = comparison.worse_labels
    headers = ["label", "rows", "old errors", "new errors", "old F1", "new F1"]
    note = left_out_note(max(len(worse) - _MOST_LABELS, 0), "--json has them all")
    return Table("Labels that got worse", headers, worse[:_MOST_LABELS], note)
