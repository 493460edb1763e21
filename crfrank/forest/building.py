"""The forest for a training set."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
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
    declared: Collection[str] = (),
) -> Forest:
    """Inner labels are no classes of their own if rows have them only above unknown labels.

    Such rows were labelled more coarsely than the others. The labels in `declared` need no row.
    """
    labels = set(chain.from_iterable(counts))
    inner = taxonomy.inner_labels(labels)
    inner_is_own = inner_is_own and any(
        not taxonomy.above(unknown_in(each)).issuperset(map(taxonomy.path, own))
        for each in counts
        if (own := inner.intersection(each))
    )
    allowable = choose_allowable(counts, taxonomy, combinations, rules)
    return Forest(labels.union(declared), taxonomy, allowable, inner_is_own)


def singleton_share(counts: Mapping[LabelSet, float]) -> float:
    """The share of rows with a set of several labels that no other row has, in whatever order.

    It estimates how often a new row will have a new set (Good-Turing). A partial set counts too,
    since it cannot show that another row has the same.
    """
    merged: defaultdict[frozenset[str], float] = defaultdict(float)
    unique = 0.0
    for labels, count in counts.items():
        if unknown_in(labels):
            unique += count
        else:
            merged[frozenset(labels)] += count
    unique += sum(count for labels, count in merged.items() if count <= 1 < len(labels))
    return unique / (sum(counts.values()) or 1)
