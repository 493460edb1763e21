"""Cutting raw text into passages and tokens, with offsets into the text as it was given."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from unicodedata import category, normalize

from crfrank.discourse.text.document import BLANK_LINE, Document, Span

Atoms = tuple[str, ...]

LONGEST_PASSAGE = 5000  # characters that a parser sees at once
_SENTENCE_END = r"""[.!?…。][\"'»«”“’)\]]*"""

_WEAKER_BREAKS = [
    re.compile(pattern)
    for pattern in (_SENTENCE_END + r"[^\S\r\n]*[\r\n]", _SENTENCE_END + r"\s", r"\s")
]
_NEXT_SENTENCE = re.compile(_SENTENCE_END + " |(?<=。)")
# French, Italian and Catalan words that lose their last vowel before another: qu'il, dall'inizio.
_ELIDED = (
    r"(?i:(?:[cdjlmnst]|(?:lors|puis|quoi|jus)?qu|(?:a|da|de|ne|su|co|que)ll"
    r"|un|anch|com|dov|quand|senz)['’ʼ](?=[aeiouyhàâæéèêìîïòôœùû]))"
)
# Marks that writers often leave out: the dot of a lowered İ, those of ё, and the hamza of an alif.
_PLAIN_LETTERS = {"\u0307": "", "ё": "е"} | dict.fromkeys("\u0622\u0623\u0625", "\u0627")
_ATOM_SPELLING = str.maketrans(_PLAIN_LETTERS | dict.fromkeys("'’ʼ", " ' "))
_INNER_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"
_HIDDEN = str.maketrans("", "", _INVISIBLE)
# A word that goes on in the next line, unlike "Ein-" before "und Ausfuhr", or "Nord-" before "Ost".
_LINE_END_HYPHEN = (
    r"(?<=[a-zß-ÿA-ZÀ-Þ][a-zß-ÿ])-[ \t]*(?:\r\n?|\n)[ \t]*(?=[a-zß-ÿ]{2})"
    r"(?!(?:und|oder|bzw|sowie|bis|als|noch|wie|and|or|to)\b)"
)
_UNTIDY = re.compile(
    rf"(?P<space>[\s{_INVISIBLE}]{{2,}}|[^\S ])|[{_INVISIBLE}]|\S[\u0300-\u036f]+"
    rf"|(?P<hyphen>{_LINE_END_HYPHEN})"
)
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Chinese and Japanese
_WORD = re.compile(
    rf"[{_UNSPACED}]|[^\W_](?:{_LINE_END_HYPHEN}|[^\s–—{_UNSPACED}])*(?:(?<=\u00ad)\s+\S+)*"
)
_NOT_A_LETTER = re.compile(r"[\W_]+")


def passages(text: str) -> Iterator[Span]:
    """The paragraphs, a long one cut where a sentence is most likely to end."""
    start = 0
    for end in [*(match.end() for match in BLANK_LINE.finditer(text)), len(text)]:
        while start < end:
            stop = end if end - start <= LONGEST_PASSAGE else _last_break(text, start)
            yield start, stop
            start = stop


def _last_break(text: str, start: int) -> int:
    limit = start + LONGEST_PASSAGE
    for pattern in _WEAKER_BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, start, limit)]:
            return ends[-1]
    return limit


class TidyPassage:
    """A passage as parsers expect it: single spaces, composed accents, nothing invisible."""

    def __init__(self, text: str, span: Span) -> None:
        start, end = span
        end = start + len(text[start:end].rstrip())
        start = end - len(text[start:end].lstrip())
        # From tidy offset `_changes[i]` on, the original offset is larger by `_shifts[i]`.
        self._changes, self._shifts = [0], [start]
        pieces, position = [], start
        for match in _UNTIDY.finditer(text, start, end):
            tidy = _tidied(match)
            pieces += [text[position : match.start()], tidy]
            position = match.end()
            if shrunk := len(match[0]) - len(tidy):
                self._shifts.append(self._shifts[-1] + shrunk)
                self._changes.append(position - self._shifts[-1])
        self.text = "".join(pieces) + text[position:end]

    def original(self, start: int, end: int) -> Span:
        changes, shifts = self._changes, self._shifts
        return (
            start + shifts[bisect_right(changes, start) - 1],
            end + shifts[bisect_right(changes, end) - 1],
        )


def _tidied(match: re.Match[str]) -> str:
    goes_on_in_next_line = match["hyphen"] or match[0].startswith(("\u00ad\n", "\u00ad\r"))
    if goes_on_in_next_line:
        return ""
    if match["space"] or match[0] in _INVISIBLE:
        return " " if match[0].strip(_INVISIBLE) else ""
    return normalize("NFC", match[0])


def tidy_words(words: Iterable[str]) -> list[str]:
    """Tokens from another tool, with composed accents and no invisible characters."""
    return [w if w.isascii() else normalize("NFC", w.translate(_HIDDEN)) or w for w in words]


def tokenise(name: str, text: str, language: str | None = None) -> Document:
    """Words and sentences by simple rules, for text that no parser will see."""
    words: list[str] = []
    spans: list[Span] = []
    starts: list[int] = []
    for span in passages(text):
        passage = TidyPassage(text, span)
        openings = {match.end() for match in _NEXT_SENTENCE.finditer(passage.text)}
        for number, match in enumerate(token_pattern().finditer(passage.text)):
            if not number or (match.start() in openings and not match[0].islower()):
                starts.append(len(words))
            words.append(match[0])
            spans.append(passage.original(*match.span()))
    return Document(name, text, words, spans, starts, language=language)


def count_words(text: str) -> int:
    """A word stands between spaces or dashes and has a letter or a digit, whatever the tokens."""
    return len(_WORD.findall(text))


def letters(text: str) -> str:
    """The text without what spellings differ in: letter case, ß, spaces and punctuation."""
    return _NOT_A_LETTER.sub("", normalize("NFC", text).casefold().translate(_ATOM_SPELLING))


def first_words(text: str) -> list[str]:
    """The tokens of a few pages, which are enough to tell the language."""
    return token_pattern().findall(text, 0, 30_000)


@lru_cache(maxsize=50_000)
def atoms(text: str) -> Atoms:
    """Words and punctuation marks, so that "z.B." and "d'abord" match however they are cut."""
    spaced = _INNER_HYPHEN.sub(" ", text.casefold()).translate(_ATOM_SPELLING)
    return tuple(token_pattern().findall(spaced))


@cache
def token_pattern() -> re.Pattern[str]:
    """A word or any other character. Scripts without spaces give a token per character."""
    # To `re`, the vowel signs of scripts such as Bangla are not part of a word.
    codes = range(0x300, 0x2000)
    marks = "".join(chr(code) for code in codes if category(chr(code)).startswith("M"))
    letter = rf"(?:[^\W{_UNSPACED}]|[{marks}])"
    return re.compile(rf"{_ELIDED}|{letter}+(?:[-'’]{letter}+)*|\S")
