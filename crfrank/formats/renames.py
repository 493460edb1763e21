"""New names for labels: pairs such as `OLD=NEW`, a mapping, or a file of them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from crfrank.errors import InputError
from crfrank.formats.tables.sheets import read_table
from crfrank.formats.text import entry_lines
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed, folded, quoted

_HEADERS = [("old", "new"), ("from", "to"), ("before", "after"), ("label", "new")]
_Rename = tuple[str, str, PathName | None, int | None]  # old and new, and their file and line


def with_renames(options: ReadOptions) -> ReadOptions:
    """The options with `renames` filled from whatever `rename` gives."""
    renames: dict[str, str] = {}
    for old, new, file, line in _given(options):
        old, new = composed(old).strip(), composed(new).strip()
        if not old:
            raise InputError(f"the old name of {quoted(new)} is missing", file, line)
        if renames.setdefault(old, new) != new:
            cause = f"{quoted(old)} is renamed to both {quoted(renames[old])} and {quoted(new)}"
            raise InputError(cause, file, line)
    return replace(options, renames=renames)


def rename_files(options: ReadOptions) -> list[PathName]:
    return [item for item in _items(options.rename) if _is_file(item)]


def _items(rename: Any) -> list[Any]:
    if isinstance(rename, Mapping):
        return []
    return [rename] if isinstance(rename, str | os.PathLike) else list(rename or ())


def _is_file(item: Any) -> bool:
    return "=" not in str(item) or Path(item).is_file()


def _given(options: ReadOptions) -> Iterator[_Rename]:
    if isinstance(options.rename, Mapping):
        yield from (
            (str(old), "" if new is None else str(new), None, None)
            for old, new in options.rename.items()
        )
    for item in _items(options.rename):
        if not _is_file(item):
            yield *_pair(item), None, None
        elif not Path(item).exists():
            raise InputError(
                f"`rename=` takes OLD=NEW or a file, and {quoted(str(item))} is neither"
            )
        else:
            yield from _read(item, options.encoding)


def _pair(text: str) -> tuple[str, str]:
    """Split at the last sign, since a label such as `plan=Pro` is likelier to be the old one."""
    old, _, new = text.rpartition("=")
    return old, new


def _read(path: PathName, encoding: str) -> Iterator[_Rename]:
    """Lines of OLD=NEW, or a table of two columns with or without a header."""
    if Path(path).suffix.lower() != ".xlsx":
        lines = entry_lines(path, encoding)
        if lines and all("=" in text for _, text in lines):
            yield from ((*_pair(text), path, number) for number, text in lines)
            return
    table = read_table(path, encoding, [name for names in _HEADERS for name in names])
    header = table.header
    if len(header) < 2:
        raise InputError("expected lines of OLD=NEW, or a table with the columns old and new", path)
    firsts = [folded(cell).replace("_", " ").partition(" ")[0] for cell in header]
    names = next((names for names in _HEADERS if set(names) <= set(firsts)), None)
    old, new = map(firsts.index, names) if names else (0, 1)
    if not names:
        yield header[old], header[new], path, None
    # A table often lists every label, with a new name for only some.
    yield from ((cells[old], cells[new], path, line) for line, cells in table if cells[new])
