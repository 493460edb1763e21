"""The lowest confidence at which to answer, so that few enough of the answers are wrong.

Cuts are tested in a fixed order, from strict to lenient, until one fails. The chance that any cut
passes wrongly is then that of a single test, however many there are.
"""

import math

import numpy as np
import scipy

CONFIDENCE = 0.9
_STEPS = 50  # cuts, evenly spaced by the share of the rows that they answer
_START = 0.8  # times the mean in `_first_cut`


def fewest_rows(risk: float) -> int:
    """How many independent rows, all answered rightly, it takes to show this risk."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - risk))


def lowest_safe_cut(
    confidences: np.ndarray,
    is_wrong: np.ndarray,
    risk: float,
    weights: np.ndarray | None = None,
    group_of_row: np.ndarray | None = None,
) -> float | None:
    """From rows that the model never saw. None if no cut passes.

    Only the order of the confidences counts. A row whose confidence is NaN is never answered.
    """
    order = np.argsort(-confidences, kind="stable")[: np.count_nonzero(~np.isnan(confidences))]
    if not len(order):
        return None
    weights = np.ones(len(order)) if weights is None else weights[order]
    groups = np.arange(len(order)) if group_of_row is None else group_of_row[order]
    falling = confidences[order]
    places = np.ceil(np.linspace(0, len(order), _STEPS + 1)[1:]).astype(int) - 1
    cuts = np.unique(falling[places])[::-1]
    ends = np.searchsorted(-falling, -cuts, "right")
    sizes = np.array([_effective_rows(weights[:end], groups[:end]) for end in ends])
    shares = (weights * is_wrong[order]).cumsum()[ends - 1] / weights.cumsum()[ends - 1]
    # The chance of so few errors if their true share were `risk`: a binomial tail.
    chances = scipy.special.betainc(
        np.maximum(sizes * (1 - shares), 1e-9), sizes * shares + 1, 1 - risk
    )
    first = _first_cut(sizes, risk)
    passes = np.logical_and.accumulate(chances[first:] <= 1 - CONFIDENCE)
    return float(cuts[first + passes.sum() - 1]) if passes[0] else None


def _first_cut(sizes: np.ndarray, risk: float) -> int:
    """Where the tests begin, which must not depend on the rows' labels.

    A strict cut has so few rows that one error fails it, and a lenient one has too many errors. So
    begin near the geometric mean of the fewest rows that can pass, and all rows.
    """
    fewest = fewest_rows(risk)
    return int(np.argmax(sizes >= max(fewest, _START * math.sqrt(fewest * sizes.max()))))


def _effective_rows(weights: np.ndarray, groups: np.ndarray) -> float:
    """Kish's sample size, for the worst case in which the rows of a group err together."""
    totals = np.bincount(groups, weights)
    return float(totals.sum() ** 2 / np.square(totals).sum())
