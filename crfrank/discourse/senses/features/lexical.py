"""Versley's sections 4.2 and 4.3: lexical features and production rules."""

from collections.abc import Iterator
from itertools import product

from crfrank.discourse.lexicon.wordnet import ADJECTIVE, NOUN, VERB, WordNet
from crfrank.discourse.senses.associations import Associations
from crfrank.discourse.senses.clauses import Clause
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.constituents import Constituent
from crfrank.discourse.text.phrases import tree_of

# Pairs grow with the square of the length, so only this many words of an argument form any.
_PAIRED_WORDS = 100


def semantic_head(occurrence: Occurrence) -> Iterator[str]:
    for name, clause in occurrence.arguments:
        if clause.semantic_head:
            yield f"{name}={clause.semantic_head}"


def association(occurrence: Occurrence, associations: Associations) -> Iterator[str]:
    for name, clause in occurrence.arguments:
        strengths = associations.strengths(name, clause.semantic_head or "")
        for conjunction, strength in strengths.items():
            yield f"{name}-{conjunction}={strength}"


def lexical_relation(occurrence: Occurrence, wordnet: WordNet) -> Iterator[str]:
    """The classes shared by two different words, one from each argument."""

    def known(clause: Clause, upos: str) -> list[str]:
        tags = (clause.document.upos[word] for word in clause.words[:_PAIRED_WORDS])
        lemmas = (lemma for tag, lemma in zip(tags, clause.lemmas, strict=False) if tag == upos)
        return [lemma for lemma in lemmas if wordnet.subsumers(lemma, upos)]

    for upos in (NOUN, VERB, ADJECTIVE):
        for first, second in product(known(occurrence.arg1, upos), known(occurrence.arg2, upos)):
            if first != second:
                yield from wordnet.shared_classes(first, second, upos)


def lemma_pairs(occurrence: Occurrence) -> Iterator[str]:
    arg1, arg2 = (dict.fromkeys(c.lemmas[:_PAIRED_WORDS]) for _, c in occurrence.arguments)
    return map("|".join, product(arg1, arg2))


def productions(occurrence: Occurrence) -> Iterator[str]:
    """The rules of each argument's tree, down to those that rewrite a tag as a word."""
    document = occurrence.document
    for name, clause in occurrence.arguments:
        inside = set(clause.tokens)
        for sentence in dict.fromkeys(map(document.sentence_of, clause.tokens)):
            kept: set[Constituent] = set()  # the nodes that reach into the argument
            for node in reversed(tree_of(document, sentence).walk()[1:]):
                if node.token is None:
                    parts = [child.category for child in node.children if child in kept]
                else:
                    parts = [document.lowered[node.token]] if node.token in inside else []
                if parts:
                    kept.add(node)
                    if len(parts) == 1 < len(node.children):
                        continue  # a node above the argument
                    yield f"{name}={node.category}→{' '.join(parts)}"
