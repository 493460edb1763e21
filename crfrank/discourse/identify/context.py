"""Facts about one document that the features of many candidates need, each computed once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.text.casing import words_in_usual_case
from crfrank.discourse.text.constituents import Constituent, TreeIndex
from crfrank.discourse.text.dependencies import EXPLETIVES, SUBJECTS, role
from crfrank.discourse.text.document import ROOT, Document, Tokens
from crfrank.discourse.text.phrases import tree_of

EDGE = "#"  # stands for a word or tag beyond the sentence
PREPOSITION = "preposition"
_GROUPS = {
    "ADP": PREPOSITION,
    "CCONJ": "coordinating",
    "SCONJ": "subordinating",
    "ADV": "adverbial",
}
_MAX_PHRASE_SIZE = 32
_VERB_PHRASES = frozenset(["VP", "CVP", "VC"])


def syntactic_group(document: Document, tokens: Tokens) -> str:
    """Bourgonje and Stede's five groups. "other" takes phrases and discontinuous connectives."""
    if len(tokens) > 1 or not document.upos:
        return "other"
    return _GROUPS.get(document.upos[tokens[0]], "other")


def bucket(count: int) -> int:
    """Small counts as they are, and others rounded down to a power of two."""
    return count if count < 4 else 1 << count.bit_length() - 1


class Context:
    def __init__(self, document: Document, candidates: Sequence[Tokens], lexicon: Lexicon) -> None:
        self.document, self.candidates, self.lexicon = document, candidates, lexicon
        self.words = document.lowered
        self.tags = document.tags or document.upos
        self._trees: dict[int, tuple[TreeIndex, set[Constituent]]] = {}
        self._child_labels: dict[int, list[str]] = {}
        self._shapes: dict[int, str] = {}

    @cached_property
    def cased(self) -> list[str]:
        """The words with their case, except where a whole sentence is in capitals or title case."""
        return words_in_usual_case(self.document)

    @cached_property
    def sentence(self) -> list[range]:
        """Each token's sentence."""
        return [sentence for sentence in self.document.sentences for _ in sentence]

    def around(self, values: Sequence[str], tokens: Tokens, distance: int = 1) -> tuple[str, str]:
        """The values at this distance before and after the candidate, or EDGE past the sentence."""
        first, last = tokens[0], tokens[-1]
        return (
            values[first - distance] if first - distance in self.sentence[first] else EDGE,
            values[last + distance] if last + distance in self.sentence[last] else EDGE,
        )

    @cached_property
    def candidates_at(self) -> dict[int, list[Tokens]]:
        """The candidates that each token is part of."""
        candidates_at = defaultdict(list)
        for tokens in self.candidates:
            for token in tokens:
                candidates_at[token].append(tokens)
        return candidates_at

    def constituents(self, token: int) -> tuple[TreeIndex, set[Constituent]]:
        """The tree of the token's sentence, and the nodes that are or hold a verb phrase."""
        sentence = self.document.sentence_of(token)
        if sentence not in self._trees:
            tree = TreeIndex(tree_of(self.document, sentence))
            has_verb_phrase: set[Constituent] = set()
            for node, parent in reversed(tree.parents.items()):
                if node.category in _VERB_PHRASES or node in has_verb_phrase:
                    has_verb_phrase.update((node, parent))
            self._trees[sentence] = tree, has_verb_phrase
        return self._trees[sentence]

    @cached_property
    def word_classes(self) -> list[str]:
        """Each token's universal tag, but FIN for a finite verb and the mark for punctuation."""
        document = self.document
        morphs = document.morphs or [""] * len(document)
        classes = document.upos or self.tags or [""] * len(document)
        return [
            word if upos == "PUNCT" else "FIN" if "VerbForm=Fin" in morph else upos
            for word, upos, morph in zip(self.words, classes, morphs, strict=True)
        ]

    def child_labels(self, head: int) -> list[str]:
        """The dependency labels of the word's children."""
        if head not in self._child_labels:
            deprels, children = self.document.deprels, self.document.children[head]
            self._child_labels[head] = sorted({deprels[child] for child in children})
        return self._child_labels[head]

    def is_word(self, token: int) -> bool:
        return not self.document.upos or self.document.upos[token] != "PUNCT"

    def clause_shape(self, head: int) -> str:
        """Whether the word's phrase is finite (else the word's class), and has a subject."""
        if head not in self._shapes:
            children, classes = self.document.children, self.word_classes
            leaves = (child for child in children[head] if not children[child])
            finite = any(classes[leaf] == "FIN" for leaf in leaves)
            roles = {role(self.document, child) for child in children[head]}
            has_subject = bool(roles & SUBJECTS or roles & EXPLETIVES)
            self._shapes[head] = f"{'FIN' if finite else classes[head]} {has_subject}"
        return self._shapes[head]

    def phrase_size(self, head: int) -> int:
        """The number of tokens in the word's phrase, up to a bound."""
        found = [head]
        for token in found:
            found += self.document.children[token][: _MAX_PHRASE_SIZE - len(found)]
        return len(found)

    def phrase_start(self, head: int) -> int:
        """The first token of the word's phrase."""
        children = self.document.children
        while children[head] and children[head][0] < head:
            head = children[head][0]
        return head

    def linked_heads(self, tokens: Tokens) -> tuple[int, int]:
        """The heads of the phrase that the candidate introduces, and of what that attaches to.

        A conjunction or preposition heads that phrase in some schemes, and depends on it in others.
        """
        heads, top = self.document.heads, self.head_token(tokens)
        for child in reversed(self.document.children[top]):
            if child not in tokens and self.is_word(child):
                return child, heads[top]
        return heads[top], ROOT if heads[top] == ROOT else heads[heads[top]]

    def head_token(self, tokens: Tokens) -> int:
        """The first of the tokens whose head lies outside them."""
        heads = self.document.heads
        return next(token for token in tokens if heads[token] == ROOT or heads[token] not in tokens)
