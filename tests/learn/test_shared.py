import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax, softmax

from crfrank.learn.shared import (
    HeldOutScores,
    LabelFacts,
    SharedWeights,
    fit_shared,
    match_rarities,
)
from crfrank.runtime.workers import Workers

ROWS, LABELS = 6000, 6


def softmax_loss(gold):
    def loss(rows, scores, constants, residuals):
        logs = log_softmax(scores + constants, axis=1)
        residuals[:] = np.exp(logs) - np.eye(LABELS)[gold[rows]]
        return -logs[np.arange(len(logs)), gold[rows]].sum(), residuals.sum(axis=0, dtype=float)

    return loss


def test_the_shared_weights_recover_the_model_that_drew_the_labels():
    random = np.random.default_rng(0)
    words, vectors = random.normal(size=(2, ROWS, LABELS)).astype(np.float32)
    is_named = random.random((ROWS, LABELS)) < 0.1
    matches = sparse.csr_array(np.pad(is_named, ((0, 0), (0, 3 * LABELS))), dtype=np.float32)
    label_rows = np.array([1, 3, 10, 30, 100, 300])
    truth = 0.4 * words + 1.2 * vectors + 2 * is_named - 0.3 * np.log(label_rows + 1)
    gold = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)
    facts = LabelFacts.of(label_rows, match_rarities(matches, LABELS))
    given = words + vectors, vectors, np.zeros(LABELS), matches, facts, softmax_loss(gold)

    shared, _ = fit_shared([HeldOutScores(*given)], np.empty(0), SharedWeights.prior(0), Workers(1))

    assert shared.scale == pytest.approx(0.4, abs=0.05)
    assert shared.scale * shared.encoder_factor == pytest.approx(1.2, abs=0.06)
    assert shared.match_weights(facts)[0] == pytest.approx(2, abs=0.2)
    intercepts = shared.constants(np.zeros(LABELS), facts, LABELS)
    assert softmax(intercepts) == pytest.approx(softmax(-0.3 * np.log(label_rows + 1)), abs=0.02)
