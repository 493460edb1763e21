"""The occurrences of forms in a text, found by rules so that they depend on no parser."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.mentions import occurrence_of
from crfrank.discourse.corpus.readers.spreadsheet import sentences_around
from crfrank.discourse.study.forms import Forms, spelling_key, with_joiners_as_punctuation
from crfrank.discourse.text.document import BLANK_LINE, GAP, Document, Relation, Span, Tokens
from crfrank.discourse.text.tokenising import count_words, tokenise
from crfrank.formats.tables.concordance import one_line

_WINDOW = 60  # characters on each side of the connective
# A number, an initial, a Roman numeral, a word without vowels, or a common abbreviation.
_ABBREVIATION = re.compile(
    r"\d{1,3}|\w|[IVXLC]+|(?i:[b-df-hj-np-tv-xz]+|prof|ca|etc|usw|evtl|inkl|sog|abb|fig|al)"
)
# Where the rules are sure to start a sentence. Between two such places, there is at least one.
_SURE_START = re.compile(
    rf"""[aeiouäöü][a-zäöüß]{{3}}(?<=[a-zäöüß]{{5}})[.!?][\"'»«”“’)\]]*\s+(?=[A-ZÄÖÜ»„“"])"""
    rf"|{BLANK_LINE.pattern}"
)


class Use(NamedTuple):
    """One occurrence, which may or may not be a connective."""

    id: str  # the file, the document if the file has several, and the offsets
    file: str
    document: str
    attributes: Mapping[str, str]  # of the document
    form: str  # the one that was sought
    spans: Sequence[Span]  # of its parts, in characters of the document, as `tag` counts them
    context: Span  # its sentence with the one before, likewise
    word: int  # its place in the document, whatever the format and the tokens
    previous: str
    sentence: str
    parts: Sequence[Span]  # of the connective, in `sentence`
    occurrence: str
    # Only with a model, or in a corpus that marks connectives:
    relation: Relation | None = None  # its senses, on the assumption that it is a connective
    is_tagged: bool = False  # whether it is taken for one

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    @property
    def connective(self) -> str:
        return GAP.join(self.sentence[start:end] for start, end in self.parts)

    @property
    def left(self) -> str:
        text = f"{self.previous} {self.sentence[: self.parts[0][0]]}".strip()
        return text if len(text) <= _WINDOW else text[-_WINDOW:].split(" ", 1)[-1]

    @property
    def right(self) -> str:
        text = self.sentence[self.parts[0][1] :].strip()
        return text if len(text) <= _WINDOW else text[:_WINDOW].rsplit(" ", 1)[0]


class Population:
    """Counts uses as they go by, and tells one sequence of them from any other."""

    def __init__(self) -> None:
        self.size, self._hash = 0, blake2b(digest_size=4)

    def add(self, use: Use) -> int:
        """The use's number, counted from 1."""
        self._hash.update(f"{use.word} {spelling_key(use.form)!a} ".encode())
        self.size += 1
        return self.size

    @property
    def fingerprint(self) -> str:
        return self._hash.hexdigest()


