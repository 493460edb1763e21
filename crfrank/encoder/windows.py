"""Overlapping windows over a sequence that is too long for an encoder."""

from collections.abc import Iterator
from typing import NamedTuple


class Window(NamedTuple):
    read: range
    kept: range  # the rest is context, and gets its vectors from another window


def windows(length: int, size: int) -> Iterator[Window]:
    """Windows whose kept parts tile `range(length)`, each with context on both sides."""
    margin, done = size // 16, 0
    while done < length:
        start = max(0, done - margin)
        stop = min(start + size, length)
        kept = range(done, stop if stop == length else stop - margin)
        yield Window(range(start, stop), kept)
        done = kept.stop
