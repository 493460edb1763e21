"""The spans that could be a connective's arguments. The rules' answer is one of them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice, product
from typing import Any, NamedTuple

from crfrank.discourse.arguments import features
from crfrank.discourse.arguments.rules import EMBEDDING, find_arguments, word_beside
from crfrank.discourse.arguments.slots import SentenceLayout, Slot
from crfrank.discourse.text.document import Document, Tokens, is_word, runs

_EDGES_PER_SIDE = 5
_SENTENCES_BACK = 4
_OPENING_WORDS = 5  # after more than these, only an adverbial links to an earlier sentence

Part = tuple[Any, ...]  # a function of `features`, and its arguments after the slot
Layouts = dict[tuple[Document, int], SentenceLayout]  # by document and sentence


class Candidate(NamedTuple):
    words: Sequence[int]
    parts: tuple[Part, ...]


class Choice(NamedTuple):
    slot: Slot
    candidates: list[Candidate]

    def features(self) -> dict[Part, list[str]]:
        """Those of each part, except of one that all candidates have, which decides nothing."""
        counts = Counter(chain.from_iterable(span.parts for span in self.candidates))
        distinguishing = (part for part, count in counts.items() if count < len(self.candidates))
        return {part: part[0](self.slot, *part[1:]) for part in distinguishing}


class Candidates:
    """Those of one connective: first for `arg2`, then for `arg1` beside the chosen `arg2`."""

    def __init__(self, document: Document, connective: Tokens, layouts: Layouts) -> None:
        self.document, self.connective = document, connective
        self.by_rules = rules = find_arguments(document, connective)
        parts = runs(connective)
        beside = [word_beside(document, part) for part in parts] if len(parts) > 1 else []
        # Each part of a pair stays with the argument that the rules gave it.
        self._in_arg1, self._in_arg2 = (set(beside).intersection(own) for own in rules[:2])
        own = (part for part, word in zip(parts, beside, strict=False) if word in self._in_arg2)
        self._place = next(own, parts[-1]).start
        key = document, document.sentence_of(self._place)
        self._layout = layouts.get(key) or layouts.setdefault(key, SentenceLayout(*key))

    def for_arg2(self) -> Choice:
        layout, place = self._layout, self._place
        anchor = layout.head_of([t for t in self.by_rules.arg2 if t in layout.tokens] or [place])
        slot = self._slot(self.connective, place, anchor, self.by_rules.arg2)
        return Choice(slot, _limited(_spans(slot), self._in_arg2, self._in_arg1))

    def for_arg1(self, arg2: Sequence[int]) -> Choice:
        anchor = self._layout.head_of(arg2)
        slot = self._slot([*self.connective, *arg2], arg2[0], anchor, self.by_rules.arg1)
        if not (slot.by_rules or slot.middle or self._layout.sentence or slot.link in EMBEDDING):
            return Choice(slot, [])  # it lies before the start of the text
        return Choice(slot, _limited(_spans(slot) + _earlier_sentences(slot), self._in_arg1, set()))

    def _slot(self, taken: Iterable[int], place: int, anchor: int, by_rules: Tokens) -> Slot:
        form, link = self.document.form(self.connective), self.by_rules.link
        return Slot(self._layout, form, link, set(taken), place, anchor, by_rules)


def _spans(slot: Slot) -> list[Candidate]:
    """Those that begin at or before the middle and end at or after it, and the rules' own."""
    words, middle, by_rules = slot.words, slot.middle, slot.by_rules
    start = stop = middle
    if is_here := _rules_stay_in_sentence(slot):
        start, stop = bisect_left(words, by_rules[0]), bisect_left(words, by_rules[-1]) + 1
    lefts = _edges(slot, "left", range(middle, -1, -1), start)
    rights = _edges(slot, "right", range(middle, len(words) + 1), stop)
    spans = []
    for (left, opening), (right, closing) in product(lefts.items(), rights.items()):
        if inside := words[left:right]:
            kind = "rules" if inside == by_rules else "all" if inside == words else "other"
            spans.append(_span(slot, inside, left, right, kind, (opening, closing)))
    if is_here and all(span.words != by_rules for span in spans):
        ends = (
            lefts.get(start, (features.edge, "left", start, -1, True)),
            rights.get(stop, (features.edge, "right", stop, -1, True)),
        )
        spans.append(_span(slot, by_rules, start, stop, "rules alone", ends))
    return spans


