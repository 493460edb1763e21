"""Cutting texts of any language into lower-case tokens, and numbering those."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count

import numpy as np

EDGE = "<>"  # stands before and after each text, and can be no token

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces: each is a token
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff"  # \w leaves out combining vowels
_LETTERS = rf"[^\W{_IDEOGRAPHS}]"
# Anything else but space stands alone, which keeps punctuation and emoji.
_TOKEN = re.compile(rf"{_LETTERS}+(?:['{_MARKS}]{_LETTERS}+|[{_MARKS}])*|\S")


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))


class Tokens:
    """Texts as one `sequence` of places in `words`, with the edge, 0, around each text."""

    def __init__(self, texts: Sequence[str]) -> None:
        places: defaultdict[str, int] = defaultdict(count(1).__next__, {EDGE: 0})
        pieces, sequence = _Pieces(places), [0]
        for text in texts:
            sequence.extend(chain.from_iterable(map(pieces.__getitem__, text.split())))
            sequence.append(0)
        self.n_texts, self.words = len(texts), list(places)
        self.sequence = np.array(sequence, np.int64)


class _Pieces(dict[str, list[int]]):
    """What stands between spaces recurs, so each such piece is tokenised once."""

    def __init__(self, places: Mapping[str, int]) -> None:
        self.places = places

    def __missing__(self, piece: str) -> list[int]:
        tokens = self[piece] = [self.places[token] for token in tokenise(piece)]
        return tokens
