"""The tables of two annotators' agreement."""

from collections import Counter

from crfrank.experiments.agreement import METRICS, Agreement
from crfrank.reports.tables import Table, set_name
from crfrank.scoring.kappa import Estimate

_MOST_LABELS, _MOST_CONFUSIONS = 40, 5


def agreement_tables(result: Agreement) -> list[Table]:
    confusions = [_confusions(result)] if result.disagreements else []
    return [_labels(result), *confusions, _depths(result)]


def _depths(result: Agreement) -> Table:
    by_depth = zip(*(result.estimates[metric] for metric in METRICS), strict=True)
    return Table(
        f"{' and '.join(result.names)} on {len(result.decided):,} items",
        ["Depth", "Cohen's kappa", "Dice", "Exact match"],
        [[depth, *map(_with_interval, row)] for depth, row in enumerate(by_depth, 1)],
        "With 95% bootstrap intervals" * any(found.interval for found in result.estimates["dice"]),
    )


def _labels(result: Agreement) -> Table:
    uses = Counter({name: label.first + label.second for name, label in result.labels.items()})
    shown = dict(uses.most_common(_MOST_LABELS))
    rows = [
        [name, label.first, label.second, label.both, _with_interval(label.kappa)]
        for name, label in result.labels.items()
        if name in shown
    ]
    note = f"The {len(shown)} most frequent of {len(uses):,} labels" * (len(shown) < len(uses))
    return Table("By label", ["Label", *result.names, "Both", "Cohen's kappa"], rows, note)


def _confusions(result: Agreement) -> Table:
    pairs = Counter(tuple(set_name(sorted(s)) for s in i.labels) for i in result.disagreements)
    rows = [[*pair, count] for pair, count in pairs.most_common(_MOST_CONFUSIONS)]
    return Table("The most frequent disagreements", [*result.names, "Items"], rows)


def _with_interval(found: Estimate) -> str:
    if found.value is None:
        return "undefined"
    interval = " [{:z.3f}, {:z.3f}]".format(*found.interval) if found.interval else ""
    return f"{found.value:z.3f}{interval}"
