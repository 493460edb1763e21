"""How well probabilities rank labels: precision at k, and average precision over all nodes.

Both come from counts that add up over batches of rows, so no array of rows × labels is kept.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from crfrank.runtime.compiling import kernel

KS = (1, 3, 5)
# A probability's bin is its odds as a float32 without these last bits: bins are under 0.4% wide.
_DROPPED_BITS = 15
_BINS = 2 ** (31 - _DROPPED_BITS)


def _no_counts() -> np.ndarray:
    return np.zeros(_BINS, np.int64)


@dataclass(eq=False)
class RankingCounts:
    """A *cell* is one node of the taxonomy in one row. It is right if gold has that node."""

    rows: int = 0
    gold_cells: int = 0  # including those of nodes that the model lacks
    hits: np.ndarray = field(default_factory=lambda: np.zeros(max(KS), np.int64))  # by rank
    cells: np.ndarray = field(default_factory=_no_counts)  # by bin
    right_cells: np.ndarray = field(default_factory=_no_counts)

    def add(self, probabilities: np.ndarray, gold: sparse.csr_array, n_labels: int) -> None:
        """Count a batch of (rows, nodes). The first `n_labels` nodes compete for the top ranks.

        The 0/1 matrix `gold` may have further columns, for nodes that the model lacks.
        """
        rows, nodes = probabilities.shape
        best = highest_columns(probabilities, min(max(KS), n_labels), n_labels)
        right = gold[np.arange(rows)[:, None], best].toarray() > 0
        self.hits[: best.shape[1]] += right.sum(axis=0)
        self.rows, self.gold_cells = self.rows + rows, self.gold_cells + gold.nnz
        _count_bins(probabilities.ravel(), self.cells)
        _count_bins(probabilities[gold[:, :nodes].nonzero()], self.right_cells)

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(ours + theirs for ours, theirs in pairs))

    @property
    def precision_at(self) -> dict[int, float]:
        return {k: float(self.hits[:k].sum() / (k * self.rows)) for k in KS}

    @property
    def average_precision(self) -> float:
        """The mean, over gold cells, of the precision among cells that are no less probable."""
        cells, right = self.cells[::-1], self.right_cells[::-1]
        precisions = right.cumsum() / np.maximum(cells.cumsum(), 1)
        return float((right * precisions).sum() / max(self.gold_cells, 1))


def highest_columns(values: np.ndarray, k: int, among: int | None = None) -> np.ndarray:
    """(rows, k): each row's highest values `among` its first columns, falling. Ties go left."""
    among = values.shape[1] if among is None else min(among, values.shape[1])
    best = np.empty((len(values), min(k, among)), np.int64)
    if best.size:
        _keep_highest(np.ascontiguousarray(values), among, best)
    return best


@kernel
def _keep_highest(values: np.ndarray, among: int, best: np.ndarray) -> None:
    k = best.shape[1]
    for row in range(len(values)):
        lowest_kept = values[row, 0]
        for column in range(among):
            value = values[row, column]
            if column < k or value > lowest_kept:
                place = min(column, k - 1)
                while place and value > values[row, best[row, place - 1]]:
                    best[row, place] = best[row, place - 1]
                    place -= 1
                best[row, place] = column
                lowest_kept = values[row, best[row, min(column, k - 1)]]


@kernel
def _count_bins(probabilities: np.ndarray, counts: np.ndarray) -> None:
    for probability in probabilities:
        odds = np.float32(abs(probability / (1 - probability)))
        counts[(odds.view(np.uint32) >> _DROPPED_BITS) % _BINS] += 1
