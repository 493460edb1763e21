"""Feature dicts and lists of feature names, in sklearn-crfsuite's conventions, as a matrix."""

import math
import reprlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.rows.instances import Instances

NamedFeatures = Mapping[Any, Any] | Iterable[str]


def from_named_features(rows: Iterable[NamedFeatures]) -> Instances:
    """One column for each feature, in the order of first use. A repeated feature adds up.

    `{"a": "b"}` is the feature `a=b`, `{"a": {"b": 2}}` and `{"a": ["b"]}` are `a:b`, and `None`
    is a missing value.
    """
    columns: defaultdict[Any, int] = defaultdict(count().__next__)
    indices, values, ends = array("i"), array("d"), array("q", [0])
    for row in rows:
        try:
            names, weights = _names_and_weights(row)
            indices.fromlist(list(map(columns.__getitem__, names)))
        except (TypeError, OverflowError) as error:
            raise InputError(
                "features are a list of names or a dict of strings and numbers, "
                f"not {reprlib.repr(row)}"
            ) from error
        values.extend(weights)
        ends.append(len(indices))
    matrix = sparse_rows(np.asarray(values), np.asarray(indices), np.asarray(ends), len(columns))
    if set(map(type, columns)) <= {str}:  # then no two columns can have the same name
        return Instances(matrix, list(columns))
    return named_columns(matrix, [str(name) for name in columns])


def sparse_rows(
    values: np.ndarray, indices: np.ndarray, ends: np.ndarray, width: int
) -> sparse.csr_array:
    """A matrix without repeated or zero entries, in the smallest types that hold it."""
    index_type = np.int32 if len(values) < 2**31 else np.int64
    matrix = sparse.csr_array(
        (values, indices.astype(index_type, copy=False), ends.astype(index_type)),
        shape=(len(ends) - 1, width),
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data = narrowed(matrix.data)
    return matrix


def named_columns(values: np.ndarray | sparse.csr_array, names: Sequence[str]) -> Instances:
    """Instances in which columns of the same name are added into one."""
    columns = dict(zip(dict.fromkeys(names), count()))
    if len(columns) < len(names):
        matrix = sparse.csr_array(values, dtype=np.float64, copy=True)
        merged = np.array([columns[name] for name in names])[matrix.indices]
        values = sparse_rows(matrix.data, merged, matrix.indptr, len(columns))
    return Instances(values, list(columns))


def marked_labels(marks: Any, names: Sequence[str]) -> list[tuple[str, ...]]:
    """For each row of a 0/1 matrix, the names of its ones."""
    matrix = sparse.csr_array(marks).sorted_indices()
    marked = np.array(names, object)[matrix.indices].tolist()
    return [tuple(marked[start:end]) for start, end in pairwise(matrix.indptr.tolist())]


def narrowed(values: np.ndarray) -> np.ndarray:
    """The values as float32, if that changes none of them."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if ((narrow == values) | np.isnan(narrow)).all() else values


_ONE = array("d", [1.0])


def _names_and_weights(row: Any) -> tuple[Iterable[Any], "array[float]"]:
    if type(row) is not list and isinstance(row, Mapping):
        try:
            return row, array("d", list(row.values()))
        except TypeError:
            pairs = list(_flattened(row, ""))
            return [name for name, _ in pairs], array("d", [weight for _, weight in pairs])
    if isinstance(row, str):
        raise TypeError("a string would be read letter by letter")
    names = _in_order(row)
    "".join(names)  # the quickest check that all are strings
    return names, _ONE * len(names)


def _flattened(features: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in features.items():
        if isinstance(value, str):
            yield f"{prefix}{key}={value}", 1.0
        elif isinstance(value, int | float):
            yield f"{prefix}{key}", value
        elif isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}:")
        elif isinstance(value, list | tuple | set | frozenset | np.ndarray):
            yield from _listed(_in_order(value), f"{prefix}{key}:")
        else:
            yield f"{prefix}{key}", math.nan if value is None else value


def _listed(items: list[Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Strings are feature names; numbers are a vector, named by position."""
    for position, item in enumerate(items):
        if isinstance(item, str):
            yield prefix + item, 1.0
        else:
            yield f"{prefix}{position}", math.nan if item is None else item


def _in_order(items: Iterable[Any]) -> list[Any]:
    # A set's order differs from process to process, and the columns' order must not.
    return sorted(items) if isinstance(items, set | frozenset) else list(items)
