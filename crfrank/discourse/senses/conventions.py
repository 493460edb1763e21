"""Training on a corpus together with the written sense data, which differs from it in two ways.

The written data gives all senses of a use, where corpora mostly give one. And it has far more
examples of rare senses than any text has.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Self

import numpy as np

from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.senses.prior import SenseCounts
from crfrank.discourse.text.document import WRITTEN
from crfrank.forest.taxonomy import LabelSet
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features
from crfrank.runtime.state import State, checked_strings

# Chosen on one half of the real uses: see docs/results.md.
_WRITTEN_SHARE = 0.3  # of the mixture of shares that the written rows are weighted towards
_INTERCEPT = 2.5  # the value of a source's features
_SEVERAL = 0.5  # the factor for rows with several senses, whose natural share no corpus gives


@dataclass(frozen=True)
class Conventions:
    """Each source has its own intercepts for the connectives that the written data covers."""

    forms: frozenset[str] = frozenset()
    corpora: frozenset[str] = frozenset()  # the named corpora of training

    @classmethod
    def of(cls, occurrences: Sequence[Occurrence]) -> Self:
        corpora = {o.document.source or WRITTEN for o in occurrences} - {WRITTEN}
        forms = {o.form for o in occurrences if o.document.source == WRITTEN}
        return cls(frozenset(forms), frozenset(corpora)) if forms and corpora else cls()

    def instances(self, occurrences: Sequence[Occurrence]) -> Instances:
        """A corpus of training is read in its own convention, and all other text in the written."""

        def features(occurrence: Occurrence) -> dict[str, float]:
            if occurrence.form not in self.forms:
                return {}
            source = occurrence.document.source
            name = f"source:{source if source in self.corpora else WRITTEN}"
            return {name: _INTERCEPT, f"{name}&{occurrence.form}": _INTERCEPT}

        return from_named_features(map(features, occurrences))

    def to_state(self) -> State:
        return {"forms": sorted(self.forms), "corpora": sorted(self.corpora)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*(frozenset(checked_strings(state, key)) for key in ("forms", "corpora")))


def oversampling_weights(
    occurrences: Sequence[Occurrence],
    gold: Sequence[LabelSet],
    prior: SenseCounts,
    encoded: Collection[str] = (),
) -> np.ndarray:
    """Weights that move each form's written senses towards their shares in corpus and lexicon.

    The weights of a form's written rows have the mean 1. All other rows get 1. The `encoded`
    forms keep their even shares, since vectors tell their senses apart.
    """
    written: defaultdict[str, list[int]] = defaultdict(list)
    natural: defaultdict[str, list[LabelSet]] = defaultdict(list)
    for row, occurrence in enumerate(occurrences):
        if occurrence.document.source == WRITTEN:
            written[occurrence.form].append(row)
        else:
            natural[occurrence.form].append(gold[row])
    weights = np.ones(len(gold))
    for form, rows in written.items():
        found = _shares([gold[row] for row in rows], {})
        wanted = _shares(natural[form], prior.get(form, {}))
        written_share = 1 if form in encoded else _WRITTEN_SHARE
        ratios = {
            sense: written_share + (1 - written_share) * wanted.get(sense, 0) / share
            for sense, share in found.items()
        }
        for row in rows:
            factor = _SEVERAL if len(gold[row]) > 1 else 1
            weights[row] = factor * geometric_mean(ratios[sense] for sense in gold[row])
        weights[rows] /= weights[rows].mean()
    return weights


def _shares(sets: Sequence[LabelSet], prior: Mapping[str, float]) -> dict[str, float]:
    """Of each sense, where a row with two senses counts half for each."""
    counts = defaultdict(float, prior)
    for senses, count in Counter(sets).items():
        for sense in senses:
            counts[sense] += count / len(senses)
    return {sense: count / sum(counts.values()) for sense, count in counts.items()}
