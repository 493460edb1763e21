"""Cutting texts of any language into lower-case tokens.

A word begins with a letter, and goes on over letters, marks, and apostrophes before a letter.
Anything else but space stands alone, which keeps punctuation and emoji.
"""

import re
import sys
import unicodedata

import numpy as np

from crfrank.features.text.strings import Strings
from crfrank.runtime.compiling import kernel

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces: each is a token
# \w leaves out combining marks. Without `all_marks`, only these stay in their word.
_COMMON_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_JOINERS = "\u200c\u200d"
# Letters that compose with the one before: the vowels and finals of Hangul, and of Kirat Rai.
_COMPOSING_LETTERS = "\u1161-\u1175\u11a8-\u11c2\U00016d67\U00016d68"

# Per code point: its lower case, shifted past these flags. An entry is filled when its character
# first occurs, so a process pays only for those that it meets.
_CHARACTERS = np.zeros(sys.maxunicode + 1, np.uint32)
_FLAG_BITS = 8
_FILLED = 1
_SIMPLE = 2  # whatever its neighbours, normalising only puts it in lower case
_LETTER, _MARK, _APOSTROPHE, _SPACE, _OTHER_MARK = 4, 8, 16, 32, 64
_PATTERNS = {
    _LETTER: rf"[^\W{_IDEOGRAPHS}]",
    _MARK: f"[{_COMMON_MARKS}]",
    _APOSTROPHE: "'",
    _SPACE: r"\s",
}


def tokenise(texts: Strings, all_marks: bool = True) -> Strings:
    """The tokens of all texts, with an empty one, the edge, before each text and after the last.

    The texts' code points are overwritten.
    """
    rows = (_shared_flags(texts) & _SIMPLE == 0).nonzero()[0]
    if len(rows):
        texts = _with_normalised(texts, rows)
    most = len(texts.codes) + texts.size + 1
    starts, stops = np.empty(most, np.uint32), np.empty(most, np.uint32)
    inside_word = _LETTER | _MARK | _OTHER_MARK * all_marks
    found = _find_tokens(texts, _CHARACTERS, inside_word, starts, stops)
    return Strings(texts.codes, starts[:found], stops[:found])


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'")


def _with_normalised(texts: Strings, rows: np.ndarray) -> Strings:
    """Python normalises the texts in which neighbours matter, as for accents and final sigma."""
    normalised = Strings.of([_normalised(text) for text in texts.chosen(rows).to_list()])
    _shared_flags(normalised)  # fills the entries of new characters
    if len(rows) == texts.size:
        return normalised
    order = np.arange(texts.size)
    order[rows] = texts.size + np.arange(len(rows))
    return Strings.joined([texts, normalised]).chosen(order)


def _shared_flags(texts: Strings) -> np.ndarray:
    """Per text, the flags that all of its characters have."""
    flags = np.empty(texts.size, np.uint8)
    while not _intersect_flags(texts, _CHARACTERS, flags) & _FILLED:
        for code in np.unique(texts.codes[(_CHARACTERS == 0)[texts.codes]]).tolist():
            _CHARACTERS[code] = _entry(chr(code))
    return flags


def _entry(character: str) -> int:
    lower = character.lower()[0].replace("’", "'")
    is_mark = unicodedata.category(character).startswith("M")
    simple = (
        _normalised(character) == lower
        and unicodedata.is_normalized("NFC", character)
        and not is_mark
        and not re.match(f"[Σ{_COMPOSING_LETTERS}]", character)
    )
    kinds = sum(flag for flag, pattern in _PATTERNS.items() if re.match(pattern, lower))
    kinds |= _OTHER_MARK * (is_mark or character in _JOINERS)
    return ord(lower) << _FLAG_BITS | kinds | _SIMPLE * simple | _FILLED


@kernel
def _intersect_flags(texts: Strings, characters: np.ndarray, flags: np.ndarray) -> int:
    """Set each text's shared flags, and return those that all texts share."""
    everywhere = _FILLED | _SIMPLE
    for text in range(len(flags)):
        shared = _FILLED | _SIMPLE
        for place in range(texts.starts[text], texts.stops[text]):
            shared &= characters[texts.codes[place]]
        flags[text] = shared
        everywhere &= shared
    return everywhere


@kernel
def _find_tokens(
    texts: Strings, characters: np.ndarray, inside_word: int, starts: np.ndarray, stops: np.ndarray
) -> int:
    """Put the texts in lower case, note where their tokens lie, and return how many there are."""
    codes = texts.codes
    starts[0] = stops[0] = 0
    found = 1
    for text in range(len(texts.starts)):
        end = texts.stops[text]
        in_word = False
        for place in range(texts.starts[text], end):
            entry = characters[codes[place]]
            codes[place] = entry >> _FLAG_BITS
            if entry & _APOSTROPHE and place + 1 < end and characters[codes[place + 1]] & _LETTER:
                entry |= _MARK
            # No branch asks where a word ends, since the processor would often guess wrong.
            goes_on = in_word & (entry & inside_word != 0)
            visible = entry & _SPACE == 0
            starts[np.uint64(found)] = place
            found += visible & ~goes_on
            stops[np.uint64(found - visible)] = place + 1
            in_word = goes_on | (entry & _LETTER != 0)
        starts[found] = stops[found] = 0
        found += 1
    return found
