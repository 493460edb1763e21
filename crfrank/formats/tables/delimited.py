"""CSV and TSV as rows of cells: finding the delimiter, and following quotes across lines."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from crfrank.errors import InputError
from crfrank.formats.tables.sheet_rows import Row, extent, is_total, mention_total
from crfrank.formats.text import Line, Lines, folded
from crfrank.runtime import limits

_NO_DELIMITER = "\0"  # for a single column, whose cells may hold anything
_DELIMITERS = "\t;,|"


def find_delimiter(head: list[str], expected: Collection[str]) -> str:
    """The delimiter that shows a known header, or else gives the most rows the same width."""
    first = next((text for text in head if text.strip()), "")
    names = set(map(folded, expected))
    if folded(first).strip('"') in names:
        return _NO_DELIMITER
    for delimiter in _DELIMITERS:
        if sum(folded(cell).strip('"') in names for cell in first.split(delimiter)[:50]) > 1:
            return delimiter
    csv.field_size_limit(limits.LINE_LENGTH.most)

    def agreement(delimiter: str) -> int:
        try:
            rows = list(csv.reader(head, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return 0
        widths = [len(row) for row in rows if len(row) > 1]
        # Rows that end early agree with the header too.
        return max(Counter(widths).values(), default=0) + sum(w <= widths[0] for w in widths)

    return max(_DELIMITERS, key=agreement)


def delimited_rows(lines: Lines, delimiter: str, last: float = math.inf) -> Iterator[Row]:
    """The rows that are not empty and start no later than line `last`."""
    csv.field_size_limit(limits.LINE_LENGTH.most)
    for number, text in lines:
        if number > last:
            lines.unread([(number, text)])
            return
        cells = text.rstrip("\n").split(delimiter)
        if '"' in text:
            cells = _quoted_cells((number, text), lines, delimiter)
        if len(cells) == 1 and re.fullmatch(r"```\w*\s*", text):  # pasted from Markdown
            continue
        if is_total(cells) and not any(t.strip(f'\n "{delimiter}') for _, t in lines.peek(50)):
            mention_total(lines.name, number)
        elif extent(cells) or (delimiter == _NO_DELIMITER and text.strip() == '""'):
            yield Row(number, cells)


def _quoted_cells(first: Line, lines: Lines, delimiter: str) -> list[str]:
    """A quoted cell may span lines."""
    number, text = first
    taken: list[Line] = []

    def texts() -> Iterator[str]:
        yield text
        for line in islice(lines, limits.CELL_LINES.most):
            taken.append(line)
            yield line[1]

    try:
        cells = next(csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True))
        tabs = {line.count("\t") for line in (text, *(line for _, line in taken))}
        if delimiter == "\t" and taken and tabs == {len(cells) - 1}:
            raise csv.Error("these are whole rows, two of which happen to have a quote")
        return cells
    except csv.Error as error:
        lines.unread(taken)
        if delimiter in ("\t", _NO_DELIMITER):  # many tools write TSV without quoting it
            return text.rstrip("\n").split(delimiter)
        if taken or text.count('"') % 2:
            cause = f"a quote in this row is not closed within {len(taken) + 1:,} lines"
            raise InputError(cause, lines.name, number) from error
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
