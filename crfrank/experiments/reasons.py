"""The features that favour one set of labels over another, for many rows at once."""

from collections.abc import Callable, Sequence
from itertools import count, pairwise

import numpy as np
from scipy import sparse

from crfrank.features.text.names import KINDS
from crfrank.features.vectoriser import FeatureRows
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.factored import Factored
from crfrank.models.crf import CRFRanker
from crfrank.models.linear_scorer import LinearScorer
from crfrank.rows.instances import Instances
from crfrank.scoring.metrics import indicator

_MOST_REASONS = 5
_LEAST_CONTRIBUTION = 0.1  # as a share of the row's strongest reason
_ROWS_AT_ONCE = 500

Reasons = list[tuple[str, float]]


def reasons_for(
    model: CRFRanker, instances: Instances, given: Sequence[LabelSet], suggested: Sequence[LabelSet]
) -> list[Reasons]:
    """The features that add most to the scores of suggested labels, less those of given ones.

    As in `explain`, a word's share includes that of its n-grams.
    """
    columns = dict(zip(model.forest_.labels, count()))
    to_add, to_drop = (
        indicator([[columns[x] for x in row if x in columns] for row in sets], len(columns))
        for sets in (suggested, given)
    )
    changes, reasons = to_add - to_drop, []
    for start in range(0, len(instances), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        batch = model.scorer_.vectoriser.rows(instances[rows])
        shares, name_of = _shares(model.scorer_, batch, changes[rows])
        for first, last in pairwise(shares.indptr.tolist()):
            best = first + np.argsort(-shares.data[first:last], kind="stable")[:_MOST_REASONS]
            best = best[shares.data[best] > _LEAST_CONTRIBUTION * shares.data[best].max(initial=0)]
            names = map(name_of, shares.indices[best].tolist())
            reasons.append(list(zip(names, shares.data[best].tolist(), strict=True)))
    return reasons


def _shares(
    scorer: LinearScorer, batch: FeatureRows, changes: sparse.csr_array
) -> tuple[sparse.csr_array, Callable[[int], str]]:
    """For each row, those of its features, words and matching names; and a column's name."""
    matrix, weights, names = batch.matrix, scorer.weights.matrix, scorer.vectoriser.names

    def of_features(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return weights[features, labels]

    direct = matrix.direct if isinstance(matrix, Factored) else sparse.csr_array(matrix)
    parts, words = [_weighed(direct, changes, of_features)], []
    if isinstance(matrix, Factored) and batch.words:

        def of_words(words: np.ndarray, labels: np.ndarray) -> np.ndarray:
            pairs, places = np.unique(
                words.astype(np.int64) * changes.shape[1] + labels, return_inverse=True
            )
            words, labels = np.divmod(pairs, changes.shape[1])
            spelt = sparse.coo_array(matrix.spellings[words])
            shares = spelt.data * weights[spelt.col, labels[spelt.row]] if spelt.nnz else None
            return np.bincount(spelt.row, shares, len(pairs))[places]

        parts.append(_weighed(matrix.words, changes, of_words))
        words = batch.words.to_list()
    if names and batch.matches is not None and scorer.match_weights is not None:
        of_matches = sparse.hstack([changes] * len(scorer.match_weights), "csr")
        matched = sparse.coo_array(batch.matches * of_matches * scorer.match_weights.ravel())
        kinds, labels = np.divmod(matched.col, changes.shape[1])
        kinds = np.array(list(map(KINDS.index, KINDS)))[kinds]  # those of one name are added up
        columns = kinds * changes.shape[1] + labels
        parts.append(sparse.csr_array((matched.data, (matched.row, columns)), matched.shape))

    def name_of(column: int) -> str:
        if column < direct.shape[1]:
            return scorer.feature_names[column]
        if (word := column - direct.shape[1]) < len(words):
            return f"text:{words[word]}"
        assert names
        return names.describe(*divmod(word - len(words), changes.shape[1]))

    return sparse.hstack(parts, "csr"), name_of


def _weighed(
    values: sparse.csr_array,
    changes: sparse.csr_array,
    weights: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> sparse.csr_array:
    """Each value times the change in its weight. `weights` gets columns and labels, in pairs."""
    changed = sparse.coo_array(changes)
    cells = sparse.coo_array(values[changed.row])  # a row for each changed label
    if not cells.nnz:
        return sparse.csr_array(values.shape)
    shares = cells.data * changed.data[cells.row] * weights(cells.col, changed.col[cells.row])
    return sparse.csr_array((shares, (changed.row[cells.row], cells.col)), values.shape)
