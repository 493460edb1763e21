"""The features of a candidate span, in parts that many candidates of one slot share."""

from crfrank.discourse.arguments.slots import Slot
from crfrank.discourse.text.dependencies import is_finite
from crfrank.discourse.text.document import Document

_CONTENT = frozenset({"NOUN", "PROPN", "VERB", "ADJ"})


def edge(slot: Slot, side: str, place: int, steps: int, as_rules: bool) -> list[str]:
    """Where the span begins or ends, `steps` possible edges from the middle."""
    document, words, link, form = slot.document, slot.words, slot.link, slot.form
    before = words[place - 1] if place else None
    after = words[place] if place < len(words) else None
    (word0, tag0), (word1, tag1) = _word_and_tag(slot, before), _word_and_tag(slot, after)
    label, marks = document.deprels[slot.anchor], _marks(document, before, after)
    if place == slot.middle:
        return [
            f"{side} middle rules {as_rules} {link}",
            f"{side} middle form {form}",
            f"{side} middle anchor {label} {link}",
            f"{side} middle tag before {tag0} {link}",
            f"{side} middle tag after {tag1} {link}",
            f"{side} middle word before {word0}",
            f"{side} middle word after {word1}",
            f"{side} middle place {min(place, 4)} {after is None} {link}",
            f"{side} middle marks {marks} {link}",
        ]
    covered = words[place : slot.middle] or words[slot.middle : place]
    size, verbs = len(covered).bit_length(), min(len(slot.layout.finite.intersection(covered)), 2)
    features = [
        f"{side} rules {as_rules} {link}",
        f"{side} steps {steps} {link}",
        f"{side} size {size} {link}",
        f"{side} verbs {verbs} {is_finite(document, slot.anchor)} {link}",
    ]
    if before is None or after is None:
        return [
            *features,
            f"{side} outer form {form}",
            f"{side} outer anchor {label} {as_rules} {link}",
            f"{side} outer steps {steps} {verbs}",
            f"{side} outer words {word0} {word1}",
            f"{side} outer tags {tag0} {tag1} {size} {link}",
        ]
    layout = slot.layout
    opened, closed = layout.opened.get(after), layout.closed.get(before)
    opens, closes = _phrase(slot, opened), _phrase(slot, closed)
    is_clause = opened in layout.clauses
    has_subject = opened is not None and is_clause and bool(slot.subjects(opened))
    return [
        *features,
        f"{side} inner form {form}",
        f"{side} marks rules {marks} {as_rules}",
        f"{side} marks verbs {marks} {verbs} {link}",
        f"{side} word before {word0}",
        f"{side} word after {word1}",
        f"{side} word after {word1} {marks} {link}",
        f"{side} tag before {tag0} {marks}",
        f"{side} tag after {tag1} {marks}",
        f"{side} tags {tag0} {tag1}",
        f"{side} opens {opens}",
        f"{side} opens {opens} {link}",
        f"{side} closes {closes}",
        f"{side} closes {closes} {link}",
        f"{side} clauses {is_clause} {closed in layout.clauses} {marks}",
        f"{side} subjects {opens} {has_subject} {slot.has_subject} {link}",
    ]


def head(slot: Slot, token: int, position: str) -> list[str]:
    """The span's highest word. `position` says on which side of the middle the span lies."""
    labels, link, tree_position = (
        slot.document.deprels,
        slot.link,
        slot.tree_position(token),
    )
    tag, anchor_tag = slot.tags[token], slot.tags[slot.anchor]
    is_clause = token in slot.layout.clauses
    return [
        f"head position {tree_position} {position} {link}",
        f"head label {tree_position} {labels[token]} {link}",
        f"head labels {tree_position} {labels[token]} {labels[slot.anchor]}",
        f"head form {tree_position} {slot.form}",
        f"head clause {is_clause} {position} {link}",
        f"head clause label {is_clause} {position} {labels[token]}",
        f"head tags {tag} {anchor_tag} {link}",
        f"head same tag {tag == anchor_tag} {tree_position} {link}",
        f"head lemma {slot.lemmas[token]} {token in slot.levels}",
    ]


def extent(slot: Slot, kind: str, position: str) -> list[str]:
    """Whether the span is the rules' answer, all of the sentence, or some other part of it."""
    link, form = slot.link, slot.form
    return [
        f"kind {kind}",
        f"kind position {kind} {position} {link}",
        f"kind form {kind} {form}",
        f"kind anchor {kind} {slot.document.deprels[slot.anchor]} {link}",
        f"position form {position} {form}",
        f"position middle {position} {min(slot.middle, 4)} {link}",
    ]


def constituency(slot: Slot, fit: str, position: str) -> list[str]:
    """How the span's edges lie to those of its head's phrase."""
    return [f"fit {fit}", f"fit {fit} {position} {slot.link}"]


def earlier(slot: Slot, back: int, as_rules: bool) -> list[str]:
    """A whole sentence, `back` sentences before the connective's."""
    document, lemmas, tags, link, form = slot.document, slot.lemmas, slot.tags, slot.link, slot.form
    number, anchor = slot.layout.sentence - back, slot.anchor
    sentence, following = document.sentences[number : number + 2]
    breaks = min(sum(map(document.opens_paragraph, range(number + 1, number + 1 + back))), 2)
    content = {lemmas[token] for token in slot.taken if document.upos[token] in _CONTENT}
    shared = min(len(content.intersection(lemmas[sentence.start : sentence.stop])), 3)
    root = next(token for token in sentence if document.heads[token] not in sentence)
    opening = document.lowered[sentence.start]
    own = [
        f"size {len(sentence).bit_length()}",
        f"shared words {shared}",
        f"root {tags[root]}",
        f"first word {opening}",
    ]
    features = [
        *own,
        f"back {back} {as_rules}",
        f"back form {back} {form}",
        f"back paragraphs {back} {breaks} {document.opens_paragraph(number)}",
        f"last mark {document.words[sentence[-1]][:1]}",
        f"same lemma {lemmas[root] == lemmas[anchor]}",
        f"same tag {tags[root] == tags[anchor]}",
        f"same subject {slot.subjects(root) == slot.subjects(anchor)}",
        f"earlier middle {slot.middle.bit_length()} {as_rules} {link}",
        f"earlier form {form} {bool(slot.middle)}",
        f"earlier anchor {document.deprels[anchor]} {bool(slot.middle)} {link}",
    ]
    if back == 1:
        return features + [f"previous {name}" for name in (*own, f"repeats {opening == form}")]
    return [
        *features,
        f"skipped word {document.lowered[following.start]}",
        f"skipped size {len(following).bit_length()}",
    ]


def _word_and_tag(slot: Slot, token: int | None) -> tuple[str, str]:
    return ("", "") if token is None else (slot.document.lowered[token], slot.tags[token])


def _marks(document: Document, before: int | None, after: int | None) -> str:
    """The punctuation that follows one word, and that leads to the other."""
    if before is None or after is None or after - before == 1:
        return ""
    beside = (document.words[token] for token in sorted({before + 1, after - 1}))
    return "".join(word for word in beside if not word[:1].isalnum())


def _phrase(slot: Slot, token: int | None) -> str:
    return "" if token is None else f"{slot.document.deprels[token]} {slot.tree_position(token)}"
