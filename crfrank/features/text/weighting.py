"""The kernels of tf-idf."""

import numpy as np

from crfrank.learn.products import Entries
from crfrank.runtime.compiling import inlined, kernel


@kernel
def spell_words(
    words: np.ndarray,  # the model's number of each, or negative. The first is the edge
    ngrams: np.ndarray,  # likewise
    firsts: np.ndarray,  # where each word's n-grams begin
    first_ngram: int,  # among the columns
    idf: np.ndarray,
    unknown_idf: tuple[float, float],  # of a word, and of an n-gram
    spellings: Entries,
    squares: np.ndarray,
) -> None:
    """For each word but the edge, write its known terms, and the squared length of all."""
    end = 0
    for word in range(1, len(words)):
        start, unknown = end, unknown_idf[0] ** 2 * (words[word] < 0)
        spellings.indices[end] = words[word] - 1
        end += words[word] >= 0
        for ngram in ngrams[firsts[word] : firsts[word + 1]]:
            spellings.indices[end] = first_ngram + ngram
            end += ngram >= 0
            unknown += unknown_idf[1] ** 2 * (ngram < 0)
        known = 0.0
        for entry in range(start, end):
            spellings.values[entry] = value = idf[spellings.indices[entry]]
            known += value * value
        spellings.starts[word], squares[word - 1] = end, known + unknown


@kernel
def normalise_rows(direct: Entries, idf: np.ndarray, words: Entries, squares: np.ndarray) -> None:
    """Turn both parts' counts into values that give each row the length 1.

    The words get their idf from their spellings, whose squared lengths are `squares`.
    """
    for row in range(len(direct.starts) - 1):
        of_direct = range(np.uint64(direct.starts[row]), np.uint64(direct.starts[row + 1]))
        of_words = range(np.uint64(words.starts[row]), np.uint64(words.starts[row + 1]))
        length = 0.0
        for entry in of_direct:
            value = _damped(direct.values[entry]) * idf[np.uint32(direct.indices[entry])]
            direct.values[entry] = value
            length += value * value
        for entry in of_words:
            words.values[entry] = value = _damped(words.values[entry])
            length += value * value * squares[np.uint32(words.indices[entry])]
        shrink = np.float32(1 / np.sqrt(length) if length > 0 else 1)
        for entry in of_direct:
            direct.values[entry] *= shrink
        for entry in of_words:
            words.values[entry] *= shrink


@inlined
def _damped(count: np.float32) -> np.float32:
    return count if count == 1 else np.float32(1) + np.log(count)
