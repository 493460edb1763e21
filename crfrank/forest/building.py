"""The forest for a training set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from crfrank.forest.combinations import Combinations, choose_allowable
from crfrank.forest.forest import Forest
from crfrank.forest.partial import unknown_in
from crfrank.forest.rules import Rules
from crfrank.forest.taxonomy import LabelSet, Taxonomy


def count_sets(sets: Sequence[LabelSet], weights: np.ndarray) -> dict[LabelSet, float]:
    if (weights == 1).all():
        return dict(Counter(sets))
    counts = dict.fromkeys(sets, 0.0)
    for labels, weight in zip(sets, weights.tolist(), strict=True):
        counts[labels] += weight
    return counts


def forest_for(
    counts: Mapping[LabelSet, float],
    taxonomy: Taxonomy,
    combinations: Combinations,
    rules: Rules,
    inner_is_own: bool,
) -> Forest:
    """Inner labels are no classes of their own if rows have them only above unknown labels.

    Such rows were labelled more coarsely than the others.
    """
    labels = set(chain.from_iterable(counts))
    inner = taxonomy.inner_labels(labels)
    inner_is_own = inner_is_own and any(
        not taxonomy.above(unknown_in(each)).issuperset(map(taxonomy.path, own))
        for each in counts
        if (own := inner.intersection(each))
    )
    allowable = choose_allowable(counts, taxonomy, combinations, rules)
    return Forest(labels, taxonomy, allowable, inner_is_own)
