"""Loading an annotated corpus by its name or path, whatever its layout."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crfrank.corpora.locate import CORPORA, locate
from crfrank.discourse.corpus.contradictions import report_contradictions
from crfrank.discourse.corpus.readers import (
    brat,
    conll2016,
    conllu,
    discogem,
    disrpt,
    examples,
    gum,
    pcc,
    pdtb,
    spreadsheet,
    tueba,
)
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.raw_text import from_raw_text
from crfrank.discourse.text.document import WRITTEN, Document
from crfrank.discourse.text.languages import language_code
from crfrank.errors import InputError, Notice
from crfrank.formats.endings import ending_of
from crfrank.formats.examples import example_file
from crfrank.formats.tables.sheets import read_table
from crfrank.runtime.files import PathName, path_list

Corpora = PathName | Sequence[PathName]

_READING_KEYWORDS = ("parser", "gold_trees", "raw_text", "language", "encoding")
_LAYOUTS = (
    "PCC (connectives/, syntax/), GUM (dep/, rst/gdtb/), PDTB pipe files (gold/ or ann/, beside "
    "raw/), CoNLL-2016 (relations.json, parses.json), CoNLL-U with DISRPT's marks, "
    "brat (.ann, .txt), TüBa-D/Z ExportXML, DiscoGeM's QA files, and spreadsheets (.csv, .tsv, "
    ".xlsx)"
)


def load_corpus(source: PathName, options: CorpusOptions | None = None) -> list[Document]:
    """The documents of a folder, a file or a name such as `pcc`, `gum:dev` or `gum:train+dev`."""
    options = options or CorpusOptions()
    path, splits = resolve(source)
    documents = []
    for split in splits:
        if not (found := _read(path, split, options)):
            raise InputError(
                f"no documents in the split {split!r}" if split else "no documents", path
            )
        documents += found
    _report_unaligned(documents)
    name = str(source).partition(":")[0].lower()
    if name in (*CORPORA, WRITTEN) and not Path(source).exists():
        documents = [replace(document, source=name) for document in documents]
    corpus = Path(source).resolve().name if Path(source).exists() else Path(source).name
    documents = [replace(d, attributes={"corpus": corpus, **d.attributes}) for d in documents]
    return options.annotate(documents)


def load_corpora(
    corpora: Corpora,
    *,
    parser: str | None = None,
    gold_trees: bool = False,
    raw_text: bool = False,
    language: str | None = None,
    encoding: str = "utf-8",
    undecided: bool = False,
) -> list[Document]:
    """The documents of one corpus or several, with the senses of one taxonomy."""
    if gold_trees and (parser or raw_text):
        other = "`parser=`" if parser else "`raw_text=True`"
        raise InputError(f"`gold_trees=True` and {other} exclude each other")
    options = CorpusOptions(parser, gold_trees, language_code(language), encoding)
    options = replace(options, undecided=undecided)
    loaded = (load_corpus(source, options) for source in path_list(corpora))
    return joined([from_raw_text(corpus, options) if raw_text else corpus for corpus in loaded])


def pop_reading_keywords(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in _READING_KEYWORDS if name in options}


def joined(corpora: Sequence[Sequence[Document]]) -> list[Document]:
    """The documents of several corpora, with the senses of one taxonomy.

    If a full corpus lacks half of a spreadsheet's top-level classes, its senses are dropped and it
    trains identification only. One unknown class could be a typo, so half of them must differ.
    """
    own = _classes(d for corpus in corpora for d in corpus if not d.exhaustive)
    documents: list[Document] = []
    for corpus in corpora:
        theirs = _classes(d for d in corpus if d.exhaustive)
        if own and theirs and len(own - theirs) >= len(own) / 2:
            message = (
                f"the spreadsheet has its own taxonomy ({min(own - theirs)}, ...), so the other "
                "corpus serves for identification alone"
            )
            warnings.warn(message, Notice, stacklevel=2)
            documents += map(_without_senses, corpus)
        else:
            documents += corpus
    report_contradictions(documents)
    return documents


def _classes(documents: Iterable[Document]) -> set[str]:
    return {s.partition(".")[0] for d in documents for r in d.relations for s in r.senses}


def _without_senses(document: Document) -> Document:
    return replace(
        document,
        relations=[replace(relation, senses=()) for relation in document.relations],
        unaligned=[replace(missed, senses=()) for missed in document.unaligned],
    )


def resolve(source: PathName) -> tuple[Path, list[str]]:
    """The path that a source means, and the splits named after its colon."""
    if Path(source).exists():
        return Path(source), [""]
    if source == examples.NAME:
        return examples.examples_folder(), [""]
    name, _, splits = str(source).rpartition(":") if ":" in str(source) else (str(source), "", "")
    if name == WRITTEN:
        return example_file(WRITTEN), list(dict.fromkeys(splits.split("+")))
    if name and Path(name).exists():
        return Path(name), list(dict.fromkeys(splits.split("+")))
    if name.lower() in CORPORA:
        return locate(name), list(dict.fromkeys(splits.split("+")))
    raise InputError("no such file, folder or corpus: see `crfrank corpus list`", source)


def is_annotated_corpus(source: PathName) -> bool:
    """Whether this is a corpus in a layout of its own, rather than texts, tables or CoNLL-U."""
    if source == "-":
        return False
    path, splits = resolve(source)
    layouts = gum.is_gum, pdtb.is_pdtb, conll2016.is_conll2016, pcc.pcc_files, brat.brat_files
    return any(splits) or ending_of(path) == ".rels" or any(has(path) for has in layouts)


def corpus_files(source: PathName) -> list[Path]:
    """All files that loading may read, so that no command writes over one."""
    path, _ = resolve(source)
    if not path.is_file():
        return list(path.rglob("*"))
    partners = (".txt",) if path.suffix == ".ann" else (".rels", *conllu.SUFFIXES)
    return [path, *filter(Path.is_file, map(path.with_suffix, partners))]


def _read(path: Path, split: str, options: CorpusOptions) -> list[Document]:
    if examples.is_examples(path):
        return [] if split else examples.read_examples(path)
    if files := discogem.discogem_files(path, split):
        return discogem.read_discogem(files, options)
    if gum.is_gum(path):
        return gum.read_gum(path, split, options)
    if pdtb.is_pdtb(path):
        return pdtb.read_pdtb(path, split, options)
    folders = sorted(child for child in path.glob("[!.]*") if child.is_dir())
    if chosen := [folder for folder in folders if folder.name.lower() == split.lower()]:
        return _read(chosen[0], "", options)
    if files := pcc.pcc_files(path):
        return [] if split else pcc.read_pcc(files, options)
    if conll2016.is_conll2016(path):
        return [] if split else conll2016.read_conll2016(path, options)
    if parts := [f.name for f in folders if pdtb.is_pdtb(f) or conll2016.is_conll2016(f)]:
        raise InputError(f"name one of its parts after a colon: {', '.join(parts)}", path)
    if files := _conllu_files(path):
        return _read_marked([file for file in files if _in_split(file, split)], options)
    listed = [path] if path.is_file() else sorted(path.glob("[!.~]*"))
    if files := [file for file in listed if file.name.lower().endswith(spreadsheet.SUFFIXES)]:
        return [d for file in files if _in_split(file, split) for d in _read_sheet(file, options)]
    if files := [file for file in listed if file.name.lower().endswith(tueba.SUFFIXES)]:
        return [d for file in files if _in_split(file, split) for d in tueba.read_tueba(file)]
    if files := brat.brat_files(path):
        return brat.read_brat([file for file in files if _in_split(file, split)], options)
    raise InputError(f"not a corpus in a known layout. Those are {_LAYOUTS}", path)


def _read_sheet(file: Path, options: CorpusOptions) -> list[Document]:
    table = read_table(file, options.encoding, spreadsheet.COLUMNS + discogem.COLUMNS)
    if discogem.is_discogem(table):
        return discogem.read_discogem([file], options)
    return spreadsheet.read_spreadsheet(table, options)


def _conllu_files(path: Path) -> list[Path]:
    """DISRPT has each text twice: parsed, and as a `.tok` file of bare tokens."""
    if path.is_file() and ending_of(path) == ".rels":
        return [disrpt.tokens_beside(path)]
    files = [path] if path.is_file() else sorted(path.rglob("[!.]*"))
    for suffix in conllu.SUFFIXES:
        if found := [f for f in files if f.name.lower().removesuffix(".gz").endswith(suffix)]:
            return found
    return []


def _in_split(file: Path, split: str) -> bool:
    named = re.search(rf"(^|[._-]){re.escape(split)}[._-]", file.name, re.IGNORECASE)
    return not split or bool(named)


def _read_marked(files: Sequence[Path], options: CorpusOptions) -> list[Document]:
    documents = []
    for file in files:
        marked = conllu.read_conllu(file, options.encoding)
        documents += disrpt.with_rels(marked, file, options.encoding)
    if documents and not any(document.relations for document in documents):
        raise InputError(f"no connective is marked ({conllu.BEGIN} in the last column)", files[0])
    return documents


def _report_unaligned(documents: Sequence[Document]) -> None:
    unaligned = [item for document in documents for item in document.unaligned]
    for item in unaligned:
        if item.cause:
            warnings.warn(f"{item.place}: {item.cause}; it counts as missed", Notice, stacklevel=3)
    unaligned = [item for item in unaligned if not item.cause]
    for item in unaligned[:10]:
        message = f"{item.place}: {item.text!r} matches no tokens, and counts as missed"
        warnings.warn(message, Notice, stacklevel=3)
    if len(unaligned) > 10:
        message = f"{len(unaligned) - 10} more connectives match no tokens, and count as missed"
        warnings.warn(message, Notice, stacklevel=3)
