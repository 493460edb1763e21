"""The columns and cells of a concordance: a table with a row for each use of a connective."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crfrank.runtime.strings import composed, folded

NO_CONNECTIVE = "none"  # in place of a sense
UNDECIDED = "?"  # likewise: nobody has judged this row yet
MADE_BY = "made_by"  # the column of a table's provenance
READ_FROM = "read_from"  # how its texts were read, so that a count can read them again
SAMPLE, DRAW = "sample", "draw"  # what the rows were drawn from, and each one's place in the draw
ATTRIBUTE = "meta:"  # before the name of a text's attribute, where that would be misread

SENTENCE_NAMES = ("sentence", "text", "satz")
CONNECTIVE_NAMES = ("connective", "konnektor")
GROUP_NAMES = ("group", "document", "file")  # the first of these that a row fills
_SENSE_COLUMN = re.compile(r"(sense|label|relation|rel)(s|\(s\))?[ _.-]?\d*")
_OTHER_NAMES = """left right probability sense_probability arg1 arg2 start end offsets annotator
comment comments note notes time"""
# A plus joins two senses, except in the PDTB's own Cause+Belief and Cause+SpeechAct.
_BETWEEN_SENSES = re.compile(r"[;,|\n]|\+(?!belief|speech.?act)|\s\+", re.IGNORECASE)


class ConcordanceRow(NamedTuple):
    """A row's cells but for its senses. That of a column which the table lacks is empty."""

    id: str
    previous: str  # the sentence before
    sentence: str
    connective: str
    occurrence: str  # which of the sentence's matches is meant
    position: str  # where each part of the connective starts in the sentence
    proposed: str  # a tagger's senses
    file: str
    group: str


class Verdict(NamedTuple):
    """What a row's cells of senses say. Blank cells say only that the word is a connective."""

    is_connective: bool | None  # None if the row is undecided
    senses: tuple[str, ...] = ()  # as dotted paths

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The senses, the empty set for no connective, or None while an annotator has work left."""
        return self.senses if self.senses or self.is_connective is False else None


class ConcordanceColumns:
    """Where a header has the columns of a concordance, whatever their letter case."""

    def __init__(self, header: Iterable[str]) -> None:
        names = list(map(folded, header))

        def positions(wanted: Iterable[str]) -> list[int]:
            return [names.index(name) for name in wanted if name in names]

        self.senses = [at for at, name in enumerate(names) if _SENSE_COLUMN.fullmatch(name)]
        self._positions = {field: positions([field]) for field in ConcordanceRow._fields}
        self._positions["sentence"] = positions(SENTENCE_NAMES)[:1]
        self._positions["connective"] = positions(CONNECTIVE_NAMES)[:1]
        self._positions["group"] = positions(GROUP_NAMES)

    @property
    def sentence(self) -> int | None:
        """The position of the sentences, or None if the table is no concordance."""
        found = self._positions["connective"] and self._positions["sentence"]
        return found[0] if found else None

    def row(self, cells: Sequence[str]) -> ConcordanceRow:
        def first_filled(positions: list[int]) -> str:
            return next(filter(None, (one_line(cells[at]) for at in positions)), "")

        return ConcordanceRow(*map(first_filled, self._positions.values()))


def attribute_header(name: str) -> str:
    """The column of a text's attribute, which must not be taken for one of the table's own."""
    own = (*ConcordanceRow._fields, *SENTENCE_NAMES, *CONNECTIVE_NAMES, *GROUP_NAMES)
    is_taken = folded(name) in (*own, *_OTHER_NAMES.split(), MADE_BY, READ_FROM, SAMPLE, DRAW)
    return ATTRIBUTE + name if is_taken or _SENSE_COLUMN.fullmatch(folded(name)) else name


def read_verdict(cells: Iterable[str]) -> Verdict:
    pieces = [piece for cell in cells for piece in _BETWEEN_SENSES.split(cell)]
    names = [one_line(piece) for piece in pieces if any(map(str.isalnum, piece))]
    if any(UNDECIDED in name for name in names or pieces):  # "Cause?" too
        return Verdict(None)
    senses = tuple(_dotted(name) for name in names if folded(name) != NO_CONNECTIVE)
    return Verdict(bool(senses or not names), senses)


def one_line(text: str) -> str:
    """The text as a cell holds it."""
    return " ".join(composed(text).split())


def _dotted(sense: str) -> str:
    """A path as it was typed, with bare dots between its steps."""
    return re.sub(r" ?[.>] ?", ".", sense).strip(".")
