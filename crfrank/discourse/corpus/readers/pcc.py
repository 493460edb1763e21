"""The Potsdam Commentary Corpus: connective XML, with TIGER trees and ParZu's lemmas."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.pipes import is_explicit
from crfrank.discourse.corpus.readers.treebanks import read_tiger
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.text.document import (
    Document,
    Relation,
    Tokens,
    Unaligned,
    fold,
    join_words,
    with_relations,
)
from crfrank.discourse.text.heads import tag_morphology
from crfrank.discourse.text.languages import language_data, language_of_tags
from crfrank.errors import InputError
from crfrank.formats.text import read_lines
from crfrank.runtime.strings import composed
from crfrank.runtime.xml import Element, stream_elements


def pcc_files(path: Path) -> list[Path]:
    """The connective files in the corpus's folder, or such files copied elsewhere."""
    if files := sorted(path.glob("connectives/[!.]*.xml")):
        return files
    listed = [path] if path.is_file() else sorted(path.glob("[!.]*"))
    return [file for file in listed if file.suffix == ".xml" and _has_discourse_root(file)]


def _has_discourse_root(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return b"<discourse>" in stream.read(2000)
    return False


def read_pcc(files: Sequence[Path], options: CorpusOptions) -> list[Document]:
    folder = files[0].absolute().parent.parent
    documents = [_read_document(file, folder / "syntax" / file.name) for file in files]
    if options.gold_trees:  # the trees come almost without lemmas and morphology
        parses = _read_parzu(folder / "ParZuParses", options.encoding)
        documents = [_with_lemmas(document, parses[document.name]) for document in documents]
    return documents


def _read_document(file: Path, syntax: Path) -> Document:
    words: list[str] = []
    positions: dict[str, int] = {}
    found = []
    for element in stream_elements(file, "token", "relation"):
        if element.tag == "token":
            positions[element.get("id")] = len(words)
            words.append(composed(element.text or "").strip())
            if not words[-1]:
                raise InputError("this token is empty", file, element.sourceline)
        elif is_explicit(element.get("type", ""), file, element.sourceline):
            found.append(_relation(element, positions, words, file))
    text, spans = join_words(words)
    starts = [token for token in range(len(words)) if not token or words[token - 1] in ".!?"]
    document = with_relations(Document(file.stem, text, words, spans, starts), found)
    if not syntax.exists():
        return document
    treebank = read_tiger(syntax)
    if [composed(word).strip() for word in treebank.words] != words:
        raise InputError(f"its words differ from those of {file}", syntax)
    return replace(
        document,
        sentence_starts=treebank.sentence_starts,
        tags=treebank.tags,
        trees=treebank.trees,
        language=language_of_tags(treebank.tags),
    )


def _relation(
    element: Element, positions: dict[str, int], words: list[str], file: Path
) -> Relation | Unaligned:
    def tokens(tag: str) -> Tokens:
        ids = (item.get("id") for item in element.iter(tag))
        return tuple(sorted({positions[name] for name in ids if name in positions}))

    sense = element.get("pdtb3_sense", "").strip()
    senses = (normalise_sense(sense),) if sense else ()
    items = list(element.iter("connective_token"))
    if items and all(_id_matches_word(item, positions, words) for item in items):
        return Relation(
            tokens("connective_token"), senses, tokens("ext_arg_token"), tokens("int_arg_token")
        )
    text = " ".join(item.get("token", "") for item in items)
    return Unaligned(f"{file}:{element.sourceline}", text, senses)


def _id_matches_word(item: Element, positions: dict[str, int], words: list[str]) -> bool:
    if item.get("id") not in positions:
        return False
    word = words[positions[item.get("id")]]
    return fold(item.get("token", word).strip()) == fold(word)


def _read_parzu(folder: Path, encoding: str) -> defaultdict[str, list[list[str]]]:
    parses: defaultdict[str, list[list[str]]] = defaultdict(list)
    name = ""
    for file in sorted(folder.glob("[!.]*")):
        for _, line in read_lines(file, encoding):
            if line.startswith("#begin document"):
                name = line.split()[-1]
            elif len(row := composed(line).split("\t")) > 5:
                parses[name].append(row)
    return parses


def _with_lemmas(document: Document, rows: list[list[str]]) -> Document:
    """ParZu drops and adds a few tokens, so its words are matched by a sequence diff."""
    if not rows or not document.tags:
        return document
    table = language_data(document.language, "syntax").get("morphology", {})
    features = {theirs: f"{name}={ours}" for name in table for theirs, ours in table[name].items()}
    lemmas, morphs = list(document.words), tag_morphology(document)
    matcher = SequenceMatcher(None, document.words, [row[1] for row in rows], autojunk=False)
    for start, other, size in matcher.get_matching_blocks():
        for token, row in enumerate(rows[other : other + size], start):
            lemmas[token] = row[2]
            values = [morphs[token], *map(features.get, row[5].split("|"))]
            morphs[token] = "|".join(sorted(filter(None, values)))
    return replace(document, lemmas=lemmas, morphs=morphs)
