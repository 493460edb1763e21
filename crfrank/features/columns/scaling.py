"""The default scaling, under which a feature's unit does not matter and sparse stays sparse."""

from typing import NamedTuple

import numpy as np

from crfrank.features.columns.statistics import ColumnStatistics
from crfrank.features.matrices import LARGEST_INPUT, NO_INDICES, csr_rows, flat_rows
from crfrank.learn.products import Matrix
from crfrank.runtime.compiling import kernel
from crfrank.runtime.state import State, checked_array, expect

_LARGEST_OUTPUT = 1e15  # products of two are still finite in float32
# A centred column gets the spread of a 0/1 column that is 1 half of the time.
_CENTRED_DEVIATION = 0.5
_SMALLEST_UNIT = 1e-150
_ALL = 1 - 1e-9  # of the rows, but for rounding


class ColumnMap(NamedTuple):
    """What becomes of each value. Arrays are float64, one entry per output column."""

    factors: np.ndarray  # a value becomes (value - centre) * factor
    centres: np.ndarray  # for the leading columns only, which every row then has
    bounds: np.ndarray  # (columns, 2): a value is first clipped to these
    fills: np.ndarray  # what stands in for NaN
    centred_length: float  # what centred columns add to a row's squared length
    normalise: bool  # whether to divide each row by its length


def map_columns(values: Matrix, lookup: np.ndarray, columns: ColumnMap, dense: bool) -> Matrix:
    """The float32 matrix with input column `i` scaled into `lookup[i]`, unless that is -1."""
    ends, indices, data = flat_rows(values)
    rows, width = values.shape[0], len(columns.factors)
    if dense:
        size = rows * width
    else:
        entries = len(data) if len(indices) else np.count_nonzero(data)
        size = entries + rows * len(columns.centres)
    out_ends = np.zeros(rows + 1, np.int64)
    out_indices = NO_INDICES if dense else np.empty(size, np.int32)
    out = np.zeros(size, np.float32)
    _map_rows(ends, indices, data, lookup, *columns, dense, out_ends, out_indices, out)
    if dense:
        return out.reshape(rows, width)
    size = out_ends[-1]
    return csr_rows(out[:size], out_indices[:size], out_ends, width)


@kernel
def _map_rows(
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    lookup: np.ndarray,
    factors: np.ndarray,
    centres: np.ndarray,
    bounds: np.ndarray,
    fills: np.ndarray,
    centred_length: float,
    normalise: bool,
    dense: bool,
    out_ends: np.ndarray,
    out_indices: np.ndarray,
    out: np.ndarray,
) -> None:
    centred = len(centres)
    of_zero = np.zeros(centred)
    for column in range(centred):
        # Far outside the training range, as among years, 0 stands for a missing value.
        nearest = min(max(0.0, bounds[column, 0]), bounds[column, 1])
        if abs(nearest) < bounds[column, 1] - bounds[column, 0]:
            shifted = (nearest - centres[column]) * factors[column]
            of_zero[column] = min(max(shifted, -_LARGEST_OUTPUT), _LARGEST_OUTPUT)
    for row in range(len(ends) - 1):
        start = out_ends[row]
        for column in range(centred):
            out[start + column] = of_zero[column]
            if not dense:
                out_indices[start + column] = column
        end = start + (len(factors) if dense else centred)
        length = centred_length
        for entry in range(ends[row], ends[row + 1]):
            value: float = np.float64(data[entry])
            source = indices[entry] if len(indices) else entry - ends[row]
            if value == 0 or source >= len(lookup) or lookup[source] < 0:
                continue
            target = lookup[source]
            if value != value:
                value = fills[target]
            value = min(max(value, bounds[target, 0]), bounds[target, 1])
            if target < centred:
                value -= centres[target]
            value = min(max(value * factors[target], -_LARGEST_OUTPUT), _LARGEST_OUTPUT)
            if target >= centred:
                length += value * value
            if dense or target < centred:
                out[start + target] = value
            else:
                out[end] = value
                out_indices[end] = target
                end += 1
        if normalise and length > 0:
            shrink = 1 / np.sqrt(length)
            for entry in range(start, end):
                out[entry] *= shrink
        out_ends[row + 1] = end


def fit_scaling(statistics: ColumnStatistics, scale: bool) -> ColumnMap:
    """The map for these columns. If `scale`, measurements must come first; they are centred.

    Centred columns add their average to a row's length, not their own values: otherwise a
    single measurement would be reduced to its sign. Values are bounded by those of training,
    so that one column cannot outweigh the rest of a row.
    """
    share, mean, measured = statistics.share, statistics.mean, statistics.is_measurement
    fills = np.where(measured, share * mean, 0)
    if not scale:
        unbounded = np.tile([-LARGEST_INPUT, LARGEST_INPUT], (len(fills), 1))
        return ColumnMap(np.ones(len(fills)), np.empty(0), unbounded, fills, 0.0, False)
    spread = statistics.scatter / statistics.weight
    deviation = np.sqrt(share * (spread + (1 - share) * mean**2))
    typical_value = np.sqrt(spread + mean**2)  # 1 for a 0/1 column
    units = np.where(measured, deviation / _CENTRED_DEVIATION, typical_value)
    factors = 1 / np.maximum(units, _SMALLEST_UNIT)
    bounds = np.column_stack([statistics.low, statistics.high])
    can_be_zero = ~measured | (share < _ALL)
    bounds[can_be_zero] = np.clip(bounds[can_be_zero], [-np.inf, 0], [0, np.inf])
    return _with_unit_rows(factors, fills[measured], bounds, fills)


def scaling_to_state(scaling: ColumnMap) -> State:
    return {
        "factors": scaling.factors,
        "centres": scaling.centres,
        "bounds": scaling.bounds,
        "fills": scaling.fills,
        "normalise": scaling.normalise,
    }


def scaling_from_state(state: State, width: int) -> ColumnMap:
    factors = checked_array(state, "factors", np.float64, (width,))
    fills = checked_array(state, "fills", np.float64, (width,))
    bounds = checked_array(state, "bounds", np.float64, (width, 2))
    centres = checked_array(state, "centres", np.float64, (None,))
    expect(len(centres) <= width, "number of centres")
    scaling = _with_unit_rows(factors, centres, bounds, fills)
    return scaling._replace(normalise=bool(state["normalise"]))


def _with_unit_rows(
    factors: np.ndarray, centres: np.ndarray, bounds: np.ndarray, fills: np.ndarray
) -> ColumnMap:
    return ColumnMap(factors, centres, bounds, fills, len(centres) * _CENTRED_DEVIATION**2, True)
