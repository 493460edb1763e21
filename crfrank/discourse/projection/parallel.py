"""The two sides of a parallel corpus: CoNLL-U, or text with a sentence on each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from crfrank.discourse.corpus.inputs import is_conllu
from crfrank.discourse.corpus.pieces import PIECE_TOKENS
from crfrank.discourse.corpus.readers.conllu import sections_of, sentences_in
from crfrank.discourse.text.document import Document, Span
from crfrank.discourse.text.languages import language_of_words
from crfrank.discourse.text.tokenising import token_pattern
from crfrank.errors import InputError
from crfrank.formats.text import read_lines, source_name
from crfrank.runtime import limits
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import composed

_LINES_PER_DOCUMENT = 200
_HEAD_LINES = 50
_BETWEEN_SPACES = re.compile(r"\S+")


class ParallelSentence(NamedTuple):
    document: Document  # with the sentences around it
    tokens: range  # empty for a blank line

    @property
    def words(self) -> Sequence[str]:
        return self.document.words[self.tokens.start : self.tokens.stop]


@dataclass(frozen=True)
class ParallelCorpus:
    source: Sequence[ParallelSentence]
    target: Sequence[ParallelSentence]

    @classmethod
    def read(
        cls, source: PathName, target: PathName, encoding: str = "utf-8", *, tokenised: bool = False
    ) -> "ParallelCorpus":
        """Text that is `tokenised` is cut at spaces alone, as word aligners cut it."""
        pattern = _BETWEEN_SPACES if tokenised else token_pattern()
        corpus = cls(*(_read_side(file, encoding, pattern) for file in (source, target)))
        if len(corpus.source) != len(corpus.target):
            raise InputError(
                f"this has {len(corpus.target):,} sentences, but {source_name(source)} has "
                f"{len(corpus.source):,}: each must have its translation in the same place",
                source_name(target),
            )
        return corpus

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[tuple[ParallelSentence, ParallelSentence]]:
        return zip(self.source, self.target, strict=True)

    @property
    def target_language(self) -> str | None:
        return language_of_words([word for s in self.target[:2000] for word in s.words])

    def no_longer_than(self, tokens: int) -> list[int]:
        """The positions of the pairs whose sides both have words, and at most this many."""
        positions = [
            n for n, pair in enumerate(self) if all(0 < len(s.tokens) <= tokens for s in pair)
        ]
        if not positions:
            raise InputError(f"no pair of sentences has at most {tokens} tokens on each side")
        return positions

    def only(self, positions: Sequence[int]) -> "ParallelCorpus":
        return ParallelCorpus(
            [self.source[n] for n in positions], [self.target[n] for n in positions]
        )


def _read_side(file: PathName, encoding: str, pattern: re.Pattern[str]) -> list[ParallelSentence]:
    name, lines = source_name(file), list(read_lines(file, encoding))
    if is_conllu(file, "".join(text for _, text in lines[:_HEAD_LINES])):
        sections = sections_of(sentences_in(lines, name), file, PIECE_TOKENS)
        sentences = [
            ParallelSentence(s.document, own) for s in sections for own in s.document.sentences
        ]
    else:
        texts = [composed(text).strip() for _, text in lines]
        starts = range(0, len(texts), _LINES_PER_DOCUMENT)
        blocks = (texts[start : start + _LINES_PER_DOCUMENT] for start in starts)
        sentences = [s for block in blocks for s in _from_lines(name, block, pattern)]
        for (number, _), sentence in zip(lines, sentences, strict=True):
            limits.SENTENCE_LENGTH.check(len(sentence.tokens), name, number)
    while sentences and not sentences[-1].tokens:
        sentences.pop()
    if not sentences:
        raise InputError("there are no sentences", name)
    return sentences


def _from_lines(
    name: str, lines: Sequence[str], pattern: re.Pattern[str]
) -> list[ParallelSentence]:
    text = "\n".join(lines)
    spans: list[Span] = []
    ranges = []
    for line, end in zip(lines, accumulate(len(line) + 1 for line in lines), strict=True):
        first = len(spans)
        spans += [match.span() for match in pattern.finditer(text, end - len(line) - 1, end)]
        ranges.append(range(first, len(spans)))
    words = [text[start:end] for start, end in spans]
    document = Document(name, text, words, spans, [own.start for own in ranges if own])
    return [ParallelSentence(document, own) for own in ranges]
