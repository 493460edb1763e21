"""The JSON of the CoNLL-2015 and 2016 shared tasks. `Linkers` holds answers and is not read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from crfrank.discourse.readers.brackets import Treebank
from crfrank.discourse.readers.conllu import check_dependencies
from crfrank.discourse.readers.options import CorpusOptions
from crfrank.discourse.readers.pipes import is_explicit
from crfrank.discourse.senses.spelling import normalise_sense
from crfrank.discourse.text.document import (
    ROOT,
    Document,
    Relation,
    Span,
    Unaligned,
    merge_relations,
)
from crfrank.errors import InputError
from crfrank.formats.text import open_text, read_lines
from crfrank.runtime import limits

_LONGEST_GAP = 1000  # characters between two words


def is_conll2016(folder: Path) -> bool:
    return (folder / "relations.json").is_file() and (folder / "parses.json").is_file()


def read_conll2016(folder: Path, options: CorpusOptions) -> list[Document]:
    parses, listing = folder / "parses.json", folder / "relations.json"
    with open_text(parses, options.encoding) as stream:
        content = stream.read()
    with _expecting("a file of parses", parses):
        documents = {
            name: _document(name, parse["sentences"], parses, options.gold_trees)
            for name, parse in orjson.loads(content).items()
        }
    relations, unaligned = defaultdict(list), defaultdict(list)
    for number, line in read_lines(listing, options.encoding):
        with _expecting("a relation", listing, number):
            if line.isspace() or not is_explicit(
                (entry := orjson.loads(line))["Type"], listing, number
            ):
                continue
            name = entry["DocID"]
            if name not in documents:
                raise InputError(f"{parses.name} has no document {name!r}", listing, number)
            relation = _relation(entry, documents[name])
            if relation.connective:
                relations[name].append(relation)
            else:
                text = str(entry["Connective"].get("RawText", ""))
                unaligned[name].append(Unaligned(f"{listing}:{number}", text, relation.senses))
    return [
        replace(document, relations=merge_relations(relations[name]), unaligned=unaligned[name])
        for name, document in documents.items()
    ]


@contextmanager
def _expecting(what: str, file: Path, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except orjson.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", file, line or error.lineno) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"not {what} as CoNLL-2016 has it: {cause}", file, line) from error


def _document(name: str, sentences: list[Any], file: Path, gold_trees: bool) -> Document:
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
            if (
                not word.strip()
                or not end <= stop <= end + len(word) + _LONGEST_GAP
                or stop < start
            ):
                raise ValueError(f"the word {word[:40]!r} of {name} has impossible offsets")
            pieces.append(" " * (start - end) + word.ljust(stop - start)[: stop - start])
            words.append(word)
            tags.append(details["PartOfSpeech"].strip())
            spans.append((start, end := stop))
        local, labels = _dependencies(sentence, file)
        heads += [head if head == ROOT else starts[-1] + head for head in local]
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
        tags=tags,
        heads=heads if parsed else (),
        deprels=deprels if parsed else (),
        trees=treebank.trees,
    )


def _dependencies(sentence: Any, file: Path) -> tuple[list[int], list[str]]:
    """Collapsed dependencies omit words and give others two heads: the first acyclic one counts."""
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
    check_dependencies(heads, file)
    return heads, labels


def _add_tree(
    treebank: Treebank, brackets: str, words: list[str], tags: list[str], file: Path
) -> None:
    """A sentence on which the parser failed, `(())`, gets a flat tree."""
    start, count = len(treebank.words), len(treebank.trees)
    treebank.add([(1, brackets)], file)
    if len(treebank.words) == start:
        leaves = " ".join(f"({tag.strip('()') or 'X'} _)" for tag in tags[start:])
        treebank.add([(1, f"(ROOT {leaves})")], file)
    if (len(treebank.words), len(treebank.trees)) != (len(words), count + 1):
        raise ValueError(f"the tree of {' '.join(words[start:])[:60]!r} has other words")


def _relation(entry: Any, document: Document) -> Relation:
    def tokens(part: str) -> tuple[int, ...]:
        listed = {int(t[2] if isinstance(t, list) else t) for t in entry[part]["TokenList"]}
        return tuple(sorted(listed)) if all(0 <= t < len(document) for t in listed) else ()

    senses = [entry["Sense"]] if isinstance(entry["Sense"], str) else entry["Sense"]
    senses = tuple(normalise_sense(sense) for sense in senses if sense.strip())
    return Relation(tokens("Connective"), senses, tokens("Arg1"), tokens("Arg2"))
