"""Finding the texts that are nearly the same, in time linear in their length.

Case, accents, spacing, punctuation and prefixes such as `RE:` are dropped. What remains is
sketched by one-permutation hashing of its runs of five characters: each run falls into one of 64
bins, which keeps the lowest hash. The share of equal bins estimates the Jaccard similarity.
"""

import sys
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from crfrank.runtime.compiling import kernel

_BINS = 64
_EMPTY = 0xFFFF  # a bin into which no run fell
_LEAST_SIMILARITY = 0.8
_FEWEST_BINS = 20  # in a shorter text, one character can be the whole point
_MOST_VARIANTS = 20  # more texts of one kind come from a template, as new rows will
_LONGEST_PREFIX = 3  # characters before the colon, as in `Fwd:`
_BATCH_LENGTH = 1_000_000  # characters
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio

# Per code point: the one that it is compared as, or one of these. Filled as characters occur.
_FOLDED = np.zeros(sys.maxunicode + 1, np.uint32)
_UNFILLED, _DROPPED, _COLON = 0, 1, 2


def text_kinds(texts: Sequence[str], most_rows: float) -> np.ndarray:
    """A number for each text, which near copies share.

    Merely similar texts are joined only where they make up at most `most_rows` together.
    """
    hashes, sketches = _sketched(texts)
    _, firsts, variant_of_row = np.unique(hashes, return_index=True, return_inverse=True)
    sketches = sketches[firsts]
    bands = sketches.view(np.uint64)  # four bins each
    partners = np.full(bands.shape, -1, np.int32)
    slots = np.empty(4 << len(bands).bit_length(), np.int32)
    _find_partners(sketches, bands, slots, partners)
    variants, band = np.nonzero(partners >= 0)
    if not len(variants):
        return variant_of_row
    edges = np.ones(len(variants)), (variants, partners[variants, band])
    graph = sparse.coo_array(edges, shape=(len(firsts),) * 2)
    family = sparse.csgraph.connected_components(graph, directed=False)[1]
    family_of_row = family[variant_of_row]
    is_copied = (np.bincount(family) <= _MOST_VARIANTS) & (np.bincount(family_of_row) <= most_rows)
    return np.where(is_copied[family_of_row], len(firsts) + family_of_row, variant_of_row)


def _sketched(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each text's hash as a whole, and its bins."""
    bounds = np.append(0, np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))))
    hashes = np.zeros(len(texts), np.uint64)
    sketches = np.full((len(texts), _BINS), _EMPTY, np.uint16)
    starts = np.searchsorted(bounds, np.arange(0, bounds[-1], _BATCH_LENGTH))
    for first, last in pairwise(sorted({*starts.tolist(), len(texts)})):
        whole = "".join(texts[first:last]).encode("utf-32-le", "surrogatepass")
        codes, own_bounds = (
            np.frombuffer(whole, np.uint32),
            bounds[first : last + 1] - bounds[first],
        )
        while not _sketch(codes, own_bounds, _FOLDED, hashes[first:last], sketches[first:last]):
            for code in np.unique(codes[_FOLDED[codes] == _UNFILLED]).tolist():
                _FOLDED[code] = _folded(chr(code))
    for row in np.flatnonzero(hashes == 0).tolist():  # nothing was left, as of `:-)`
        hashes[row] = hash(texts[row].strip()) % 2**64
    return hashes, sketches


def _folded(character: str) -> int:
    parts = unicodedata.normalize("NFKD", character.casefold())
    first, rest = parts[0], parts[1:]
    if first == ":":
        return _COLON
    if unicodedata.combining(first) or unicodedata.category(first)[0] in "PZC":
        return _DROPPED
    return ord(first if all(map(unicodedata.combining, rest)) else character)


@kernel
def _sketch(
    codes: np.ndarray,
    bounds: np.ndarray,
    folded: np.ndarray,
    hashes: np.ndarray,
    sketches: np.ndarray,
) -> bool:
    """Fill `hashes` and `sketches`. False if `folded` lacks a character."""
    for text in range(len(hashes)):
        start, stop = np.uint64(bounds[text]), np.uint64(bounds[text + 1])
        length = 0
        for place in range(start, stop):
            code = folded[codes[place]]
            if code == _UNFILLED:
                return False
            length += code > _COLON
            if length > _LONGEST_PREFIX:
                break
            if code == _COLON:
                start, length = place + np.uint64(1), 0
        whole = run = np.uint64(0)
        for place in range(start, stop):
            code = folded[codes[place]]
            if code == _UNFILLED:
                return False
            if code > _COLON:
                whole = (whole ^ code) * _MULTIPLIER
                run = run << np.uint64(13) ^ code  # five shifts push a character out
                mixed = run * _MULTIPLIER
                mixed = (mixed ^ mixed >> np.uint64(32)) * _MULTIPLIER
                own_bin, value = mixed >> np.uint64(58), np.uint16(mixed >> np.uint64(40))
                sketches[text, own_bin] = min(sketches[text, own_bin], value)
        hashes[text] = whole
    return True


@kernel
def _find_partners(
    sketches: np.ndarray, bands: np.ndarray, slots: np.ndarray, partners: np.ndarray
) -> None:
    """For each text and band, the last earlier text with the same band, if it is similar enough.

    One comparison for each band keeps the time linear, however many texts are alike.
    """
    for band in range(bands.shape[1]):
        for stale in range(len(slots)):
            slots[stale] = -1
        for text in range(len(bands)):
            key = bands[text, band]
            mixed = (key ^ key >> np.uint64(32)) * _MULTIPLIER >> np.uint64(32)
            slot = mixed & np.uint64(len(slots) - 1)
            other, slots[slot] = slots[slot], text
            if other < 0 or bands[other, band] != key:
                continue
            filled = differing = 0
            for place in range(_BINS):
                ours, theirs = sketches[text, place], sketches[other, place]
                filled += ours & theirs != _EMPTY
                differing += ours != theirs
            if filled >= _FEWEST_BINS and differing <= (1 - _LEAST_SIMILARITY) * filled:
                partners[text, band] = other
