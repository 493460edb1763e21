"""Which format a file has, and which module reads and writes it."""

import re
from importlib import import_module
from types import ModuleType

from crfrank.rows.schema import SHEETS, ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.runtime.strings import folded

_SVMLIGHT = re.compile(
    r"\s*(?:[^\s:]+(?:, [^\s:]+)*\s+)?(?:qid:\S+\s*)?\d+:[-+.\den][-+.\deEan]*(?:\s|$)"
)


def format_module(format: str) -> ModuleType:
    """It has `read` and `write`, or for a binary format `read_file` and `write_file`."""
    return import_module(f"crfrank.formats.{'tables.table' if format in SHEETS else format}")


def format_by_content(head: list[str], options: ReadOptions) -> str:
    """The format that a file's first lines suggest."""
    lines = [line[:20_000].rstrip("\n") for line in head if line.strip()]
    if not lines or re.match(r'\s*(\{\s*("|\}|$)|\[\s*(\{|$))', lines[0]):
        return "jsonl"
    declaration = next((line for line in lines if not line.lstrip().startswith("%")), "@relation")
    if declaration.lstrip().lower().startswith(("@relation", "@attribute")):
        return "arff"
    if any(re.search(r'(^"?|\s)__label__', line) for line in lines[:10]):
        return "fasttext"
    rows = [line for line in lines if not line.lstrip().startswith("#")]
    uncommented = [row.partition(" #")[0] for row in rows]
    paired = [row for row in uncommented if ":" in row or len(row.split()) > 3 or "\t" in row]
    has_header = bool(rows) and _has_header(rows, options)
    if not rows or (paired and all(map(_SVMLIGHT.match, paired)) and not has_header):
        return "svmlight"
    if _is_plain_text(lines, options):
        return "fasttext"
    if "\t" not in "".join(lines[:10]):
        return "csv"
    is_ragged = len({row.rstrip().count("\t") for row in rows}) > 1
    has_items = any(re.search("[=:]", item) for item in rows[0].split("\t")[1:])
    is_like_training = options.trained.format == "crfsuite"
    return "crfsuite" if (is_ragged or has_items or is_like_training) and not has_header else "tsv"


def _has_header(lines: list[str], options: ReadOptions) -> bool:
    """Whether one of the first lines names a column, and is as wide as those below it."""
    named = {
        folded(name) for name, given in options.trained.roles.items() if given != role.INDICATOR
    }
    widths = [line.rstrip().count("\t") for line in lines]
    usual = {max(widths)} | {width for width in widths if 2 * widths.count(width) > len(widths)}
    wide = [line for line, width in zip(lines[:5], widths, strict=False) if width in usual]
    cells = [cell.strip('" ') for line in wide for cell in re.split("[\t,;]", line)]
    plain = [cell for cell in cells if "=" not in cell and cell.count(" ") < 2]
    is_named = any(folded(cell) in named for cell in cells) or any(map(role.role_by_name, plain))
    return bool(options.labels or options.levels or options.text or not options.header) or is_named


def _is_plain_text(lines: list[str], options: ReadOptions) -> bool:
    """Whether the file has one text a line, for a model that uses only text."""
    trained = options.trained
    if not options.is_later or trained.columns(*role.USED) != trained.columns(role.TEXT):
        return False
    cells = re.split("[\t,;]", lines[0])
    has_text = trained.format == "fasttext" or trained.columns(role.TEXT)
    is_short = all(len(cell.split()) < 3 for cell in cells)
    is_wide = lines[1:] and cells[1:] and all(re.search("[\t,;]", line) for line in lines[1:5])
    # A title may stand above a header of several columns.
    headers = [lines[0]] + [line for line in lines[1:5] if not re.search(r"[,;] |^[^\t,;]*$", line)]
    is_header = (is_short and is_wide) or _has_header(headers, options)
    return bool(has_text) and "\t" not in lines[0] and not is_header
