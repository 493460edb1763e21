"""What the features of one document's candidates share, each part worked out once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.text.constituents import Constituent, TreeIndex
from crfrank.discourse.text.document import ROOT, Document, Tokens

EDGE = "#"  # stands for a word or tag beyond the sentence
PREPOSITION = "preposition"
_GROUPS = {
    "ADP": PREPOSITION,
    "CCONJ": "coordinating",
    "SCONJ": "subordinating",
    "ADV": "adverbial",
}
_LARGEST_PHRASE = 32
_SUBJECTS = frozenset(["nsubj", "nsubjpass", "csubj", "expl", "sb", "ep"])  # UD, ClearNLP, TIGER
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
        self._frames: dict[int, list[str]] = {}
        self._shapes: dict[int, str] = {}

    @cached_property
    def sentence(self) -> list[range]:
        """Each token's sentence."""
        return [sentence for sentence in self.document.sentences for _ in sentence]

    def around(self, values: Sequence[str], tokens: Tokens, distance: int = 1) -> tuple[str, str]:
        """The values so far before the candidate and after it."""
        first, last = tokens[0], tokens[-1]
        return (
            values[first - distance] if first - distance in self.sentence[first] else EDGE,
            values[last + distance] if last + distance in self.sentence[last] else EDGE,
        )

    @cached_property
    def sharing(self) -> dict[int, list[Tokens]]:
        """The candidates that each token is part of."""
        sharing = defaultdict(list)
        for tokens in self.candidates:
            for token in tokens:
                sharing[token].append(tokens)
        return sharing

    def constituents(self, token: int) -> tuple[TreeIndex, set[Constituent]]:
        """The tree of the token's sentence, and the nodes that are or hold a verb phrase."""
        sentence = self.document.sentence_of(token)
        if sentence not in self._trees:
            tree = TreeIndex(self.document.tree(sentence))
            verbal: set[Constituent] = set()
            for node, parent in reversed(tree.parents.items()):
                if node.category in _VERB_PHRASES or node in verbal:
                    verbal.update((node, parent))
            self._trees[sentence] = tree, verbal
        return self._trees[sentence]

    @cached_property
    def kinds(self) -> list[str]:
        """A coarse class for each token, by which finite verbs and punctuation stand out."""
        document = self.document
        morphs = document.morphs or [""] * len(document)
        classes = document.upos or self.tags or [""] * len(document)
        return [
            word if upos == "PUNCT" else "FIN" if "VerbForm=Fin" in morph else upos
            for word, upos, morph in zip(self.words, classes, morphs, strict=True)
        ]

    def frame(self, head: int) -> list[str]:
        """The relations in which words depend on this one."""
        if head not in self._frames:
            deprels = self.document.deprels
            self._frames[head] = sorted({deprels[child] for child in self.document.children[head]})
        return self._frames[head]

    def is_word(self, token: int) -> bool:
        return not self.document.upos or self.document.upos[token] != "PUNCT"

    def shape(self, head: int) -> str:
        """How much of a clause the word heads: whether that is finite, and has a subject."""
        if head not in self._shapes:
            children, kinds = self.document.children, self.kinds
            finite = any(kinds[child] == "FIN" and not children[child] for child in children[head])
            labels = (label.partition(":")[0] for label in self.frame(head))
            has_subject = not _SUBJECTS.isdisjoint(labels)
            self._shapes[head] = f"{'FIN' if finite else kinds[head]} {has_subject}"
        return self._shapes[head]

    def size(self, head: int) -> int:
        """The number of tokens in the word's phrase, up to a bound."""
        found = [head]
        for token in found:
            found += self.document.children[token][: _LARGEST_PHRASE - len(found)]
        return len(found)

    def opening(self, head: int) -> int:
        """The first token of the word's phrase."""
        children = self.document.children
        while children[head] and children[head][0] < head:
            head = children[head][0]
        return head

    def linked(self, tokens: Tokens) -> tuple[int, int]:
        """The heads of the phrase that the candidate brings in, and of what that attaches to.

        A conjunction or preposition heads that phrase in some schemes, and depends on it in others.
        """
        heads, top = self.document.heads, self.top(tokens)
        for child in reversed(self.document.children[top]):
            if child not in tokens and self.is_word(child):
                return child, heads[top]
        return heads[top], ROOT if heads[top] == ROOT else heads[heads[top]]

    def top(self, tokens: Tokens) -> int:
        """The first of the tokens whose head lies outside them."""
        heads = self.document.heads
        return next(token for token in tokens if heads[token] == ROOT or heads[token] not in tokens)
