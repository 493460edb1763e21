"""Which way round a sense holds. Given the class of the sense, the connective decides that.

`arg2` is the clause that the connective belongs to, so a concession with *although* is always
Arg1-as-denier. Corpora and lexicons do not all keep to this; the written data does.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from crfrank.forest.taxonomy import LabelSet
from crfrank.models.base import Prediction
from crfrank.runtime.state import State, checked_strings

_OPPOSITES = [("Arg1-as", "Arg2-as"), ("Reason", "Result"), ("Precedence", "Succession")]


def opposite(sense: str) -> str:
    """The sense with its arguments swapped. One that has no direction stays as it is."""
    parent, dot, last = sense.rpartition(".")
    for one, other in (*_OPPOSITES, *map(reversed, _OPPOSITES)):
        if last.startswith(one):
            return parent + dot + last.replace(one, other)
    return sense


@dataclass(frozen=True)
class Directions:
    # By form, without case or ß: the senses that it never has the other way round.
    fixed: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, uses: Iterable[tuple[str, LabelSet]]) -> Self:
        """From forms with their senses. *Seitdem*, which has both directions, is left free."""
        seen: defaultdict[str, set[str]] = defaultdict(set)
        for form, senses in uses:
            seen[form.casefold()].update(senses)
        fixed = {form: own.difference(map(opposite, own)) for form, own in seen.items()}
        return cls({form: frozenset(senses) for form, senses in fixed.items() if senses})

    def turned(self, form: str, sense: str) -> str:
        other = opposite(sense)
        return other if other in self.fixed.get(form.casefold(), ()) else sense

    def turned_set(self, form: str, senses: LabelSet) -> LabelSet:
        return tuple(dict.fromkeys(self.turned(form, sense) for sense in senses))

    def turned_shares(self, form: str, shares: Mapping[str, float]) -> dict[str, float]:
        """A sense in the wrong direction gives its share to that in the right one."""
        turned = dict.fromkeys(shares, 0.0)
        for sense, share in shares.items():
            right = self.turned(form, sense)
            turned[right] = turned.get(right, 0.0) + share
        return turned

    def turned_prediction(self, form: str, prediction: Prediction) -> Prediction:
        """Ranked sets that differ only in direction become one."""
        if form.casefold() not in self.fixed:
            return prediction
        merged: defaultdict[LabelSet, float] = defaultdict(float)
        for senses, probability in prediction.ranked:
            merged[tuple(sorted(self.turned_set(form, senses)))] += probability
        ranked = sorted(merged.items(), key=lambda item: -item[1])
        marginals = self.turned_shares(form, prediction.marginals)
        if not ranked:  # from a ranker without probabilities
            return Prediction(self.turned_set(form, prediction.labels), None, marginals, [])
        return Prediction(*ranked[0], marginals, ranked)

    def to_state(self) -> State:
        return {form: sorted(senses) for form, senses in self.fixed.items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls({form: frozenset(checked_strings(state, form)) for form in state})
