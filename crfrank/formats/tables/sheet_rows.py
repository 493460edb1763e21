"""A row of cells, whether it comes from delimited text or from a workbook."""

import re
import warnings
from typing import NamedTuple

from crfrank.errors import Notice
from crfrank.formats.tables.cells import is_number
from crfrank.runtime.files import PathName

HEAD_ROWS = 40  # how far down a header is looked for
_TOTAL = re.compile(
    r"(?:Grand )?(?:Totals?|TOTAL|Sum|SUM|Summe|Gesamt(?:summe|ergebnis)?|total(?=:))\W*"
)


class Row(NamedTuple):
    line: int
    cells: list[str]


def extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def is_total(cells: list[str]) -> bool:
    """Whether a row has nothing but sums, after a word that says so."""
    filled = filter(None, map(str.strip, cells))
    if not _TOTAL.fullmatch(next(filled, "")):
        return False
    sums = list(filled)
    return bool(sums) and all(map(is_number, sums))


def mention_total(source: PathName, line: int) -> None:
    warnings.warn(f"{source}:{line}: leaving out the closing row of totals", Notice, stacklevel=2)
