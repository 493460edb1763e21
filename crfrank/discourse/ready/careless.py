"""A corpus as a careless writer would have typed it. Every word keeps its place in the text."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.raw_text import from_raw_text
from crfrank.discourse.text.document import Document, Relation


def careless_copies(documents: Sequence[Document], options: CorpusOptions) -> list[Document]:
    """All without commas, and every other one in lower case too. They have no senses.

    They are parsed as raw text, so they also show where the parser wrongly ends a sentence.
    """
    copies = [
        replace(without_commas(d), relations=[Relation(r.connective) for r in d.relations])
        for d in documents
    ]
    copies[::2] = map(in_lower_case, copies[::2])
    return from_raw_text(copies, options)


def without_commas(document: Document) -> Document:
    commas = [token for token, word in enumerate(document.words) if word == ","]
    return _rewritten(document, commas, lambda _: " ")


def in_lower_case(document: Document) -> Document:
    return _rewritten(document, range(len(document)), str.lower)


def in_capitals(document: Document) -> Document:
    def keeping_eszett(word: str) -> str:
        return "ß".join(word.upper() for word in word.split("ß"))

    return _rewritten(document, range(len(document)), keeping_eszett)


def in_title_case(document: Document) -> Document:
    """As in headlines, where only the shortest words stay as they are."""
    longer = [token for token, word in enumerate(document.words) if len(word) > 3]
    return _rewritten(document, longer, lambda word: word[0].upper() + word[1:])


def _rewritten(
    document: Document, tokens: range | list[int], rewrite: Callable[[str], str]
) -> Document:
    """A word whose length would change, as that of "İ" in lower case does, stays as it is."""
    text = list(document.text)
    for token in tokens:
        start, end = document.spans[token]
        if start < end and len(word := rewrite(document.text[start:end])) == end - start:
            text[start:end] = word
    return replace(document, text="".join(text))
