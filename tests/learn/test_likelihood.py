import numpy as np
import pytest
from scipy import sparse

from crfrank.forest.partial import label_set, unknown_in
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.products import padded
from crfrank.learn.weights import Weights
from crfrank.runtime.workers import Workers
from tests import oracle


def brute_force_loss(forest, matrix, sets, row_weights, weights, constants):
    """A gold label that the forest cannot predict stands for any label below it."""
    scores = matrix @ weights[:, : forest.columns] + constants[: forest.columns]
    loss = 0
    for own, gold, weight in zip(scores, sets, row_weights, strict=True):
        table = oracle.probabilities(forest, own, constants[forest.columns :])

        def fits(labels, gold=gold):
            if unknown := unknown_in(gold):
                coarse = [x for x in gold if x not in forest.labels]
                return oracle.agrees(labels, dict.fromkeys(gold, True)) and all(
                    y in (*gold, *unknown) or any(oracle.is_below(y, x) for x in coarse)
                    for y in labels
                )
            return len(labels) == len(gold) and all(
                x in labels if x in forest.labels else any(oracle.is_below(y, x) for y in labels)
                for x in gold
            )

        loss -= weight * np.log(sum(p for labels, p in table.items() if fits(labels)))
    return loss


@pytest.mark.parametrize("unknown_share", [0, 0.4])
@pytest.mark.parametrize("inner_is_own", [True, False])
@pytest.mark.parametrize("combinations", ["seen", "open"])
@pytest.mark.parametrize("seed", range(6))
def test_loss_equals_enumeration_and_gradient_its_finite_differences(
    seed, combinations, inner_is_own, unknown_share
):
    random = np.random.default_rng(seed)
    forest, counts = oracle.random_forest(random, combinations, inner_is_own)
    sets = []
    for labels in counts:
        unknown = [x for x in forest.labels if random.random() < unknown_share]
        sets.append(label_set([x for x in labels if x not in unknown], unknown))
    matrix = random.normal(size=(len(sets), 3)).astype(np.float32)
    row_weights = random.uniform(0.5, 2, len(sets))
    weights, kept = oracle.random_weights(random, 3, forest.columns, dense=seed % 3 == 0)
    kept = kept.with_columns(padded(forest.columns))
    constants = random.normal(size=forest.n_constants)
    rows = sparse.csr_array(matrix) if seed % 2 else matrix
    gradient = np.empty_like(kept.values)

    evaluate = likelihood_term(forest, rows, sets, row_weights, Workers(1)).loss(kept.layout)
    loss, constant_gradient = evaluate(kept.values, constants, gradient)

    direction = Weights(kept.layout, random.normal(size=len(gradient)).astype(np.float32))
    towards = direction.matrix.toarray()[:, : forest.columns].astype(float)
    and_towards = random.normal(size=len(constants))
    before, here, after = (
        brute_force_loss(
            forest, matrix, sets, row_weights, weights + t * towards, constants + t * and_towards
        )
        for t in (-1e-5, 0, 1e-5)
    )
    assert loss == pytest.approx(here, abs=1e-4)
    slope = gradient @ direction.values + constant_gradient @ and_towards
    assert slope == pytest.approx((after - before) / 2e-5, abs=2e-4)
