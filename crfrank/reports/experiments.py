"""The results of experiments as tables, charts and pages."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crfrank.experiments.comparison import Comparison
from crfrank.experiments.curves import LearningCurve
from crfrank.experiments.sweep import Sweep
from crfrank.experiments.validation import CrossValidation, ModelEvaluation
from crfrank.models.base import Ranker
from crfrank.reports.diagnosis import diagnose, diagnose_labels
from crfrank.reports.excerpts import locate_row
from crfrank.reports.inspection import describe_settings
from crfrank.reports.pages import Block, Sections, write_page
from crfrank.reports.plots import Intervals, LineChart
from crfrank.reports.scores import METRICS_EXPLAINED, gain_heading, interval_note
from crfrank.reports.tables import Table
from crfrank.runtime.files import PathName
from crfrank.scoring.bias import BiasCurve
from crfrank.scoring.metrics import METRIC_NAMES, Metric

_CHART_POINTS = 1000
Span = tuple[float, float]  # the lowest and the highest bias to show


def comparison_tables(
    comparison: Comparison, labels: Sequence[str] = (), *, timed: bool = False
) -> list[Table]:
    """Each system's scores, as in Versley's Tables 2 to 4, and then the differences."""
    outcomes = comparison.outcomes
    depths = range(1, max(len(outcome.scores.dice) for outcome in outcomes.values()) + 1)
    columns = [(metric, depth) for metric in METRIC_NAMES for depth in depths]
    headers = [METRIC_NAMES[metric] + f"[{depth}]" * (len(depths) > 1) for metric, depth in columns]
    rows = [
        [
            name,
            *(outcome.scores.at(metric, depth) for metric, depth in columns),
            *map(outcome.scores.f1, labels),
            *([outcome.fit_seconds] if timed else []),
        ]
        for name, outcome in outcomes.items()
    ]
    scores = Table(
        f"{comparison.title}: {comparison.plan.describe()}",
        ["", *headers, *labels, *(["fit (s)"] if timed else [])],
        rows,
        "A label's column shows its F1." if labels else "",
    )
    differences = Table(
        "Differences at the finest depth",
        ["", "against", *METRIC_NAMES.values()],
        [
            [name, comparison.references[name], *gaps.values()]
            for name, gaps in comparison.differences.items()
        ],
        interval_note(gap for gaps in comparison.differences.values() for gap in gaps.values()),
    )
    return [scores, differences]


def comparison_chart(comparison: Comparison) -> Intervals:
    references = " or ".join(f"'{name}'" for name in dict.fromkeys(comparison.references.values()))
    series = {
        shown: [gaps[metric] for gaps in comparison.differences.values()]
        for metric, shown in METRIC_NAMES.items()
    }
    x_name = f"difference from {references}"
    if all(gap.low is not None for gaps in series.values() for gap in gaps):
        x_name += ", with 95% interval"
    return Intervals(comparison.title, x_name, list(comparison.differences), series)


def curve_table(curve: LearningCurve) -> Table:
    return Table(
        "Learning curve",
        ["share of the training data", *(f"{100 * share:g}%" for share in curve.shares)],
        [[curve.unit, *curve.sizes], *([name, *row] for name, row in curve.scores.items())],
        curve.plan.describe(),
    )


def curve_chart(curve: LearningCurve) -> LineChart:
    return LineChart("Learning curve", f"training {curve.unit}", "score", curve.sizes, curve.scores)


def shown_biases(chosen: float, steps: int, span: Span | None = None) -> np.ndarray:
    """Evenly spaced values; by default around 0, and wide enough to hold the chosen one."""
    reach = 3 * max(1, math.ceil(abs(chosen) / 2))
    low, high = span or (-reach, reach)
    return np.linspace(low, high, steps)


def sweep_table(sweep: Sweep, biases: np.ndarray) -> Table:
    outcome = sweep.unbiased
    columns = [curve.at(biases).tolist() for curve in (*sweep.curves.values(), sweep.several)]
    sizes = {labels: len(outcome.taxonomy.reduce(labels)) for labels in set(outcome.gold)}
    gold_share = np.mean([sizes[labels] > 1 for labels in outcome.gold])
    return Table(
        f"Bias sweep: {outcome.plan.describe()}",
        ["bias", *METRIC_NAMES.values(), "several labels"],
        list(zip(biases.tolist(), *columns, strict=True)),
        f"In gold, the share of rows with several labels is {gold_share:.3f}.",
    )


def chosen_bias_table(sweep: Sweep) -> Table:
    gain = sweep.gains[sweep.metric]
    note = "Each part of the tested rows is scored with the bias that the other parts chose."
    if gain.low is None:
        note += f" {interval_note([gain])}"
    elif gain.low <= 0:
        note += " There is no clear gain over no bias."
    return Table(
        f"Chosen bias for {METRIC_NAMES[sweep.metric]}: {sweep.bias:z.1f}",
        ["", "no bias", "chosen bias", gain_heading([gain])],
        [
            [name, sweep.unbiased.scores.at(metric), sweep.held_out[metric], sweep.gains[metric]]
            for metric, name in METRIC_NAMES.items()
        ],
        note,
    )


def sweep_chart(sweep: Sweep, span: Span | None = None) -> LineChart:
    biases = shown_biases(sweep.bias, _CHART_POINTS, span)
    return _bias_chart(sweep.curves, biases, (sweep.bias, f"chosen: {sweep.bias:z.1f}"))


def _bias_chart(
    curves: Mapping[Metric, BiasCurve], biases: np.ndarray, mark: tuple[float, str]
) -> LineChart:
    return LineChart(
        "Bias sweep",
        "bias towards sets with several labels",
        "score at the finest depth",
        biases.tolist(),
        {METRIC_NAMES[metric]: curve.at(biases).tolist() for metric, curve in curves.items()},
        marker=None,
        mark=mark if biases[0] <= mark[0] <= biases[-1] else None,
    )


def write_report(
    path: PathName,
    title: str,
    model: Ranker,
    sections: Sections,
    outcome: CrossValidation,
    system: str = "",
    *,
    labels: Sequence[str] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """The sections, and then a diagnosis of one outcome, which the headings call `system`."""
    plan = outcome.plan
    locate = partial(locate_row, plan.tested)
    diagnosis = {"Labels": diagnose_labels(outcome, locate, labels), **diagnose(outcome, locate)}
    if "Bias" not in sections and outcome.choices and np.isfinite(outcome.choices.margin).any():
        scores = {metric: outcome.bias_scores(metric) for metric in METRIC_NAMES}
        curves = {metric: rows.curve() for metric, rows in scores.items()}
        biases = shown_biases(scores["dice"].choose_bias()[0], _CHART_POINTS)
        diagnosis["Bias"] = [_bias_chart(curves, biases, (0.0, "no bias"))]
    suffix = f" ({system})" if system else ""
    sources = [Path(data.source).name for data in (plan.data, plan.test) if data is not None]
    write_page(
        path,
        f"{title}: {' → '.join(sources)}",
        f"{describe_settings(model)}; {plan.describe()}; seed {plan.seed}.",
        _explained(sections) | {heading + suffix: blocks for heading, blocks in diagnosis.items()},
        notes,
    )


def write_evaluation(
    path: PathName,
    name: str,
    model: Ranker,
    sections: Sections,
    result: ModelEvaluation,
    *,
    labels: Sequence[str] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """The sections, and then a diagnosis of the fitted model that is called `name`."""
    title = f"Evaluation: {name} on {Path(result.data.source).name}"
    locate = partial(locate_row, result.data)
    diagnosis = {"Labels": diagnose_labels(result, locate, labels), **diagnose(result, locate)}
    write_page(path, title, f"{describe_settings(model)}.", _explained(sections) | diagnosis, notes)


def _explained(sections: Sections) -> dict[str, Sequence[Block]]:
    """With the metrics explained under the first table."""
    explained = dict(sections)
    for heading, blocks in sections.items():
        for place, block in enumerate(blocks):
            if isinstance(block, Table):
                noted = replace(block, note=f"{block.note} {METRICS_EXPLAINED}".strip())
                return explained | {heading: [*blocks[:place], noted, *blocks[place + 1 :]]}
    return explained
