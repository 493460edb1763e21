"""The character n-grams of words, with a space on either side of each word."""

from collections.abc import Sequence

import numpy as np

from crfrank.features.text.strings import Strings
from crfrank.runtime.compiling import kernel

_SPACE, _ZERO, _NINE = map(ord, " 09")
_LONGEST_WORD = 200  # letters; the rest of a blob of base64 has no n-grams


def ngrams(
    words: Strings, lengths: Sequence[int], whole: bool = False, codes_too: bool = True
) -> tuple[Strings, np.ndarray]:
    """The n-grams of all words, and where each word's begin among them.

    One that would hold both spaces is left out, as the word itself says as much, unless `whole`.
    Without `codes_too`, words that are half digits or more have none: they are alike by chance.
    """
    codes, starts, stops, firsts = _cut_ngrams(words, np.array(lengths, np.int64), whole, codes_too)
    return Strings(codes, starts, stops), firsts


def written(ngram: str) -> str:
    """With a star for the rest of the word, as in `ref*`, `*fun*` and `*und`."""
    return f"*{ngram}*".replace("* ", "").replace(" *", "")


@kernel
def _cut_ngrams(
    words: Strings, lengths: np.ndarray, whole: bool, codes_too: bool
) -> tuple[np.ndarray, ...]:
    size = 0
    for word in range(len(words.starts)):
        size += min(np.int64(words.stops[word] - words.starts[word]).item(), _LONGEST_WORD) + 2
    codes, firsts = np.empty(size, np.uint32), np.zeros(len(words.starts) + 1, np.int64)
    most = size * len(lengths)
    starts, stops = np.empty(most, np.uint32), np.empty(most, np.uint32)
    start = count = 0
    for word in range(len(words.starts)):
        letters = min(np.int64(words.stops[word] - words.starts[word]).item(), _LONGEST_WORD)
        padded = letters + 2
        codes[start] = codes[start + padded - 1] = _SPACE
        digits = 0
        for letter in range(letters):
            code = codes[start + 1 + letter] = words.codes[words.starts[word] + letter]
            digits += _ZERO <= code <= _NINE
        for length in lengths:
            if padded + whole > length and (codes_too or 2 * digits < letters):
                for first in range(start, start + padded - length + 1):
                    starts[count], stops[count] = first, first + length
                    count += 1
        start += padded
        firsts[word + 1] = count
    return codes, starts[:count], stops[:count], firsts
