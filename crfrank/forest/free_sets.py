"""The sums of `sums.py` without a graph, where any set of an allowable size may be chosen.

With u = exp(score), the sum over the sets of k labels is the coefficient of t^k in Π (1 + u t).
The labels are dealt out to `STRANDS` lanes. Each lane multiplies its own factors, in float32, and
the lanes' polynomials are then multiplied in float64. That is several times quicker than the graph
where labels are many, and few rows leave the range of its numbers.
"""

from typing import NamedTuple

import numpy as np

from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import clamped_exp, filled, if_greater, load, store

STRANDS = 16
# A float32 sum is off by at most FLOOR, which moves no flow by more than FLOOR * CEILING.
FLOOR, CEILING = 1e-36, 1e28
NEGLIGIBLE = 1e-18  # smaller flows become 0, since subnormal numbers slow later products


class _Scratch(NamedTuple):
    """A row's work. A polynomial has an axis for the power of t, and then one for the strand."""

    factors: np.ndarray  # float32 (steps, STRANDS): each label's u, and in the end its flow
    prefixes: np.ndarray  # float32 (steps + 1, powers, STRANDS): the product before each step
    adjoints: np.ndarray  # float32 (powers, STRANDS): the derivative of log Z in a coefficient
    products: np.ndarray  # float64 (STRANDS + 1, powers): of the strands before each
    derivatives: np.ndarray  # float64 (3, powers)


@kernel
def sum_free_sets(
    sizes: np.ndarray,
    scores: np.ndarray,
    constants: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    log_z: np.ndarray,
    label_flows: np.ndarray,
    size_flows: np.ndarray,
) -> None:
    """Write each row's log Z, or NaN if it is out of range, and its flows times its weight.

    `constants` are an intercept for each label, then an offset for each of the `sizes`.
    """
    labels, powers = len(constants) - len(sizes), sizes[-1] + 1
    steps = -(-labels // STRANDS)
    scratch = _Scratch(
        np.empty((steps, STRANDS), np.float32),
        np.full((steps + 1, powers, STRANDS), FLOOR, np.float32),
        np.empty((powers, STRANDS), np.float32),
        np.zeros((STRANDS + 1, powers)),
        np.empty((3, powers)),
    )
    scratch.prefixes[:, 0] = scratch.products[0, 0] = 1
    factors, intercepts = scratch.factors.reshape(-1), constants[:labels].astype(np.float32)
    of_size = np.exp(constants[labels:])
    for row in range(len(scores)):
        for label in range(labels):
            factors[label] = scores[row, label] + intercepts[label]
        factors[labels:] = -np.inf
        _multiply_labels(scratch)
        _multiply_strands(scratch)
        total, derivative = 0.0, scratch.derivatives[0]
        for place, size in enumerate(sizes):
            total += of_size[place] * scratch.products[STRANDS, size]
        derivative[:] = 0
        for place, size in enumerate(sizes):
            derivative[size] = of_size[place] / total * (gains[place] if place < len(gains) else 1)
            size_flows[row, place] = (
                derivative[size] * scratch.products[STRANDS, size] * weights[row]
            )
        _differentiate_strands(scratch)
        _differentiate_labels(scratch, weights[row])
        in_range = _is_in_range(scratch.prefixes[steps]) and _is_in_range(scratch.adjoints)
        log_z[row] = np.log(total) if in_range and 0 < total < np.inf else np.nan
        for label in range(labels):
            label_flows[row, label] = factors[label]


@inlined
def _multiply_labels(scratch: _Scratch) -> None:
    factors, prefixes, zero = scratch.factors, scratch.prefixes, filled(STRANDS, 0)
    stride = prefixes.shape[1] * STRANDS
    for step in range(len(factors)):
        factor, lower = clamped_exp(load(factors, step * STRANDS, zero)), filled(STRANDS, 1)
        store(factors, step * STRANDS, factor)
        for place in range(step * stride + STRANDS, (step + 1) * stride, STRANDS):
            coefficient = load(prefixes, place, zero)
            store(prefixes, place + stride, coefficient + factor * lower)
            lower = coefficient


@inlined
def _multiply_strands(scratch: _Scratch) -> None:
    products, strands = scratch.products, scratch.prefixes[-1]
    powers = np.uint64(len(strands))
    for strand in range(STRANDS):
        before, after = products[strand], products[strand + 1]
        after[:] = 0
        for power in range(powers):
            coefficient = np.float64(strands[power, strand])
            for other in range(powers - power):
                after[power + other] += coefficient * before[other]


@inlined
def _differentiate_strands(scratch: _Scratch) -> None:
    """From the derivatives in the whole product, the first of `derivatives`, to the adjoints."""
    products, strands = scratch.products, scratch.prefixes[-1]
    after, before, own = scratch.derivatives[0], scratch.derivatives[1], scratch.derivatives[2]
    powers = np.uint64(len(strands))
    for strand in range(STRANDS - 1, -1, -1):
        before[:] = own[:] = 0
        for power in range(powers):
            of_strand, of_others = np.float64(strands[power, strand]), products[strand, power]
            for other in range(powers - power):
                before[other] += of_strand * after[power + other]
                own[other] += of_others * after[power + other]
        for power in range(powers):
            scratch.adjoints[power, strand] = max(own[power], FLOOR)
            after[power] = before[power]


@inlined
def _differentiate_labels(scratch: _Scratch, weight: float) -> None:
    """Take the adjoints back through each strand, and replace each factor by its flow."""
    factors, prefixes, adjoints = scratch.factors, scratch.prefixes, scratch.adjoints
    zero, stride = filled(STRANDS, 0), adjoints.size
    for step in range(len(factors) - 1, -1, -1):
        factor, derivative = load(factors, step * STRANDS, zero), filled(STRANDS, FLOOR)
        lower = load(adjoints, 0, zero)
        for place in range(0, stride - STRANDS, STRANDS):
            higher = load(adjoints, place + STRANDS, zero)
            derivative += higher * load(prefixes, step * stride + place, zero)
            store(adjoints, place, lower + factor * higher)
            lower = higher
        flow = factor * derivative
        store(factors, step * STRANDS, if_greater(flow, NEGLIGIBLE, flow * weight, 0))


@inlined
def _is_in_range(polynomials: np.ndarray) -> bool:
    in_range = True
    for power in range(len(polynomials)):
        for strand in range(STRANDS):
            in_range &= polynomials[power, strand] < CEILING
    return in_range
