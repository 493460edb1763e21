"""Several systems on the same splits, each measured against one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crfrank.experiments.plans import Plan
from crfrank.experiments.validation import Outcome
from crfrank.reports.plots import Intervals
from crfrank.reports.scores import comparison_table
from crfrank.reports.tables import Table
from crfrank.scoring.bootstrap import Difference
from crfrank.scoring.metrics import METRIC_NAMES, Metric


@dataclass(frozen=True, eq=False)
class Comparison:
    title: str
    outcomes: Mapping[str, Outcome]
    references: Mapping[str, str]  # which system each is measured against, if any

    @property
    def plan(self) -> Plan:
        return next(iter(self.outcomes.values())).plan

    @cached_property
    def differences(self) -> dict[str, dict[Metric, Difference]]:
        predicted = {name: outcome.predicted for name, outcome in self.outcomes.items()}
        return {
            name: {
                metric: self.plan.difference(predicted[name], predicted[reference], metric)
                for metric in METRIC_NAMES
            }
            for name, reference in self.references.items()
        }

    def to_json(self) -> dict[str, Any]:
        document = {
            name: outcome.scores.to_json() | {"fit_seconds": outcome.fit_seconds}
            for name, outcome in self.outcomes.items()
        }
        for name, gaps in self.differences.items():
            intervals = {metric: gap._asdict() for metric, gap in gaps.items()}
            document[name]["difference"] = {"from": self.references[name], **intervals}
        return document

    def tables(self, labels: Sequence[str] = (), *, timed: bool = False) -> list[Table]:
        """The scores, with F1 for these labels; then the differences."""
        scores = {name: outcome.scores for name, outcome in self.outcomes.items()}
        seconds = [outcome.fit_seconds for outcome in self.outcomes.values()]
        main = comparison_table(
            f"{self.title}: {self.plan.describe()}",
            scores,
            labels,
            {"fit (s)": seconds} if timed else None,
            "A label's column shows its F1." if labels else "",
        )
        gaps = Table(
            "Differences at the finest depth",
            ["", "against", *METRIC_NAMES.values()],
            [[name, self.references[name], *by.values()] for name, by in self.differences.items()],
            "In brackets: the 95% interval of a paired bootstrap.",
        )
        return [main, gaps] if self.references else [main]

    def chart(self) -> Intervals:
        references = " or ".join(f"'{name}'" for name in dict.fromkeys(self.references.values()))
        series = {
            shown: [gaps[metric] for gaps in self.differences.values()]
            for metric, shown in METRIC_NAMES.items()
        }
        x_name = f"difference from {references}, with 95% interval"
        return Intervals(self.title, x_name, list(self.differences), series)
