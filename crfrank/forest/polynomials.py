"""Log Z and the flows of one row, where any set of an allowable size may be chosen.

With u = exp(score), the sum over the sets of k labels is the coefficient of t^k in Π (1 + u t).
Most labels are improbable, and `faint_labels.py` multiplies theirs all at once. The *strong* ones
are dealt out to `STRANDS` lanes. Each lane multiplies its own factors, in float32, and the lanes'
polynomials are then multiplied pair by pair, in float64, so that few rows leave the range.
"""

from typing import Any, NamedTuple

import numpy as np

from crfrank.forest.faint_labels import TERMS, faint_flows, faint_product, flow_series
from crfrank.runtime.compiling import inlined
from crfrank.runtime.lanes import (
    add_lanes,
    aligned_empty,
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


class Sizes(NamedTuple):
    sizes: np.ndarray  # int64, rising
    factors: np.ndarray  # float64: exp(offset)
    gains: np.ndarray  # float32: for the flows of the first few


class Scratch(NamedTuple):
    """A row's work. A polynomial has an axis for the power of t, and then one for the strand."""

    strong: np.ndarray  # uint32: the places of the strong labels
    power_sums: np.ndarray  # float64 (TERMS,): of the faint labels
    series: np.ndarray  # float32 (TERMS,): of a faint label's flow
    factors: np.ndarray  # float32 (steps · STRANDS,): each strong label's u, and then its flow
    prefixes: np.ndarray  # float32 (steps + 1, powers, STRANDS): the product before each step
    adjoints: np.ndarray  # float32 (powers, STRANDS): the derivative of log Z in a coefficient
    # float64 (_LEVELS + 1, powers, 2 * STRANDS): the product of 2**level strands from each on. The
    # strands are stored twice, so that a load from further on rotates them.
    products: np.ndarray
    derivatives: np.ndarray  # float64 (powers, STRANDS)
    # float64 (3, powers): the product of the faint labels, that of all, and the derivatives in it.
    wholes: np.ndarray

    @classmethod
    def of(cls, labels: int, largest: int) -> "Scratch":
        steps, powers = -(-labels // STRANDS), largest + 1
        prefixes = aligned_empty(steps + 1, powers, STRANDS)
        prefixes[0], prefixes[0, 0] = FLOOR, 1
        return cls(
            np.empty(labels, np.uint32),
            np.empty(TERMS),
            np.empty(TERMS, np.float32),
            aligned_empty(steps * STRANDS),
            prefixes,
            aligned_empty(powers, STRANDS),
            np.empty((_LEVELS + 1, powers, 2 * STRANDS)),
            np.empty((powers, STRANDS)),
            np.zeros((3, powers)),
        )


@inlined
def replace_by_flows(
    factors: np.ndarray,
    limit: np.float32,
    count: int,
    sizes: Sizes,
    weight: float,
    scratch: Scratch,
    size_flows: np.ndarray,
) -> float:
    """Turn the labels' u into weighted flows. Returns log Z, or NaN if it is out of range.

    The scratch has the `count` labels above the `limit`, and the power sums of all others.
    """
    steps = -(-count // STRANDS)
    of_faint, of_all, derivatives = scratch.wholes[0], scratch.wholes[1], scratch.wholes[2]
    for place in range(steps * STRANDS):
        scratch.factors[place] = factors[scratch.strong[place]] if place < count else 0
    _multiply_labels(scratch, steps)
    _multiply_strands(scratch, steps)
    faint_product(scratch.power_sums, limit, of_faint)
    _multiply(scratch.products[_LEVELS, :, 0], of_faint, of_all)
    total = 0.0
    for place, size in enumerate(sizes.sizes):
        total += sizes.factors[place] * of_all[size]
    for place, size in enumerate(sizes.sizes):
        gain = sizes.gains[place] if place < len(sizes.gains) else 1
        derivatives[size] = sizes.factors[place] / total * gain
        size_flows[place] = derivatives[size] * of_all[size] * weight
    _differentiate(derivatives, of_faint, scratch.derivatives)
    _differentiate_strands(scratch)
    _differentiate_labels(scratch, steps, weight)
    in_range = _is_in_range(scratch.prefixes[steps]) and _is_in_range(scratch.adjoints)
    if not (in_range and 0 < total < np.inf):
        return np.nan
    flow_series(derivatives, of_all, limit, scratch.series)
    replace_by_faint_flows(factors, limit, scratch.series, weight)
    for place in range(count):
        factors[scratch.strong[place]] = scratch.factors[place]
    return np.log(total)


@inlined
def replace_by_faint_flows(
    factors: np.ndarray, limit: np.float32, series: np.ndarray, weight: float
) -> None:
    zero, inverse = filled(STRANDS, 0), np.float32(1) / limit
    terms = series[0], series[1], series[2], series[3], series[4], series[5]
    for first in range(0, len(factors), STRANDS):
        flow = faint_flows(load(factors, first, zero), inverse, terms)
        store(factors, first, if_greater(flow, NEGLIGIBLE, flow * weight, 0))


@inlined
def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    for power in range(len(product)):
        total = 0.0
        for own in range(power + 1):
            total += left[own] * right[power - own]
        product[power] = total


@inlined
def _differentiate(in_product: np.ndarray, right: np.ndarray, in_left: np.ndarray) -> None:
    """Take derivatives back through `_multiply`, and write them to each strand."""
    for power in range(len(in_product)):
        total = 0.0
        for other in range(len(in_product) - power):
            total += in_product[power + other] * right[other]
        store(in_left, power * STRANDS, other_precision(filled(STRANDS, 0)) + total)


@inlined
def _multiply_labels(scratch: Scratch, steps: int) -> None:
    factors, prefixes, zero = scratch.factors, scratch.prefixes, filled(STRANDS, 0)
    stride = prefixes.shape[1] * STRANDS
    for step in range(steps):
        factor, lower = load(factors, step * STRANDS, zero), filled(STRANDS, 1)
        store(prefixes, (step + 1) * stride, lower)
        for place in range(step * stride + STRANDS, (step + 1) * stride, STRANDS):
            coefficient = load(prefixes, place, zero)
            store(prefixes, place + stride, coefficient + factor * lower)
            lower = coefficient


@inlined
def _multiply_strands(scratch: Scratch, steps: int) -> None:
    products, strands, single = scratch.products, scratch.prefixes[steps], filled(STRANDS, 0)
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
def _differentiate_strands(scratch: Scratch) -> None:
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
def _differentiate_labels(scratch: Scratch, steps: int, weight: float) -> None:
    """Take the adjoints back through each strand, and replace each factor by its flow."""
    factors, prefixes, adjoints = scratch.factors, scratch.prefixes, scratch.adjoints
    zero, stride = filled(STRANDS, 0), adjoints.size
    for step in range(steps - 1, -1, -1):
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
