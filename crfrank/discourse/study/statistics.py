"""Intervals and tests for rates, with the document as the unit.

Documents differ more than Poisson's law allows. So a count is taken in units of its dispersion, the
variance over the mean, and is then treated as Poisson's: few events keep their skewed interval, and
a count of zero has one too. Checking a sample adds its own variance to the dispersion.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, betaincinv, gammaincinv, ndtr, ndtri, softmax, stdtr, stdtrit

_TAIL = 0.025
_STEEPEST = 40.0  # the logarithm of a ratio over a trend's whole range, past which it is infinite


class Sampled(NamedTuple):
    """One thing's count in each document of a group."""

    counts: np.ndarray
    words: np.ndarray
    tagged: np.ndarray | None = None  # the counts before they were corrected
    checking: float = 0.0  # the dispersion that correcting adds

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def dispersion(self) -> float:
        """Between the documents. Correcting evens them out, so the tagged counts have a say."""
        own = (self.counts, *([] if self.tagged is None else [self.tagged]))
        return max(_dispersion(counts, self.words) for counts in own)

    @property
    def freedom(self) -> float:
        """The degrees of freedom: documents of very unequal length are worth fewer."""
        return max(float(self.words.sum() ** 2 / (self.words**2).sum()) - 1, 1.0)


class Ratio(NamedTuple):
    ratio: float
    low: float
    high: float
    p: float


def count_interval(sampled: Sampled) -> tuple[float, float]:
    """A 95% interval for the total. For one unchecked document, it is Poisson's exact one."""
    few_documents = (stdtrit(sampled.freedom, _TAIL) / ndtri(_TAIL)) ** 2
    dispersion = max(1.0, sampled.dispersion * few_documents) + sampled.checking
    events = sampled.total / dispersion
    low = gammaincinv(events, _TAIL) if events else 0.0
    return float(dispersion * low), float(dispersion * gammaincinv(events + 1, 1 - _TAIL))


def rate_ratio(first: Sampled, second: Sampled) -> Ratio:
    """The first group's rate over the second's. One of them must have a count.

    Given the events of both, the first's share is binomial. This is Jeffreys's interval for that
    share, widened from the normal to Student's t with Welch's degrees of freedom.
    """
    groups = first, second
    between = np.array([own.dispersion for own in groups])
    dispersions = np.maximum(between, 1) + [own.checking for own in groups]
    totals, words = np.array([(own.total, own.words.sum()) for own in groups]).T
    (a, b), (size_a, size_b) = totals / dispersions + 0.5, words / dispersions
    # Only the dispersion between documents is estimated from few of them.
    variances = dispersions / words
    estimated = between / words
    spread = (estimated**2 / [own.freedom for own in groups]).sum()
    freedom = variances.sum() ** 2 / spread if spread else np.inf
    tail = ndtr(stdtrit(freedom, _TAIL))
    low = betaincinv(a, b, tail) / betaincinv(b, a, 1 - tail) if totals[0] else 0.0
    high = betaincinv(a, b, 1 - tail) / betaincinv(b, a, tail) if totals[1] else np.inf
    share = size_a / (size_a + size_b)
    smaller_tail = min(betainc(a, b, share), betainc(b, a, 1 - share))
    rates = totals / words
    return Ratio(
        float(rates[0] / rates[1]) if rates[1] else np.inf,
        float(low * size_b / size_a),
        float(high * size_b / size_a),
        float(2 * stdtr(freedom, ndtri(smaller_tail))),
    )


def trend(groups: Sequence[Sampled], values: Sequence[float], step: float) -> Ratio:
    """The factor by which the rate changes for each `step` in the groups' values.

    This is Poisson regression of the documents' counts. Its score test is scaled by the sandwich
    variance, and the interval holds the slopes that it does not reject.
    """
    counts, words = (np.concatenate([own[field] for own in groups]) for field in (0, 1))
    width = max(values) - min(values)
    places = (np.array(values) - min(values)) / width
    x, total = np.repeat(places, [len(own.words) for own in groups]), counts.sum()

    def fitted(slope: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The expected counts, the centred values, and the information on the slope."""
        means = total * softmax(slope * x + np.log(words))
        centred = x - means @ x / total
        return means, centred, max(means @ centred**2, 1e-300)

    def score(slope: float) -> float:
        _, centred, information = fitted(slope)
        return float(counts @ centred / np.sqrt(information))

    def slope_with(wanted: float) -> float:
        if score(-_STEEPEST) <= wanted + 1e-6:
            return -np.inf
        if score(_STEEPEST) >= wanted - 1e-6:
            return np.inf
        return float(brentq(lambda slope: score(slope) - wanted, -_STEEPEST, _STEEPEST))

    best = slope_with(0)
    means, centred, information = fitted(best if np.isfinite(best) else 0)
    influence = means * centred**2 / information
    leverage = np.minimum(means / total + influence, 0.99)
    between = centred**2 @ ((counts - means) ** 2 / (1 - leverage)) / information
    checking = np.repeat([own.checking for own in groups], [len(own.words) for own in groups])
    dispersion = max(between, 1.0) + influence @ checking
    freedom = max(min(len(x) - 2, 1 / (influence @ influence)), 1)
    freedom *= (dispersion / max(between, 1e-6)) ** 2
    limit = -stdtrit(freedom, _TAIL) * np.sqrt(dispersion)
    with np.errstate(over="ignore"):
        ratios = np.exp(np.array([best, slope_with(limit), slope_with(-limit)]) * step / width)
    p = 2 * stdtr(freedom, -abs(score(0)) / np.sqrt(dispersion))
    return Ratio._make([*ratios.tolist(), float(p)])


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment, under which the chance of any false finding stays below the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.tolist()


def corrected(
    tagged: np.ndarray, checked: np.ndarray, groups: np.ndarray, group_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What each use adds to a count, and for each group the mean and variance of the total.

    `checked` is NaN outside the sample. There, a use gets the sample's mean for the uses of its
    group that were tagged as it was. That is prediction-powered inference with the best weight for
    a prediction of yes or no. Where no such use was checked, the tag stands.

    The moments are those of the beta-binomial under Jeffreys's prior, so that a sample which shows
    no mistake still allows for some.
    """
    strata, size = 2 * groups + (tagged > 0), 2 * group_count
    is_checked = ~np.isnan(checked)
    uses = np.bincount(strata, minlength=size)
    rows, sums, squares = (
        np.bincount(strata[is_checked], checked[is_checked] ** power, size) for power in (0, 1, 2)
    )
    guesses = np.where(rows[strata] > 0, (sums / np.maximum(rows, 1))[strata], tagged)
    mean, rest = (sums + 0.5) / (rows + 1), uses - rows
    variance = rest * ((squares + 0.5) / (rows + 1) - mean**2) * (uses + 1) / (rows + 2)
    by_group = (moment.reshape(-1, 2).sum(axis=1) for moment in (sums + rest * mean, variance))
    return np.where(is_checked, checked, guesses), next(by_group), next(by_group)


def _dispersion(counts: np.ndarray, words: np.ndarray) -> float:
    """The total's sandwich variance over the total, with long documents' leverage allowed for."""
    total, shares = counts.sum(), words / words.sum()
    if not total or len(counts) < 2:
        return 0.0
    return float(((counts - total * shares) ** 2 / (1 - shares)).sum() / total)
