"""Which row to offer next."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import chain, filterfalse

import numpy as np

from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances

POOL_SIZE = 2000  # open rows that a model compares
FIRST_DRAWS = 20  # random rows, before a model has a say
DRAW_EVERY = 5  # later ones find labels that the model lacks, and give a fair sample to test it on


def shuffled(rows: int, seed: int) -> list[int]:
    return np.random.default_rng(seed).permutation(rows).tolist()


def open_rows(order: Iterable[int], closed: Container[int]) -> Iterator[int]:
    return filterfalse(closed.__contains__, order)


def by_doubt(model: CRFRanker, rows: Sequence[int], instances: Instances) -> list[int]:
    """The rows, starting with that whose two likeliest sets are closest in probability."""
    margins = [best[0][1] - sum(p for _, p in best[1:]) for best in model.rank(instances, 2)]
    return [rows[place] for place in np.argsort(margins, kind="stable").tolist()]


def next_row(order: Sequence[int], doubtful: Sequence[int], closed: Collection[int]) -> int | None:
    is_drawn = len(closed) < FIRST_DRAWS or len(closed) % DRAW_EVERY == 0
    return next(open_rows(order if is_drawn else chain(doubtful, order), closed), None)
