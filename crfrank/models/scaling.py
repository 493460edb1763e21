"""The default scaling, under which a feature's unit does not matter and sparse stays sparse."""

import numpy as np

from crfrank.learn.scaling import ColumnMap
from crfrank.models.archive import State, checked_array, expect
from crfrank.models.column_statistics import ColumnStatistics

# A centred column gets the spread of a 0/1 column that is 1 half of the time.
_CENTRED_DEVIATION = 0.5
_SMALLEST_UNIT = 1e-150


def fit_scaling(statistics: ColumnStatistics, scale: bool) -> ColumnMap:
    """The map for these columns. If `scale`, measurements must come first; they are centred.

    Centred columns add their average to a row's length, not their own values: otherwise a
    single measurement would be reduced to its sign.
    """
    share, mean, measured = statistics.share, statistics.mean, statistics.is_measurement
    fills = np.where(measured, share * mean, 0)
    if not scale:
        return ColumnMap(np.ones(len(fills)), np.empty(0), fills, 0.0, False)
    spread = statistics.scatter / statistics.weight
    deviation = np.sqrt(share * (spread + (1 - share) * mean**2))
    typical_value = np.sqrt(spread + mean**2)  # 1 for a 0/1 column
    units = np.where(measured, deviation / _CENTRED_DEVIATION, typical_value)
    factors = 1 / np.maximum(units, _SMALLEST_UNIT)
    return _with_unit_rows(factors, fills[measured], fills)


def scaling_to_state(scaling: ColumnMap) -> State:
    return {
        "factors": scaling.factors,
        "centres": scaling.centres,
        "fills": scaling.fills,
        "normalise": scaling.normalise,
    }


def scaling_from_state(state: State, width: int) -> ColumnMap:
    factors = checked_array(state, "factors", np.float64, (width,))
    fills = checked_array(state, "fills", np.float64, (width,))
    centres = checked_array(state, "centres", np.float64, (None,))
    expect(len(centres) <= width, "number of centres")
    with np.errstate(over="ignore"):
        expect((np.abs(centres * factors[: len(centres)]) < 1e30).all(), "centres")
    return _with_unit_rows(factors, centres, fills)._replace(normalise=bool(state["normalise"]))


def _with_unit_rows(factors: np.ndarray, centres: np.ndarray, fills: np.ndarray) -> ColumnMap:
    return ColumnMap(factors, centres, fills, len(centres) * _CENTRED_DEVIATION**2, True)
