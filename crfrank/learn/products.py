"""The two products of training, in float32: X times the weights, and Xᵀ times the residuals."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from crfrank.learn.factored import Factored
from crfrank.learn.weights import Layout, Weights
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import aligned_zeros, count_lanes, filled, load, prefetch, store

Matrix: TypeAlias = np.ndarray | sparse.csr_array  # float32; if dense, in C order
Rows: TypeAlias = Matrix | Factored  # whatever the products take
TAIL_COST = 16  # of a weight in the tail, in multiply-adds of a full row
STRIP = 8  # a width that is a multiple of this runs wholly in vector registers
_AHEAD = 8  # entries
_ENTRY_COST, _MOST_WORD_SCORES = 24, 2**19


def padded(width: int) -> int:
    """Wide rows fill whole cache lines; the narrowest gain nothing from padding."""
    step = 1 if width <= 2 else STRIP if width <= 48 else 2 * STRIP
    return -(-width // step) * step


def expanded(matrix: Rows) -> Matrix:
    return matrix.expanded() if isinstance(matrix, Factored) else matrix


def stacked(parts: Sequence[Any]) -> Rows:
    """Rows of one kind."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], Factored):
        return Factored.stacked(parts)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def times(matrix: Rows, weights: Weights, rows: slice | None = None) -> np.ndarray:
    """`matrix[rows] @ weights`, on the calling thread."""
    design = Design(matrix, weights.layout, rows)
    product = np.empty((len(design), weights.layout.columns), np.float32)
    design.start(weights.values)
    design.multiply(slice(0, len(design)), weights.values, product)
    return product


class Entries(NamedTuple):
    """Rows of a CSR matrix, in the types that the kernels are compiled for."""

    starts: np.ndarray  # int64 (rows + 1,)
    indices: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def of(cls, matrix: sparse.csr_array, rows: slice) -> "Entries":
        return cls(
            matrix.indptr[rows.start : rows.stop + 1].astype(np.int64, copy=False),
            np.require(matrix.indices, np.int32, ["C", "W"]),
            np.require(matrix.data, np.float32, ["C", "W"]),
        )


class Design:
    """Some rows of a matrix, laid out for products with weights of one layout.

    Entries of features with a full row are kept apart from those of the tail, and each says
    where its weights are. Entries of features without weights are dropped. The frequent words of a
    `Factored` matrix are scored once, in `start`, and their gradient is passed on in `finish`.
    """

    def __init__(self, matrix: Rows, layout: Layout, rows: slice | None = None) -> None:
        if matrix.shape[1] != layout.features:
            raise ValueError(f"cannot multiply {matrix.shape} by {layout.features} rows of weights")
        rows = rows or slice(0, matrix.shape[0])
        self.layout, self._height = layout, rows.stop - rows.start
        self._dense = self._tail = None
        self._words: _FrequentWords | None = None
        if isinstance(matrix, np.ndarray):
            if layout.is_dense:
                self._dense = matrix[rows]
                return
            matrix, rows = sparse.csr_array(matrix[rows]), slice(0, self._height)
        if isinstance(matrix, Factored):
            self._head, self._words = _spelled_out(matrix, rows, layout)
        else:
            self._head = Entries.of(matrix, rows)
        if not layout.is_dense:
            self._head, self._tail = _split(self._head, layout)

    def __len__(self) -> int:
        return self._height

    def start(self, weights: np.ndarray) -> None:
        """Call it before any product with these weights."""
        if words := self._words:
            words.spellings.multiply(slice(0, len(words.scores)), weights, words.scores)
            words.gradient.fill(0)

    def finish(self, gradient: np.ndarray) -> None:
        """Call it after the last `add_transposed`."""
        if words := self._words:
            words.spellings.add_transposed(slice(0, len(words.scores)), words.gradient, gradient)

    def multiply(self, rows: slice, weights: np.ndarray, out: np.ndarray) -> None:
        """`out = design[rows] @ weights`."""
        self._product(rows, weights, out, transposed=False)

    def add_transposed(self, rows: slice, residuals: np.ndarray, gradient: np.ndarray) -> None:
        """`gradient += design[rows].T @ residuals`, for the weights that exist."""
        self._product(rows, gradient, residuals, transposed=True)

    def _product(
        self, rows: slice, vector: np.ndarray, by_row: np.ndarray, transposed: bool
    ) -> None:
        layout = self.layout
        if by_row.shape != (rows.stop - rows.start, layout.columns) or len(vector) < layout.size:
            raise ValueError(f"cannot multiply {layout.size} weights and rows of {by_row.shape}")
        full, tail = layout.parts(vector)
        if self._dense is not None:
            if transposed:
                full += self._dense[rows].T @ by_row
            else:
                np.matmul(self._dense[rows], full, out=by_row)
            return
        bounds = slice(rows.start, rows.stop + 1)
        starts, indices, values = self._head
        _full_product(starts[bounds], indices, values, full, by_row, transposed, False)
        if words := self._words:
            (starts, indices, values), own = (
                words.entries,
                words.gradient if transposed else words.scores,
            )
            _full_product(starts[bounds], indices, values, own, by_row, transposed, True)
        if self._tail is not None:
            starts, spans, values = self._tail
            _tail_product(starts[bounds], spans, values, layout.indices, tail, by_row, transposed)


