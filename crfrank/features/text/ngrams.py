"""The character n-grams of words, with a space on either side of each word."""

from collections.abc import Sequence

import numpy as np

from crfrank.features.text.strings import Strings
from crfrank.runtime.compiling import kernel

_SPACE = ord(" ")
_LONGEST_WORD = 200  # letters; the rest of a blob of base64 has no n-grams


def ngrams(
    words: Strings, lengths: Sequence[int], whole: bool = False
) -> tuple[Strings, np.ndarray]:
    """The n-grams of all words, and where each word's begin among them.

    One that would hold both spaces is left out, as the word itself says as much, unless `whole`.
    """
    letters = np.minimum(words.stops - words.starts, _LONGEST_WORD).astype(np.int64)
    counts = np.zeros_like(letters)
    for length in lengths:
        counts += (letters + 2 + whole > length) * (letters + 3 - length)
    firsts = np.append(0, np.cumsum(counts))
    found = Strings(np.empty((letters + 2).sum(), np.uint32), *np.empty((2, firsts[-1]), np.uint32))
    _cut_ngrams(words, letters, np.array(lengths, np.int64), whole, found)
    return found, firsts


def written(ngram: str) -> str:
    """With a star for the rest of the word, as in `ref*`, `*fun*` and `*und`."""
    return f"*{ngram}*".replace("* ", "").replace(" *", "")


@kernel
def _cut_ngrams(
    words: Strings, letters: np.ndarray, lengths: np.ndarray, whole: bool, found: Strings
) -> None:
    start = count = 0
    for word in range(len(letters)):
        padded = letters[word] + 2
        found.codes[start] = found.codes[start + padded - 1] = _SPACE
        for letter in range(letters[word]):
            found.codes[start + 1 + letter] = words.codes[words.starts[word] + letter]
        for length in lengths:
            if padded + whole > length:
                for first in range(start, start + padded - length + 1):
                    found.starts[count], found.stops[count] = first, first + length
                    count += 1
        start += padded
