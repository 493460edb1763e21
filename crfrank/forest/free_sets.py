"""The sums of `sums.py` without a graph, where any set of an allowable size may be chosen.

That is several times quicker where labels are many. `polynomials.py` says how.
"""

from typing import Any

import numpy as np

from crfrank.forest.faint_labels import split_labels
from crfrank.forest.polynomials import CEILING, STRANDS, Scratch, Sizes, replace_by_flows
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import aligned_zeros, clamped_exp, filled, load, store


def sum_free_sets(
    sizes: np.ndarray,
    scores: np.ndarray,
    constants: np.ndarray,
    gains: np.ndarray,
    gold: Any,
    weights: np.ndarray,
    sums: Any,
    size_flows: np.ndarray,
) -> None:
    """Write the `Sums` of all labels, and the sizes' flows. A row out of range gets the loss NaN.

    `constants` are an intercept for each label, then an offset for each of the `sizes`.
    """
    labels = len(constants) - len(sizes)
    by_label = aligned_zeros(3, -(-labels // STRANDS) * STRANDS)
    by_label[0, :labels] = constants[:labels]
    with np.errstate(over="ignore"):
        of_sizes = Sizes(sizes, np.exp(constants[labels:]), gains)
    scratch = Scratch.of(labels, sizes[-1])
    _sum_rows(of_sizes, scores, constants, gold, weights, sums, size_flows, scratch, *by_label)
    sums.totals[:labels], sums.totals[labels:] = by_label[2, :labels], size_flows.sum(axis=0)


@kernel
def _sum_rows(
    sizes: Sizes,
    scores: np.ndarray,
    constants: np.ndarray,
    gold: Any,
    weights: np.ndarray,
    sums: Any,
    size_flows: np.ndarray,
    scratch: Scratch,
    intercepts: np.ndarray,
    factors: np.ndarray,
    totals: np.ndarray,
) -> None:
    labels, largest = len(scratch.strong), sizes.sizes[-1]
    for row in range(len(scores)):
        mass = _exponentiate(scores[row], intercepts, labels, factors, scratch.adjoints[0])
        limit, count = split_labels(factors, mass, largest, scratch.strong, scratch.power_sums)
        loss = replace_by_flows(
            factors, limit, count, sizes, weights[row], scratch, size_flows[row]
        )
        if np.isnan(loss):
            sums.losses[row], sums.flows[row], size_flows[row] = np.nan, 0, 0
            continue
        for label in gold.nodes[gold.starts[row] : gold.starts[row + 1]]:
            loss -= scores[row, label] + constants[label]
            factors[label] -= weights[row]
        sums.losses[row], flows = loss, sums.flows[row]
        for label in range(np.uint64(labels)):  # unsigned, so that the loop is vectorised
            flows[label] = factors[label]
            totals[label] += factors[label]


@inlined
def _exponentiate(
    scores: np.ndarray, intercepts: np.ndarray, labels: int, factors: np.ndarray, spare: np.ndarray
) -> float:
    """Write each label's u. Returns what they would add up to if all lanes were as the weakest."""
    masses = zero = filled(STRANDS, 0)
    whole = labels - labels % STRANDS
    for first in range(0, whole, STRANDS):
        factor = clamped_exp(load(scores, first, zero) + load(intercepts, first, zero))
        store(factors, first, factor)
        masses += factor
    if whole < labels:
        for label in range(whole, len(factors)):
            factors[label] = scores[label] + intercepts[label] if label < labels else 0
        store(factors, whole, clamped_exp(load(factors, whole, zero)))
        factors[labels:] = 0
    store(spare, 0, masses)
    weakest = CEILING
    for mass in spare:
        weakest = min(weakest, mass)
    return STRANDS * weakest