class _FrequentWords(NamedTuple):
    entries: Entries  # of the rows, in these words
    spellings: Design
    scores: np.ndarray  # float32 (words, columns)
    gradient: np.ndarray  # likewise


def _spelled_out(
    matrix: Factored, rows: slice, layout: Layout
) -> tuple[Entries, _FrequentWords | None]:
    """The rows with the features of their rare words, and the others."""
    direct, words = Entries.of(matrix.direct, rows), Entries.of(matrix.words, rows)
    spellings = Entries.of(matrix.spellings, slice(0, matrix.spellings.shape[0]))
    counts = np.bincount(words.indices[words.starts[0] : words.starts[-1]])
    savings = np.zeros(len(counts))
    _count_savings(counts, spellings, layout.row_of_feature, layout.starts, layout.columns, savings)
    frequent = np.flatnonzero(savings > 0)
    if len(frequent) > (most := _MOST_WORD_SCORES // layout.columns):
        frequent = np.sort(frequent[np.argsort(-savings[frequent], kind="stable")[:most]])
    places = np.full(len(counts), -1, np.int32)
    places[frequent] = np.arange(len(frequent))
    of_rare_words = np.diff(spellings.starts[: len(counts) + 1]) @ (counts * (places < 0))
    height = len(direct.starts)
    spelled = _room(height, direct.starts[-1] - direct.starts[0] + of_rare_words)
    kept = _room(height, counts[frequent].sum())
    _spell_out(direct, words, spellings, places, spelled, kept)
    if not len(frequent):
        return spelled, None
    scores, gradient = aligned_zeros(2, len(frequent), layout.columns)
    return spelled, _FrequentWords(
        kept, Design(matrix.spellings[frequent], layout), scores, gradient
    )


def _room(starts: int, entries: int) -> Entries:
    return Entries(
        np.zeros(starts, np.int64), np.empty(entries, np.int32), np.empty(entries, np.float32)
    )


@kernel
def _count_savings(
    counts: np.ndarray,
    spellings: Entries,
    row_of_feature: np.ndarray,
    weight_starts: np.ndarray,
    columns: int,
    savings: np.ndarray,
) -> None:
    """The multiply-adds that each word saves if it is scored once, and then is one full row."""
    for word in range(len(counts)):
        if counts[word] > 1:
            cost = 0
            for feature in spellings.indices[spellings.starts[word] : spellings.starts[word + 1]]:
                in_tail = weight_starts[feature + 1] - weight_starts[feature]
                cost += _ENTRY_COST + (
                    columns if row_of_feature[feature] >= 0 else TAIL_COST * in_tail
                )
            savings[word] = (counts[word] - 1) * cost - (counts[word] + 2) * (columns + _ENTRY_COST)


@kernel
def _spell_out(
    direct: Entries,
    words: Entries,
    spellings: Entries,
    places: np.ndarray,
    spelled: Entries,
    kept: Entries,
) -> None:
    """Words that have a place go to `kept`. A feature may occur twice in a row of `spelled`."""
    end = kept_end = 0
    for row in range(len(direct.starts) - 1):
        for entry in range(direct.starts[row], direct.starts[row + 1]):
            spelled.indices[end], spelled.values[end] = direct.indices[entry], direct.values[entry]
            end += 1
        for entry in range(words.starts[row], words.starts[row + 1]):
            word, value = words.indices[entry], words.values[entry]
            if places[word] >= 0:
                kept.indices[kept_end], kept.values[kept_end] = places[word], value
                kept_end += 1
                continue
            for term in range(spellings.starts[word], spellings.starts[word + 1]):
                spelled.indices[end] = spellings.indices[term]
                spelled.values[end] = value * spellings.values[term]
                end += 1
        spelled.starts[row + 1], kept.starts[row + 1] = end, kept_end


def _split(entries: Entries, layout: Layout) -> tuple[Entries, tuple[np.ndarray, ...]]:
    """The head's indices are full rows; those of the tail are where a span begins and ends."""
    room, rows = entries.starts[-1] - entries.starts[0] + 1, len(entries.starts)
    head = _room(rows, room)
    tail = np.zeros(rows, np.int64), np.empty((room, 2), np.uint32), np.empty(room, np.float32)
    _split_rows(*entries, layout.row_of_feature, layout.starts, *head, *tail)
    return head, tail


@kernel
def _split_rows(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    row_of_feature: np.ndarray,
    weight_starts: np.ndarray,
    head_starts: np.ndarray,
    head_rows: np.ndarray,
    head_values: np.ndarray,
    tail_starts: np.ndarray,
    tail_spans: np.ndarray,
    tail_values: np.ndarray,
) -> None:
    head = tail = np.uint64(0)
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # Written to both and kept in one, which spares a branch that cannot be predicted.
            feature = np.uint32(indices[entry])
            first, last = weight_starts[feature], weight_starts[feature + np.uint32(1)]
            head_rows[head], head_values[head] = row_of_feature[feature], values[entry]
            tail_spans[tail, 0], tail_spans[tail, 1], tail_values[tail] = first, last, values[entry]
            head += np.uint64(row_of_feature[feature] >= 0)
            tail += np.uint64(last > first)
        head_starts[row + 1], tail_starts[row + 1] = head, tail


@kernel
def _full_product(
    starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    full: np.ndarray,
    by_row: np.ndarray,
    transposed: bool,
    adds: bool,
) -> None:
    width = full.shape[1]
    for row in range(len(by_row)):
        entries = np.uint64(starts[row]), np.uint64(starts[row + 1]), indices, values, adds
        column = 0
        while column + 64 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(64, 0))
        if column + 48 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(48, 0))
        if column + 32 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(32, 0))
        if column + 16 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(16, 0))
        if column + 8 <= width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(8, 0))
        while column < width:
            column = _strip(entries, full, by_row, row, column, transposed, filled(1, 0))


