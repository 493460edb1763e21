"""The rule by which a model with `risk` answers a row, and the rows that are held out for it."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from crfrank.errors import Notice
from crfrank.forest.partial import unknown_in
from crfrank.models.training_rows import TrainingRows
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, expect
from crfrank.scoring.metrics import number_distinct
from crfrank.scoring.risk import fewest_rows, lowest_safe_cut

_HELD_OUT = 1 / 3
_ENOUGH_ERRORS = 200  # that the risk allows among the held-out rows; more rows would add little


class RiskRule(NamedTuple):
    risk: float
    min_probability: float | None = None  # None if no row is answered
    coverage: float = 0.0  # the share of the held-out rows that it answers
    held_out: int = 0  # rows

    @classmethod
    def fit(
        cls,
        risk: float,
        held: TrainingRows[Instances],
        probabilities: np.ndarray,
        is_wrong: np.ndarray,
    ) -> Self:
        """A row whose probability is NaN is never answered."""
        cut = lowest_safe_cut(probabilities, is_wrong, risk, held.weights, _group_numbers(held))
        if cut is None:
            warnings.warn(
                f"{len(held):,} held-out rows are too few, or their answers too often wrong, to "
                f"show a risk of {risk:g} at any probability, so the model abstains on every row: "
                "label more rows, or raise `risk=`",
                Notice,
                stacklevel=2,
            )
            return cls(risk, held_out=len(held))
        return cls(
            risk, cut, float(np.average(probabilities >= cut, weights=held.weights)), len(held)
        )

    def abstains(self, probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.asarray(probabilities) < (
            np.inf if self.min_probability is None else self.min_probability
        )

    def describe(self) -> str:
        if self.min_probability is None:
            return f"at a risk of {self.risk:g} it answers no row"
        return (
            f"at a risk of {self.risk:g} it expects to answer {self.coverage:.0%} of the rows: "
            f"those with a probability of at least {self.min_probability:.3f}, "
            f"as set on {self.held_out:,} held-out rows"
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        cut = None if state["min_probability"] is None else float(state["min_probability"])
        rule = cls(float(state["risk"]), cut, float(state["coverage"]), int(state["held_out"]))
        expect(0 < rule.risk < 1 and 0 <= rule.coverage <= 1 and 0 <= (cut or 0) < 1.01, "risk")
        return rule


def hold_out(
    rows: TrainingRows[Instances], risk: float, seed: int | None
) -> tuple[TrainingRows[Instances], TrainingRows[Instances] | None]:
    """The rows to train on, and whole groups to set the rule on, if there are enough.

    They are drawn without regard to their labels, as new rows will be.
    """
    group_of_row = _group_numbers(rows)
    sizes = np.bincount(group_of_row)
    is_judged = np.array([not unknown_in(labels) for labels in rows.gold], bool)
    groups = np.random.default_rng(seed).permutation(np.unique(group_of_row[is_judged]))
    count = min(int(_HELD_OUT * len(sizes)), len(groups) // 2, int(_ENOUGH_ERRORS / risk))
    is_held = np.isin(group_of_row, groups[:count])
    kept = rows[np.flatnonzero(~is_held)]
    if count < fewest_rows(risk) or not any(kept.gold):
        units = "rows" if len(sizes) == len(rows) else "groups of rows"
        warnings.warn(
            f"{len(groups):,} fully labelled {units} are too few to show a risk of {risk:g}, which "
            f"takes at least {round(fewest_rows(risk) / _HELD_OUT):,}, "
            "so the model abstains on every row",
            Notice,
            stacklevel=2,
        )
        return rows, None
    return kept, rows[np.flatnonzero(is_held & is_judged)]


def _group_numbers(rows: TrainingRows[Instances]) -> np.ndarray:
    return np.arange(len(rows)) if rows.groups is None else number_distinct(rows.groups)[1]
