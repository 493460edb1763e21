"""The model by brute force, in float64: every allowable set, with its score."""

from collections import Counter
from itertools import combinations

import numpy as np
from scipy import sparse

from crfrank.forest.combinations import choose_allowable
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import Taxonomy
from crfrank.learn.weights import Weights


def coarse(labels):
    return tuple(sorted(label.split(".")[0] for label in labels))


def is_below(label, above):
    return (label + ".").startswith(above + ".")


def antichains(labels, largest):
    for size in range(largest + 1):
        for chosen in combinations(labels, size):
            if not any(is_below(a, b) or is_below(b, a) for a, b in combinations(chosen, 2)):
                yield chosen


def random_forest(random, wish, inner_is_own=True):
    """A forest over a random taxonomy, and the training sets that it was made for."""
    paths = {
        ".".join(random.choice(list("abc"), random.integers(1, 4)))
        for _ in range(random.integers(2, 9))
    }
    sets = list(antichains(sorted(paths), 3))[random.integers(2) :]
    chosen = [sets[-1], *(sets[at] for at in random.integers(len(sets), size=8))]
    counts = Counter({labels: int(random.choice([1, 30])) for labels in chosen})
    allowable = choose_allowable(counts, Taxonomy(), wish)
    labels = {label for labels in counts for label in labels}
    return Forest(labels, Taxonomy(), allowable, inner_is_own), counts


def obeys(classes, rules):
    return not any(a in classes and b in classes for a, b in rules.never) and all(
        b in classes for a, b in rules.requires if a in classes
    )


def set_scores(forest, scores, offsets):
    """The score of each allowable set, for one row of column scores."""
    allowable, scores = forest.allowable, np.asarray(scores, float)
    column = dict(zip([*forest.labels, *allowable.weighted], scores, strict=True))
    offset = dict(zip([*forest.sizes, *forest.plain], offsets, strict=True))
    table = {}
    for labels in antichains(forest.labels, forest.sizes[-1]):
        combination, is_open = coarse(labels), len(labels) in allowable.open_sizes
        is_listed = combination in allowable.weighted + allowable.plain
        if (is_open or is_listed) and obeys(combination, allowable.rules):
            own = column.get(combination, offset.get(combination, 0))
            if is_open and combination in column:
                own = np.logaddexp(0, own)
            table[labels] = sum(map(column.get, labels)) + offset[len(labels)] + own
    return table


def probabilities(forest, scores, offsets):
    table = set_scores(forest, scores, offsets)
    log_z = np.logaddexp.reduce(list(table.values()))
    return {labels: np.exp(score - log_z) for labels, score in table.items()}


def agrees(labels, known):
    return all(any(is_below(x, node) for x in labels) == has for node, has in known.items())


def given(table, known):
    """The probabilities of the sets that agree with what is known, renormalised."""
    kept = {labels: chance for labels, chance in table.items() if agrees(labels, known)}
    return {labels: chance / sum(kept.values()) for labels, chance in kept.items()}


def random_known(random, forest, truth=None):
    """Some nodes of the taxonomy, each present as in the set `truth`, or else at random."""
    steps = [label.split(".") for label in forest.labels]
    nodes = sorted({".".join(path[: end + 1]) for path in steps for end in range(len(path))})
    share = random.choice([0, 0.2, 0.5, 1])
    return {
        node: random.random() < 0.4 if truth is None else agrees(truth, {node: True})
        for node in nodes
        if random.random() < share
    }


def dice(one, other):
    return 2 * len(set(one) & set(other)) / (len(one) + len(other)) if one or other else 1.0


def random_weights(random, features, columns, dense=False):
    """An array in which some rows are full, some sparse and some empty, and its `Weights`."""
    present = random.random((features, columns)) < random.choice([0, 0.2, 1], (features, 1))
    array = (random.normal(size=present.shape) * present).astype(np.float32)
    return array, Weights.from_dense(array) if dense else Weights.from_sparse(
        sparse.csr_array(array)
    )
