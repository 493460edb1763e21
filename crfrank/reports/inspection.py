"""A fitted model in words: its settings and its strongest features."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crfrank.errors import InputError
from crfrank.formats.roles import listing, matching
from crfrank.models.base import Ranker
from crfrank.models.linear_scorer import WeightTable
from crfrank.reports.tables import Table, shortened

_LONGEST_NAME = 60
_UNMENTIONED_PARAMETERS = {"separator", "taxonomy", "n_jobs", "random_state"}

Weighted = list[tuple[str, float]]


class StrongestFeatures(NamedTuple):
    """Of one label or combination, the strongest first."""

    intercept: float
    positive: Weighted
    negative: Weighted


def describe_settings(model: Ranker) -> str:
    defaults = type(model)().get_params()
    changed = [
        f"{name}={shortened(str(value), 80)}"
        for name, value in model.get_params().items()
        if value != defaults[name] and name not in _UNMENTIONED_PARAMETERS
    ]
    return f"{type(model).__name__} with {', '.join(changed) or 'default settings'}"


def tunable_settings(model: Ranker) -> dict[str, Any]:
    """The values that a fitted model uses, whether they were given or tuned."""
    in_use = {name: getattr(model, f"{name}_", None) for name in ("l2", "C", "bias", "decode")}
    return {name: value for name, value in in_use.items() if value is not None}


def summary(model: Ranker, weights: WeightTable) -> dict[str, Any]:
    facts = {
        "model": describe_settings(model),
        "labels": len(model.label_names_),
        "features": len(weights.features),
        "weights": weights.weights.size,
        "non_zero_weights": int(np.count_nonzero(weights.weights)),
        "converged": model.converged_,
    }
    return facts | tunable_settings(model)


def summary_table(facts: dict[str, Any]) -> Table:
    def shown(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return value if isinstance(value, str) else f"{value:,.10g}"

    rows = [[name.replace("_", " "), shown(value)] for name, value in facts.items()]
    return Table("", rows[0], rows[1:])


def choose_columns(patterns: Sequence[str], weights: WeightTable) -> list[int]:
    """A combination's column is named in brackets, which a pattern may leave out."""
    bare = [name.removeprefix("[").removesuffix("]") for name in weights.columns]
    chosen = set()
    for pattern in patterns:
        if not (found := matching(pattern, bare) or matching(pattern, weights.columns)):
            raise InputError(f"no label is like {pattern!r}; there are {listing(weights.columns)}")
        chosen.update(found)
    return sorted(chosen)


def strongest_features(
    weights: WeightTable, top: int, columns: Sequence[int]
) -> dict[str, StrongestFeatures]:
    def highest(column: int, sign: int) -> Weighted:
        values = sign * weights.weights[:, column]
        rows = np.flatnonzero(values > 0)
        if len(rows) > top:
            rows = np.sort(rows[np.argpartition(-values[rows], top)[:top]])
        rows = rows[np.argsort(-values[rows], kind="stable")]
        return [(weights.features[row], sign * float(values[row])) for row in rows]

    return {
        weights.columns[column]: StrongestFeatures(
            float(weights.intercepts[column]), highest(column, 1), highest(column, -1)
        )
        for column in columns
    }


def feature_tables(strongest: dict[str, StrongestFeatures]) -> list[Table]:
    def cells(features: Weighted, rank: int) -> list[Any]:
        if rank >= len(features):
            return [None, ""]
        name, weight = features[rank]
        return [weight, shortened(name, _LONGEST_NAME)]

    return [
        Table(
            f"{name} (intercept {intercept:z.3f})",
            ["weight", "for", "weight", "against"],
            [
                cells(positive, rank) + cells(negative, rank)
                for rank in range(max(len(positive), len(negative)))
            ],
        )
        for name, (intercept, positive, negative) in strongest.items()
    ]
