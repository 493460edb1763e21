"""Parsing whole blocks with Arrow.

The functions here raise `Irregular` for whatever they cannot read with certainty. The caller then
goes through the block line by line, which is lenient and can name the line of a fault.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from crfrank.runtime.workers import Workers

Irregular = pa.ArrowInvalid

NUMBER, STRING, LONG_STRING = pa.float64(), pa.string(), pa.large_string()

_SMALLEST_PIECE = 200_000  # bytes
_WEIGHT = r"^(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|nan)$"
_OPEN_ESCAPE = r"(?:^|[^\\])(?:\\\\)*\\$"


def columns(
    text: str,
    delimiter: str,
    width: int,
    types: Mapping[int, Any],
) -> dict[int, Any]:
    """The columns at the given positions."""
    data = text.encode()
    if text.startswith("\ufeff") or delimiter == "\0" or not types:
        raise Irregular
    if '"' in text:
        _require_standard_quotes(np.frombuffer(b"\n" + data + b"\n", np.uint8), delimiter)
    # Arrow's own threads would outlive the call, and make a later fork unsafe.
    reading = csv.ReadOptions(
        use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))
    )
    parsing = csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    converting = csv.ConvertOptions(
        check_utf8=False,
        column_types={str(position): kind for position, kind in types.items()},
        include_columns=list(map(str, types)),
        null_values=["?"],  # among numbers
    )
    with Workers() as workers:
        stays_whole = '"' in text or len(data) <= _SMALLEST_PIECE
        pieces = _pieces(data, 1 if stays_whole else workers.count)
        tables = workers.run(
            lambda piece: csv.read_csv(piece, reading, parsing, converting), pieces
        )
    table = pa.concat_tables(tables)
    if delimiter == "\t" and '"' in text and len(table) <= text.count("\n", 0, -1):
        raise Irregular  # a cell of several lines, or two stray quotes
    return dict(zip(types, table.columns, strict=True))


def matrix(numbers: Sequence[Any], rows: int) -> np.ndarray:
    """Numeric columns side by side, with NaN for what is missing."""
    if not numbers:
        return np.empty((rows, 0))
    table = pa.table(numbers, list(map(str, range(len(numbers))))).combine_chunks()
    values = np.asarray(table.to_batches()[0].to_tensor(null_to_nan=True)) if rows else None
    if values is None or np.isinf(values).any():
        raise Irregular
    return values


def strings(column: Any) -> list[str]:
    return column.to_numpy(zero_copy_only=False).tolist()


def has_empty_row(columns: Sequence[Any]) -> bool:
    is_empty = None
    for column in columns:
        blank = compute.match_substring_regex(column, r"^\s*$")
        is_empty = blank if is_empty is None else compute.and_(is_empty, blank)
        if not compute.any(is_empty).as_py():
            return False
    return True


def row_starts(text: str, rows: int) -> np.ndarray:
    """The line in which each row starts, counted from 0. Empty lines are no rows."""
    if rows == text.count("\n", 0, -1) + 1:
        return np.arange(rows)
    data = np.frombuffer(b"\n" + text.encode(), np.uint8)
    breaks = np.flatnonzero(data[:-1] == ord("\n"))
    is_quoted = np.flatnonzero(data == ord('"')).searchsorted(breaks) % 2 == 1
    return np.flatnonzero(~is_quoted & (data[breaks + 1] != ord("\n")))


def pairs(rows: list[str], between: str, within: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, indexes and row ends of rows such as `3:0.5 7:1`."""
    texts = pa.array([row or None for row in rows], STRING)
    items = compute.split_pattern(texts, between)
    halves = compute.split_pattern(compute.ascii_trim_whitespace(items.values), within)
    if (np.diff(halves.offsets.to_numpy()) != 2).any():
        raise Irregular
    first = np.arange(0, len(halves.values), 2)
    indexes = halves.values.take(first)
    if not compute.all(compute.ascii_is_decimal(indexes), min_count=0).as_py():
        raise Irregular
    values = (
        halves.values.take(first + 1).cast(NUMBER).to_numpy(zero_copy_only=False, writable=True)
    )
    if np.isinf(values).any():
        raise Irregular
    return values, indexes.cast(pa.int32()).to_numpy().copy(), items.offsets.to_numpy()


def weighted_names(rows: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """The values, indexes, row ends and names of rows such as `a<TAB>b:2.5<TAB>c\\:3`."""
    lists = compute.split_pattern(pa.array(rows, STRING), "\t")
    filled = compute.not_equal(lists.values, "")
    counts = np.concatenate([[0], np.cumsum(filled.to_numpy(zero_copy_only=False))])
    items = lists.values.filter(filled)
    halves = compute.split_pattern(items, ":", max_splits=1, reverse=True)
    bounds = halves.offsets.to_numpy()
    heads, tails = halves.values.take(bounds[:-1]), halves.values.take(bounds[1:] - 1)
    weighted = compute.and_(np.diff(bounds) == 2, compute.match_substring_regex(tails, _WEIGHT))
    if compute.any(compute.ends_with(heads, "\\")).as_py():
        weighted = compute.and_not(weighted, compute.match_substring_regex(heads, _OPEN_ESCAPE))
    values = compute.if_else(weighted, tails, "1").cast(NUMBER).to_numpy().copy()
    names = compute.if_else(weighted, heads, items).dictionary_encode()
    indexes = names.indices.to_numpy().copy()
    return values, indexes, counts[lists.offsets.to_numpy()], strings(names.dictionary)


def _pieces(data: bytes, most: int) -> list[Any]:
    """At most `most` runs of whole lines, each long enough to be worth a thread."""
    step = max(len(data) // most, _SMALLEST_PIECE) + 1
    line_starts = {data.find(b"\n", at) + 1 for at in range(step, len(data), step)}
    edges = sorted({0, *line_starts, len(data)})
    return [pa.py_buffer(data)[start:end] for start, end in pairwise(edges)]


def _require_standard_quotes(data: np.ndarray, delimiter: str) -> None:
    """Quotes open at the start of a cell and close at its end, or are doubled."""
    quotes = np.flatnonzero(data == ord('"'))
    neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    if len(quotes) % 2 or not np.isin(neighbours, list(f'"\n{delimiter}'.encode())).all():
        raise Irregular
