"""Tiny requests and fits that together call each kernel with each of its signatures.

A kernel that only some values reach needs a case here. `tests/deployment` notices a missing one.
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

import crfrank
from crfrank.errors import InputError
from crfrank.features.vectoriser import Vectoriser
from crfrank.forest.combinations import Allowable
from crfrank.forest.forest import Forest
from crfrank.forest.posterior import Posterior
from crfrank.forest.taxonomy import Taxonomy
from crfrank.loading import load_for_prediction
from crfrank.models.base import Ranker
from crfrank.models.fitted_crf import FittedCRF
from crfrank.models.linear_ranker import LinearRanker
from crfrank.rows.arrays.known_labels import read_conditions
from crfrank.rows.instances import Instances
from crfrank.runtime import kernel_cache
from crfrank.scoring.ranking import RankingCounts, highest_columns

_PRECISIONS = np.float32, np.float64
_ROWS = 60


def rehearse_answers(model: Ranker) -> None:
    if isinstance(model, LinearRanker):
        for rows in _rows_for(model.scorer_.vectoriser):
            model.predict_rows(rows, top=2)
            model.known_share(rows)
            if isinstance(model, FittedCRF):
                model.explain(rows)
    if isinstance(model, FittedCRF):
        _rehearse_forest(model.forest_)
    for precision in _PRECISIONS:
        highest_columns(np.ones((1, 1), precision), 1)
    RankingCounts().add(np.full((1, 1), 0.5), sparse.csr_array([[1]]), 1)


def _rows_for(vectoriser: Vectoriser) -> Iterator[Instances]:
    columns, texts = vectoriser.columns, None if vectoriser.text is None else ["a word"]
    width = columns.input_width if columns.names is None else len(columns.names)
    for precision in _PRECISIONS:
        yield Instances(
            sparse.eye_array(1, width, format="csr", dtype=precision), columns.names, texts
        )


def _rehearse_forest(own: Forest) -> None:
    """Which passes a row takes depends on its scores, and on what is known of it."""
    tiny = Forest(["a", "b"], Taxonomy(), Allowable((), (), (1, 2)))
    past_float32 = np.full((1, 2), 1000, np.float32)
    for known in (None, {"a": True}):
        conditions = read_conditions(known, None, 1, tiny, tiny.labels, {})
        posterior = Posterior(tiny, past_float32, np.zeros(2), conditions)
        posterior.mixed()
        posterior.ranked(2)
        posterior.marginals(["a", "no label"])
    offsets = np.zeros(own.n_constants - own.columns)
    Posterior(own, np.zeros((1, own.columns), np.float32), offsets).mixed()


def rehearse_everything() -> None:
    for model, X, y in _fits():
        rehearse_answers(model.fit(X, y))


def _fits() -> Iterator[tuple[Any, Any, Any]]:
    random = np.random.default_rng(0)
    y = [["red"], ["green"], ["red", "green"]] * (_ROWS // 3)
    texts = [f"{' and '.join(labels)} is the colour of row {row}" for row, labels in enumerate(y)]
    yield crfrank.CRFRanker(), texts, y
    yield crfrank.CRFRanker(), texts, [*y[:-1], {"red": True}]
    yield crfrank.OneVsAll(), texts, y
    for precision in _PRECISIONS:
        dense = random.random((_ROWS, 12)).astype(precision)
        yield crfrank.CRFRanker(tune="dice"), dense, y
    yield crfrank.CRFRanker(degree=2), dense, y
    yield crfrank.CRFRanker(degree=2, l1=0.1), dense, y
    yield crfrank.GreedyRanker(), dense, y
    many = [[f"label {row}"] for row in range(600)]
    for rows in (sparse.eye_array(600), random.random((600, 2))):
        yield crfrank.CRFRanker(combinations="open", max_iter=2), rows, many


def main(path: str | None = None, encoder: str | None = None) -> None:
    kernel_cache.stand_ins.clear()  # else their code would spare this processor its own
    warnings.simplefilter("ignore")  # they would be about the made-up rows
    model = None if path is None else load_for_prediction(path, encoder=encoder or None)
    if isinstance(model, Ranker):
        rehearse_answers(model)
    else:  # a tagger may hold learners of every kind
        rehearse_everything()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (InputError, OSError) as error:
        sys.exit(str(error))
