"""Which files hold text to tag, and whether that is prose or CoNLL-U."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from crfrank.discourse.corpus.readers import conllu
from crfrank.errors import InputError
from crfrank.formats.endings import ending_of
from crfrank.formats.text import source_name
from crfrank.runtime.files import PathName

InputFormat = Literal["text", "conllu"]

_CONLLU_SUFFIXES = (".conllu", ".conll")
_SUFFIXES = (".txt", ".text", ".md", "", *conllu.SUFFIXES)
_HIDDEN = (".", "~$")  # Word keeps a lock file "~$name" beside each open document
_OFFICE_SUFFIXES = (".doc", ".docx", ".odt", ".rtf", ".pdf", ".epub", ".pages", ".xls", ".xlsx")
_CONLLU_START = re.compile(r"(?:[^\S\r\n]*(?:#[^\r\n]*)?[\r\n])*\d[\d.-]*(?:\t[^\t\r\n]*){5}")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# Text files that are not prose: their endings, and a pattern for how they start.
_NOT_PROSE = {
    "JSON": (".json .jsonl .ndjson", rf'[\[\s]*+(?:\{{\s*{_STRING}\s*:|(?<!^){_STRING}\s*,\s*")'),
    "a table of DISRPT's relations": (".rels", r"doc\tunit1_toks\t"),
    "a table": (".csv .tsv", r"file,sentence,connective,"),
    "markup": (".xml .html .htm .xhtml .tei .rs3 .rs4", r"(?i:<\?xml|<!doctype|<html)|\{\\rtf"),
    "stand-off annotation": (".ann .pipe", r"T\d+\t\S+ \d+ \d+|(?:Explicit|Implicit|EntRel)\|"),
    "a treebank": (".mrg .ptb", r"\(\s*(?:ROOT|TOP)?\s*\([A-Z][\w-]*\s+\("),
}


def input_files(sources: Iterable[PathName]) -> list[PathName]:
    """The sources, with each folder replaced by the text and CoNLL-U files anywhere below it."""
    files: list[PathName] = []
    for source in sources:
        if source != "-" and not Path(source).exists():
            raise InputError("no such file or folder", source)
        if source == "-" or not Path(source).is_dir():
            files.append(source)
        elif found := _files_below(Path(source)):
            files += found
        else:
            raise InputError("this folder has no .txt or .conllu files", source)
    return files


def distinct_files(sources: Iterable[PathName]) -> list[PathName]:
    """Like `input_files`, but a file that is named twice, or also by its folder, comes once."""
    files: dict[Path, PathName] = {}
    for file in input_files(sources):
        files.setdefault(Path(file).resolve(), file if file == "-" else Path(file))
    return list(files.values())


def refuse_office_file(file: PathName) -> None:
    if ending_of(file) in _OFFICE_SUFFIXES:
        raise InputError("this is not plain text: save or export it as a .txt file first", file)


def input_format_of(file: PathName, head: str) -> InputFormat:
    """What the file's name, or else the start of its text, shows. Other formats are refused."""
    if is_conllu(file, head):
        return "conllu"
    for kind, (suffixes, start) in _NOT_PROSE.items():
        if ending_of(file) in suffixes.split() or re.match(start, head.lstrip()):
            raise InputError(
                f"this is {kind}, not plain text or CoNLL-U: save its text as a .txt file, or read "
                'it as it is with `format="text"`',
                source_name(file),
            )
    return "text"


def is_conllu(file: PathName, head: str) -> bool:
    return ending_of(file) in _CONLLU_SUFFIXES or bool(_CONLLU_START.match(head))


def _files_below(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and ending_of(file) in _SUFFIXES
        and not any(part.startswith(_HIDDEN) for part in file.relative_to(folder).parts)
    ]
