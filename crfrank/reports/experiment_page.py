"""The page that `--report` writes for an experiment on instances."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from crfrank.experiments.sweep import bias_chart
from crfrank.experiments.validation import Outcome
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.models.base import Ranker
from crfrank.reports.diagnosis import diagnose
from crfrank.reports.inspection import describe_settings
from crfrank.reports.pages import Block, Sections, write_page
from crfrank.reports.tables import shortened
from crfrank.rows.dataset import Dataset
from crfrank.runtime.files import PathName

_MOST_CHARACTERS = 600
_MOST_FEATURES = 15


def write_report(
    path: PathName,
    title: str,
    model: Ranker,
    sections: Sections,
    outcome: Outcome,
    system: str = "",
) -> None:
    """The sections, and then a diagnosis of one outcome, which the headings call `system`."""
    plan = outcome.plan
    diagnosis = diagnose_rows(plan.tested, outcome.predicted, outcome.probabilities, plan.taxonomy)
    if "Bias" not in sections and outcome.choices and np.isfinite(outcome.choices.margin).any():
        diagnosis = {"Bias": [bias_chart(plan, outcome.choices)], **diagnosis}
    suffix = f" ({system})" if system else ""
    sources = [Path(data.source).name for data in (plan.data, plan.test) if data is not None]
    write_page(
        path,
        f"{title}: {' → '.join(sources)}",
        f"{describe_settings(model)}; {plan.describe()}; seed {plan.seed}.",
        {**sections, **{heading + suffix: blocks for heading, blocks in diagnosis.items()}},
    )


def diagnose_rows(
    data: Dataset,
    predicted: Sequence[LabelSet],
    probabilities: Sequence[float] | None,
    taxonomy: Taxonomy,
) -> dict[str, list[Block]]:
    return diagnose(data.gold, predicted, probabilities, taxonomy, partial(_locate, data))


def _locate(data: Dataset, row: int) -> tuple[str, list[str]]:
    """A row's id, and its text or else its largest features."""
    instances = data.instances
    if instances.texts is not None and instances.texts[row]:
        return str(data.ids[row]), [shortened(instances.texts[row], _MOST_CHARACTERS)]
    values = sparse.csr_array(instances.values[[row]])
    names = instances.names or range(instances.shape[1])
    entries = zip(values.indices.tolist(), np.nan_to_num(values.data).tolist(), strict=True)
    features = [
        str(names[column]) if value == 1 else f"{names[column]} = {value:.4g}"
        for column, value in sorted(entries, key=lambda entry: -abs(entry[1]))
        if value
    ]
    more = len(features) - _MOST_FEATURES
    shown = features[:_MOST_FEATURES] + ([f"and {more:,} more"] if more > 0 else [])
    return str(data.ids[row]), [" · ".join(shown) or "(no features)"]
