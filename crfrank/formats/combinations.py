"""A file of allowable combinations: one to a line, such as `Temporal + Result`."""

import re
from collections.abc import Collection

from crfrank.errors import InputError
from crfrank.formats.text import read_lines
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded, listing

_EMPTY_SET = "(none)"
# The least ambiguous separators come first, since a class may be called `C++` or `Food, drink`.
_MARKS = [re.compile(mark) for mark in (r"\t", ";", r"\s\+\s", ",", r"\+", r"\s")]


def read_combinations(
    path: PathName, classes: Collection[str], encoding: str = "utf-8"
) -> list[list[str]]:
    """Lists of coarse classes. A class that is named twice gives two of its labels."""
    spellings = {folded(name): name for name in classes} | {name: name for name in classes}
    combinations = []
    for number, line in read_lines(path, encoding):
        line = line.strip()
        if not line.strip(",;") or line.startswith("# "):
            continue
        pieces = [] if folded(line).strip(",;") == _EMPTY_SET else _pieces(line, spellings)
        if unknown := [piece for piece in pieces if piece not in spellings]:
            cause = f"{unknown[0]!r} is not a coarse class; there are {listing(sorted(classes))}"
            raise InputError(cause, path, number)
        combinations.append([spellings[piece] for piece in pieces])
        limits.COMBINATIONS.check(len(combinations), path, number)
    if not combinations:
        raise InputError("there are no combinations in this file", path)
    return combinations


def _pieces(text: str, spellings: Collection[str]) -> list[str]:
    """The text split into known names. What cannot be split that way stays whole."""
    text = text.strip()
    for name in (text, folded(text), folded(text.strip('"'))):
        if name in spellings:
            return [name]
    for mark in _MARKS:
        if len(parts := mark.split(text)) > 1:
            pieces = [piece for part in parts if part.strip() for piece in _pieces(part, spellings)]
            # Spaces separate classes only if that explains the whole text.
            if mark is not _MARKS[-1] or all(piece in spellings for piece in pieces):
                return pieces
    return [text]
