"""Which format a file has."""

import re
from pathlib import Path

from crfrank.files import PathName
from crfrank.formats.options import ReadOptions
from crfrank.formats.roles import role_by_name
from crfrank.formats.text import folded

_ENDINGS = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight"),
    **dict.fromkeys([".fasttext", ".ft"], "fasttext"),
    **dict.fromkeys([".crfsuite", ".crf"], "crfsuite"),
    **{f".{name}": name for name in ("csv", "tsv", "xlsx", "arff")},
}
_SVMLIGHT = re.compile(r"\s*(?:[^\s:]+(?:, [^\s:]+)*\s+)?(?:qid:\S+\s*)?\d+:[-+.\d]\S*(?:\s|$)")


def format_by_name(path: PathName) -> str | None:
    return _ENDINGS.get(Path(Path(path).name.lower().removesuffix(".gz")).suffix)


def format_by_content(head: list[str], options: ReadOptions) -> str:
    """The format that a file's first lines suggest."""
    lines = [line[:2000].rstrip("\n") for line in head if line.strip()]
    if not lines or re.match(r'\s*(\{\s*("|\}|$)|\[\s*(\{|$))', lines[0]):
        return "jsonl"
    declaration = next((line for line in lines if not line.lstrip().startswith("%")), "@relation")
    if declaration.lstrip().lower().startswith(("@relation", "@attribute")):
        return "arff"
    if any(re.search(r"(^|\s)__label__", line) for line in lines[:10]):
        return "fasttext"
    rows = [line for line in lines if not line.lstrip().startswith("#")]
    if options.training.format == "fasttext" and not _has_header(lines, options):
        return "fasttext"
    paired = [row for row in rows if ":" in row or len(row.split()) > 3 or "\t" in row]
    if paired and all(map(_SVMLIGHT.match, paired)):
        return "svmlight"
    if "\t" not in "".join(lines[:10]):
        return "csv"
    is_ragged = len({row.rstrip().count("\t") for row in rows}) > 1
    has_items = bool(rows) and any(re.search("[=:]", item) for item in rows[0].split("\t")[1:])
    if (is_ragged or has_items) and not _has_header(lines, options):
        return "crfsuite"
    return "tsv"


def _has_header(lines: list[str], options: ReadOptions) -> bool:
    named = {*map(folded, (*options.training.roles, *options.labels, *options.text))}
    cells = [cell.strip('" ') for line in lines[:5] for cell in re.split("[\t,;]", line)]
    plain = [cell for cell in cells if "=" not in cell and cell.count(" ") < 2]
    return bool(options.labels) or any(folded(c) in named or role_by_name(c) for c in plain)
