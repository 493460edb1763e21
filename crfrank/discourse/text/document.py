"""A text with its tokens, syntax and discourse relations, as every reader returns it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

from crfrank.discourse.text.constituents import Constituent

ROOT = -1  # the head of a token that depends on nothing
GAP = " … "  # between the parts of a discontinuous connective
STEM = "~"  # in the form of a suffix, stands for the rest of the word
BLANK_LINE = re.compile(r"(?:\r\n|\r(?!\n)|\n)[^\S\r\n]*[\r\n]\s*|\u2029\s*")
WRITTEN = "written"  # the name of the sense data that comes with crfrank
_LONGEST_ATTRIBUTE = 200  # characters; a longer value is a text itself, such as a summary
_ANNOTATION = ("lemmas", "upos", "tags", "morphs", "heads", "deprels")

# Positions count tokens through the whole document. They ascend, and may have gaps.
Tokens = tuple[int, ...]
# Character offsets into the document's text, the end exclusive.
Span = tuple[int, int]


@dataclass(frozen=True)
class Relation:
    """An explicit connective, with its senses and arguments where they are known."""

    connective: Tokens
    senses: tuple[str, ...] = ()  # dotted paths, the primary one first
    arg1: Tokens = ()
    arg2: Tokens = ()
    probability: float | None = None  # of being a connective, where a model found it
    sense_probability: float | None = None  # of exactly this set of senses
    # Only where `top=` asks for them: the most probable sets of senses, and each sense's own
    # probability of being in the set.
    ranked: tuple[tuple[tuple[str, ...], float], ...] = ()
    marginals: Mapping[str, float] | None = field(default=None, hash=False)
    id: str | None = field(default=None, compare=False)  # of its row in a spreadsheet


@dataclass(frozen=True)
class Unaligned:
    """An annotated connective that matches no tokens. Scores count it as missed."""

    place: str  # file and line, for the message
    text: str
    senses: tuple[str, ...] = ()
    cause: str = ""  # what the user should correct, if the reader knows


@dataclass(frozen=True, eq=False)
class Document:
    """Text with one list per kind of token annotation. A kind that is absent is an empty list.

    Documents are never changed: `dataclasses.replace` makes a variant.
    """

    name: str
    text: str
    words: Sequence[str]
    spans: Sequence[Span]
    sentence_starts: Sequence[int]
    lemmas: Sequence[str] = ()
    upos: Sequence[str] = ()  # universal parts of speech
    tags: Sequence[str] = ()  # the treebank's own, such as STTS or Penn
    morphs: Sequence[str] = ()  # as in Universal Dependencies: "Mood=Ind|Tense=Past", or ""
    heads: Sequence[int] = ()  # free of cycles; a sentence may have several roots
    deprels: Sequence[str] = ()  # the parser's own labels
    trees: Sequence[Constituent] = ()  # annotated constituents, one root per sentence
    relations: Sequence[Relation] = ()  # one per connective, with all of its senses
    unaligned: Sequence[Unaligned] = ()
    exhaustive: bool = True  # False: a word outside `relations` may still be a connective
    rejected: Sequence[Tokens] = ()  # known to be no connectives, where not `exhaustive`
    undecided: Sequence[Relation] = ()  # a spreadsheet's rows marked "?", if they were asked for
    gapless: bool = False  # the source lists each part of "if … then" as a connective
    language: str | None = None  # names a folder in `languages`
    parser: str | None = None  # the spaCy pipeline behind the syntax; None for the file's own
    group: str | None = None  # the text that this is an excerpt of; folds keep such together
    paragraph_starts: frozenset[int] = frozenset()  # tokens, where `text` has no blank lines
    source: str | None = None  # the named corpus, such as "pcc", whose convention the senses follow
    attributes: Mapping[str, str] = field(default_factory=dict)  # such as genre; never features
    lacks_misses: bool = False  # its rows are a tagger's finds, so it cannot show a recall
    # The cache of `phrases.tree_of`, by sentence.
    projected_trees: dict[int, Constituent] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def parsed(self) -> bool:
        return bool(self.heads)

    @cached_property
    def sentences(self) -> list[range]:
        return list(map(range, self.sentence_starts, [*self.sentence_starts[1:], len(self)]))

    def sentence_of(self, token: int) -> int:
        """The index in `sentences` of the one that holds this token."""
        return bisect_right(self.sentence_starts, token) - 1

    def opens_paragraph(self, sentence: int) -> bool:
        """Whether the sentence comes first, or after a blank line or a marked paragraph break."""
        token = self.sentence_starts[sentence]
        if not token or token in self.paragraph_starts:
            return True
        return bool(BLANK_LINE.search(self.text, self.spans[token - 1][1], self.spans[token][0]))

    @cached_property
    def lowered(self) -> list[str]:
        return list(map(fold, self.words))

    def form(self, tokens: Tokens) -> str:
        """The name of a connective, whatever its case: "nachdem", "so that", "um … zu"."""
        if len(tokens) == 1:
            return self.lowered[tokens[0]]
        return GAP.join(" ".join(self.lowered[run.start : run.stop]) for run in runs(tokens))

    def morph(self, token: int) -> dict[str, str]:
        items = self.morphs[token].split("|") if self.morphs else ()
        return {name: value for name, _, value in (i.partition("=") for i in items) if value}

    @cached_property
    def children(self) -> list[list[int]]:
        """Each token's dependents, in the order of the text."""
        children: list[list[int]] = [[] for _ in self.words]
        for token, head in enumerate(self.heads):
            if head != ROOT:
                children[head].append(token)
        return children

    def ancestors(self, token: int) -> Iterator[int]:
        """The token's head, that one's head and so on."""
        while self.heads and (token := self.heads[token]) != ROOT:
            yield token

    def subtree(self, token: int) -> Tokens:
        """The token and all that depends on it."""
        found = [token]
        for member in found:
            found.extend(self.children[member])
        return tuple(sorted(found))

    def excerpt(self, tokens: range) -> "Document":
        """These tokens as a document without relations or trees. Heads outside become roots."""
        start, stop = tokens.start, tokens.stop
        layers = ("words", "spans", *_ANNOTATION)
        fields: dict[str, Any] = {layer: getattr(self, layer)[start:stop] for layer in layers}
        fields["heads"] = [head - start if head in tokens else ROOT for head in fields["heads"]]
        later = self.sentence_starts[self.sentence_of(start) + 1 : self.sentence_of(stop - 1) + 1]
        fields["sentence_starts"] = [0, *(token - start for token in later)]
        fields["paragraph_starts"] = frozenset(
            t - start for t in later if t in self.paragraph_starts
        )
        fields.update(language=self.language, parser=self.parser, source=self.source)
        return Document(self.name, self.text, **fields)

    def character_spans(self, tokens: Tokens) -> list[Span]:
        """Where the tokens stand in the text: one span for each run of neighbours."""
        return [(self.spans[run[0]][0], self.spans[run[-1]][1]) for run in runs(tokens)]

    def quote(self, tokens: Tokens) -> str:
        """The tokens as the text has them."""
        return GAP.join(self.text[start:end] for start, end in self.character_spans(tokens))

    def tokens_in(self, spans: Iterable[Span]) -> Tokens:
        """The tokens that share a character with any of the spans."""
        found: set[int] = set()
        for start, end in spans:
            first = bisect_right(self.spans, start, key=lambda span: span[1])
            found.update(range(first, bisect_left(self.spans, end, key=lambda span: span[0])))
        return tuple(sorted(found))


