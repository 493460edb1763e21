"""Numbers and yes-or-no marks, as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable


def _in_every_case(words: str) -> frozenset[str]:
    return frozenset(form for w in words.split() for form in (w, w.lower(), w.upper(), w.title()))


MISSING = _in_every_case("NA N/A NaN null none #N/A <NA> #NV ? - – — .") | {""}
TRUE = _in_every_case("1 1.0 1,0 1.00 1,00 true yes y x wahr ja ✓")
FALSE = _in_every_case("0 0.0 0,0 0.00 0,00 false no n falsch nein")
IS_MARKED = dict.fromkeys(MISSING | FALSE, False) | dict.fromkeys(TRUE, True)
NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full-width characters

_CURRENCY = re.compile(r"[$€£¥]|\b(?:EUR|USD|GBP|CHF)\b")
_GROUP_SPACE = re.compile(r"(?<=\d)[ \xa0\u202f\u2009'’](?=\d{3}(?!\d))")
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\{other}\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_DAY, _MONTH, _YEAR = r"[0-3]?\d", r"[^\W\d]{3,9}\.?", r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?:{_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d"
    r"|[0-3]\d\.[01]\d\.\d\d"
    rf"|{_DAY}\.?[ -]{_MONTH}[ -]{_YEAR}|{_MONTH} {_DAY}, {_YEAR})"
    r"(?:,?[ T]\d\d?:\d\d[\d:.+\- A-Z]*)?"
)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is no finite number."""
    if cell in MISSING:
        return math.nan
    scale = ""
    if not _PATTERNS[decimal].fullmatch(cell):
        if len(cell) > 60:  # prose
            return None
        cell = _GROUP_SPACE.sub("", _CURRENCY.sub("", cell.translate(NARROW))).strip()
        if cell.startswith("(") and cell.endswith(")"):  # accountants' minus
            cell = "-" + cell[1:-1]
        elif cell.endswith("-"):
            cell = "-" + cell[:-1]
        if cell.endswith("%"):
            cell, scale = cell[:-1].strip(), "" if "e" in cell.lower() else "e-2"
        if cell[:1] in ("-", "−", "–"):
            cell = "-" + cell[1:].strip()
        if not _PATTERNS[decimal].fullmatch(cell):
            return None
    value = float(cell.replace("," if decimal == "." else ".", "").replace(",", ".") + scale)
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, list[str]]:
    """The decimal mark of the first unambiguous cell; or else None, and the ambiguous cells."""
    ambiguous = []
    for cell in cells:
        if "." in cell or "," in cell:
            fits = [mark for mark in ".," if number(cell, mark) is not None]
            if len(fits) == 1:
                return fits[0], []
            if fits and cell not in MISSING:
                ambiguous.append(cell)
    return None, ambiguous


def finite_number(text: str) -> float | None:
    """A number as programs write it; NaN is one, standing for a missing value."""
    try:
        value = float(text)
    except ValueError:
        return None
    return None if math.isinf(value) or "_" in text else value
