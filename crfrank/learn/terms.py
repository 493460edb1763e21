"""A *data term*: the loss of some rows and its gradient, as a function of the weights.

Terms and their statistics add up over rows, which is all that training on shards needs.
"""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from crfrank.learn.cooccurrences import cooccurrences
from crfrank.learn.factored import Factored
from crfrank.learn.products import (
    MOST_WORD_SCORES,
    STRIP,
    TAIL_COST,
    Design,
    Entries,
    FrequentWords,
    Rows,
)
from crfrank.learn.weights import Layout
from crfrank.runtime.compiling import kernel
from crfrank.runtime.lanes import aligned_zeros
from crfrank.runtime.ordered_sum import OrderedSum
from crfrank.runtime.workers import Workers, even_tasks

Totals = tuple[float, np.ndarray]  # a loss, and its gradient in the constants
Alarms = tuple[np.ndarray, np.ndarray, np.ndarray]  # large residuals, their columns and their rows
# Given some rows, their scores and the constants: writes the scores' derivatives into its last
# argument, and returns the loss and the constants' gradient. All count each row by its weight.
RowLoss = Callable[[slice, np.ndarray, np.ndarray, np.ndarray], Totals]

_BATCH_SCORES, _FEWEST_BATCH_ROWS = 2**17, 64  # scores exist for one batch of rows at a time
_LEAST_ALARM = 0.1
_COPY_COST = 100  # a task must do this many multiply-adds for each weight in its own gradient


class Moments(NamedTuple):
    """Sums over the rows. Arrays are float64 (features,)."""

    rows: int
    weight: float
    counts: np.ndarray  # of values that are not zero
    sums: np.ndarray  # weighted
    squares: np.ndarray  # weighted

    @classmethod
    def of(cls, matrix: Rows, row_weights: np.ndarray) -> "Moments":
        if isinstance(matrix, Factored):
            return cls._of_factored(matrix, row_weights)
        if isinstance(matrix, np.ndarray):
            sums = np.zeros((3, matrix.shape[1]))
            _add_dense_moments(matrix, row_weights, sums)
        else:
            sums = np.zeros((matrix.shape[1], 3)).T
            _add_sparse_moments(*Entries.of(matrix), row_weights, sums.T)
        return cls(len(row_weights), float(row_weights.sum()), *sums)

    @classmethod
    def _of_factored(cls, matrix: Factored, row_weights: np.ndarray) -> "Moments":
        """Counts and squares are as if no two words of a row shared a feature."""
        total, words = cls.of(matrix.direct, row_weights), cls.of(matrix.words, row_weights)
        spellings = Entries.of(matrix.spellings)
        _add_spelled_moments(spellings, *words[2:], *total[2:])
        np.minimum(total.counts, total.rows, out=total.counts)
        return total

    @property
    def means(self) -> np.ndarray:
        return (self.sums / self.weight).astype(np.float32)

    @property
    def variances(self) -> np.ndarray:
        spread = self.squares / self.weight - (self.sums / self.weight) ** 2
        return np.maximum(spread, 0).astype(np.float32)

    @property
    def is_dense(self) -> bool:
        return bool(self.counts.sum() > self.rows * len(self.counts) / 2)


class Loss(Protocol):
    def __call__(self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray) -> Totals:
        """Write the weights' gradient, and return the loss and the constants' gradient."""

    def false_alarms(self) -> sparse.csr_array:
        """As YᵀX, but for what the last call wrongly expected: its large positive residuals."""


class DataTerm(Protocol):
    @property
    def moments(self) -> Moments: ...

    def cooccurrences(self) -> sparse.csr_array:
        """YᵀX: for each column and feature, the feature's weighted sum over the column's rows."""

    def loss(self, layout: Layout) -> Loss: ...


class MatrixTerm:
    """The term of the rows of one matrix."""

    def __init__(
        self,
        matrix: Rows,
        row_weights: np.ndarray,
        targets: sparse.csr_array,
        row_loss: RowLoss,
        row_cost: int,
        workers: Workers,
    ) -> None:
        """`targets` is Y: (rows, columns), with 1 where a row has a column.

        `row_cost` is the number of multiply-adds that `row_loss` spends on a row.
        """
        self.matrix, self.row_weights, self.targets = matrix, row_weights, targets
        self.row_loss, self.row_cost, self.workers = row_loss, row_cost, workers

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.matrix, self.row_weights)

    def cooccurrences(self) -> sparse.csr_array:
        by_column = sparse.csr_array(self.targets.T)
        by_column.data = (by_column.data * self.row_weights[by_column.indices]).astype(np.float32)
        return cooccurrences(by_column, self.matrix, self.workers)

    def loss(self, layout: Layout) -> Loss:
        return MatrixLoss(self, layout, self.row_cost)


