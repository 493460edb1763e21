"""Which row to offer next."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, filterfalse

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.auditing import AuditedRow, audit
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.items import Items
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.web.task import AnnotationTask

POOL_SIZE = 2000  # the most undecided rows among which a model chooses
FIRST_RANDOM_ROWS = 20  # before a model chooses any
# Every fifth row stays random: these find labels that the model lacks, and are a fair test sample.
RANDOM_EVERY = 5


def shuffled(rows: int, seed: int) -> list[int]:
    return np.random.default_rng(seed).permutation(rows).tolist()


def random_order(items: Items, seed: int) -> Sequence[int]:
    """A concordance's sample keeps the order of its draw, so that its first rows are one too."""
    draws = items.is_concordance and items.column("draw")
    if draws and all(map(str.isdecimal, draws)):
        return sorted(range(len(items)), key=lambda row: int(draws[row]))
    return shuffled(len(items), seed)


def rows_except(order: Iterable[int], left_out: Container[int]) -> Iterator[int]:
    return filterfalse(left_out.__contains__, order)


def by_margin(model: CRFRanker, rows: Sequence[int], instances: Instances) -> list[int]:
    """The rows, starting with the one whose two likeliest sets are closest in probability."""
    margins = [best[0][1] - sum(p for _, p in best[1:]) for best in model.rank(instances, 2)]
    return [rows[place] for place in np.argsort(margins, kind="stable").tolist()]


def by_doubt(
    task: AnnotationTask, sets: Mapping[int, LabelSet], separator: str | None
) -> dict[int, AuditedRow]:
    """The labelled rows as `audit` ranks them, each with what it suggests."""
    rows = sorted(sets)
    if len(set(map(frozenset, sets.values()))) < 2:
        cause = "`order='review'` needs rows with at least two different sets of labels"
        raise InputError(cause, task.items.source)
    data = replace(
        task.items.data[rows],
        instances=task.instances(rows, rows),
        labels=[sets[row] for row in rows],
        unknown=None,
        separator=separator,
        taxonomy=task.declared,
        descriptions=task.descriptions,
    )
    return {rows[found.row]: found for found in audit(task.ranker(), data).rows}


def next_row(
    order: Sequence[int], most_uncertain: Sequence[int], decided: Collection[int]
) -> int | None:
    is_random = len(decided) < FIRST_RANDOM_ROWS or len(decided) % RANDOM_EVERY == 0
    return next(rows_except(order if is_random else chain(most_uncertain, order), decided), None)
