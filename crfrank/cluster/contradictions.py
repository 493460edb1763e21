"""Noticing that shards give one and the same row different labels."""

import warnings
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np

from crfrank.errors import Notice
from crfrank.rows.dataset import Dataset
from crfrank.runtime.files import PathName


def fingerprints(data: Dataset, file: int) -> np.ndarray:
    """(rows, 3): a hash of the id and the text, one of the labels, and the number of the file."""
    if data.instances.texts is None:
        return np.empty((0, 3), np.int64)
    rows = _hashes(f"{id} {text}" for id, text in zip(data.ids, data.instances.texts, strict=True))
    labels = _hashes(repr(sorted(labels)) for labels in data.gold)
    return np.column_stack([rows, labels, np.full(len(data), file)])


def report_contradictions(parts: Sequence[np.ndarray], sources: Sequence[PathName]) -> None:
    rows = np.concatenate(parts)
    rows = rows[rows[:, 0].argsort(kind="stable")]
    same_row, same_labels, same_file = (rows[1:] == rows[:-1]).T
    (disputed,) = (same_row & ~same_labels & ~same_file).nonzero()
    if len(disputed):
        first, second = (sources[file] for file in sorted(rows[disputed[0] :][:2, 2]))
        warnings.warn(
            f"the files contradict each other on {len(set(rows[disputed, 0])):,} of their rows, as "
            f"{first} and {second} do. Both answers are trained on: `crfrank agreement` writes the "
            "disagreements of two files, to be adjudicated",
            Notice,
            stacklevel=2,
        )


def _hashes(strings: Iterable[str]) -> np.ndarray:
    """Python's own hash would differ between the workers."""
    digests = (blake2b(s.encode(errors="replace"), digest_size=8).digest() for s in strings)
    return np.frombuffer(b"".join(digests), np.int64)
