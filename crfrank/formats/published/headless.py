"""TSV without a header: Annif's `text, URIs`, LibMultiLabel's `[id,] tags, text`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crfrank.formats.tables.sheets import headless_sheet
from crfrank.formats.tables.table import read_sheet
from crfrank.formats.text import LineReader
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.table import CellTable

_URIS = re.compile(r"(\s*<?\w+://\S+)+\s*")
_PROSE = re.compile(r"(?:[^\W\d]\W*\s+\S*?){2}[^\W\d]|[\u0e00-\u0eff\u3000-\u9fff]{8}")


def matches(lines: LineReader) -> bool:
    return bool(_header(lines))


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    header = _header(lines)
    # LibMultiLabel splits at spaces. A name such as `Windows 10` shows that a file is not for it.
    cells = "\n".join(row[header.index(role.LABELS)] for row in _head(lines))
    marks = " " if header[-1] == role.TEXT and not re.search(r"[;|,>]|[A-Z][a-z]+ ", cells) else ""
    for table in read_sheet(headless_sheet(lines, header), options):
        yield replace(table, roles={name: name for name in header}, tag_marks=marks)


def _head(lines: LineReader) -> list[list[str]]:
    return [text.rstrip("\n").split("\t") for _, text in lines.peek(200) if text.strip()]


def _header(lines: LineReader) -> list[str]:
    """The roles of the columns, if the first row is evidently one of data."""
    rows = _head(lines) or [[]]
    width = min(map(len, rows))  # a text in the last column may have tabs
    if width not in (2, 3) or 2 * sum(len(row) > width for row in rows) > len(rows):
        return []
    first, *rest = (row[:width] for row in rows)
    if len(first) == 2 and _URIS.fullmatch(first[1][:2000]):
        return [role.TEXT, role.LABELS]
    if "__label__" in first[0] or role.role_by_name(first[0]):
        return []
    for header in ([role.ID, role.LABELS, role.TEXT][-len(first) :], [role.TEXT, role.LABELS]):
        text, labels = header.index(role.TEXT), header.index(role.LABELS)
        later = {tag for row in rest for tag in re.findall(r"[^\s;|,]+", row[labels])}
        recurs = not later.isdisjoint(re.findall(r"[^\s;|,]+", first[labels]))
        is_data = recurs or (header[0] == role.ID and re.search(r"\d", first[0]))
        is_longest = sum(len(row[text]) - len(row[labels]) for row in [first, *rest]) > 0
        if (
            len(header) == len(first)
            and is_data
            and is_longest
            and _PROSE.search(first[text][:500])
        ):
            return header
    return []
