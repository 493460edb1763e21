"""One system's scores as tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from crfrank.reports.tables import Table
from crfrank.scoring.bootstrap import FEWEST_UNITS, Difference
from crfrank.scoring.metrics import Scores

METRICS_EXPLAINED = (
    "Dice is the overlap of a row's predicted and gold labels, averaged over the rows: twice the "
    "shared labels, divided by the labels on both sides. Equal is exact match: the share of rows "
    "whose whole set is right. Micro F1 counts each use of a label alike, and macro F1 each label. "
    "Precision at k is the share of a row's k likeliest labels that it has, and average precision "
    "the area under the precision-recall curve of all labels."
)


def score_tables(
    scores: Scores, title: str, labels: Sequence[str] | None = None, hint: str = ""
) -> list[Table]:
    """The scores of these labels (by default, all), and those of whole sets."""
    depths = len(scores.dice)
    headers = [f"depth {depth + 1}" for depth in range(depths)] if depths > 1 else ["score"]
    above = [None] * (depths - 1)
    overall: list[list[Any]] = [
        ["Dice", *scores.dice],
        ["equal", *scores.equal],
        ["micro F1", *above, scores.micro_f1],
        ["macro F1", *above, scores.macro_f1],
    ]
    if scores.precision_at:
        overall += [[f"precision at {k}", *above, p] for k, p in scores.precision_at.items()]
        overall.append(["average precision", *above, scores.average_precision])
    shown = list(scores.labels if labels is None else labels)
    per_label = [
        [name, label.precision, label.recall, label.f1, label.support]
        for name, label in zip(shown, map(scores.labels.__getitem__, shown), strict=True)
    ]
    note = left_out_note(len(scores.labels) - len(shown), hint)
    return [
        Table("Labels", ["label", "precision", "recall", "F1", "rows"], per_label, note),
        Table(title, ["", *headers], overall),
    ]


def left_out_note(count: int, hint: str) -> str:
    """`hint` says how to see the rest."""
    return f"{count:,} more are not shown{'; ' * bool(hint)}{hint}." if count else ""


def gain_heading(gains: Iterable[Difference]) -> str:
    return "gain [95% interval]" if any(gain.low is not None for gain in gains) else "gain"


def interval_note(differences: Iterable[Difference]) -> str:
    if any(difference.low is None for difference in differences):
        return f"An interval needs at least {FEWEST_UNITS} groups, or rows without groups."
    return "In brackets: the 95% interval of a paired bootstrap."
