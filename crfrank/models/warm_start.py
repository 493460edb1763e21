"""An earlier model's weights as the start of a fit in which rows, features or labels are new."""

import warnings
from collections.abc import Hashable, Sequence
from itertools import count, repeat

import numpy as np
from scipy import sparse

from crfrank.errors import Notice
from crfrank.features.vectoriser import Vectoriser
from crfrank.forest.forest import Forest
from crfrank.forest.opening import as_trained
from crfrank.learn.linear import Fit
from crfrank.learn.weights import Weights
from crfrank.models.linear_scorer import LinearScorer
from crfrank.runtime.strings import listing


def carried_over(
    forest: Forest,
    scorer: LinearScorer,
    offsets: np.ndarray,
    temperature: float,
    new_forest: Forest,
    new_vectoriser: Vectoriser,
    cold_constants: np.ndarray,
) -> Fit:
    """Whatever the earlier model lacks starts as it would without one."""
    if lost := sorted(set(forest.all_labels).difference(new_forest.all_labels)):
        warnings.warn(
            f"the earlier model's {listing(lost)} will be forgotten, since no row has them. A warm "
            "start learns from the given rows alone: train on the old and the new rows together",
            Notice,
            stacklevel=5,
        )
    features = _places(scorer.vectoriser.feature_names(), new_vectoriser.feature_names())
    places = _places(_constant_names(forest), _constant_names(new_forest))
    constants = cold_constants.copy()
    constants[places[places >= 0]] = (
        temperature * as_trained(forest, np.append(scorer.intercepts, offsets))[places >= 0]
    )

    entries = sparse.coo_array(scorer.weights.matrix)
    rows, columns = features[entries.row], places[entries.col]
    kept = (rows >= 0) & (columns >= 0)
    shape = new_vectoriser.width, new_forest.columns
    matrix = sparse.csr_array(
        (temperature * entries.data[kept], (rows[kept], columns[kept])), shape
    )
    return Fit(Weights.from_sparse(matrix), constants, np.inf, 0, False)


def _constant_names(forest: Forest) -> list[Hashable]:
    weighted = [("weighted", combination) for combination in forest.allowable.weighted]
    return [*forest.labels, *weighted, *forest.sizes, *(("plain", each) for each in forest.plain)]


def _places(old: Sequence[Hashable], new: Sequence[Hashable]) -> np.ndarray:
    """Where each old name stands among the new ones, or -1."""
    places = dict(zip(new, count()))
    return np.fromiter(map(places.get, old, repeat(-1)), np.intp, len(old))
