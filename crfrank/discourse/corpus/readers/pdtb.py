"""Folders of pipe files beside raw texts: the PDTB, TED-MDB and similar corpora."""

import re
from collections import defaultdict
from pathlib import Path

from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.pipes import (
    Standoff,
    read_pipes,
    read_raw_text,
    with_standoffs,
)
from crfrank.discourse.corpus.readers.treebanks import read_brackets
from crfrank.discourse.text.document import Document, Span
from crfrank.errors import InputError

_ANNOTATION_FOLDERS = ("gold", "ann", "pipe", "pdtb")
_TREE_SUFFIXES = (".mrg", ".ptb")
_SPELLINGS = {"``": '``|"|“', "''": "''|\"|”", "`": "`|'|‘", "...": r"\. ?\. ?\.|…"}


def is_pdtb(folder: Path) -> bool:
    return (folder / "raw").is_dir() and _annotation_folder(folder) is not None


def read_pdtb(folder: Path, split: str, options: CorpusOptions) -> list[Document]:
    """A split is a section's folder, or a range of them such as `02-21`."""
    annotation = _annotation_folder(folder) or folder
    raw = {_key(file, folder / "raw"): file for file in _files(folder / "raw")}
    # TED-MDB annotates one talk in two files, each with a copy of the text.
    names: dict[str, str] = {}
    relations: defaultdict[str, list[Standoff]] = defaultdict(list)
    for file in _files(annotation):
        if file.suffix == ".xml" or not _in_split(file.parent.name, split):
            continue
        if _key(file, annotation) not in raw:
            raise InputError(f"{folder / 'raw'} has no text of this name", file)
        source = raw[_key(file, annotation)]
        text = read_raw_text(source, _encoding(source, options))
        names.setdefault(text, file.stem)
        relations[text] += read_pipes(file, _encoding(file, options))
    if options.gold_trees:
        trees = {file.stem: file for file in _files(folder) if file.suffix in _TREE_SUFFIXES}
        documents = [_from_trees(name, text, trees, options) for text, name in names.items()]
    else:
        documents = options.from_texts(list(names.values()), list(names))
    return [with_standoffs(document, relations[document.text]) for document in documents]


def _annotation_folder(folder: Path) -> Path | None:
    return next((folder / name for name in _ANNOTATION_FOLDERS if (folder / name).is_dir()), None)


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file())


def _key(file: Path, root: Path) -> Path:
    return file.relative_to(root).with_suffix("")


def _in_split(section: str, split: str) -> bool:
    if (bounds := re.fullmatch(r"(\d+)-(\d+)", split)) and section.isdecimal():
        return int(bounds[1]) <= int(section) <= int(bounds[2])
    return split in ("", section)


def _encoding(file: Path, options: CorpusOptions) -> str:
    """The licensed PDTB is Latin-1, unless its owner has converted it."""
    if options.encoding == "utf-8" and file.name.lower().startswith("wsj_"):
        try:
            file.read_bytes().decode()
        except UnicodeDecodeError:
            return "latin-1"
    return options.encoding


def _from_trees(name: str, text: str, trees: dict[str, Path], options: CorpusOptions) -> Document:
    if name not in trees:
        raise InputError(f"{name} has no file of bracketed trees ({name}.mrg or {name}.ptb)")
    treebank = read_brackets(trees[name], _encoding(trees[name], options))
    return Document(
        name,
        text,
        treebank.words,
        _locate(treebank.words, text, trees[name]),
        treebank.sentence_starts,
        tags=treebank.tags,
        trees=treebank.trees,
    )


def _locate(words: list[str], text: str, source: Path) -> list[Span]:
    """The words' spans in the text. A word that is not there, like a second stop, has length 0."""
    spans, position = [], 0
    for word in words:
        spelling = _SPELLINGS.get(word) or re.escape(word.replace("\\", ""))
        # A word may follow a header or skipped text; punctuation must come next.
        gap = r"[\s\S]{0,80}?" if any(map(str.isalnum, word)) else r"\s*"
        match = re.compile(f"{gap}({spelling})").match(text, position)
        spans.append(match.span(1) if match else (position, position))
        position = spans[-1][1]
    if sum(start == end for start, end in spans) > max(2, 0.1 * len(spans)):
        raise InputError("these trees do not match the raw text of the same name", source)
    return spans
