"""Which files hold text to tag, and in which format."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from crfrank.corpora.locate import CORPORA, locate
from crfrank.discourse.corpus.readers.conll2016 import PARSES
from crfrank.discourse.corpus.readers.vertical import is_vertical
from crfrank.errors import InputError
from crfrank.formats.endings import ending_of
from crfrank.formats.text import open_text, source_name
from crfrank.runtime.files import PathName

InputFormat = Literal[
    "text", "conllu", "table", "tei", "vertical", "srt", "vtt", "sbv", "conll2016"
]

_ENDINGS: dict[InputFormat, str] = {
    "conllu": ".conllu .conll",
    "table": ".csv .tsv .xlsx .parquet .json .jsonl .ndjson",
    "tei": ".tei",
    "vertical": ".vert .vrt .vertical .tt",
    "srt": ".srt",
    "vtt": ".vtt",
    "sbv": ".sbv",
}
_FORMAT_OF = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STARTS: dict[InputFormat, str] = {
    "conllu": r"(?:[^\S\r\n]*(?:#[^\r\n]*)?[\r\n])*\d[\d.-]*(?:\t[^\t\r\n]*){5}",
    "table": rf"[\[\s]*+\{{\s*{_STRING}\s*:|file,sentence,connective,",
    "tei": r"(?s:\s*<[?!].*?)?\s*<(?:\w+:)?(?:TEI|teiCorpus)\b",
    "srt": r"\s*\d+\s*[\r\n]\d+:\d\d:\d\d[,.]\d+ *-->",
    "vtt": r"WEBVTT\b",
    "sbv": r"\s*\d+:\d\d:\d\d\.\d{3},\d+:\d\d:",
}
# Text files that are not prose: their endings, and a pattern for how they start.
_NOT_PROSE = {
    "JSON without named fields": ("", rf'\[[\[\s]*+{_STRING}\s*,\s*"'),
    "a table of DISRPT's relations": (".rels", r"doc\tunit1_toks\t"),
    "markup, but not TEI": (
        ".xml .html .htm .xhtml .rs3 .rs4",
        r"(?i:<\?xml|<!doctype|<html)|\{\\rtf",
    ),
    "stand-off annotation": (".ann .pipe", r"T\d+\t\S+ \d+ \d+|(?:Explicit|Implicit|EntRel)\|"),
    "a treebank": (".mrg .ptb", r"\(\s*(?:ROOT|TOP)?\s*\([A-Z][\w-]*\s+\("),
}
_PLAIN_ENDINGS = (".txt", ".text", ".md", ".tok", "")
_OFFICE_ENDINGS = (".doc", ".docx", ".odt", ".rtf", ".pdf", ".epub", ".pages", ".xls")
_HIDDEN = (".", "~$")  # Word keeps a lock file "~$name" beside each open document
_ABOUT_THE_CORPUS = re.compile(
    r"(?i:read_?me|liesmich|licen[cs]e|lizenz|changelog)([._-].*)?"
    r"|(COPYING|CITATION|NOTICE|AUTHORS|CONTRIBUTING|MANIFEST|SOURCE|Makefile)(\.\w+)?"
)


class Inputs(NamedTuple):
    files: list[PathName]
    skipped: list[Path]  # in the folders
    metadata: PathName | None


def list_inputs(
    sources: Iterable[PathName], with_tables: bool = False, metadata: PathName | None = None
) -> Inputs:
    """The sources, with each folder or named corpus replaced by the texts anywhere below it.

    A folder's tables count only `with_tables`, or if it has no other texts. A file comes once.
    """
    files: dict[Path, PathName] = {}
    skipped: list[Path] = []
    own_metadata: list[Path] = []
    for source in sources:
        path = _existing(source)
        if (path / PARSES).is_file():  # the folder's raw texts would get other tokens
            path /= PARSES
        if source == "-" or not path.is_dir():
            files.setdefault(path.resolve(), source if source == "-" else path)
            continue
        own_metadata += filter(_is_metadata, sorted(path.iterdir()))
        below = _files_below(path)
        texts = list(filter(_is_text, below))
        if with_tables or not texts:
            tables = (f for f in below if format_by_name(f) == "table" and not _is_metadata(f))
            texts = sorted([*texts, *(f for f in tables if not _is_same(f, metadata))])
        if not texts:
            raise InputError("this folder has no texts in a format that crfrank reads", source)
        files |= {file.resolve(): file for file in texts if file.resolve() not in files}
        skipped += below
    metadata = metadata or (own_metadata[0] if len(own_metadata) == 1 else None)
    skipped = [f for f in skipped if f.resolve() not in files and not _is_same(f, metadata)]
    return Inputs(list(files.values()), list(dict.fromkeys(skipped)), metadata)


def format_by_name(file: PathName) -> InputFormat | None:
    """None where the file's start has to show it."""
    if Path(file).name.removesuffix(".gz").endswith(PARSES):  # the first task's is pdtb-parses.json
        return "conll2016"
    if ending_of(file) == ".xml":  # it names its own encoding, and Latin-1 reads any bytes
        with open_text(file, "latin-1") as stream:
            head = stream.read(20_000).replace("\0", "").lstrip("ï»¿ÿþ")
        return "tei" if re.match(_STARTS["tei"], head) else None
    return _FORMAT_OF.get(ending_of(file))


def refuse_office_file(file: PathName) -> None:
    if ending_of(file) in _OFFICE_ENDINGS:
        raise InputError("this is not plain text: save or export it as a .txt file first", file)


def format_by_start(file: PathName, head: str) -> InputFormat:
    """What the start of the file's text shows. Formats that hold no running text are refused."""
    for format, start in _STARTS.items():
        if re.match(start, head):
            return format
    for kind, (endings, start) in _NOT_PROSE.items():
        if ending_of(file) in endings.split() or re.match(start, head.lstrip()):
            if kind.startswith("markup") and is_vertical(head):
                break
            raise InputError(
                f"this is {kind}: save its text as a .txt file, or as a table with a text column; "
                '`format="text"` would take all that is in it for words',
                source_name(file),
            )
    return "vertical" if is_vertical(head) else "text"


def is_conllu(file: PathName, head: str) -> bool:
    return format_by_name(file) == "conllu" or bool(re.match(_STARTS["conllu"], head))


def _existing(source: PathName) -> Path:
    if source == "-" or Path(source).exists():
        return Path(source)
    if str(source).lower() in CORPORA:
        return locate(str(source))
    raise InputError("no such file or folder", source)


def _files_below(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part.startswith(_HIDDEN) for part in file.relative_to(folder).parts)
    ]


def _is_text(file: Path) -> bool:
    if _ABOUT_THE_CORPUS.fullmatch(file.name):
        return False
    return ending_of(file) in _PLAIN_ENDINGS or format_by_name(file) not in (None, "table")


def _is_metadata(file: Path) -> bool:
    return file.name.lower().startswith("metadata.") and format_by_name(file) == "table"


def _is_same(file: Path, other: PathName | None) -> bool:
    return other is not None and file.resolve() == Path(other).resolve()
