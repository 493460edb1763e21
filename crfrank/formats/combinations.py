"""A file of allowable combinations: one to a line, such as `Temporal + Result`."""

import re
from collections.abc import Collection

from crfrank.errors import InputError
from crfrank.formats.text import entry_lines
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded, listing

_EMPTY_SET = "(none)"
# The least ambiguous separators come first, since a class may be called `C++` or `Food, drink`.
_SEPARATORS = [re.compile(separator) for separator in (r"\t", ";", r"\s\+\s", ",", r"\+", r"\s")]


def read_combinations(
    path: PathName, classes: Collection[str], encoding: str = "utf-8"
) -> list[list[str]]:
    """Lists of coarse classes. A class that is named twice gives two of its labels."""
    names, combinations = ClassNames(classes), []
    for number, line in entry_lines(path, encoding):
        is_empty = folded(line).strip(",;") == _EMPTY_SET
        combinations.append([] if is_empty else names.split(line, path, number))
        limits.COMBINATIONS.check(len(combinations), path, number)
    if not combinations:
        raise InputError("there are no combinations in this file", path)
    return combinations


class ClassNames:
    """The coarse classes, as they may be typed."""

    def __init__(self, classes: Collection[str]) -> None:
        self.classes = classes
        self._spellings = {folded(name): name for name in classes} | {n: n for n in classes}

    def split(self, text: str, path: PathName | None = None, line: int | None = None) -> list[str]:
        """The classes that a text such as `Temporal + Result` names."""
        pieces = _pieces(text, self._spellings)
        if unknown := [piece for piece in pieces if piece not in self._spellings]:
            there_are = listing(sorted(self.classes))
            raise InputError(
                f"{unknown[0]!r} is not a coarse class; there are {there_are}", path, line
            )
        return [self._spellings[piece] for piece in pieces]


def _pieces(text: str, spellings: Collection[str]) -> list[str]:
    """The text split into known names. What cannot be split that way stays whole."""
    text = text.strip()
    for name in (text, folded(text), folded(text.strip('"'))):
        if name in spellings:
            return [name]
    for separator in _SEPARATORS:
        if len(parts := separator.split(text)) > 1:
            pieces = [piece for part in parts if part.strip() for piece in _pieces(part, spellings)]
            # Spaces separate classes only if that explains the whole text.
            if separator is not _SEPARATORS[-1] or all(piece in spellings for piece in pieces):
                return pieces
    return [text]
