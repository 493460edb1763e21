"""What a fitted model's weights say: how many there are, and which are strongest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.features.vectoriser import Vectoriser
from crfrank.models.base import Ranker
from crfrank.models.linear_ranker import LinearRanker
from crfrank.models.linear_scorer import WeightTable
from crfrank.rows.tables.roles import matching
from crfrank.runtime.strings import listing

Weighted = list[tuple[str, float]]


class StrongestFeatures(NamedTuple):
    """Of one label or combination, the strongest first."""

    intercept: float
    positive: Weighted
    negative: Weighted


class WeightSummary(NamedTuple):
    facts: dict[str, Any]
    strongest: dict[str, StrongestFeatures]  # by label or combination
    centres: int  # of the RBF kernel, whose weights are not among the strongest


def summarise_weights(model: Ranker, top: int, patterns: Sequence[str]) -> WeightSummary:
    """The `top` features for and against each label that matches one of the patterns."""
    if not isinstance(model, LinearRanker):
        raise InputError(f"a {model.kind} model has no weights to show")
    weights = model.weight_table(sparse=True)
    weights = weights._replace(weights=sparse.csc_array(weights.weights))
    facts = {
        "labels": len(model.label_names_),
        "features": len(weights.features),
        "weights": model.scorer_.weights.layout.size,
        "non_zero_weights": weights.weights.size,
        "converged": model.converged_,
    }
    if centres := len(model.scorer_.vectoriser.kernel or ()):
        weights = weights._replace(weights=weights.weights[:-centres])
    columns = _matching_columns(patterns, weights) if top else []
    features = _with_ngrams_in_words(model.scorer_.vectoriser, weights.weights.shape[0])
    strongest = {
        weights.columns[column]: _strongest(weights, column, top, features) for column in columns
    }
    return WeightSummary(facts, strongest, centres)


def _with_ngrams_in_words(vectoriser: Vectoriser, width: int) -> sparse.csc_array:
    """Times the weights, it gives each word that of a text of this word alone, and n-grams none."""
    if not (text := vectoriser.text):
        return sparse.eye_array(width, format="csc")
    words, first = sparse.coo_array(text.spellings()), len(vectoriser.columns)
    lengths = np.sqrt(np.bincount(words.row, words.data**2))
    entries = words.data / lengths[words.row], (words.row + first, words.col + first)
    is_other = np.ones(width)
    is_other[first : first + len(text) - len(text.bigrams)] = 0
    return sparse.csc_array(
        sparse.diags_array(is_other) + sparse.coo_array(entries, (width, width))
    )


def _matching_columns(patterns: Sequence[str], weights: WeightTable) -> list[int]:
    """A combination's column is named in brackets, which a pattern may leave out."""
    bare = [name.removeprefix("[").removesuffix("]") for name in weights.columns]
    chosen = set()
    for pattern in patterns:
        if not (found := matching(pattern, bare) or matching(pattern, weights.columns)):
            raise InputError(f"no label is like {pattern!r}; there are {listing(weights.columns)}")
        chosen.update(found)
    return sorted(chosen)


def _strongest(
    weights: WeightTable, column: int, top: int, shown: sparse.csc_array
) -> StrongestFeatures:
    own = sparse.csc_array(shown @ weights.weights[:, [column]])
    own.sort_indices()

    def highest(sign: int) -> Weighted:
        values = sign * own.data
        rows = np.flatnonzero(values > 0)
        if len(rows) > top:
            rows = np.sort(rows[np.argpartition(-values[rows], top)[:top]])
        rows = rows[np.argsort(-values[rows], kind="stable")]
        return [(weights.features[own.indices[row]], sign * float(values[row])) for row in rows]

    return StrongestFeatures(float(weights.intercepts[column]), highest(1), highest(-1))
