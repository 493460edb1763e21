"""The JSON of the CoNLL-2015 and 2016 shared tasks. `Linkers` is gold, and is not read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from crfrank.discourse.corpus.readers.conllu import document_heads
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.pipes import is_explicit
from crfrank.discourse.corpus.readers.treebanks import Treebank
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.text.document import (
    ROOT,
    Document,
    Relation,
    Span,
    Unaligned,
    with_relations,
)
from crfrank.errors import InputError
from crfrank.formats.text import open_text, read_lines
from crfrank.runtime import limits
from crfrank.runtime.files import PathName

PARSES = "parses.json"
_LONGEST_GAP = 1000  # characters between two words


def is_conll2016(folder: Path) -> bool:
    return (folder / "relations.json").is_file() and (folder / PARSES).is_file()


def read_parses(file: PathName, encoding: str, gold_trees: bool = False) -> list[Document]:
    """The task's own tokens, which its scorer counts."""
    with open_text(file, encoding) as stream:
        content = stream.read()
    with _expecting("a file of parses", file):
        return [
            _document(name, parse["sentences"], file, gold_trees)
            for name, parse in orjson.loads(content).items()
        ]


def read_conll2016(folder: Path, options: CorpusOptions) -> list[Document]:
    parses, listing = folder / PARSES, folder / "relations.json"
    documents = {d.name: d for d in read_parses(parses, options.encoding, options.gold_trees)}
    relations = defaultdict(list)
    for number, line in read_lines(listing, options.encoding):
        if line.isspace():
            continue
        with _expecting("a relation", listing, number):
            entry = orjson.loads(line)
            if is_explicit(entry["Type"], listing, number):
                name = entry["DocID"]
                if name not in documents:
                    raise InputError(f"{parses.name} has no document {name!r}", listing, number)
                relations[name].append(_relation(entry, documents[name], f"{listing}:{number}"))
    return [with_relations(document, relations[name]) for name, document in documents.items()]


@contextmanager
def _expecting(what: str, file: PathName, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except orjson.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", file, line or error.lineno) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"not {what} as CoNLL-2016 has it: {cause}", file, line) from error


def _document(name: str, sentences: list[Any], file: PathName, gold_trees: bool) -> Document:
    words: list[str] = []
    spans: list[Span] = []
    pieces, tags, starts, heads, deprels = [], [], [], [], []
    treebank, end = Treebank(), 0
    for sentence in sentences:
        if not sentence["words"]:
            continue
        limits.SENTENCE_LENGTH.check(len(sentence["words"]), file)
        starts.append(len(words))
        for word, details in sentence["words"]:
            start, stop = int(details["CharacterOffsetBegin"]), int(details["CharacterOffsetEnd"])
            start = max(start, end)
            if not word.strip() or not start <= stop <= end + len(word) + _LONGEST_GAP:
                raise ValueError(f"the word {word[:40]!r} of {name} has impossible offsets")
            pieces.append(" " * (start - end) + word.ljust(stop - start)[: stop - start])
            words.append(word)
            tags.append(details["PartOfSpeech"].strip())
            spans.append((start, end := stop))
        local, labels = _dependencies(sentence)
        heads += document_heads(local, starts[-1], file)
        deprels += labels
        if gold_trees:
            _add_tree(treebank, sentence["parsetree"], words, tags, file)
    parsed = any(head != ROOT for head in heads)
    return Document(
        name,
        "".join(pieces),
        words,
        spans,
        starts,
        tags=tags if any(tags) else (),
        heads=heads if parsed else (),
        deprels=deprels if parsed else (),
        trees=treebank.trees,
    )


def _dependencies(sentence: Any) -> tuple[list[int], list[str]]:
    """Collapsed dependencies can give a word two heads. The first that makes no cycle is kept."""
    size = len(sentence["words"])
    heads, labels = [ROOT] * size, ["dep"] * size
    attached = set()
    for label, *ends in sentence.get("dependencies", ()):
        head, dependent = (int(end.rpartition("-")[2].rstrip("'")) - 1 for end in ends)
        if not (ROOT <= head < size and 0 <= dependent < size):
            raise ValueError(f"the dependency {ends} points outside its sentence")
        above = head
        while above not in (ROOT, dependent):
            above = heads[above]
        if dependent not in attached and above == ROOT:
            heads[dependent], labels[dependent] = head, label.partition("_")[0]
            attached.add(dependent)
    return heads, labels


def _add_tree(
    treebank: Treebank, brackets: str, words: list[str], tags: list[str], file: PathName
) -> None:
    """A sentence on which the parser failed, `(())`, gets a flat tree."""
    start, count = len(treebank.words), len(treebank.trees)
    treebank.add_brackets([(1, brackets)], file)
    if len(treebank.words) == start:
        leaves = " ".join(f"({tag.strip('()') or 'X'} _)" for tag in tags[start:])
        treebank.add_brackets([(1, f"(ROOT {leaves})")], file)
    if (len(treebank.words), len(treebank.trees)) != (len(words), count + 1):
        raise ValueError(f"the tree of {' '.join(words[start:])[:60]!r} has other words")


def _relation(entry: Any, document: Document, place: str) -> Relation | Unaligned:
    def tokens(part: str) -> tuple[int, ...]:
        listed = {int(t[2] if isinstance(t, list) else t) for t in entry[part]["TokenList"]}
        return tuple(sorted(listed)) if all(0 <= t < len(document) for t in listed) else ()

    senses = [entry["Sense"]] if isinstance(entry["Sense"], str) else entry["Sense"]
    senses = tuple(normalise_sense(sense) for sense in senses if sense.strip())
    if not tokens("Connective"):
        return Unaligned(place, str(entry["Connective"].get("RawText", "")), senses)
    return Relation(tokens("Connective"), senses, tokens("Arg1"), tokens("Arg2"))