@inlined
def _strip(
    entries: Any,
    full: np.ndarray,
    by_row: np.ndarray,
    row: int,
    column: int,
    transposed: bool,
    zero: Any,
) -> int:
    """Some adjacent columns of one row's product. Returns the column after them."""
    start, stop, indices, values, adds = entries
    width = full.shape[1]
    if transposed:
        residuals = load(by_row, row * width + column, zero)
        for entry in range(start, stop):
            place = indices[entry] * width + column
            store(full, place, load(full, place, zero) + values[entry] * residuals)
    else:
        total = load(by_row, row * width + column, zero) if adds else zero
        for entry in range(start, stop):
            total += values[entry] * load(full, indices[entry] * width + column, zero)
        store(by_row, row * width + column, total)
    return column + count_lanes(zero)


@kernel
def _tail_product(
    starts: np.ndarray,
    spans: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    tail: np.ndarray,
    by_row: np.ndarray,
    transposed: bool,
) -> None:
    last = np.uint64(max(starts[-1] - 1, 0))
    for row in range(len(by_row)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # The processor cannot look ahead by itself, since it misjudges where each span ends.
            ahead = spans[min(entry + np.uint64(_AHEAD), last), 0]
            prefetch(tail, ahead)
            prefetch(columns, ahead)
            value, span = (
                values[entry],
                range(np.uint64(spans[entry, 0]), np.uint64(spans[entry, 1])),
            )
            if transposed:
                for place in span:
                    tail[place] += value * by_row[row, np.uint32(columns[place])]
            else:
                for place in span:
                    by_row[row, np.uint32(columns[place])] += value * tail[place]
