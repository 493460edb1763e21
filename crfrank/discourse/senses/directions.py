"""Which way round a sense holds. Given the class of the sense, the connective decides that.

`arg2` is the clause that the connective belongs to, so a concession with *although* is always
Arg1-as-denier. A word such as *though* or *seitdem* has one direction as a conjunction and the
other as an adverb. Corpora and lexicons do not all keep to this; the written data does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from crfrank.forest.taxonomy import LabelSet
from crfrank.models.base import Prediction
from crfrank.runtime.state import State, checked_strings

_OPPOSITES = [("Arg1-as", "Arg2-as"), ("Reason", "Result"), ("Precedence", "Succession")]
_MAJORITY = 5  # times as many uses in one direction: the others are taken for wrong parses


class Use(NamedTuple):
    form: str
    subordinates: bool | None = None  # whether it embeds its clause; unknown without a parse

    @property
    def keys(self) -> list[str]:
        """The form without case or ß, and then that with its kind."""
        form = self.form.casefold()
        if self.subordinates is None:
            return [form]
        return [form, f"{form} ({'subordinating' if self.subordinates else 'other'})"]


def opposite(sense: str) -> str:
    """The sense with its arguments swapped. One that has no direction stays as it is."""
    parent, dot, last = sense.rpartition(".")
    for one, other in (*_OPPOSITES, *map(reversed, _OPPOSITES)):
        if last.startswith(one):
            return parent + dot + last.replace(one, other)
    return sense


@dataclass(frozen=True)
class Directions:
    # By the keys of uses: the senses that they never have the other way round.
    fixed: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, uses: Iterable[tuple[Use, LabelSet]]) -> Self:
        seen: defaultdict[Use, Counter[str]] = defaultdict(Counter)
        for (form, subordinates), senses in uses:
            for kind in {None, subordinates}:
                seen[Use(form.casefold(), kind)].update(senses)
        fixed = {}
        for use, counts in seen.items():
            of_form = seen[Use(use.form)]
            if use.subordinates is None:
                own = [sense for sense in counts if opposite(sense) not in counts]
            else:
                two_way = [sense for sense in counts if opposite(sense) in of_form]
                own = [s for s in two_way if counts[s] >= _MAJORITY * counts[opposite(s)]]
            if own:
                fixed[use.keys[-1]] = frozenset(own)
        return cls(fixed)

    def turned(self, use: Use, sense: str) -> str:
        other = opposite(sense)
        return other if any(other in self.fixed.get(key, ()) for key in use.keys) else sense

    def turned_set(self, use: Use, senses: LabelSet) -> LabelSet:
        return tuple(dict.fromkeys(self.turned(use, sense) for sense in senses))

    def turned_shares(self, use: Use, shares: Mapping[str, float]) -> dict[str, float]:
        """A sense in the wrong direction gives its share to that in the right one."""
        turned = dict.fromkeys(shares, 0.0)
        for sense, share in shares.items():
            right = self.turned(use, sense)
            turned[right] = turned.get(right, 0.0) + share
        return turned

    def turned_prediction(self, use: Use, prediction: Prediction) -> Prediction:
        """Ranked sets that differ only in direction become one."""
        if self.fixed.keys().isdisjoint(use.keys):
            return prediction
        merged: defaultdict[LabelSet, float] = defaultdict(float)
        for senses, probability in prediction.ranked:
            merged[tuple(sorted(self.turned_set(use, senses)))] += probability
        ranked = sorted(merged.items(), key=lambda item: -item[1])
        marginals = self.turned_shares(use, prediction.marginals)
        if not ranked:  # from a ranker without probabilities
            return Prediction(self.turned_set(use, prediction.labels), None, marginals, [])
        return Prediction(*ranked[0], marginals, ranked)

    def to_state(self) -> State:
        return {key: sorted(senses) for key, senses in self.fixed.items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls({key: frozenset(checked_strings(state, key)) for key in state})