def raw_document(name: str, text: str, attributes: Mapping[str, str] | None = None) -> Document:
    """A document that has no tokens yet."""
    return Document(name, text, (), (), (), attributes=short_attributes(attributes or {}))


def short_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
    """Those that are neither blank nor too long to repeat in every row of a table."""
    tidy = ((" ".join(name.split()), " ".join(value.split())) for name, value in attributes.items())
    return {name: value for name, value in tidy if 0 < len(value) <= _LONGEST_ATTRIBUTE}


def bare(document: Document) -> Document:
    """The document with no annotation of its tokens."""
    emptied: dict[str, Any] = dict.fromkeys(_ANNOTATION, ())
    return replace(document, trees=(), parser=None, **emptied)


def fold_groups(documents: Sequence[Document]) -> list[str]:
    """What must stay in one fold: a document's group, unless all share one, or else itself."""
    several = len({document.group for document in documents}) > 1
    return [(several and document.group) or document.name for document in documents]


def fold(word: str) -> str:
    """The spelling under which words are compared: lower case, with composed accents."""
    return word.lower() if word.isascii() else normalize("NFC", word).lower()


def runs(tokens: Tokens) -> list[range]:
    """The runs of adjacent positions."""
    found: list[range] = []
    for token in tokens:
        start = found.pop().start if found and found[-1].stop == token else token
        found.append(range(start, token + 1))
    return found


def join_words(words: Iterable[str]) -> tuple[str, list[Span]]:
    """A text for words that came without one, and their spans in it."""
    words = list(words)
    spans, start = [], 0
    for word in words:
        spans.append((start, start + len(word)))
        start += len(word) + 1
    return " ".join(words), spans


def with_relations(document: Document, annotated: Iterable[Relation | Unaligned]) -> Document:
    """The document with these relations, merged into one per connective and in text order.

    Corpora list a connective's second sense as another relation.
    """
    merged: dict[Tokens, Relation] = {}
    unaligned = []
    for relation in annotated:
        if isinstance(relation, Unaligned):
            unaligned.append(relation)
        else:
            first = merged.get(relation.connective, relation)
            senses = tuple(dict.fromkeys(first.senses + relation.senses))
            merged[relation.connective] = replace(first, senses=senses)
    relations = [merged[connective] for connective in sorted(merged)]
    return replace(document, relations=relations, unaligned=unaligned)


def has_parse(document: Document) -> bool:
    return bool(document.heads and document.deprels and document.upos)


def is_word(document: Document, token: int) -> bool:
    word = document.words[token]
    return word.isalnum() or any(map(str.isalnum, word))
