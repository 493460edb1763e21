"""A fitted model in words: its settings and its strongest features."""

from collections.abc import Sequence
from itertools import starmap, zip_longest
from typing import Any, NamedTuple

from crfrank.errors import InputError
from crfrank.experiments.inspecting import StrongestFeatures, summarise_weights
from crfrank.forest.forest import Forest
from crfrank.models.base import Ranker
from crfrank.reports.forest import ForestDrawing, describe_forest, forest_table
from crfrank.reports.tables import Table, shortened
from crfrank.runtime.files import PathName

_LONGEST_NAME = 60
_UNMENTIONED_PARAMETERS = {"separator", "taxonomy", "n_jobs", "random_state"}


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
    in_use["l1"] = getattr(model, "l1_", None) or None
    in_use["kernel"] = "rbf" if getattr(model, "kernel_", None) == "rbf" else None
    return {name: value for name, value in in_use.items() if value is not None}


class Inspection(NamedTuple):
    facts: dict[str, Any]  # settings and sizes
    strongest: dict[str, StrongestFeatures]  # by label or combination
    forest: Forest | None

    def to_json(self) -> dict[str, Any]:
        strongest = {name: features._asdict() for name, features in self.strongest.items()}
        forest = {"forest": describe_forest(self.forest)} if self.forest else {}
        return self.facts | {"strongest": strongest} | forest

    def tables(self) -> list[Table]:
        forest = [forest_table(self.forest)] if self.forest else []
        return [*starmap(_feature_table, self.strongest.items()), _fact_table(self.facts), *forest]


def inspect_model(
    model: Any, *, top: int = 5, label: Sequence[str] = (), plot: PathName | None = None
) -> Inspection:
    """The `top` features for and against each label, or those that match a pattern in `label`.

    Of a connective tagger, it shows the provenance and the model of senses. `plot` is a file for a
    CRF's forest.
    """
    origin = {}
    if not isinstance(model, Ranker):
        origin = {
            "fingerprint" if k == "model" else k: v for k, v in model.provenance.facts.items()
        }
        if not model.has_sense_ranker and not plot:
            return Inspection(origin, {}, None)
        model = model.sense_ranker
    summary = summarise_weights(model, top, label or ["*"])
    facts = {"model": describe_settings(model)} | summary.facts | tunable_settings(model)
    if rule := model.risk_rule_:
        facts["answers"] = rule.describe()
    facts |= origin or (model.provenance_.facts if model.provenance_ else {})
    if summary.centres:
        facts |= {"centres": summary.centres, "shown": "linear weights only; explain has it all"}
    forest = getattr(model, "forest_", None)
    if plot:
        if not forest:
            raise InputError(f"`plot=` draws a CRF's forest, and this is a {model.kind} model")
        ForestDrawing.of(forest).save(plot)
    return Inspection(facts, summary.strongest, forest)


def _fact_table(facts: dict[str, Any]) -> Table:
    def shown(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return value if isinstance(value, str) else f"{value:,.10g}"

    rows = [[name.replace("_", " "), shown(value)] for name, value in facts.items()]
    return Table("", rows[0], rows[1:])


def _feature_table(label: str, features: StrongestFeatures) -> Table:
    pairs = zip_longest(features.positive, features.negative, fillvalue=("", None))
    rows = [
        [cell for name, weight in pair for cell in (weight, shortened(name, _LONGEST_NAME))]
        for pair in pairs
    ]
    title = f"{label} (intercept {features.intercept:z.3f})"
    return Table(title, ["weight", "for", "weight", "against"], rows)
