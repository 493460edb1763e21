"""Comparing names that people typed, and showing them in messages."""

import reprlib
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial

# Unicode's composed form (NFC): an accent and its letter are one character.
composed: Callable[[str], str] = partial(unicodedata.normalize, "NFC")

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
quoted = _SHORT.repr


def folded(name: str) -> str:
    """The name in a form for comparing, in which letter case and spacing do not matter."""
    return " ".join(composed(name).casefold().split())


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
