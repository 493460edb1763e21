"""Keeping a table that someone has filled in from being written anew."""

import codecs
import warnings
from pathlib import Path

from crfrank.errors import InputError, Notice
from crfrank.formats.tables.concordance import UNDECIDED, ConcordanceColumns
from crfrank.formats.tables.sheets import read_table
from crfrank.rows.tables.roles import LABELS, stated_role
from crfrank.runtime.files import PathName

_COLUMNS = ("senses", "labels", "comment", "comments", "note", "notes")


def refuse_replacing_answers(output: PathName | None) -> None:
    """Stop a command that writes a table to annotate, if that file has labels or comments."""
    if output is None or not Path(output).is_file():
        return
    try:
        with warnings.catch_warnings(action="ignore", category=Notice):
            line = _first_answer(Path(output))
    except InputError as error:
        if not Path(output).stat().st_size:
            return
        cause = f"this file exists, and may hold answers that cannot be read ({error.cause})"
        raise InputError(f"{cause}: remove it, or choose another `output=`", output) from error
    if line:
        cause = "this table has been filled in: remove it, or choose another `output=`"
        raise InputError(cause, output, line)


def _first_answer(file: Path) -> int | None:
    # Latin-1 reads any bytes, and so whatever a spreadsheet program has saved.
    has_mark = file.read_bytes().startswith(codecs.BOM_UTF8)
    sheet = read_table(file, "utf-8" if has_mark else "latin-1", ["id", "sentence", *_COLUMNS])
    places = {*ConcordanceColumns(sheet.header).senses, *map(sheet.column, _COLUMNS)}
    places |= {at for at, name in enumerate(sheet.header) if stated_role(name) == LABELS}
    for line, cells in sheet:
        if any(cells[place] not in ("", UNDECIDED) for place in places if place is not None):
            return line
    return None