class UseFinder:
    """Takes the pieces of the texts in order, since a use's context may lie in the last one."""

    def __init__(self) -> None:
        self._last: Piece | None = None
        self._words = 0  # of the document, before the piece

    def of_forms(self, piece: Piece, forms: Forms) -> list[Use]:
        """Only the stretches that may have a form are tokenised."""
        found = (
            (document, *match)
            for stretch in _stretches(piece.document, forms)
            for document in [_tokenised(piece.document, stretch)]
            for match in forms.find(document)
        )
        return self._uses(piece, found)

    def at(self, piece: Piece, connectives: Iterable[tuple[Sequence[Span], str]]) -> list[Use]:
        """The uses of these forms at these offsets of the document."""
        document = _tokenised(piece.document, (0, len(piece.document.text)))
        found = (
            (
                document,
                document.tokens_in((a - piece.offset, b - piece.offset) for a, b in spans),
                form,
            )
            for spans, form in connectives
        )
        return self._uses(piece, found)

    def _uses(self, piece: Piece, found: Iterable[tuple[Document, Tokens, str]]) -> list[Use]:
        if not piece.offset:
            self._last, self._words = None, 0
        uses, text = [], piece.document.text
        words, counted = self._words, 0
        for document, tokens, form in found:
            start = document.spans[tokens[0]][0]
            while start > counted and not text[start - 1].isspace():
                start -= 1
            words, counted = words + count_words(text[counted:start]), start
            uses.append(self._use(piece, document, tokens, form, words))
        self._last, self._words = piece, words + count_words(text[counted:])
        return uses

    def _use(self, piece: Piece, document: Document, tokens: Tokens, form: str, word: int) -> Use:
        own = sentences_around(document, tokens)
        first = document.spans[own.start][0]
        spans = document.character_spans(tokens)

        def in_sentence(start: int, end: int) -> Span:
            stop = len(one_line(document.text[first:end]))
            return stop - len(one_line(document.text[start:end])), stop

        before = sentences_around(document, (max(own.start - 1, 0),)).start
        previous = document.quote(tuple(range(before, own.start))) or self._last_sentence()
        context = document.spans[before][0], document.spans[own.stop - 1][1]
        *in_document, context = ((piece.offset + a, piece.offset + b) for a, b in (*spans, context))
        place = dict.fromkeys([piece.file, document.name])
        return Use(
            ":".join([*place, f"{in_document[0][0]}-{in_document[-1][1]}"]),
            piece.file,
            document.name,
            piece.document.attributes,
            form,
            in_document,
            context,
            word,
            one_line(previous),
            one_line(document.quote(tuple(own))),
            [in_sentence(*span) for span in spans],
            occurrence_of(document, tokens, own),
        )

    def _last_sentence(self) -> str:
        if self._last is None:
            return ""
        edges = _edges(self._last.document)
        document = _tokenised(self._last.document, (edges[-3:][0], edges[-1]))
        return document.quote(tuple(document.sentences[-1])) if document.words else ""


def merged(spans: Iterable[Span]) -> Iterator[Span]:
    """The spans in order, with those that overlap or touch as one."""
    start = end = -1
    for first, last in sorted(spans):
        if first > end:
            yield from [(start, end)] * (end >= 0)
            start = first
        end = max(end, last)
    yield from [(start, end)] * (end >= 0)


def _edges(given: Document) -> list[int]:
    """Offsets at which a sentence starts, from the start of the text to its end."""
    if given.words:
        starts = (given.spans[token][0] for token in given.sentence_starts)
    else:
        starts = (match.end() for match in _SURE_START.finditer(given.text))
    return sorted({0, *starts, len(given.text)})


def _stretches(given: Document, forms: Forms) -> Iterator[Span]:
    """With the sentence before, and the one after, in which a connective may have its last part."""
    edges = _edges(given)
    return merged(
        (edges[max(at - 1, 0)], edges[min(at + 2, len(edges) - 1)])
        for at, (start, end) in enumerate(pairwise(edges))
        if forms.may_start_in(given.text[start:end])
    )


def _tokenised(given: Document, stretch: Span) -> Document:
    """The tokens of a stretch, with their offsets in the whole text."""
    start, end = stretch
    part = tokenise(given.name, with_joiners_as_punctuation(given.text[start:end]))
    document = replace(part, text=given.text, spans=[(a + start, b + start) for a, b in part.spans])
    if given.words:
        first, last = (
            bisect_left(given.sentence_starts, edge, key=lambda token: given.spans[token][0])
            for edge in stretch
        )
        offsets = (given.spans[token][0] for token in given.sentence_starts[first:last])
        starts = {0, *document.tokens_in((offset, offset + 1) for offset in offsets)}
        return replace(document, sentence_starts=sorted(starts) if document.words else [])
    sure = [
        token
        for sentence, token in enumerate(document.sentence_starts)
        if document.opens_paragraph(sentence) or not _follows_abbreviation(document.words, token)
    ]
    return replace(document, sentence_starts=sure)


def _follows_abbreviation(words: Sequence[str], token: int) -> bool:
    """Errs towards yes: that only joins two sentences, whereas a wrong no splits a clause."""
    return token > 1 and words[token - 1] == "." and bool(_ABBREVIATION.fullmatch(words[token - 2]))
