"""The sums of `sums.py` without a graph, where any set of an allowable size may be chosen.

With u = exp(score), the sum over the sets of k labels is the coefficient of t^k in Π (1 + u t).
The labels are dealt out to `STRANDS` lanes. Each lane multiplies its own factors, in float32, and
the lanes' polynomials are then multiplied pair by pair, in float64. That is several times quicker
than the graph where labels are many, and few rows leave the range of its numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import (
    add_lanes,
    clamped_exp,
    filled,
    if_greater,
    load,
    other_precision,
    store,
)

STRANDS, _LEVELS = 16, 4  # pairing them that often leaves one product
# A float32 sum is off by at most FLOOR, which moves no flow by more than FLOOR * CEILING.
FLOOR, CEILING = 1e-36, 1e28
NEGLIGIBLE = 1e-18  # smaller flows become 0, since subnormal numbers slow later products


class _Scratch(NamedTuple):
    """A row's work. A polynomial has an axis for the power of t, and then one for the strand."""

    factors: np.ndarray  # float32 (steps, STRANDS): each label's u, and in the end its flow
    prefixes: np.ndarray  # float32 (steps + 1, powers, STRANDS): the product before each step
    adjoints: np.ndarray  # float32 (powers, STRANDS): the derivative of log Z in a coefficient
    # float64 (_LEVELS + 1, powers, 2 * STRANDS): the product of 2**level strands from each on. The
    # strands are stored twice, so that a load from further on rotates them.
    products: np.ndarray
    derivatives: np.ndarray  # float64 (powers, STRANDS)


@kernel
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
    labels, powers = len(constants) - len(sizes), sizes[-1] + 1
    steps = -(-labels // STRANDS)
    scratch = _Scratch(
        _aligned(steps).reshape((steps, STRANDS)),
        _aligned((steps + 1) * powers).reshape((steps + 1, powers, STRANDS)),
        _aligned(powers).reshape((powers, STRANDS)),
        np.empty((_LEVELS + 1, powers, 2 * STRANDS)),
        np.empty((powers, STRANDS)),
    )
    scratch.prefixes[:, 0], sums.totals[:] = 1, 0
    factors, intercepts = scratch.factors.reshape(-1), constants[:labels].astype(np.float32)
    totals = sums.totals
    of_size, coefficients = np.exp(constants[labels:]), scratch.products[_LEVELS, :, 0]
    for row in range(len(scores)):
        own_scores, flows = scores[row], sums.flows[row]
        for label in range(np.uint64(labels)):  # unsigned, so that the loop is vectorised
            factors[label] = own_scores[label] + intercepts[label]
        factors[labels:] = -np.inf
        _multiply_labels(scratch)
        _multiply_strands(scratch)
        total = 0.0
        for place, size in enumerate(sizes):
            total += of_size[place] * coefficients[size]
        scratch.derivatives[:] = 0
        for place, size in enumerate(sizes):
            derivative = of_size[place] / total * (gains[place] if place < len(gains) else 1)
            scratch.derivatives[size] = derivative
            size_flows[row, place] = derivative * coefficients[size] * weights[row]
        _differentiate_strands(scratch)
        _differentiate_labels(scratch, weights[row])
        in_range = _is_in_range(scratch.prefixes[steps]) and _is_in_range(scratch.adjoints)
        if not (in_range and 0 < total < np.inf):
            sums.losses[row], sums.flows[row], size_flows[row] = np.nan, 0, 0
            continue
        sums.losses[row] = np.log(total)
        for label in gold.nodes[gold.starts[row] : gold.starts[row + 1]]:
            sums.losses[row] -= scores[row, label] + constants[label]
            factors[label] -= weights[row]
        for label in range(np.uint64(labels)):
            flows[label] = factors[label]
        for label in range(np.uint64(labels)):
            totals[label] += factors[label]
        for place in range(len(sizes)):
            sums.totals[labels + place] += size_flows[row, place]


@kernel
def _aligned(vectors: int) -> np.ndarray:
    """Room for so many vectors of lanes, none of which straddles two cache lines."""
    room = np.full((vectors + 1) * STRANDS, FLOOR, np.float32)
    first = -np.int64(room.ctypes.data) // room.itemsize % STRANDS
    return room[first : first + vectors * STRANDS]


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
    products, strands, single = scratch.products, scratch.prefixes[-1], filled(STRANDS, 0)
    for power in range(len(strands)):
        _put_product(products, 0, power, other_precision(load(strands, power * STRANDS, single)))
    for level in range(_LEVELS):
        for power in range(len(strands)):
            total = other_precision(single)
            for own in range(power + 1):
                partner = _product(products, level, power - own, 1 << level)
                total += _product(products, level, own, 0) * partner
            _put_product(products, level + 1, power, total)


@inlined
def _differentiate_strands(scratch: _Scratch) -> None:
    """From the `derivatives` in the whole product to those in each strand, the adjoints."""
    derivatives, double = scratch.derivatives, other_precision(filled(STRANDS, 0))
    for level in range(_LEVELS):
        for power in range(len(derivatives)):
            total = double
            for other in range(len(derivatives) - power):
                partner = _product(scratch.products, level, other, 1 << level)
                total += load(derivatives, (power + other) * STRANDS, double) * partner
            store(derivatives, power * STRANDS, total)
    for place in range(0, derivatives.size, STRANDS):
        own = load(derivatives, place, double)
        store(scratch.adjoints, place, other_precision(if_greater(FLOOR, own, FLOOR, own)))


@inlined
def _product(products: np.ndarray, level: int, power: int, rotation: int) -> Any:
    place = (level * products.shape[1] + power) * 2 * STRANDS + rotation
    return load(products, place, other_precision(filled(STRANDS, 0)))


@inlined
def _put_product(products: np.ndarray, level: int, power: int, lanes: Any) -> None:
    place = (level * products.shape[1] + power) * 2 * STRANDS
    store(products, place, lanes)
    store(products, place + STRANDS, lanes)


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
    misses = zero = filled(STRANDS, 0)
    for place in range(0, polynomials.size, STRANDS):
        misses += if_greater(CEILING, load(polynomials, place, zero), 0, 1)
    return add_lanes(misses) == 0
