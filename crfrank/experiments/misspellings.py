"""Rare labels that are misspellings of common ones.

A model learns a misspelt label like any other, so its probabilities alone do not show them.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import chain, product
from typing import NamedTuple

from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.runtime.strings import folded

_MOST_USES = 3  # of one misspelling, in the training rows
_LEAST_RATIO = 5  # of the right spelling's rows to the wrong one's
_FEWEST_LETTERS, _LETTERS_PER_SLIP = 4, 12


class Correction(NamedTuple):
    labels: LabelSet
    probability: float
    log_odds: float  # of the common label for this row, against drawing the rare one by chance


def corrections(
    model: CRFRanker, instances: Instances, given: Sequence[LabelSet], trained: Sequence[LabelSet]
) -> dict[int, Correction]:
    """By position, the rows with a rare label that is spelt nearly like one which suits them."""
    uses = Counter(chain.from_iterable(trained))
    rows = [at for at, labels in enumerate(given) if any(uses[x] <= _MOST_USES for x in labels)]
    found: dict[int, tuple[LabelSet, float]] = {}
    for at, likeliest in zip(rows, model.top_labels(instances[rows]) if rows else (), strict=True):
        for (common, marginal), rare in product(likeliest, given[at]):
            is_rarer = uses[rare] <= _MOST_USES and uses[common] >= _LEAST_RATIO * (uses[rare] + 1)
            suits = marginal > uses[common] / len(trained)
            if is_rarer and suits and _is_slip(rare, common, model.taxonomy_):
                labels = tuple(dict.fromkeys(common if x == rare else x for x in given[at]))
                found[at] = labels, math.log(marginal * len(trained) / (uses[rare] + 1))
                break
    if not found:
        return {}
    sets, odds = zip(*found.values(), strict=True)
    probabilities = model.set_probabilities(instances[list(found)], sets).tolist()
    return dict(zip(found, map(Correction, sets, probabilities, odds), strict=True))


def _is_slip(rare: str, common: str, taxonomy: Taxonomy) -> bool:
    """Whether one step of the path is spelt a little differently. Other digits are no slip."""
    ours, theirs = taxonomy.path(rare), taxonomy.path(common)
    if len(ours) != len(theirs) or re.findall(r"\d+", rare) != re.findall(r"\d+", common):
        return False
    steps = [(folded(a), folded(b)) for a, b in zip(ours, theirs, strict=True) if a != b]
    if len(steps) != 1:
        return False
    matched = sum(block.size for block in SequenceMatcher(None, *steps[0]).get_matching_blocks())
    letters = max(map(len, steps[0]))
    return letters >= _FEWEST_LETTERS and letters - matched <= 1 + letters // _LETTERS_PER_SLIP
