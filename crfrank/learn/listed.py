"""The likelihood where labels are very many, and a row's features have weights for few of them.

Scores then are lists of labels, not full rows, and `forest/listed_sets.py` takes their sums.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crfrank.forest.listed_sets import Background, ListedSums
from crfrank.forest.sums import Gold
from crfrank.learn.products import Entries, Tail, lists_few
from crfrank.learn.terms import Alarms, Loss, MatrixLoss, MatrixTerm, Totals
from crfrank.learn.weights import Layout
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import prefetch

if TYPE_CHECKING:
    from crfrank.learn.likelihood import SetLikelihood

_BATCH_ROWS = 256


class FreeSetsTerm(MatrixTerm):
    """For complete sets, in a forest with `free_sizes`."""

    row_loss: "SetLikelihood"

    def loss(self, layout: Layout) -> Loss:
        weights_a_row = self.moments.counts @ np.diff(layout.starts) / self.moments.rows
        if len(layout.full) or not lists_few(weights_a_row, layout.columns):
            return super().loss(layout)
        return _ListedLoss(self, layout, weights_a_row)


class _Batch(NamedTuple):
    rows: slice  # of the term
    tail: Tail
    listed: Entries  # the scores, and then their derivatives
    slots: np.ndarray  # uint32: for each weight that the rows reach, its label's place in those


class _ListedLoss(MatrixLoss):
    """A task that has a row out of range is done again with full rows."""

    term: FreeSetsTerm

    def __init__(self, term: FreeSetsTerm, layout: Layout, weights_a_row: float) -> None:
        row_cost = int(20 * weights_a_row)
        super().__init__(term, layout, row_cost, shares_words=False)

    def __call__(self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray) -> Totals:
        self.background = Background.of(self.term.row_loss.graph.free_sizes, constants)
        return super().__call__(weights, constants, gradient)

    def add_gradient(self, task: int, gradient: np.ndarray) -> Totals:
        def add(batch: _Batch) -> None:
            _add_transposed(batch.tail, batch.listed.values, batch.slots, gradient)

        if totals := self._run_listed(task, add):
            return totals
        gradient.fill(0)
        return super().add_gradient(task, gradient)

    def alarms(self, task: int) -> list[Alarms]:
        found = []

        def record(batch: _Batch) -> None:
            starts, labels, residuals = batch.listed
            rows = np.arange(batch.rows.start, batch.rows.stop).repeat(np.diff(starts))
            at = np.flatnonzero(residuals[: len(rows)] > self.least_alarms[rows])
            found.append((residuals[at], labels[at], rows[at]))

        return found if self._run_listed(task, record) else super().alarms(task)

    def _run_listed(self, task: int, use: Callable[[_Batch], None]) -> Totals | None:
        if self.background is None:
            return None
        likelihood, (weights, constants) = self.term.row_loss, self.point
        sums, own = ListedSums(self.background), self.tasks[task]
        for start in range(own.start, own.stop, _BATCH_ROWS):
            rows = slice(start, min(start + _BATCH_ROWS, own.stop))
            tail = self.designs[task].tail(slice(rows.start - own.start, rows.stop - own.start))
            batch = self._scored(rows, tail, self.background.strong, weights)
            golds = np.diff(likelihood.gold.rows(rows).starts)
            if not sums.add(batch.listed, golds, likelihood.row_weights[rows].astype(np.float64)):
                return None
            use(batch)
        return likelihood.less_observed(own, sums.loss, sums.totals, constants)

    def _scored(self, rows: slice, tail: Tail, always: np.ndarray, weights: np.ndarray) -> _Batch:
        gold, height = self.term.row_loss.gold.rows(rows), rows.stop - rows.start
        reached = int(np.diff(tail.spans[tail.starts[0] : tail.starts[-1]]).sum())
        room = reached + len(always) * height + gold.starts[-1] - gold.starts[0]
        starts, slots = np.zeros(height + 1, np.int64), np.empty(reached, np.uint32)
        listed = Entries(starts, np.empty(room, np.uint32), np.zeros(room, np.float32))
        ends = np.zeros(self.layout.columns, np.uint32)
        _list_scores(gold, always, tail, self.layout.indices, weights, ends, listed, slots)
        return _Batch(rows, tail, listed, slots)


@kernel
def _list_scores(
    gold: Gold,
    always: np.ndarray,
    tail: Tail,
    columns: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    listed: Entries,
    slots: np.ndarray,
) -> None:
    """A row lists its gold labels, those that all rows do, and those that it has weights for."""
    end = reached = np.uint64(0)
    for row in range(len(tail.starts) - 1):
        start, entries = end, range(tail.starts[row], tail.starts[row + 1])
        for entry in entries:
            prefetch(weights, tail.spans[entry, 0])
            prefetch(columns, tail.spans[entry, 0])
        for labels in (gold.nodes[gold.starts[row] : gold.starts[row + 1]], always):
            for label in labels:
                _, end = _slot(label, start, end, ends, listed)
        for entry in entries:
            value = tail.values[entry]
            for place in range(np.uint64(tail.spans[entry, 0]), np.uint64(tail.spans[entry, 1])):
                slot, end = _slot(np.uint32(columns[place]), start, end, ends, listed)
                listed.values[slot] += value * weights[place]
                slots[reached], reached = slot, reached + np.uint64(1)
        listed.starts[row + 1] = end


@inlined
def _slot(
    label: np.uint32, start: np.uint64, end: np.uint64, ends: np.ndarray, listed: Entries
) -> tuple[np.uint64, np.uint64]:
    """The label's place in the row from `start` to `end`, and the end once it is there.

    `ends` has the place after each label's last. There is no branch, since none could be predicted.
    """
    after = np.uint64(ends[label])
    is_new = np.uint64(after <= start)
    end += is_new
    after += is_new * (end - after)
    ends[label], listed.indices[after - np.uint64(1)] = after, label
    return after - np.uint64(1), end


@kernel
def _add_transposed(
    tail: Tail, residuals: np.ndarray, slots: np.ndarray, gradient: np.ndarray
) -> None:
    reached, last = np.uint64(0), tail.starts[-1] - 1
    for entry in range(tail.starts[0], tail.starts[-1]):
        prefetch(gradient, tail.spans[min(entry + 4, last), 0])
        value = tail.values[entry]
        for place in range(np.uint64(tail.spans[entry, 0]), np.uint64(tail.spans[entry, 1])):
            gradient[place] += value * residuals[slots[reached]]
            reached += np.uint64(1)
