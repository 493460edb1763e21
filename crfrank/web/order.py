"""Which row to offer next."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import chain, filterfalse

import numpy as np

from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances

POOL_SIZE = 2000  # the most undecided rows among which a model chooses
FIRST_RANDOM_ROWS = 20  # before a model chooses any
# Every fifth row stays random: these find labels that the model lacks, and are a fair test sample.
RANDOM_EVERY = 5


def shuffled(rows: int, seed: int) -> list[int]:
    return np.random.default_rng(seed).permutation(rows).tolist()


def rows_except(order: Iterable[int], left_out: Container[int]) -> Iterator[int]:
    return filterfalse(left_out.__contains__, order)


def by_margin(model: CRFRanker, rows: Sequence[int], instances: Instances) -> list[int]:
    """The rows, starting with the one whose two likeliest sets are closest in probability."""
    margins = [best[0][1] - sum(p for _, p in best[1:]) for best in model.rank(instances, 2)]
    return [rows[place] for place in np.argsort(margins, kind="stable").tolist()]


def next_row(
    order: Sequence[int], most_uncertain: Sequence[int], decided: Collection[int]
) -> int | None:
    is_random = len(decided) < FIRST_RANDOM_ROWS or len(decided) % RANDOM_EVERY == 0
    return next(rows_except(order if is_random else chain(most_uncertain, order), decided), None)
