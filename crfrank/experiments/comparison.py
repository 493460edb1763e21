"""Several systems on the same splits, each measured against one of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crfrank.experiments.plans import Plan
from crfrank.experiments.validation import CrossValidation
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.scoring.bootstrap import Difference
from crfrank.scoring.metrics import METRIC_NAMES, Metric


@dataclass(frozen=True, eq=False)
class Comparison:
    title: str
    outcomes: Mapping[str, CrossValidation]
    references: Mapping[str, str]  # which system each is measured against, if any
    model: Ranker  # the main one, whose settings a report names

    @property
    def plan(self) -> Plan[Dataset]:
        return next(iter(self.outcomes.values())).plan

    @cached_property
    def differences(self) -> dict[str, dict[Metric, Difference]]:
        outcomes, seed = self.outcomes, self.plan.seed
        return {
            name: {
                metric: outcomes[name].difference(outcomes[reference], metric, seed)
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
