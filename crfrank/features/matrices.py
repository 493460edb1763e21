"""Matrices in the flat form that the kernels read and write."""

import numpy as np
from scipy import sparse

from crfrank.learn.products import Matrix

LARGEST_INPUT = 1e100  # sums of its square are still finite


NO_INDICES = np.empty(0, np.int32)


def csr_rows(
    data: np.ndarray, indices: np.ndarray, ends: np.ndarray, width: int
) -> sparse.csr_array:
    """A CSR matrix with int32 indices."""
    if len(data) > np.iinfo(np.int32).max:
        raise MemoryError("the matrix has more than 2**31 non-zero values")
    parts = data, indices.astype(np.int32, copy=False), ends.astype(np.int32, copy=False)
    return sparse.csr_array(parts, shape=(len(ends) - 1, width))


def flat_rows(values: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row ends, column indices (none, if dense) and values, in the types the kernels take."""
    if isinstance(values, np.ndarray):
        ends = np.arange(len(values) + 1, dtype=np.int64) * values.shape[1]
        indices, data = NO_INDICES, values
    else:
        ends = values.indptr.astype(np.int64)
        indices, data = np.ascontiguousarray(values.indices, np.int32), values.data
    narrow = data.dtype == np.float32 or data.dtype.itemsize < 4
    data = np.ascontiguousarray(data, np.float32 if narrow else np.float64).ravel()
    return ends, _read_only(indices), _read_only(data)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Some users' arrays are, as those of pandas, and each kind would compile a kernel anew."""
    view = array.view()
    view.flags.writeable = False
    return view
