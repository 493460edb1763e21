"""Finding the rows that are copies of one another, so that folds can keep them together.

Equal rows need not be copies. With a handful of categorical features, rows are equal by chance,
new rows will be so too, and holding out all of a kind would hide what a model can learn.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from crfrank.rows.instances import Instances
from crfrank.scoring.metrics import number_distinct
from crfrank.scoring.near_copies import text_kinds

Groups = Sequence[Hashable] | None

_LARGEST_SHARE = 0.1  # a row that makes up more of the data is a common case, not a copy
_COINCIDENCE = 0.01  # the expected number of equal rows below which chance is ruled out
_BLOCK_ENTRIES, _FEWEST_SAMPLED = 500_000, 50


def with_copies(rows: Instances, groups: Groups = None) -> Groups:
    """The groups that keep copies and near copies together too. Without copies, `groups` itself."""
    if len(rows) < 3:
        return groups
    originals = _originals(rows)
    if (originals == np.arange(len(rows))).all():
        return groups
    return originals.tolist() if groups is None else _joined(groups, originals)


def _originals(rows: Instances) -> np.ndarray:
    """For each row, the first one that it is a copy of, or itself."""
    most_rows = max(2, _LARGEST_SHARE * len(rows))
    texts = rows.texts or [""] * len(rows)
    has_text = np.array([bool(text) and not text.isspace() for text in texts])
    kinds = text_kinds(texts, most_rows) if has_text.any() else np.zeros(len(rows), np.int64)
    if len(bare := np.flatnonzero(~has_text)):
        kinds[bare] = -1 - number_distinct(_hashes(rows, bare))[1]
    _, firsts, kind_of_row, counts = np.unique(
        kinds, return_index=True, return_inverse=True, return_counts=True
    )
    copied = (counts > 1) & (counts <= most_rows)
    doubtful = copied & ~has_text[firsts]
    # Random draws never leave most kinds with exactly two rows: that is a doubled file.
    is_doubled = (counts == 2).sum() > max(len(counts) / 2, 1 / _LARGEST_SHARE)
    if doubtful.any() and not is_doubled:
        copied[doubtful] = len(rows) * _chances(rows, firsts[doubtful]) < _COINCIDENCE
    return np.where(copied[kind_of_row], firsts[kind_of_row], np.arange(len(rows)))


def _hashes(rows: Instances, chosen: np.ndarray) -> Iterator[int]:
    if not sparse.issparse(rows.values):
        yield from (hash(rows.values[row].tobytes()) for row in chosen.tolist())
        return
    for block in _blocks(rows, chosen):
        entries, starts = _entries(block).tobytes(), block.indptr.astype(np.int64) * 16
        yield from (hash(entries[start:stop]) for start, stop in pairwise(starts.tolist()))


def _chances(rows: Instances, chosen: np.ndarray) -> np.ndarray:
    """The probability of drawing each chosen row, if the columns were independent."""
    size = min(len(rows), max(_FEWEST_SAMPLED, _block_rows(rows)))
    sample = _tidy(rows.values[np.random.default_rng(0).choice(len(rows), size, replace=False)])
    known, counts = np.unique(_entries(sample), return_counts=True)
    known, counts = np.append(known, np.inf), np.append(counts, 1)
    zeros = size - np.bincount(sample.indices, minlength=rows.shape[1])
    log_of_zero = np.log(np.maximum(zeros, 1) / size)
    logs = []
    for block in _blocks(rows, chosen):
        entries = _entries(block)
        places = np.searchsorted(known, entries)
        shares = np.where(known[places] == entries, counts[places], 1) / size
        block.data = np.log(shares) - log_of_zero[block.indices]
        logs.append(block.sum(axis=1))
    return np.exp(np.concatenate(logs) + log_of_zero.sum())


def _block_rows(rows: Instances) -> int:
    return 1 + _BLOCK_ENTRIES * len(rows) // max(rows.values.size, 1)


def _blocks(rows: Instances, chosen: np.ndarray) -> Iterator[sparse.csr_array]:
    step = _block_rows(rows)
    for start in range(0, len(chosen), step):
        yield _tidy(rows.values[chosen[start : start + step]])


def _tidy(values: np.ndarray | sparse.csr_array) -> sparse.csr_array:
    """In the one form that equal rows share."""
    matrix = sparse.csr_array(values, dtype=np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _entries(matrix: sparse.csr_array) -> np.ndarray:
    """Each column with its value as one complex number, so that the pairs can be sorted."""
    return matrix.indices + 1j * np.nan_to_num(matrix.data, nan=np.finfo(float).max)


def _joined(groups: Sequence[Hashable], originals: np.ndarray) -> Sequence[Hashable]:
    """Join each group that is mostly a copy to its sources.

    A line that documents share ("Thank you.") joins nothing, or all would become one group.
    """
    names, group_of_row = number_distinct(groups)
    sizes, sources = np.bincount(group_of_row), group_of_row[originals]
    is_shared = np.isin(originals, originals[sources != group_of_row])
    is_copy = np.bincount(group_of_row, is_shared) > sizes / 2
    linking = np.isin(originals, originals[is_copy[group_of_row]])
    edges = np.ones(linking.sum()), (group_of_row[linking], sources[linking])
    count, joined = sparse.csgraph.connected_components(
        sparse.coo_array(edges, shape=(len(names),) * 2)
    )
    largest = np.bincount(joined, sizes).max()
    # Where groups are put together from the same rows, the joins run through most of the data.
    is_tangled = largest > max(2 * sizes.max(), _LARGEST_SHARE * len(groups))
    return groups if is_tangled or count in (1, len(names)) else joined[group_of_row].tolist()
