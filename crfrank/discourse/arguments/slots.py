"""What is known about an argument before it is chosen: its sentence, and its place there."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import count

from crfrank.discourse.arguments.rules import REACH, Link
from crfrank.discourse.text.dependencies import SUBJECTS, heads_clause, is_finite, role
from crfrank.discourse.text.document import Document, is_word

_MOST_LEVELS = 3


class SentenceLayout:
    """Where the phrases of a sentence begin and end. Punctuation counts as no part of them."""

    def __init__(self, document: Document, sentence: int) -> None:
        self.document, self.sentence = document, sentence
        self.tokens = tokens = _with_continuation(document, sentence)
        self.words = [token for token in tokens if is_word(document, token)]
        heads, children = document.heads, document.children
        top_down = [token for token in tokens if heads[token] not in tokens]
        for token in top_down:
            top_down += [child for child in children[token] if child in tokens]
        self._heights = dict(zip(top_down, count())).__getitem__
        # The first and the last word of each token's phrase.
        self.first = first = dict(zip(self.words, self.words, strict=True))
        self.last = last = first.copy()
        # The head of the largest phrase that a word opens, and that it closes.
        self.opened: dict[int, int] = {}
        self.closed: dict[int, int] = {}
        for token in reversed(top_down):
            if token in first:
                start, end, head = first[token], last[token], heads[token]
                self.opened[start] = self.closed[end] = token
                if first.get(head, start) >= start:
                    first[head] = start
                if last.get(head, end) <= end:
                    last[head] = end
        self.clauses = {t for t in self.words if children[t] and heads_clause(document, t)}
        self.finite = {word for word in self.words if is_finite(document, word)}
        self.clause_starts = {first[head] for head in self.clauses}
        self.clause_ends = {last[head] for head in self.clauses}

    def head_of(self, words: Sequence[int]) -> int:
        """The word that is nearest to the root."""
        return min(words, key=self._heights)


class Slot:
    """One argument of one connective.

    `words` are those of the sentence that it may have, and an *edge* is a position among them.
    `middle` is the edge at the connective or, for `arg1`, at `arg2`.
    """

    def __init__(
        self,
        layout: SentenceLayout,
        form: str,
        link: Link,
        taken: Collection[int],
        place: int,
        anchor: int,
        by_rules: Sequence[int],
    ) -> None:
        self.layout, self.form, self.link, self.taken = layout, form, link, taken
        self.document = document = layout.document
        self.words = [word for word in layout.words if word not in taken]
        self.middle = bisect_left(self.words, place)
        self.anchor = anchor  # the head of `arg2`, as far as that is known
        self.by_rules = [t for t in by_rules if t not in taken and is_word(document, t)]
        self.tags = document.tags or document.upos
        self.lemmas = document.lemmas or document.lowered
        self.has_subject = bool(self.subjects(anchor))
        above = enumerate([anchor, *document.ancestors(anchor)])
        self.levels = {token: min(level, _MOST_LEVELS) for level, token in above}

    def subjects(self, verb: int) -> list[str]:
        document = self.document
        return [self.lemmas[c] for c in document.children[verb] if role(document, c) in SUBJECTS]

    def tree_position(self, token: int | None) -> str:
        """How far above the anchor a token is, or else the token's head."""
        if token is None:
            return "none"
        if token in self.levels:
            return f"above{self.levels[token]}"
        head = self.document.heads[token]
        return f"child{self.levels[head]}" if head in self.levels else "far"


def _with_continuation(document: Document, sentence: int) -> range:
    """The sentence, and the next if it ends in a colon or semicolon: corpora often cut there."""
    own, *following = document.sentences[sentence : sentence + 2]
    if following and document.words[own[-1]] in (":", ";") and len(following[0]) <= REACH:
        return range(own.start, following[0].stop)
    return own
