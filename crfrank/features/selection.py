"""Keeping the most informative features of a group (Versley 2011, section 4.2)."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import entr

from crfrank.features.column_statistics import ColumnStatistics

_GROUP_END = re.compile("[:=]")


def feature_group(name: str) -> str:
    """`tense:main=past` and `tense=past` are in the group `tense`; a bare name is its own."""
    return _GROUP_END.split(name, maxsplit=1)[0] or name


def selected(
    names: Sequence[str], statistics: ColumnStatistics, select: Mapping[str, int], min_count: int
) -> np.ndarray:
    """A mask that keeps, of each group in `select`, the features of highest entropy."""
    keep = np.ones(len(names), bool)
    share = statistics.share
    entropy = entr(share) + entr(1 - share)
    for group, most in select.items():
        prefixes = f"{group}:", f"{group}="
        members = np.flatnonzero([name.startswith(prefixes) or name == group for name in names])
        frequent = members[statistics.rows[members] >= min_count].tolist()
        # Ties go by name, so that the order of the columns does not matter.
        frequent.sort(key=lambda column: (-round(entropy[column], 12), names[column]))
        keep[members] = False
        keep[frequent[:most]] = True
    return keep
