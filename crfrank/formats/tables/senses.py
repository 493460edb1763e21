"""The columns and cells of a table that has a row for each use of a connective."""

import re
from collections.abc import Iterable

from crfrank.runtime.strings import composed

NO_CONNECTIVE = "none"  # in place of a sense
UNDECIDED = "?"  # likewise: nobody has judged this row yet

SENTENCE_NAMES = ("sentence", "text", "satz")
CONNECTIVE_NAMES = ("connective", "konnektor")
SENSE_COLUMN = re.compile(r"(sense|label|relation|rel)(s|\(s\))?[ _.-]?\d*")
# A plus joins two senses, except in the PDTB's own Cause+Belief and Cause+SpeechAct.
_BETWEEN_SENSES = re.compile(r"[;,|\n]|\+(?!belief|speech.?act)|\s\+", re.IGNORECASE)


def senses_in(cells: Iterable[str]) -> list[str] | None:
    """The senses that a row's cells name, `none` among them. None if the row is undecided."""
    named = [name for cell in cells for name in _BETWEEN_SENSES.split(cell)]
    senses = [one_line(name) for name in named if any(map(str.isalnum, name))]
    return None if any(UNDECIDED in name for name in senses or named) else senses  # "Cause?" too


def dotted(sense: str) -> str:
    """A path as it was typed, with bare dots between its steps."""
    return re.sub(r" ?[.>] ?", ".", sense).strip(".")


def one_line(text: str) -> str:
    """The text as a cell holds it."""
    return " ".join(composed(text).split())
