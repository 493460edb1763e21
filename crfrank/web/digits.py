"""The digits that save sets. A set keeps its digit whatever its rank, so that fingers learn it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from crfrank.forest.taxonomy import LabelSet

DIGITS = range(1, 10)


def with_digits_for(
    offered: Sequence[LabelSet], digits: Mapping[int, LabelSet], uses: Mapping[LabelSet, int]
) -> dict[int, LabelSet]:
    """The digits, with one for each offered set as far as they go.

    A set that some row has gives its digit up only once there are more such sets than digits.
    """
    digits, listed = dict(digits), set(map(frozenset, offered))
    rows = Counter[frozenset[str]]()
    for labels, count in uses.items():
        rows[frozenset(labels)] += count
    del rows[frozenset()]
    for labels in filter(None, offered):
        owners = {digit: frozenset(own) for digit, own in digits.items()}
        if frozenset(labels) in owners.values():
            continue
        unlisted = [digit for digit, own in owners.items() if own not in listed]
        spare = [digit for digit in DIGITS if digit not in digits] or sorted(
            (digit for digit in unlisted if len(rows) > len(DIGITS) or not rows[owners[digit]]),
            key=lambda digit: rows[owners[digit]],
        )
        if spare:
            digits[spare[0]] = labels
    return digits
