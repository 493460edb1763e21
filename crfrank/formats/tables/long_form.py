"""Exports that repeat a row for each of its labels, as a database join does."""

import warnings
from dataclasses import replace

from scipy import sparse

from crfrank.errors import Notice
from crfrank.rows.dataset import Dataset


def with_joined_rows(data: Dataset) -> Dataset:
    """One row for each id, if rows have one label and those of an id differ in nothing else."""
    texts, labels = data.instances.texts, data.labels
    if not texts or not labels or max(map(len, labels)) > 1 or len(set(data.ids)) == len(data):
        return data
    first_of: dict[str | int, int] = {}
    firsts = [first_of.setdefault(row_id, row) for row, row_id in enumerate(data.ids)]
    repeats = ((row, first) for row, first in enumerate(firsts) if row != first)
    if not all(labels[row] and texts[row] and texts[row] == texts[first] for row, first in repeats):
        return data
    values = sparse.csr_array(data.instances.values, copy=True)
    values.data[values.data != values.data] = float("inf")  # missing equals missing
    if (values != values[firsts]).nnz:
        return data
    joined: dict[int, dict[str, None]] = {first: {} for first in first_of.values()}
    for first, own in zip(firsts, labels, strict=True):
        joined[first] |= dict.fromkeys(own)
    if max(map(len, joined.values())) < 2:
        return data
    warnings.warn(
        f"{data.source} repeats a row for each label: joining {len(data):,} rows into "
        f"{len(joined):,} by their id (name the id column in `ignore=` to keep them apart)",
        Notice,
        stacklevel=2,
    )
    return replace(data[list(joined)], labels=list(map(tuple, joined.values())))
