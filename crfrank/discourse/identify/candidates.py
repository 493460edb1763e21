"""Where known forms occur in a document, and which to take of those that overlap."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from crfrank.discourse.text.document import GAP, STEM, Document, Relation, Tokens, runs
from crfrank.discourse.text.tokenising import Atoms, atoms

# These keep the number of discontinuous candidates linear in the length of the text.
_MAX_GAP = 50  # tokens
_CONTINUATIONS = 2  # the nearest occurrences of a second part that are tried
_MAX_PARTS = 4
_MAX_ATOMS = 20
_EMBEDDING_TAGS = ("SCONJ", "ADP", "PART")
_END = ""  # the key, in a node of the trie, of the part that ends there


class Matcher:
    """Finds forms such as "weil", "so that", "entweder … oder" and "~ken", whatever their case."""

    def __init__(self, forms: Iterable[str]) -> None:
        self.forms = sorted(set(forms))
        self._trie: dict[str, Any] = {}
        self._later_parts: defaultdict[Atoms, set[tuple[Atoms, ...]]] = defaultdict(set)
        for form in self.forms:
            parts = [atoms(part) for part in form.split(GAP)]
            if len(parts) > _MAX_PARTS or not all(0 < len(p) <= _MAX_ATOMS for p in parts):
                continue
            self._later_parts[parts[0]].add(tuple(parts[1:]))
            for part in parts:
                node = self._trie
                for atom in part:
                    node = node.setdefault(atom, {})
                node[_END] = part

    def __call__(self, document: Document) -> list[Tokens]:
        """All occurrences in text order, also those that overlap."""
        occurrences = self._parts_in(document)
        found: set[Tokens] = set()
        for part, starts in occurrences.items():
            for rest in self._later_parts.get(part, ()):
                if not rest:
                    found.update(starts)
                elif all(map(occurrences.__contains__, rest)):
                    later = [occurrences[other] for other in rest]
                    for start in starts:
                        found.update(_continued(document, start, later, _CONTINUATIONS))
        return sorted(found)

    def _parts_in(self, document: Document) -> dict[Atoms, list[Tokens]]:
        words, trie = list(map(atoms, document.lowered)), self._trie
        boundaries = {*document.sentence_starts, len(words)}
        found = defaultdict(list)
        openings = [(token, word) for token, word in enumerate(words) if word and word[0] in trie]
        for suffix in trie.get(STEM, {}).keys() - {_END}:
            ending = (t for t, word in enumerate(words) if word and word[-1][1:].endswith(suffix))
            openings += [(token, (STEM, suffix)) for token in ending]
        for start, word in openings:
            node, stop = trie, start
            while node and word:
                for atom in word:
                    node = node.get(atom, {})
                stop += 1
                if _END in node:
                    found[node[_END]].append(tuple(range(start, stop)))
                word = () if stop in boundaries else words[stop]
        return found


def _continued(
    document: Document, tokens: Tokens, later: list[list[Tokens]], choices: int
) -> Iterator[Tokens]:
    """The tokens with one occurrence of each later part, in their sentence or the next."""
    if not later:
        yield tokens
        return
    nearest = bisect_left(later[0], (tokens[-1] + 1,))
    last_sentence = document.sentence_of(tokens[0]) + 1
    for part in later[0][nearest : nearest + choices]:
        if part[0] - tokens[-1] <= _MAX_GAP and document.sentence_of(part[0]) <= last_sentence:
            yield from _continued(document, tokens + part, later[1:], 1)


def without_stray_pairs(document: Document, candidates: Sequence[Tokens]) -> list[Tokens]:
    """A pair reaches into the next sentence only if its first part has no use in its own.

    That use may be another pair, or a phrase such as "und zwar". A subordinate clause or an
    infinitive, as with "wenn … dann" and "um … zu", always shares a sentence with the other part.
    """
    sentence_of, upos = document.sentence_of, document.upos
    longer = [tokens for tokens in candidates if len(tokens) > 1]
    crossing = {tokens for tokens in longer if sentence_of(tokens[0]) != sentence_of(tokens[-1])}
    within = defaultdict(list)
    for tokens in set(longer) - crossing:
        for token in tokens:
            within[token].append(set(tokens))

    def is_stray(pair: Tokens) -> bool:
        parts = runs(pair)
        if upos and any(len(part) == 1 and upos[part[0]] in _EMBEDDING_TAGS for part in parts):
            return True
        return any(set(parts[0]) < other for other in within[pair[0]])

    return [tokens for tokens in candidates if not (tokens in crossing and is_stray(tokens))]


def resolve_overlaps(
    candidates: Iterable[Relation], threshold: float, longest_first: bool = False
) -> list[Relation]:
    """The candidates above the threshold that share no token with a more probable one.

    With `longest_first`, probability decides only between those of one length.
    """
    likely = [candidate for candidate in candidates if (candidate.probability or 0) > threshold]
    likely.sort(key=lambda candidate: (candidate.probability, len(candidate.connective)))
    if longest_first:
        likely.sort(key=lambda candidate: len(candidate.connective))
    taken: set[int] = set()
    chosen = []
    for candidate in reversed(likely):
        if taken.isdisjoint(candidate.connective):
            taken.update(candidate.connective)
            chosen.append(candidate)
    return sorted(chosen, key=lambda relation: relation.connective)