def _edges(slot: Slot, side: str, outwards: range, by_rules: int) -> dict[int, Part]:
    """The places on one side where a span may end, each with its part of the features."""
    # Where the rules take no word, a span seldom ends between the first break and the last.
    most = _EDGES_PER_SIDE if by_rules in outwards[1:] or _rules_look_back(slot) else 1
    breaks = islice((place for place in outwards[1:-1] if _may_break(slot, place)), most)
    places = {outwards[0], *breaks, outwards[-1]}
    if by_rules in outwards:
        places.add(by_rules)
    is_here = _rules_stay_in_sentence(slot)
    return {
        place: (features.edge, side, place, steps, is_here and place == by_rules)
        for steps, place in enumerate(sorted(places, key=outwards.index))
    }


def _may_break(slot: Slot, place: int) -> bool:
    """Whether a clause could end between these two words, even if the parse is wrong."""
    before, after = slot.words[place - 1 : place + 1]
    document, layout = slot.document, slot.layout
    if after - before > 1:
        return document.text[document.spans[before][1] : document.spans[after][0]] != "-"
    if after in layout.clause_starts or before in layout.clause_ends:
        return True
    if document.upos[after] == "CCONJ" or (after in slot.levels and after in layout.clauses):
        return True
    is_conjunction = document.upos[before] in ("CCONJ", "SCONJ")
    return is_conjunction and (before in layout.clause_starts or after in layout.clauses)


def _span(
    slot: Slot, words: list[int], left: int, right: int, kind: str, ends: tuple[Part, Part]
) -> Candidate:
    layout = slot.layout
    head = layout.head_of(words)
    position = "before" if right <= slot.middle else "after" if left >= slot.middle else "around"
    first, last = layout.first[head], layout.last[head]
    starts_inside = left and slot.words[left - 1] >= first
    opening = "beyond" if words[0] < first else "short" if starts_inside else "flush"
    ends_inside = right < len(slot.words) and slot.words[right] <= last
    closing = "beyond" if words[-1] > last else "short" if ends_inside else "flush"
    parts = (
        (features.head, head, position),
        (features.extent, kind, position),
        (features.constituency, f"{opening} {closing} {head in layout.clauses}", position),
    )
    return Candidate(words, ends + parts)


def _earlier_sentences(slot: Slot) -> list[Candidate]:
    document, number = slot.document, slot.layout.sentence
    is_here = _rules_stay_in_sentence(slot)
    if is_here and slot.middle > _OPENING_WORDS and slot.link != "adverbial":
        return []
    if is_here and slot.link in EMBEDDING and document.opens_paragraph(number):
        return []
    found = []
    for back in range(1, min(1 if is_here and slot.middle else _SENTENCES_BACK, number) + 1):
        sentence = document.sentences[number - back]
        if words := [t for t in sentence if t not in slot.taken and is_word(document, t)]:
            found.append(Candidate(words, ((features.earlier, back, not is_here),)))
    return found


def _rules_stay_in_sentence(slot: Slot) -> bool:
    tokens, words = slot.layout.tokens, slot.by_rules
    return bool(words) and words[0] in tokens and words[-1] in tokens


def _rules_look_back(slot: Slot) -> bool:
    return bool(slot.by_rules) and slot.by_rules[0] < slot.layout.tokens.start


def _limited(spans: list[Candidate], required: set[int], excluded: set[int]) -> list[Candidate]:
    if not (required or excluded):
        return spans
    return [s for s in spans if required.issubset(s.words) and excluded.isdisjoint(s.words)]
