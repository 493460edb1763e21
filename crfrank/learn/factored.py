"""A sparse matrix that is kept as a product, since its rows repeat the same runs of entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy import sparse


@dataclass(frozen=True, eq=False)
class Factored:
    """`direct + words @ spellings`. A text has words, and each word has its letters' n-grams."""

    direct: sparse.csr_array  # float32 (rows, features)
    words: sparse.csr_array  # float32 (rows, words)
    spellings: sparse.csr_array  # float32 (words, features)

    @classmethod
    def without_words(cls, matrix: sparse.csr_array) -> "Factored":
        rows, features = matrix.shape
        words = sparse.csr_array((rows, 0), dtype=matrix.dtype)
        return cls(matrix, words, sparse.csr_array((0, features), dtype=matrix.dtype))

    @property
    def shape(self) -> tuple[int, int]:
        return self.direct.shape

    @property
    def size(self) -> int:
        """The number of entries that are stored for the rows."""
        return self.direct.size + self.words.size

    def __getitem__(self, rows: Any) -> "Factored":
        return Factored(self.direct[rows], self.words[rows], self.spellings)

    def expanded(self) -> sparse.csr_array:
        return self.direct + self.words @ self.spellings

    def between(self, before: sparse.csr_array, after: sparse.csr_array) -> "Factored":
        """With further columns on either side."""
        direct, own = sparse.hstack([before, self.direct, after], "csr"), self.spellings
        entries = own.data, own.indices + before.shape[1], own.indptr
        return Factored(
            direct, self.words, sparse.csr_array(entries, (own.shape[0], direct.shape[1]))
        )

    @staticmethod
    def stacked(parts: Sequence["Factored"]) -> "Factored":
        return Factored(
            sparse.vstack([part.direct for part in parts], "csr"),
            sparse.block_diag([part.words for part in parts], "csr"),
            sparse.vstack([part.spellings for part in parts], "csr"),
        )