class MatrixLoss:
    """The rows are shared out among tasks, each of which adds to a gradient of its own."""

    def __init__(
        self, term: MatrixTerm, layout: Layout, row_cost: int, shares_words: bool = True
    ) -> None:
        self.term, self.layout, moments = term, layout, term.moments
        self.words = words = FrequentWords(
            term.matrix, layout, None, shares_words * MOST_WORD_SCORES
        )
        products = moments.counts[layout.full].sum() * max(layout.columns, STRIP)
        products /= 4 if isinstance(term.matrix, np.ndarray) else 1
        products += TAIL_COST * (moments.counts * np.diff(layout.starts)).sum()
        products = max(products - words.saving, products / 8) if len(words) else products
        work = 2 * products + moments.rows * row_cost
        self.tasks = even_tasks(moments.rows, work, 32, overhead=_COPY_COST * words.size)
        self.designs = term.workers.run(
            lambda rows: Design(term.matrix, layout, rows, words), self.tasks
        )
        self.word_tasks = even_tasks(len(words), 0, fewest=len(self.tasks)) if len(words) else []
        # Without words, the tasks work on the optimiser's own vectors.
        self._extended = aligned_zeros(2, words.size) if len(words) else None
        self._sum = OrderedSum(term.workers, words.size, len(self.tasks))
        height = max(_BATCH_SCORES // layout.columns // 32 * 32, _FEWEST_BATCH_ROWS)
        self.height = min(height, max(map(len, self.designs)))
        self._idle_buffers: list[np.ndarray] = []

    def __call__(self, weights: np.ndarray, constants: np.ndarray, gradient: np.ndarray) -> Totals:
        words, size, total = self.words, self.layout.size, gradient
        if self._extended is not None:
            self._extended[0, :size] = weights
            weights, total = self._extended
            self.term.workers.run(partial(words.score, weights), self.word_tasks)
        self.point = weights, constants
        total.fill(0)
        results = self._sum.add(self.add_gradient, range(len(self.tasks)), total)
        if self._extended is not None:
            gradient[:] = total[:size]
            self._sum.add(partial(words.pass_on, total), self.word_tasks, gradient)
        losses, constant_gradients = zip(*results, strict=True)
        return sum(losses), sum(constant_gradients[1:], constant_gradients[0])

    def add_gradient(self, task: int, gradient: np.ndarray) -> Totals:
        design, first = self.designs[task], self.tasks[task].start

        def add(rows: slice, residuals: np.ndarray) -> None:
            design.add_transposed(slice(rows.start - first, rows.stop - first), residuals, gradient)

        return self._run(task, add)

    def false_alarms(self) -> sparse.csr_array:
        found = chain.from_iterable(self.term.workers.run(self.alarms, range(len(self.tasks))))
        values, *places = map(np.concatenate, zip(*found, strict=True))
        by_column = sparse.csr_array((values, places), self.term.targets.shape[::-1])
        return cooccurrences(by_column, self.term.matrix, self.term.workers)

    def alarms(self, task: int) -> list[Alarms]:
        found, columns = [], self.term.targets.shape[1]

        def record(rows: slice, residuals: np.ndarray) -> None:
            places = np.flatnonzero(residuals[:, :columns] > self.least_alarms[rows, None])
            at_row, at_column = np.divmod(places, columns)
            found.append((residuals[at_row, at_column], at_column, at_row + rows.start))

        self._run(task, record)
        return found

    @cached_property
    def least_alarms(self) -> np.ndarray:
        return (_LEAST_ALARM * self.term.row_weights).astype(np.float32)

    def _run(self, task: int, use: Callable[[slice, np.ndarray], None]) -> Totals:
        """`use` gets the rows and residuals of each batch."""
        design, first, (weights, constants) = self.designs[task], self.tasks[task].start, self.point
        try:
            buffers = self._idle_buffers.pop()
        except IndexError:
            buffers = aligned_zeros(2, self.height, self.layout.columns)
        loss, constant_gradient = 0.0, np.zeros(len(constants))
        for start in range(0, len(design), self.height):
            rows = slice(start, min(start + self.height, len(design)))
            scores, residuals = buffers[:, : rows.stop - start]
            design.multiply(rows, weights, scores)
            of_term = slice(first + start, first + rows.stop)
            own_loss, own_gradient = self.term.row_loss(of_term, scores, constants, residuals)
            use(of_term, residuals)
            loss += own_loss
            constant_gradient += own_gradient
        self._idle_buffers.append(buffers)
        return loss, constant_gradient


@kernel
def _add_spelled_moments(
    spellings: Entries,
    word_counts: np.ndarray,
    word_sums: np.ndarray,
    word_squares: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    for word in range(len(word_counts)):
        for entry in range(spellings.starts[word], spellings.starts[word + 1]):
            feature, value = spellings.indices[entry], spellings.values[entry]
            counts[feature] += word_counts[word]
            sums[feature] += word_sums[word] * value
            squares[feature] += word_squares[word] * value * value


@kernel
def _add_sparse_moments(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(weights)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column, value = np.uint32(indices[entry]), values[entry]
            sums[column, 0] += value != 0
            sums[column, 1] += weights[row] * value
            sums[column, 2] += weights[row] * value * value


@kernel
def _add_dense_moments(matrix: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(weights)):
        for column in range(matrix.shape[1]):
            value = matrix[row, column]
            sums[0, column] += value != 0
            sums[1, column] += weights[row] * value
            sums[2, column] += weights[row] * value * value
