"""GUM: CoNLL-U and bracketed trees, with the relations of its PDTB-style layer, GDTB."""

import re
from dataclasses import replace
from pathlib import Path

from crfrank.discourse.corpus.readers.conllu import read_sentences, sections_of
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.pipes import read_pipes, with_standoffs
from crfrank.discourse.corpus.readers.treebanks import read_brackets
from crfrank.discourse.text.document import Document, join_words
from crfrank.errors import InputError
from crfrank.formats.text import read_lines

_RELATIONS = "rst/gdtb/pdtb/gold"


def is_gum(folder: Path) -> bool:
    return (folder / _RELATIONS).is_dir() and (folder / "dep").is_dir()


def read_gum(folder: Path, split: str, options: CorpusOptions) -> list[Document]:
    files = sorted(folder.glob(f"{_RELATIONS}/*/[!.]*"))
    if split:
        wanted = _documents_of(folder / "splits.md", split)
        files = [file for file in files if file.name in wanted]
    documents = (_read_document(folder, file, options) for file in files)
    return [document for document in documents if document is not None]


def _documents_of(listing: Path, split: str) -> set[str]:
    splits: dict[str, set[str]] = {}
    members: set[str] = set()
    for _, line in read_lines(listing):
        if heading := re.match(r"##\s+(\S+)", line):
            members = splits.setdefault(heading[1].lower(), set())
        elif item := re.match(r"\s*[*-]\s+(\S+)", line):
            members.add(item[1])
    if split.lower() not in splits:
        raise InputError(f"the splits are {', '.join(splits)}, not {split!r}", listing)
    return splits[split.lower()]


def _read_document(folder: Path, relations: Path, options: CorpusOptions) -> Document | None:
    """None for a text that is published masked with underscores, as those from Reddit are."""
    source = folder / "dep" / f"{relations.name}.conllu"
    sections = list(sections_of(read_sentences(source, options.encoding), source))
    if len(sections) != 1:
        raise InputError(f"one document is expected here, not {len(sections)}", source)
    document = replace(sections[0].document, name=relations.name)
    if not document.text.strip("_ "):
        return None
    if options.gold_trees:
        trees = folder / "const" / f"{relations.name}.ptb"
        treebank = read_brackets(trees, options.encoding)
        same_starts = treebank.sentence_starts == list(document.sentence_starts)
        if not same_starts or len(treebank.words) != len(document):
            raise InputError(f"its sentences differ in length from those of {source}", trees)
        document = replace(document, trees=treebank.trees)
    text, spans = join_words(document.words)  # the text that GDTB's offsets refer to
    layout = replace(document, text=text, spans=spans)
    return with_standoffs(document, read_pipes(relations, options.encoding), layout)
