"""Noticing that training files judge one and the same connective differently."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

from crfrank.discourse.text.document import Document, Tokens
from crfrank.errors import Notice


def report_contradictions(documents: Sequence[Document]) -> None:
    """Two documents with one text come from two files, as when two annotators' are joined."""
    copies = Counter(document.text for document in documents)
    first: dict[tuple[str, tuple], tuple[Document, frozenset[str]]] = {}
    disputed = {}
    for document in (d for d in documents if copies[d.text] > 1):
        for tokens, senses in _verdicts(document):
            use = document.text, tuple(document.character_spans(tokens))
            earlier, its_senses = first.setdefault(use, (document, senses))
            if its_senses != senses:
                disputed[use] = f"{document.quote(tokens)!r} in {earlier.name} and {document.name}"
    if disputed:
        warnings.warn(
            f"the corpora contradict each other on {len(disputed):,} of their connectives, such as "
            f"{next(iter(disputed.values()))}. Both answers are trained on: `crfrank agreement` "
            "writes the disagreements of two spreadsheets, to be adjudicated",
            Notice,
            stacklevel=2,
        )


def _verdicts(document: Document) -> Iterator[tuple[Tokens, frozenset[str]]]:
    """A word that is no connective has no senses. One whose senses are not given says nothing."""
    yield from ((tokens, frozenset()) for tokens in document.rejected)
    for relation in document.relations:
        if relation.connective and relation.senses:
            yield relation.connective, frozenset(relation.senses)
