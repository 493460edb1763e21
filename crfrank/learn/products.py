"""The two products of training, in float32: X times the weights, and Xᵀ times the residuals."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from crfrank.learn.factored import Factored
from crfrank.learn.weights import Layout, Weights
from crfrank.runtime.compiling import inlined, kernel
from crfrank.runtime.lanes import count_lanes, filled, load, prefetch, store
from crfrank.runtime.workers import blas_on_one_thread

Matrix: TypeAlias = np.ndarray | sparse.csr_array  # float32; if dense, in C order
Rows: TypeAlias = Matrix | Factored  # whatever the products take
TAIL_COST = 16  # of a weight in the tail, in multiply-adds of a full row
STRIP = 8  # a width that is a multiple of this runs wholly in vector registers
_MANY_COLUMNS = 500
_SMALL = 2**18  # multiply-adds, up to which OpenBLAS stays on one thread by itself
_AHEAD = 8  # entries
_ENTRY_COST, MOST_WORD_SCORES = 24, 2**22


def padded(width: int) -> int:
    """Wide rows fill whole cache lines; the narrowest gain nothing from padding."""
    step = 1 if width <= 2 else STRIP if width <= 48 else 2 * STRIP
    return -(-width // step) * step


def lists_few(weights_a_row: float, columns: int) -> bool:
    """Whether rows reach so few weights that `listed.py` is quicker than full rows of scores."""
    return columns >= _MANY_COLUMNS and weights_a_row < columns / 4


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
    words = FrequentWords(matrix, weights.layout, rows)
    design = Design(matrix, weights.layout, rows, words)
    product = np.empty((len(design), weights.layout.columns), np.float32)
    wakes_blas = isinstance(matrix, np.ndarray) and len(design) * weights.layout.size > _SMALL
    with blas_on_one_thread(wakes_blas):
        of_words = words.scores(weights.values)
        design.multiply(slice(0, len(design)), weights.values, product, of_words)
    return product


class Entries(NamedTuple):
    """Rows of a CSR matrix, in the types that the kernels are compiled for."""

    starts: np.ndarray  # int64 (rows + 1,)
    indices: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def of(cls, matrix: sparse.csr_array, rows: slice | None = None) -> "Entries":
        rows = rows or slice(0, matrix.shape[0])
        return cls(
            matrix.indptr[rows.start : rows.stop + 1].astype(np.int64, copy=False),
            np.require(matrix.indices, np.int32, ["C", "W"]),
            np.require(matrix.data, np.float32, ["C", "W"]),
        )

    @classmethod
    def room(cls, starts: int, entries: int) -> "Entries":
        """For a kernel to fill."""
        return cls(
            np.zeros(starts, np.int64), np.empty(entries, np.int32), np.empty(entries, np.float32)
        )


class Tail(NamedTuple):
    """The entries of some rows whose features have their weights in the tail."""

    starts: np.ndarray  # int64 (rows + 1,)
    spans: np.ndarray  # uint32 (entries, 2): where each one's weights begin and end
    values: np.ndarray  # float32


class Design:
    """Some rows of a matrix, laid out for products with weights of one layout.

    Entries of features with a full row are kept apart from those of the tail, and each says
    where its weights are. Entries of features without weights are dropped. Of a `Factored` matrix,
    the frequent `words` keep their entries, and the others are spelled out.
    """

    def __init__(
        self,
        matrix: Rows,
        layout: Layout,
        rows: slice | None = None,
        words: "FrequentWords | None" = None,
    ) -> None:
        if matrix.shape[1] != layout.features:
            raise ValueError(f"cannot multiply {matrix.shape} by {layout.features} rows of weights")
        rows = rows or slice(0, matrix.shape[0])
        self.layout, self._height = layout, rows.stop - rows.start
        self._dense = None
        self._tail: Tail | None = None
        self._words: tuple[FrequentWords, Entries] | None = None
        if isinstance(matrix, np.ndarray):
            if layout.is_dense:
                self._dense = matrix[rows]
                return
            matrix, rows = sparse.csr_array(matrix[rows]), slice(0, self._height)
        if isinstance(matrix, Factored):
            assert words is not None
            self._head, kept = _spelled_out(matrix, rows, words)
            self._words = (words, kept) if len(words) else None
        else:
            self._head = Entries.of(matrix, rows)
        if not layout.is_dense:
            self._head, self._tail = _split(self._head, layout)

    def __len__(self) -> int:
        return self._height

    def tail(self, rows: slice) -> Tail:
        assert self._tail is not None
        return self._tail._replace(starts=self._tail.starts[rows.start : rows.stop + 1])

    def multiply(
        self, rows: slice, weights: np.ndarray, out: np.ndarray, of_words: np.ndarray | None = None
    ) -> None:
        """`out = design[rows] @ weights`. The frequent words' scores follow them, unless given."""
        self._product(rows, weights, out, False, of_words)

    def add_transposed(self, rows: slice, residuals: np.ndarray, gradient: np.ndarray) -> None:
        """`gradient += design[rows].T @ residuals`, for the weights that exist and the words."""
        self._product(rows, gradient, residuals, transposed=True)

    def _product(
        self,
        rows: slice,
        vector: np.ndarray,
        by_row: np.ndarray,
        transposed: bool,
        of_words: np.ndarray | None = None,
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
        if self._words:
            words, (starts, indices, values) = self._words
            of_words = words.part(vector) if of_words is None else of_words
            _full_product(starts[bounds], indices, values, of_words, by_row, transposed, True)
        if self._tail is not None:
            _tail_product(*self.tail(rows), layout.indices, tail, by_row, transposed)


class FrequentWords:
    """The words of a `Factored` matrix that it pays to score once, and then treat as one feature.

    A vector of `size` numbers holds the weights, and after them a full row for each of these words.
    """

    def __init__(
        self, matrix: Rows, layout: Layout, rows: slice | None = None, most: int = MOST_WORD_SCORES
    ) -> None:
        """They have at `most` so many scores."""
        self.layout, self.frequent = layout, np.empty(0, np.intp)
        if isinstance(matrix, Factored):
            own = Entries.of(matrix.words, rows)
            counts = np.bincount(own.indices[own.starts[0] : own.starts[-1]])
            savings, spellings = np.zeros(len(counts)), Entries.of(matrix.spellings)
            _count_savings(
                counts, spellings, layout.row_of_feature, layout.starts, layout.columns, savings
            )
            worth = np.flatnonzero(savings > 0)
            best = np.argsort(-savings[worth], kind="stable")[: most // layout.columns]
            self.frequent, self.places = worth[best], np.full(len(counts), -1, np.int32)
            self.places[self.frequent] = np.arange(len(best))
            self.saving = savings[self.frequent].sum()
        if len(self):
            self._spellings = Design(matrix.spellings[self.frequent], layout)  # type: ignore[union-attr]
        self._start = -(-layout.size // 16) * 16  # at a cache line
        self.size = self._start + len(self) * layout.columns if len(self) else layout.size

    def __len__(self) -> int:
        return len(self.frequent)

    def part(self, vector: np.ndarray) -> np.ndarray:
        return vector[self._start : self.size].reshape(len(self), self.layout.columns)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Those of all, apart from the weights."""
        scores = np.empty((len(self), self.layout.columns), np.float32)
        if len(self):
            self._spellings.multiply(slice(0, len(self)), weights, scores)
        return scores

    def score(self, vector: np.ndarray, words: slice) -> None:
        """Write these words' scores, from the weights in the vector."""
        self._spellings.multiply(words, vector, self.part(vector)[words])

    def pass_on(self, of_words: np.ndarray, words: slice, gradient: np.ndarray) -> None:
        """Add these words' part of one gradient to the weights of another."""
        self._spellings.add_transposed(words, self.part(of_words)[words], gradient)


def _spelled_out(matrix: Factored, rows: slice, frequent: FrequentWords) -> tuple[Entries, Entries]:
    """The rows with the features of their rare words, and their entries of the frequent ones."""
    direct, words = Entries.of(matrix.direct, rows), Entries.of(matrix.words, rows)
    spellings, own = (
        Entries.of(matrix.spellings),
        words.indices[words.starts[0] : words.starts[-1]],
    )
    rare = own[frequent.places.take(own) < 0]
    entries = (spellings.starts.take(rare + 1) - spellings.starts.take(rare)).sum()
    spelled = Entries.room(len(direct.starts), direct.starts[-1] - direct.starts[0] + entries)
    kept = Entries.room(len(direct.starts), len(own) - len(rare))
    _spell_out(direct, words, spellings, frequent.places, spelled, kept)
    return spelled, kept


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


def _split(entries: Entries, layout: Layout) -> tuple[Entries, Tail]:
    """The head's indices are full rows."""
    room, rows = entries.starts[-1] - entries.starts[0] + 1, len(entries.starts)
    head = Entries.room(rows, room)
    tail = Tail(
        np.zeros(rows, np.int64), np.empty((room, 2), np.uint32), np.empty(room, np.float32)
    )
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
