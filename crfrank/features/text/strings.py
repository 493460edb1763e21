"""Many strings in one array of code points, which is how the text kernels see them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_BATCH_LENGTH = 500_000  # characters: a few milliseconds of work
_LINE_FEED = ord("\n")


class Strings(NamedTuple):
    """String `i` is `codes[starts[i] : stops[i]]`. All three arrays are uint32."""

    codes: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        return _end_to_end("".join(strings), _bounds(strings))

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        codes = np.concatenate([part.codes for part in parts])
        _check_length(len(codes))
        shifts = np.cumsum([0] + [len(part.codes) for part in parts]).tolist()
        starts = [part.starts + shift for part, shift in zip(parts, shifts, strict=False)]
        stops = [part.stops + shift for part, shift in zip(parts, shifts, strict=False)]
        return cls(codes, np.concatenate(starts), np.concatenate(stops))

    @classmethod
    def from_lines(cls, utf8: np.ndarray) -> "Strings":
        """The inverse of `to_lines`."""
        codes = _code_points(utf8.tobytes().decode("utf-8", "surrogatepass"))
        stops = np.flatnonzero(codes == _LINE_FEED)
        starts = np.append(0, stops + 1)[:-1]
        return cls(codes, starts.astype(np.uint32), stops.astype(np.uint32))

    @property
    def size(self) -> int:
        return len(self.starts)

    def chosen(self, which: np.ndarray | slice) -> "Strings":
        return Strings(self.codes, self.starts[which], self.stops[which])

    def to_list(self) -> list[str]:
        whole = _string(self.codes)
        spans = zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        return [whole[start:stop] for start, stop in spans]

    def to_lines(self) -> np.ndarray:
        """Strings without line feeds as the bytes of a UTF-8 file that has a line for each."""
        lines = "\n".join([*self.to_list(), ""])
        return np.frombuffer(lines.encode("utf-8", "surrogatepass"), np.uint8)


# Converts some consecutive texts when called, so that only those in hand take up memory.
Batch = Callable[[], Strings]


def batches(texts: Sequence[str]) -> list[Batch]:
    """At least one batch."""
    strings = list(texts)
    bounds = _bounds(strings)

    def convert(first: int, last: int) -> Strings:
        return _end_to_end("".join(strings[first:last]), bounds[first : last + 1] - bounds[first])

    return [partial(convert, first, last) for first, last in even_runs(bounds, _BATCH_LENGTH)]


def even_runs(bounds: np.ndarray, run_length: int) -> list[tuple[int, int]]:
    """Runs of texts of about this length in all, each as its first text and one past its last."""
    length, n_texts = int(bounds[-1] - bounds[0]), len(bounds) - 1
    if length <= run_length:
        return [(0, n_texts)]
    ideal = np.linspace(bounds[0], bounds[-1], -(-length // run_length), endpoint=False)
    return list(pairwise(sorted({*bounds.searchsorted(ideal).tolist(), n_texts})))


def _bounds(strings: Sequence[str]) -> np.ndarray:
    bounds = np.zeros(len(strings) + 1, np.int64)
    np.fromiter(map(len, strings), np.int64, len(strings)).cumsum(out=bounds[1:])
    return bounds


def _end_to_end(whole: str, bounds: np.ndarray) -> Strings:
    return Strings(_code_points(whole), bounds[:-1].astype(np.uint32), bounds[1:].astype(np.uint32))


def _code_points(string: str) -> np.ndarray:
    _check_length(len(string))
    return np.array([string]).view(np.uint32)[: len(string)]


def _string(codes: np.ndarray) -> str:
    return str(codes.astype("<u4", copy=False).data, "utf-32-le", "surrogatepass")


def _check_length(length: int) -> None:
    if length > np.iinfo(np.int32).max:
        raise MemoryError("a text or the vocabulary has more than 2**31 characters")
