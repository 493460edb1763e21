"""CoNLL-U, with or without DISRPT's connective marks.

From MISC and the comments, only spacing, `newdoc`, `newpar`, `meta::` and those marks are read:
corpora keep other gold annotation there, which must not reach a feature.
"""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from crfrank.discourse.text.document import ROOT, Document, Relation, Span, short_attributes
from crfrank.discourse.text.tokenising import tidy_words
from crfrank.errors import InputError, Notice
from crfrank.formats.text import Line, read_lines, source_name
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed

SUFFIXES = (".conllu", ".conll", ".tok")
BEGIN, INSIDE, OUTSIDE = "Conn=B-conn", "Conn=I-conn", "Conn=O"
SENSES, PROBABILITY, RANKED = "ConnSenses", "ConnProb", "ConnRanked"
CONTINUES = "ConnContinues"  # on a later part of a connective: the distance to its first word
MADE_BY = "ConnBy"  # on the first connective of each piece: the tagger's provenance
ATTRIBUTE = "# meta::"  # as in GUM: "# meta::genre = news"

_ATTRIBUTE = re.compile(r"#\s*(?:meta::|newdoc\s+(?!id\b))([^=]+)=(.*)")
_NEWDOC = re.compile(r"#{1,2}\s*newdoc\b(?:\s*id)?\s*=?(.*)")
_NEWPAR = re.compile(r"#\s*newpar\b")
_MARK = re.compile(r"(?:^|\|)\s*(?:Conn|Seg)=([BIO])(?:-conn)?\s*(?=\||$)", re.IGNORECASE)
_DISTANCE = re.compile(rf"{CONTINUES}=(\d{{1,9}})")
_RANGE, _EMPTY_NODE = re.compile(r"(\d{1,9})-(\d{1,9})"), re.compile(r"\d+\.\d+")
_COLUMNS = {"lemmas": 2, "upos": 3, "tags": 4, "morphs": 5, "deprels": 7}
_UNNAMED_DOCUMENT_TOKENS = 1000
_UNSEGMENTED_TOKENS = 150  # a "sentence" this long is a whole text, as in DISRPT's .tok files


class HeadCycle(InputError):
    """A word that depends on itself, directly or through others."""


@dataclass
class ConlluSentence:
    lines: list[Line] = field(default_factory=list)  # with its comments and the blank lines after
    rows: list[list[str]] = field(default_factory=list)  # the columns of its words
    numbers: list[int] = field(default_factory=list)  # the line of each word
    # Multiword tokens, by the position of their first word: the number of words, and the row.
    multiword: dict[int, tuple[int, list[str]]] = field(default_factory=dict)
    spaces: dict[int, str] = field(default_factory=dict)  # extra white space before a word
    newdoc: str | None = None  # the name of the document that starts here, perhaps empty
    newpar: bool = False  # whether a paragraph starts here
    attributes: dict[str, str] = field(default_factory=dict)  # of the document that starts here
    is_last: bool = False  # of its file
    has_broken_heads: bool = False  # known once it is part of a document


@dataclass(frozen=True)
class Section:
    """A document or a part of one, with the sentences it was read from."""

    document: Document
    sentences: Sequence[ConlluSentence]
    offset: int  # of its text within that of the whole document


def read_conllu(path: PathName, encoding: str = "utf-8") -> list[Document]:
    """The documents with their marked connectives.

    A file that names no documents is cut into runs of sentences, to allow cross-validation.
    """
    sentences = list(read_sentences(path, encoding))
    named = any(sentence.newdoc is not None for sentence in sentences)
    sections = sections_of(sentences, path, None if named else _UNNAMED_DOCUMENT_TOKENS)
    gapless = not any(CONTINUES in row[9] for sentence in sentences for row in sentence.rows)
    return [
        replace(
            section.document,
            name=section.document.name if named else f"{section.document.name}-{number}",
            relations=marked_relations(section.sentences, path),
            gapless=gapless,
        )
        for number, section in enumerate(sections, 1)
        if section.document.words
    ]


def read_sentences(source: PathName, encoding: str = "utf-8") -> Iterator[ConlluSentence]:
    return sentences_in(read_lines(source, encoding), source_name(source))


def sentences_in(lines: Iterable[Line], name: str) -> Iterator[ConlluSentence]:
    sentence, ended = ConlluSentence(), False
    for line in lines:
        number, text = line
        if text.isspace():
            ended = bool(sentence.rows)
        else:
            if ended or (sentence.rows and text.startswith(("# newdoc", "1\t"))):
                yield _without_spaces(sentence)
                sentence, ended = ConlluSentence(), False
            row = text.rstrip().split("\t")
            if len(row) == 10 and row[0] == str(len(sentence.rows) + 1) and row[1]:
                sentence.rows.append(row)
                sentence.numbers.append(number)
            else:
                _add_other_line(sentence, line, name)
        sentence.lines.append(line)
    if sentence.lines:
        sentence.is_last = True
        yield _without_spaces(sentence)


