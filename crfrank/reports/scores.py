"""Scores as tables: one system in detail, or several side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

from crfrank.reports.tables import Table
from crfrank.scoring.metrics import METRIC_NAMES, Scores

_MOST_LABEL_COLUMNS = 12


def score_tables(scores: Scores, title: str, labels: Sequence[str] | None = None) -> list[Table]:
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
    shown = list(scores.labels if labels is None else labels)
    per_label = [
        [name, label.precision, label.recall, label.f1, label.support]
        for name, label in zip(shown, map(scores.labels.__getitem__, shown), strict=True)
    ]
    left_out = len(scores.labels) - len(shown)
    note = f"{left_out:,} more are not shown; --show-labels chooses." if left_out else ""
    return [
        Table("Labels", ["label", "precision", "recall", "F1", "rows"], per_label, note),
        Table(title, ["", *headers], overall),
    ]


def comparison_table(
    title: str,
    systems: Mapping[str, Scores],
    labels: Sequence[str] | None = None,
    extra: Mapping[str, Sequence[Any]] | None = None,
    note: str = "",
) -> Table:
    """A row per system, as in Versley's Tables 2 to 4: Dice, equal, and F1 for some labels.

    `extra` adds columns, each with a value per system.
    """
    first = next(iter(systems.values()))
    labels = frequent_labels(first, _MOST_LABEL_COLUMNS) if labels is None else labels
    depths = range(1, max(len(scores.dice) for scores in systems.values()) + 1)
    columns = [
        (
            f"{name}[{depth}]" if len(depths) > 1 else name,
            [scores.at(metric, depth) for scores in systems.values()],
        )
        for metric, name in METRIC_NAMES.items()
        for depth in depths
    ]
    for label in labels:
        columns.append((label, [label_f1(scores, label) for scores in systems.values()]))
    headers, values = zip(*columns, *(extra or {}).items(), strict=True)
    return Table(title, ["", *headers], list(zip(systems, *values, strict=True)), note)


def label_f1(scores: Scores, label: str) -> float:
    return scores.labels[label].f1 if label in scores.labels else 0.0


def frequent_labels(scores: Scores, most: int | None) -> list[str]:
    """The labels with most gold rows, in tree order."""
    kept = set(sorted(scores.labels, key=lambda name: -scores.labels[name].support)[:most])
    return [name for name in scores.labels if name in kept]
