"""A lexicon's counts of senses as a prior, so that a few examples cannot give certainty."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.discourse.lexicon.taxonomies import PDTB2_IN_PDTB3, prefixes
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.forest.taxonomy import LabelSet
from crfrank.rows.instances import Instances
from crfrank.rows.stacking import stack_rows

SenseCounts = Mapping[str, Mapping[str, float]]  # by form, and then by sense

# A lexicon's labellers are not the corpus's, so all its counts of a form are worth this many rows.
STRENGTH = 4.0
_ENOUGH_ROWS = 50  # with more rows of a form, its prior would only cost time


class WeightedRows(NamedTuple):
    instances: Instances
    gold: list[LabelSet]
    weights: np.ndarray


def in_corpus_terms(counts: SenseCounts, gold: Sequence[LabelSet]) -> SenseCounts:
    """Each form's prior, as weights of senses that occur in `gold`. Other senses are left out."""
    seen = Counter(sense for senses in gold for sense in senses)
    listed = {sense for senses in counts.values() for sense in senses}
    equivalents = {sense: _equivalents(sense, seen) for sense in listed}
    prior = {}
    for form, senses in counts.items():
        # A sense that is listed but was never counted still occurs.
        smoothed = {sense: count + 0.5 for sense, count in senses.items()}
        scale = min(STRENGTH / sum(smoothed.values()), 1)
        weights: dict[str, float] = {}
        for sense, count in smoothed.items():
            for name, share in equivalents[sense].items():
                weights[name] = weights.get(name, 0) + scale * count * share
        prior[form] = weights
    return prior


def with_prior(
    rows: WeightedRows, forms: Sequence[str], prior: SenseCounts, features: SenseFeatures
) -> WeightedRows:
    """The rows, and a weighted row for each sense in the prior of a rare form.

    That row is the mean of the form's own rows. With the form as its only feature, the other
    features would fit the few examples as surely as before. An unseen form has only its words.
    """
    places: dict[str, list[int]] = {}
    for row in np.flatnonzero(rows.weights).tolist():
        places.setdefault(forms[row], []).append(row)
    rare = [form for form in prior if 0 < len(places.get(form, ())) < _ENOUGH_ROWS]
    unseen = [form for form in prior if form not in places]
    added = [(n, *item) for n, form in enumerate(rare + unseen) for item in prior[form].items()]
    if not added:
        return rows
    averaging = sparse.lil_array((len(rare), len(forms)), dtype=np.float32)
    for number, form in enumerate(rare):
        averaging[number, places[form]] = 1 / len(places[form])
    means = averaging.tocsr() @ sparse.csr_array(rows.instances.values)
    typical = stack_rows([Instances(means, rows.instances.names), features.of_forms(unseen)])
    numbers, senses, weights = zip(*added, strict=True)
    return WeightedRows(
        stack_rows([rows.instances, typical[list(numbers)]]),
        [*rows.gold, *((sense,) for sense in senses)],
        np.append(rows.weights, weights),
    )


def _equivalents(sense: str, seen: Mapping[str, int]) -> dict[str, float]:
    """The corpus's senses that a lexicon's sense stands for, with their shares of it."""
    for name in (sense, PDTB2_IN_PDTB3.get(sense)):
        if below := {own: count for own, count in seen.items() if name in prefixes(own)}:
            return {own: count / sum(below.values()) for own, count in below.items()}
    return {own: 1.0 for own in prefixes(sense)[1:] if own in seen}