def _without_spaces(sentence: ConlluSentence) -> ConlluSentence:
    """spaCy makes a token of extra white space. It stays in the text, but is no word."""
    rows = sentence.rows
    kept = [place for place, row in enumerate(rows) if not row[1].isspace()]
    if len(kept) == len(rows):
        return sentence
    ids = {rows[place][0]: str(new) for new, place in enumerate(kept, 1)}
    spaces: dict[int, str] = {}
    for place, row in enumerate(rows):
        if row[1].isspace():
            ids[row[0]] = ids.get(row[6], "0")  # its dependents go to its head
            word = bisect_left(kept, place)
            spaces[word] = spaces.get(word, "") + row[1] + " " * ("SpaceAfter=No" not in row[9])
    words = [rows[place] for place in kept]
    return replace(
        sentence,
        rows=[[ids[row[0]], *row[1:6], ids.get(row[6], row[6]), *row[7:]] for row in words],
        numbers=[sentence.numbers[place] for place in kept],
        multiword={bisect_left(kept, place): own for place, own in sentence.multiword.items()},
        spaces=spaces,
    )


def _add_other_line(sentence: ConlluSentence, line: Line, source: str) -> None:
    number, text = line[0], line[1].strip()
    row = text.split("\t")
    if text.startswith(("#", "\ufeff#")):
        if comment := _ATTRIBUTE.match(text):
            sentence.attributes[unquote(comment[1])] = comment[2]
        elif comment := _NEWDOC.match(text.lstrip("\ufeff")):
            sentence.newdoc = comment[1].strip()
        sentence.newpar |= bool(_NEWPAR.match(text))
    elif len(row) != 10:
        raise InputError(f"CoNLL-U has 10 columns between tabs, not {len(row)}", source, number)
    elif not row[1]:
        raise InputError("this word has no form", source, number)
    elif multiword := _RANGE.fullmatch(row[0]):
        sentence.multiword[int(multiword[1]) - 1] = (int(multiword[2]) - int(multiword[1]) + 1, row)
    elif not _EMPTY_NODE.fullmatch(row[0]):
        expected = len(sentence.rows) + 1
        raise InputError(f"the word ID must be {expected}, not {row[0][:20]!r}", source, number)


def sections_of(
    sentences: Iterable[ConlluSentence], source: PathName, most_tokens: int | None = None
) -> Iterator[Section]:
    """The documents, each cut at the first sentence end past `most_tokens`."""
    broken: list[int] = []
    for section in _sections(sentences, source, most_tokens):
        broken += [s.numbers[0] for s in section.sentences if s.has_broken_heads]
        yield section
    if broken:
        message = (
            f"{source_name(source)}:{broken[0]}: the heads of this sentence form no tree, so it is "
            f"read without one (sentences like this: {len(broken):,})"
        )
        warnings.warn(message, Notice, stacklevel=2)


def _sections(
    sentences: Iterable[ConlluSentence], source: PathName, most_tokens: int | None
) -> Iterator[Section]:
    file = "stdin" if source == "-" else Path(source).name.removesuffix(".gz").rsplit(".", 1)[0]
    name, count, offset, size = file, 0, 0, 0
    gathered: list[ConlluSentence] = []
    attributes: dict[str, str] = {}
    for sentence in sentences:
        is_full = most_tokens and size >= most_tokens and not _continues_connective(sentence)
        if gathered and (sentence.newdoc is not None or is_full):
            document = _document(name, gathered, attributes, source_name(source))
            yield Section(document, gathered, offset)
            gathered, size, offset = [], 0, offset + len(document.text) + 1
        if sentence.newdoc is not None:
            count, offset, attributes = count + 1, 0, {}
            name = sentence.newdoc or f"{file}-{count}"
        if not gathered and not offset:
            attributes = short_attributes(sentence.attributes)
        gathered.append(sentence)
        size += len(sentence.rows)
    if gathered:
        yield Section(_document(name, gathered, attributes, source_name(source)), gathered, offset)


def _continues_connective(sentence: ConlluSentence) -> bool:
    """Whether it has a later part of a connective that began in an earlier sentence."""
    distances = (_DISTANCE.search(row[9]) for row in sentence.rows)
    return any(back and int(back[1]) > token for token, back in enumerate(distances))


def _document(
    name: str, sentences: list[ConlluSentence], attributes: dict[str, str], source: str
) -> Document:
    rows: list[list[str]] = []
    starts: list[int] = []
    heads: list[int] = []
    paragraphs = set()
    parsed = any(row[6] != "_" for sentence in sentences for row in sentence.rows)
    for sentence in sentences:
        if sentence.rows:
            starts += (len(rows) + start for start in _starts_within(sentence, parsed, source))
            if parsed:
                heads += _heads(sentence, len(rows), source)
            if sentence.newpar:
                paragraphs.add(len(rows))
            if sentence.has_broken_heads:
                rows += ([*row[:6], "_", "_", *row[8:]] for row in sentence.rows)
            else:
                rows += sentence.rows
    text, spans = _text(sentences)
    columns = list(zip(*rows, strict=True)) or [()] * 10
    annotation = {kind: _annotation(columns[column]) for kind, column in _COLUMNS.items()}
    annotation["deprels"] = (annotation["deprels"] or [""] * len(rows)) if parsed else []
    words = tidy_words(columns[1])
    layers: dict[str, Any] = {**annotation, "heads": heads, "attributes": attributes}
    return Document(
        name, text, words, spans, starts, **layers, paragraph_starts=frozenset(paragraphs)
    )


