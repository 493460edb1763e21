"""What the writers share: rows as plain Python values, and saying what does not fit."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.formats.roles import quoted
from crfrank.rows.dataset import Dataset

_ROWS_AT_ONCE = 1_000

Number = int | float | None  # None is a missing value


def entries(values: Any) -> Iterator[tuple[list[int], list[Number]]]:
    """The columns and values of each row, without its zeros."""
    for first in range(0, values.shape[0], _ROWS_AT_ONCE):
        block = sparse.csr_array(values[first : first + _ROWS_AT_ONCE]).sorted_indices()
        columns, numbers = block.indices.tolist(), _plain(block.data)
        for start, end in pairwise(block.indptr.tolist()):
            yield columns[start:end], numbers[start:end]


def _plain(data: np.ndarray) -> list[Number]:
    numbers = data.astype(object)
    whole = (np.abs(data) < 1e15) & (data == np.trunc(data))
    numbers[whole] = data[whole].astype(np.int64)
    numbers[np.isnan(data)] = None
    return numbers.tolist()


def label_names(data: Dataset) -> list[str]:
    return sorted(set(chain.from_iterable(data.labels or ())))


def has_own_ids(data: Dataset) -> bool:
    return any(str(given) != str(row) for row, given in enumerate(data.ids, 1))


def refuse_matches(pattern: str, texts: Iterable[str], format: str, what: str) -> None:
    for text in filter(re.compile(pattern).search, texts):
        raise InputError(f"{format} cannot hold the {what} {quoted(text)}: write JSON Lines")


def mention_loss(format: str, what: str) -> None:
    warnings.warn(f"{format} has no place for {what}", Notice, stacklevel=2)
