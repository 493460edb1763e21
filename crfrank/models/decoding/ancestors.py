"""Hierarchies with several parents. Their labels are flat, and a set lists its ancestors.

An open forest cannot tie thousands of such labels together, so its sets are completed afterwards.
"""

from itertools import chain

from crfrank.forest.posterior import Posterior, Ranking
from crfrank.forest.taxonomy import Ancestors, LabelSet
from crfrank.models.decoding.cut_sets import probabilities_of


def with_ancestors(sets: list[LabelSet], ancestors: Ancestors) -> list[LabelSet]:
    if not ancestors:
        return sets
    completed = {
        labels: tuple(sorted({*labels, *chain.from_iterable(ancestors.get(x, ()) for x in labels)}))
        for labels in set(sets)
    }
    return list(map(completed.__getitem__, sets))


def ranked_with_ancestors(posterior: Posterior, k: int, ancestors: Ancestors) -> list[Ranking]:
    """The `k` best sets, completed, and ranked again by what the model gives each as it then is."""
    rankings = posterior.ranked(k)
    if not ancestors or not posterior.forest.is_open:
        return rankings
    tables: list[dict[LabelSet, float]] = [{} for _ in rankings]
    for place in range(max(map(len, rankings), default=0)):
        sets = with_ancestors([row[min(place, len(row) - 1)][0] for row in rankings], ancestors)
        probabilities = probabilities_of(posterior, sets).tolist()
        for table, labels, probability in zip(tables, sets, probabilities, strict=True):
            table[labels] = probability
    return [sorted(table.items(), key=lambda item: -item[1]) for table in tables]
