"""Numbering strings, and pairs of numbers, in the order of their first appearance."""

import numpy as np

from crfrank.features.text.strings import Strings
from crfrank.runtime.compiling import inlined, kernel

UNKNOWN = -1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Vocabulary:
    """The distinct ones of some strings, in a hash table with linear probing."""

    def __init__(self, strings: Strings) -> None:
        most, length = strings.size, (strings.stops - strings.starts).sum()
        self._slots = np.full(1 << (most + most // 2).bit_length(), UNKNOWN, np.int32)
        room = Strings(np.empty(length, np.uint32), *np.empty((2, most), np.uint32))
        self.numbers = np.empty(most, np.int32)  # of the strings given
        size, length = _add(strings, room, self._slots, self.numbers)
        self.strings = Strings(
            room.codes[:length].copy(), room.starts[:size].copy(), room.stops[:size].copy()
        )

    @property
    def size(self) -> int:
        return self.strings.size

    def find(self, strings: Strings) -> np.ndarray:
        """The number of each string, or `UNKNOWN`."""
        numbers = np.empty(strings.size, np.int32)
        _find(strings, self.strings, self._slots, numbers)
        return numbers


class KnownPairs:
    """Pairs of numbers in a hash table. A slot holds the pair itself, so a search reads no more."""

    def __init__(self, pairs: np.ndarray) -> None:
        """`pairs` is int32 (pairs, 2), and not negative."""
        self._slots = np.full((2 << len(pairs).bit_length(), 3), UNKNOWN, np.int32)
        self.size = _add_pairs(pairs, self._slots)  # of the distinct ones

    def find_neighbours(self, numbers: np.ndarray) -> np.ndarray:
        """The place among the pairs of each int32 number with the next, or `UNKNOWN`."""
        places = np.empty(len(numbers) - 1, np.int32)
        _find_pairs(numbers, self._slots, places)
        return places


def distinct_strings(strings: Strings) -> tuple[Strings, np.ndarray]:
    """The distinct strings, and the place among them of each given one."""
    vocabulary = Vocabulary(strings)
    return vocabulary.strings, vocabulary.numbers


def distinct_pairs(
    firsts: np.ndarray, seconds: np.ndarray, below: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs of int32 numbers as rows, and the place among them of each given one."""
    group_sizes = np.bincount(firsts, minlength=below)
    numbers, pairs = np.empty_like(firsts), np.empty((len(firsts), 2), np.int32)
    grouped, lowest = np.empty(pairs.shape, np.uint32), np.full(below, len(firsts), np.int64)
    _find_earliest(firsts, seconds, group_sizes.cumsum() - group_sizes, grouped, lowest, numbers)
    return pairs[: _number_earliest(firsts, seconds, numbers, pairs)], numbers


@inlined
def _first_slot(strings: Strings, which: int, slots: np.ndarray) -> np.uint32:
    hashed = _MULTIPLIER
    for place in range(strings.starts[which], strings.stops[which]):
        hashed = (hashed ^ strings.codes[place]) * _MULTIPLIER
    return np.uint32(hashed >> np.uint64(32) & np.uint64(len(slots) - 1))


@inlined
def _next_slot(slot: np.uint32, slots: np.ndarray) -> np.uint32:
    return np.uint32((slot + 1) & (len(slots) - 1))


@inlined
def _differ(strings: Strings, which: int, known: Strings, number: int) -> bool:
    start, other = strings.starts[which], known.starts[number]
    length, other_length = strings.stops[which] - start, known.stops[number] - other
    difference = length ^ other_length
    for offset in range(min(length, other_length)):
        difference |= strings.codes[start + offset] ^ known.codes[other + offset]
    return difference != 0


@kernel
def _add(
    strings: Strings, known: Strings, slots: np.ndarray, numbers: np.ndarray
) -> tuple[int, int]:
    """Copy each new string to `known`. Returns how many strings and code points that then has."""
    size = length = 0
    for which in range(len(numbers)):
        slot = _first_slot(strings, which, slots)
        while slots[slot] != UNKNOWN and _differ(strings, which, known, slots[slot]):
            slot = _next_slot(slot, slots)
        if slots[slot] == UNKNOWN:
            slots[slot], known.starts[size] = size, length
            for place in range(strings.starts[which], strings.stops[which]):
                known.codes[length] = strings.codes[place]
                length += 1
            known.stops[size] = length
            size += 1
        numbers[which] = slots[slot]
    return size, length


@kernel
def _find(strings: Strings, known: Strings, slots: np.ndarray, numbers: np.ndarray) -> None:
    for which in range(len(numbers)):
        slot = _first_slot(strings, which, slots)
        while slots[slot] != UNKNOWN and _differ(strings, which, known, slots[slot]):
            slot = _next_slot(slot, slots)
        numbers[which] = slots[slot]


@inlined
def _pair_slot(first: int, second: int, slots: np.ndarray) -> np.uint32:
    """The one that has the pair, or else a free one."""
    hashed = (np.uint64(first) * _MULTIPLIER + np.uint64(second)) * _MULTIPLIER
    slot = np.uint32(hashed >> np.uint64(32) & np.uint64(len(slots) - 1))
    while (slots[slot, 2] != UNKNOWN) & ((slots[slot, 0] != first) | (slots[slot, 1] != second)):
        slot = _next_slot(slot, slots)
    return slot


@kernel
def _add_pairs(pairs: np.ndarray, slots: np.ndarray) -> int:
    distinct = 0
    for place in range(len(pairs)):
        slot = _pair_slot(pairs[place, 0], pairs[place, 1], slots)
        distinct += slots[slot, 2] == UNKNOWN
        slots[slot, 0], slots[slot, 1], slots[slot, 2] = pairs[place, 0], pairs[place, 1], place
    return distinct


@kernel
def _find_pairs(numbers: np.ndarray, slots: np.ndarray, places: np.ndarray) -> None:
    for at in range(len(places)):
        places[at] = slots[_pair_slot(numbers[at], numbers[at + 1], slots), 2]


@kernel
def _find_earliest(
    firsts: np.ndarray,
    seconds: np.ndarray,
    cursors: np.ndarray,  # per first number: where its group begins
    grouped: np.ndarray,  # scratch, per pair: its place and its second number
    lowest: np.ndarray,  # scratch, per second number: its lowest shifted place so far
    earliest: np.ndarray,
) -> None:
    """For each pair, the place of the earliest one that equals it.

    Grouping by the first number stays in the cache, where a hash table of all pairs would not.
    """
    for place in range(len(firsts)):
        entry = cursors[firsts[place]]
        grouped[entry, 0], grouped[entry, 1] = place, seconds[place]
        cursors[firsts[place]] = entry + 1
    start = 0
    for first in range(len(cursors)):
        shift = first * len(firsts)  # puts this group's places below those of all before it
        for entry in range(start, cursors[first]):
            place, second = grouped[entry, 0], grouped[entry, 1]
            lowest[second] = min(lowest[second], place - shift)
            earliest[place] = lowest[second] + shift
        start = cursors[first]


@kernel
def _number_earliest(
    firsts: np.ndarray, seconds: np.ndarray, numbers: np.ndarray, pairs: np.ndarray
) -> int:
    """Turn the places from `_find_earliest` into numbers, and list the pairs that they denote."""
    size = 0
    for place in range(len(numbers)):
        earliest = numbers[place]
        # As if the pair were new. If it is not, both are overwritten.
        numbers[place] = size
        pairs[size, 0], pairs[size, 1] = firsts[place], seconds[place]
        numbers[place] = numbers[earliest]
        size += earliest == place
    return size
