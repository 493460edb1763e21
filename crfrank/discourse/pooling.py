"""Encoder vectors for sets of a document's tokens."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from crfrank.discourse.text.document import Document
from crfrank.encoder.vectors import Encoder, unit
from crfrank.encoder.windows import windows

# Passages go by words and not by sentences, so every parse of a text shares its vectors.
PASSAGE_WORDS = 256

Pool = tuple[Document, Sequence[int]]


def pooled(encoder: Encoder, pools: Sequence[Pool]) -> np.ndarray:
    """(pools, layers, width): the direction of the mean vector of each pool's tokens.

    An empty pool gets zeros. Passages in which no pool has a token are not encoded.
    """
    rows_of: dict[Document, list[int]] = {}
    for row, (document, _) in enumerate(pools):
        rows_of.setdefault(document, []).append(row)
    passages, uses = [], []
    for document, rows in rows_of.items():
        members = _membership([pools[row][1] for row in rows], len(document))
        for read, kept in windows(len(document), PASSAGE_WORDS):
            part = members[:, kept.start : kept.stop]
            if part.nnz:
                used = np.unique(part.indices)
                own = slice(kept.start - read.start, kept.stop - read.start)
                passages.append(document.words[read.start : read.stop])
                uses.append((np.take(rows, used), part[used], own))

    sums = np.zeros((len(pools), len(encoder.layers), encoder.width), np.float32)
    for vectors, (targets, part, own) in zip(encoder.words(passages), uses, strict=True):
        flat = vectors[own].reshape(part.shape[1], -1)
        sums[targets] += (part @ flat).reshape(-1, *sums.shape[1:])
    return unit(sums)


def _membership(pools: Sequence[Sequence[int]], length: int) -> sparse.csc_array:
    starts = np.cumsum([0, *map(len, pools)])
    tokens = np.fromiter(chain.from_iterable(pools), np.int64)
    ones = np.ones(len(tokens), np.float32)
    return sparse.csr_array((ones, tokens, starts), shape=(len(pools), length)).tocsc()
