"""Many strings in one array of code points, which is how the text kernels see them."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from crfrank.runtime.compiling import kernel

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

    def chosen(self, which: np.ndarray) -> "Strings":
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
    """At least one batch. The texts may also be an Arrow array, whose nulls count as empty."""
    arrow = sys.modules.get("pyarrow")  # slow to import, and whoever has such an array did so
    if arrow and isinstance(texts, arrow.Array | arrow.ChunkedArray):
        chunks = texts.chunks if isinstance(texts, arrow.ChunkedArray) else [texts]
        return [batch for chunk in chunks for batch in _arrow_batches(chunk)] or batches([])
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


def _arrow_batches(array: Any) -> list[Batch]:
    if not len(array):
        return []
    if array.type not in ("string", "large_string"):
        array = array.cast("large_string")
    if array.null_count:
        array = array.fill_null("")
    _, offsets, data = array.buffers()
    offset_type = np.int32 if array.type == "string" else np.int64
    bounds = np.frombuffer(offsets, offset_type, array.offset + len(array) + 1)[array.offset :]
    utf8 = np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8)

    def convert(first: int, last: int) -> Strings:
        array[first:last].validate(full=True)  # the kernel trusts the offsets and the UTF-8
        length = int(bounds[last] - bounds[first])
        _check_length(length)
        texts = Strings(np.empty(length, np.uint32), *np.empty((2, last - first), np.uint32))
        length = _decode(utf8, bounds[first : last + 1].astype(np.int64), texts)
        return texts._replace(codes=texts.codes[:length])

    return [partial(convert, first, last) for first, last in even_runs(bounds, _BATCH_LENGTH)]


@kernel
def _decode(utf8: np.ndarray, bounds: np.ndarray, texts: Strings) -> int:
    """Fill `texts` from valid UTF-8, and return the number of code points."""
    codes, length = texts.codes, 0
    for text in range(len(bounds) - 1):
        texts.starts[text] = length
        for byte in utf8[bounds[text] : bounds[text + 1]]:
            if byte < 0x80:
                codes[length] = byte
                length += 1
            elif byte < 0xC0:  # six more bits of the last code point
                codes[length - 1] = codes[length - 1] << 6 | byte & 0x3F
            else:
                codes[length] = byte & (0x1F if byte < 0xE0 else 0x0F if byte < 0xF0 else 0x07)
                length += 1
        texts.stops[text] = length
    return length
