"""Sentences in capitals or in title case, which parsers and features read in lower case."""

import re
from collections.abc import Sequence

from crfrank.discourse.text.document import Document

_SENTENCE = re.compile(r"[^.!?:]+")
_FEWEST_WORDS = 3  # fewer may be a name or an abbreviation
_SHORT = 3  # letters of a word that title case may leave as it is


def in_usual_case(text: str) -> str:
    """The text with every character in its place."""
    return _SENTENCE.sub(lambda found: " ".join(_in_usual_case(found[0].split(" "))), text)


def words_in_usual_case(document: Document) -> list[str]:
    sentences = (document.words[sentence.start : sentence.stop] for sentence in document.sentences)
    return [word for words in sentences for word in _in_usual_case(words)]


def _in_usual_case(words: Sequence[str]) -> Sequence[str]:
    """The first word keeps its capital."""
    lettered = [place for place, word in enumerate(words) if word[:1].isalpha()]
    longer = [words[place] for place in lettered[1:] if len(words[place]) > _SHORT]
    if any(word[0].islower() for word in longer) or len(lettered) < _FEWEST_WORDS:
        return words
    # Text in capitals often keeps its ß.
    is_capitals = all(words[place].replace("ß", "").isupper() for place in lettered)
    if not is_capitals and len(longer) < _FEWEST_WORDS:
        return words
    lowered = [word.lower() if len(word.lower()) == len(word) else word for word in words]
    first = lettered[0]
    lowered[first] = words[first][0] + lowered[first][1:]
    return lowered
