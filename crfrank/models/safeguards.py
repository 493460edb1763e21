"""What keeps a fitted model from answering: foreign rows, a risk, or a precision."""

from typing import NamedTuple, Self

import numpy as np

from crfrank.features.familiarity.rows import Familiarities, Familiarity
from crfrank.features.vectoriser import Vectoriser
from crfrank.models.decoding.posteriors import BatchPosterior
from crfrank.models.predictions import PredictedBatch
from crfrank.models.risk import RiskRule
from crfrank.runtime.state import State


class Safeguards(NamedTuple):
    familiarity: Familiarity | None = None
    risk_rule: RiskRule | None = None
    promises_precision: bool = False  # then a foreign row gets no label, even from `predict`

    @property
    def may_abstain(self) -> bool:
        return self.promises_precision or self.risk_rule is not None

    def batch(
        self,
        rows: slice,
        posterior: BatchPosterior,
        found: Familiarities | None,
        with_marginals: bool,
    ) -> PredictedBatch:
        """The answers for some rows. `found` is for all rows, and nothing may be decoded yet."""
        own = found and Familiarities(*(column[rows] for column in found))
        if self.promises_precision and own:
            posterior.withheld = own.is_foreign
        sets, chances, abstained = posterior.sets, posterior.probabilities(), None
        if self.may_abstain:
            abstained = own.is_foreign if own else np.zeros(len(sets), bool)
            if self.risk_rule and chances is not None:
                abstained = abstained | self.risk_rule.abstains(chances)
        probabilities = None if chances is None else chances.tolist()
        marginals = posterior.marginals() if with_marginals else None
        return PredictedBatch(rows, sets, probabilities, marginals, own, abstained)

    def to_state(self) -> State:
        return {
            "familiarity": self.familiarity and self.familiarity.to_state(),
            "risk_rule": self.risk_rule and self.risk_rule._asdict(),
            "promises_precision": self.promises_precision,
        }

    @classmethod
    def from_state(cls, state: State, vectoriser: Vectoriser | None) -> Self:
        """Models of earlier formats have none."""
        familiarity, rule = state.get("familiarity"), state.get("risk_rule")
        return cls(
            Familiarity.from_state(familiarity, vectoriser) if familiarity and vectoriser else None,
            RiskRule.from_state(rule) if rule else None,
            bool(state.get("promises_precision")),
        )
