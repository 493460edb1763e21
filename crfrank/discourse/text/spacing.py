"""Words for an encoder, joined where a space would make the text unlike any that it has seen."""

import re

from crfrank.discourse.text.document import Document
from crfrank.encoder.network import JOINER

_UNSPACED = re.compile(r"[\u3001-\u30ff\u4e00-\u9fff\uff01-\uff65]{2}")  # Chinese and Japanese
_ELISION = re.compile(r"[^\W\d]['’ʼ][^\W\d]")


def as_written(document: Document, tokens: range) -> list[str]:
    """The apostrophe of "qu'il" goes with the second word, to keep it out of the first's vector."""
    words, spans = list(document.words[tokens.start : tokens.stop]), document.spans
    for place, token in enumerate(tokens[1:], 1):
        before, word = words[place - 1], words[place]
        if _UNSPACED.fullmatch(before[-1:] + word[:1]):
            words[place] = JOINER + word
        elif _ELISION.fullmatch(before[-2:] + word[:1]) and spans[token - 1][1] == spans[token][0]:
            words[place - 1], words[place] = before[:-1], f"{JOINER}'{word}"
    return words
