"""Numbers, marks, dates and lists, as people and programs write them in a cell."""

import ast
import csv
import math
import re
import warnings
from typing import Any

import orjson


def _in_every_case(words: str) -> frozenset[str]:
    return frozenset(form for w in words.split() for form in (w, w.lower(), w.upper(), w.title()))


MISSING = _in_every_case("NA N/A NaN null none #N/A <NA> #NV ? - – — .") | {""}
TRUE = _in_every_case("1 1.0 1,0 1.00 1,00 true yes y x checked wahr ja ✓")
FALSE = _in_every_case("0 0.0 0,0 0.00 0,00 false no n unchecked falsch nein")
BOOLEANS = dict.fromkeys(_in_every_case("true wahr"), 1.0)
BOOLEANS |= dict.fromkeys(_in_every_case("false falsch"), 0.0)
TO_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full-width characters

_CURRENCY = re.compile(r"[$€£¥]|\b(?:EUR|USD|GBP|CHF)\b")
_GROUP_SPACE = re.compile(r"(?<=\d)[ \xa0\u202f\u2009'’](?=\d{3}(?!\d))")
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\{other}\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_DAY, _YEAR = r"[0-3]?\d", r"(?:19|20)\d\d"
_MONTH = (
    r"(?i:jan|ene|f[eé][bv]|m[aä]r|mrz|a[pvb]r|ma[iy]|ju[iln]|aug|aoû|ago|sep|o[ck]t|nov|d[eéi][cz])"
    r"[^\W\d]{0,7}\.?"
)
_DATE = re.compile(
    r"(?:[^\W\d]{2,10}[.,]+ )?"  # the weekday
    rf"(?:{_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d"
    r"|[0-3]\d\.[01]\d\.\d\d|[0-3]\d-[01]\d-\d\d"
    rf"|{_DAY}(?:\.|st|nd|rd|th)?[ /-]?{_MONTH},?[ /-]?(?:19|20)?\d\d"
    rf"|{_MONTH}[ -](?:{_DAY}(?:st|nd|rd|th)?,?[ -])?(?:19|20)?\d\d)"
    r"(?:,?[ T]\d\d?:\d\d[\d:.+\- A-Zapm]*)?"
)
_QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_CALL = re.compile(
    r'c(\(".*"\))|character\(0\)|set\(\)|frozenset\((\{.*\})?\)|array\((\[.*\]), dtype=[^\s)]+\)'
)
_LONGEST_LITERAL = 100_000


def is_missing(cell: Any) -> bool:
    """Whether a Python value is None, NaN, or pandas' NA or NaT."""
    is_nan = isinstance(cell, float) and cell != cell
    return cell is None or is_nan or type(cell).__name__ in ("NAType", "NaTType")


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is no finite number."""
    if cell in MISSING:
        return math.nan
    if cell in BOOLEANS:
        return BOOLEANS[cell]
    scale = ""
    if not _PATTERNS[decimal].fullmatch(cell):
        if len(cell) > 60:  # prose
            return None
        cell = _GROUP_SPACE.sub("", _CURRENCY.sub("", cell.translate(TO_HALF_WIDTH))).strip()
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


def vote_share(cell: str) -> float | None:
    """A label column's cell as a number from -1 to 1, NaN if it is unknown, or else None."""
    if cell in TRUE or cell in FALSE or cell in ("", "-", "–", "—", "."):
        return float(cell in TRUE)
    value = number(cell.replace(",", "."), ".")
    return None if value is None or value > 1 or (value < 0 and value != -1) else value


def list_or_dict(cell: str) -> list[Any] | dict[str, Any] | None:
    """The list or dict in a cell, as JSON, Python, NumPy or R print one.

    Lists may also be like `[a, b]`, PostgreSQL's `{a,b}` or Stack Exchange's `<a><b>`.
    """
    if call := _CALL.fullmatch(cell):
        cell = "".join(call.groups("")) or "[]"
    if re.fullmatch(r"(<[^<>\s]+>)+", cell):
        return cell[1:-1].split("><")
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError:
        inner = cell[1:-1]
    if re.fullmatch(r"[\d\s.,e+-]*", inner) and (cell[0] != "(" or "," in inner or not inner):
        items = inner.replace(",", " ").split()
        values = map(finite_number, items)
        return [i if v is None or i.isdecimal() else v for i, v in zip(items, values, strict=True)]
    if cell[0] == "{" and not re.search("[:'{\n\r]", re.sub(r'"[^"\n\r]*"', "", inner)):
        return next(csv.reader([inner[:_LONGEST_LITERAL]], skipinitialspace=True))
    if not re.match(r"""[\s\[{]*(np\.str_\()?['"]|\d+:""", inner):
        return inner.split(",") if cell[0] == "[" and "]" not in inner else None
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            if re.search(r"[:\[]", _QUOTED.sub("", inner[:_LONGEST_LITERAL])):
                value = ast.literal_eval(cell[:_LONGEST_LITERAL])
            else:  # NumPy prints no commas
                value = list(map(ast.literal_eval, _QUOTED.findall(inner[:_LONGEST_LITERAL])))
        return orjson.loads(orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS)) or None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def finite_number(text: str) -> float | None:
    """A number as programs write it; NaN is one, standing for a missing value."""
    try:
        value = float(text)
    except ValueError:
        return None
    return None if math.isinf(value) or "_" in text else value