def _starts_within(sentence: ConlluSentence, parsed: bool, source: str) -> list[int]:
    """Where sentences start in this one, which may be a whole text."""
    starts, size = [0], len(sentence.rows)
    if not parsed and size > _UNSEGMENTED_TOKENS:
        ends = enumerate(sentence.rows[:-1], 1)
        starts += [start for start, row in ends if row[1] in (".", "!", "?", "。")]
    for start, stop in pairwise([*starts, size]):
        limits.SENTENCE_LENGTH.check(stop - start, source, sentence.numbers[start])
    return starts


def _annotation(column: Sequence[str]) -> list[str]:
    values = ["" if value == "_" else value for value in composed("\t".join(column)).split("\t")]
    return values if any(values) else []


def _heads(sentence: ConlluSentence, start: int, source: str) -> list[int]:
    """If a head lies outside the sentence or in a cycle, every word is a root."""
    heads, size = [], len(sentence.rows)
    for row, number in zip(sentence.rows, sentence.numbers, strict=True):
        head = row[6]
        if head == "_":
            heads.append(ROOT)
        elif head.isdecimal() and len(head) < 10:
            heads.append(int(head) - 1)
        else:
            raise InputError(f"the head {head[:20]!r} is no word of this sentence", source, number)
    if max(heads) < size:
        with suppress(HeadCycle):
            return document_heads(heads, start, source, sentence.numbers[0])
    sentence.has_broken_heads = True
    return [ROOT] * size


def document_heads(
    heads: Sequence[int], start: int, source: PathName, line: int | None = None
) -> list[int]:
    """A sentence's heads as positions in its document. Cycles and too deep trees are refused."""
    depths = [0] * len(heads) + [1]  # the last is ROOT's; 0 is not yet known
    for token in range(len(heads)):
        path = []
        while not depths[token]:
            depths[token] = -1
            path.append(token)
            token = heads[token]
        depth = depths[token]
        if depth < 0:
            raise HeadCycle("the heads of this sentence form a cycle", source, line)
        for token in reversed(path):
            depth += 1
            depths[token] = depth
    limits.TREE_DEPTH.check(max(depths) - 1, source, line)
    return [head if head == ROOT else start + head for head in heads]


def _text(sentences: list[ConlluSentence]) -> tuple[str, list[Span]]:
    """The sentences as their `# text` comments should have them, with a space between two."""
    pieces: list[str] = []
    spans: list[Span] = []
    position = 0
    for sentence in sentences:
        rows, word = sentence.rows, 0
        while word < len(rows):
            row = rows[word]
            if word in sentence.spaces:
                pieces.append(sentence.spaces[word])
                position += len(pieces[-1])
            if word in sentence.multiword:
                count, row = sentence.multiword[word]
                parts = [part[1] for part in rows[word : word + max(count, 1)]]
                spans += _multiword_spans(row[1], parts, position)
                word += len(parts)
            else:
                spans.append((position, position + len(row[1])))
                word += 1
            piece = row[1] if "SpaceAfter=No" in row[9] and word < len(rows) else row[1] + " "
            pieces.append(piece)
            position += len(piece)
    return "".join(pieces)[:-1], spans


def _multiword_spans(form: str, parts: list[str], start: int) -> list[Span]:
    """The words of "don't" have their own characters; those of "im" (in dem) share them."""
    if "".join(parts) != form:
        return [(start, start + len(form))] * len(parts)
    return [(start, start := start + len(part)) for part in parts]


def marked_relations(sentences: Sequence[ConlluSentence], source: PathName) -> list[Relation]:
    words = (pair for s in sentences for pair in zip(s.rows, s.numbers, strict=True))
    connectives: dict[int, list[int]] = {}
    senses: dict[int, tuple[str, ...]] = {}
    current: list[int] | None = None
    for token, (row, number) in enumerate(words):
        mark = _MARK.search(row[9])
        if not mark or mark[1].upper() == "O":
            current = None
            continue
        if mark[1].upper() == "B" or current is None:
            items = dict(item.partition("=")[::2] for item in row[9].split("|"))
            if CONTINUES in items:
                back = items[CONTINUES]
                current = connectives.get(token - int(back[:9])) if back.isdecimal() else None
                if current is None:
                    raise InputError(f"{CONTINUES} points to no connective", source, number)
            else:
                current = connectives[token] = []
                senses[token] = tuple(unquote(s) for s in items.get(SENSES, "").split(";") if s)
        current.append(token)
    return [Relation(tuple(tokens), senses[first]) for first, tokens in connectives.items()]
