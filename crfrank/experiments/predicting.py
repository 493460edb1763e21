"""A fitted model's prediction for each row of a stream of batches, in constant memory."""

import warnings
from collections.abc import Iterable, Iterator
from heapq import nlargest
from typing import NamedTuple

from crfrank.errors import InputError, Notice
from crfrank.experiments.drift import DriftWatch
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.base import Prediction, Ranker
from crfrank.models.fitted_crf import FittedCRF
from crfrank.rows.dataset import Dataset

_NUMBERS_AT_ONCE = 200_000  # marginals and ranked sets, which outweigh the rows they describe
_MANY_LABELS, _MIN_MARGINAL = 100, 0.001


class PredictedRow(NamedTuple):
    id: str | int
    labels: LabelSet | None  # None if it abstains for a probability or a risk
    probability: float | None  # of its best set, even then
    marginals: dict[str, float]
    ranked: list[tuple[LabelSet, float]]
    top_labels: list[tuple[str, float]]
    familiarity: float | None
    abstained: bool


def default_min_marginal(model: Ranker) -> float:
    """With many labels, the marginals of all would be most of the output."""
    return _MIN_MARGINAL if len(model.label_names_) > _MANY_LABELS else 0.0


def predicted_rows(
    model: Ranker,
    batches: Iterable[Dataset],
    *,
    top: int = 0,
    top_labels: int = 0,
    min_probability: float | None = None,
    min_marginal: float = 0.0,
    use_known: bool = False,
) -> Iterator[PredictedRow]:
    """The keywords are the options of `crfrank predict`. A batch is read only when it is needed."""
    if use_known and not isinstance(model, FittedCRF):
        raise InputError(f"only the CRF takes `use_known=True`, and this is a {model.kind} model")
    if (rule := model.risk_rule_) and rule.min_probability is None:
        cause = f"this model's training rows could not show a risk of {rule.risk:g}"
        warnings.warn(f"{cause}, so it abstains on every row", Notice, stacklevel=2)
    # The likeliest labels may be less likely than `min_marginal`, so they need all marginals.
    least = 0 if top_labels else min_marginal
    labels = len(model.label_names_)
    step = 1 + _NUMBERS_AT_ONCE // (min(labels, _MANY_LABELS if least else labels) + 4 * top)
    drift, source = DriftWatch(), ""
    for batch in batches:
        source = batch.source
        for start in range(0, len(batch), step):
            rows = slice(start, start + step)
            part = batch[rows] if use_known else batch.instances[rows]
            known = {"known": part} if use_known else {}
            predictions = model.predict_rows(part, top, min_marginal=least, **known)
            _refuse_what_it_lacks(model, predictions[0], top, top_labels, min_probability)
            drift.add([p.familiarity for p in predictions if p.familiarity is not None])
            for row_id, prediction in zip(batch.ids[rows], predictions, strict=True):
                row = _row(row_id, prediction, top_labels, min_marginal)
                is_unsure = min_probability is not None and (
                    prediction.foreign or (prediction.probability or 0) < min_probability
                )
                if is_unsure or (row.abstained and model.risk_rule_):
                    row = row._replace(labels=None, abstained=True)
                yield row
    drift.warn(source)


def _refuse_what_it_lacks(
    model: Ranker, example: Prediction, top: int, top_labels: int, min_probability: float | None
) -> None:
    if top and not example.ranked:
        raise InputError(f"a {model.kind} model ranks no sets, so it takes no `top=`")
    if min_probability is not None and example.probability is None:
        raise InputError(f"a {model.kind} model has no probabilities to abstain by")
    if top_labels and not example.marginals:
        raise InputError(f"a {model.kind} model ranks no labels, so it takes no `top_labels=`")


def _row(
    row_id: str | int, prediction: Prediction, top_labels: int, min_marginal: float
) -> PredictedRow:
    probability, marginals, likeliest = prediction.probability, prediction.marginals, []
    if top_labels:
        likeliest = nlargest(top_labels, marginals.items(), key=lambda item: item[1])
        marginals = {label: p for label, p in marginals.items() if p >= min_marginal}
    answer = prediction.labels, probability, marginals, prediction.ranked, likeliest
    return PredictedRow(row_id, *answer, prediction.familiarity, prediction.abstained)
