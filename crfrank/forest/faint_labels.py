"""The share of the many improbable labels in Π (1 + u t), from six sums over them.

The logarithm of that product is the series Σ ± p_k t^k / k, where p_k = Σ u^k. A label is *faint*
if its u is so small a part of all faint ones that the seventh term is lost in float32's rounding.
Such a label costs a few multiply-adds in registers, however large the sets are.
"""

from typing import Any

import numpy as np

from crfrank.runtime.compiling import inlined
from crfrank.runtime.lanes import (
    add_lanes,
    filled,
    greater_bits,
    if_greater,
    larger,
    load,
    lowest_bit,
)

TERMS, WIDTH = 6, 8
# The faint labels' u add up to so many times their limit, for each label of the largest set. Each
# term of the series then is at most that part of the one before.
MARGIN = 8
_LEAST_POWERED = 1e-6  # of the limit: the powers of less would be subnormal, and slow


@inlined
def split_labels(
    factors: np.ndarray, mass: float, largest: int, strong: np.ndarray, power_sums: np.ndarray
) -> tuple[np.float32, int]:
    """The limit of a faint u, and how many labels are above it. Those are written to `strong`.

    `mass` is a guess at the sum of the faint u. The `power_sums` get those of u / limit.
    """
    while True:
        limit = np.float32(max(mass / (2 * MARGIN * max(largest, 1)), 1e-37))
        count = add_powers(factors, limit, strong, power_sums)
        if power_sums[0] >= MARGIN * largest or not power_sums[0]:
            return limit, count
        mass = power_sums[0] * limit


@inlined
def add_powers(
    factors: np.ndarray, limit: np.float32, strong: np.ndarray, power_sums: np.ndarray
) -> int:
    """As `split_labels`, for a given limit."""
    p1 = p2 = p3 = p4 = p5 = p6 = zero = filled(WIDTH, 0)
    count, inverse = 0, np.float32(1) / limit
    for first in range(0, len(factors), WIDTH):
        factor = load(factors, first, zero)
        bits = greater_bits(factor, limit)
        while bits:
            strong[count] = first + lowest_bit(bits)
            count, bits = count + 1, bits & bits - 1
        share = if_greater(factor, limit, 0, factor * inverse)
        powered = larger(share, _LEAST_POWERED)
        square = powered * powered
        cube = square * powered
        p1, p2, p3 = p1 + share, p2 + square, p3 + cube
        p4, p5, p6 = p4 + square * square, p5 + cube * square, p6 + cube * cube
    for term, total in enumerate((p1, p2, p3, p4, p5, p6)):
        power_sums[term] = add_lanes(total) if term == 0 or power_sums[0] else 0
    return count


@inlined
def faint_product(power_sums: np.ndarray, limit: float, coefficients: np.ndarray) -> None:
    """Write the `coefficients` of the faint labels' product, by Newton's identities."""
    coefficients[0] = 1
    for power in range(1, len(coefficients)):
        total, unit = 0.0, np.float64(limit)
        for term in range(min(power, TERMS)):
            total += unit * power_sums[term] * coefficients[power - 1 - term]
            unit *= -limit
        coefficients[power] = total / power


@inlined
def flow_series(
    derivatives: np.ndarray, product: np.ndarray, limit: float, series: np.ndarray
) -> None:
    """Write the `series` in u / limit of a faint label's flow.

    The `derivatives` are those of log Z in the coefficients of the `product` of all labels.
    """
    unit = np.float64(limit)
    for term in range(TERMS):
        total = 0.0
        for power in range(term + 1, len(product)):
            total += derivatives[power] * product[power - 1 - term]
        series[term] = total * unit
        unit *= -limit


@inlined
def faint_flows(factor: Any, inverse_limit: np.float32, series: Any) -> Any:
    """For some lanes of u. Those of strong labels get a number that is finite, and no more."""
    share = if_greater(1, factor * inverse_limit, factor * inverse_limit, 1)
    c1, c2, c3, c4, c5, c6 = series
    return share * (c1 + share * (c2 + share * (c3 + share * (c4 + share * (c5 + share * c6)))))
