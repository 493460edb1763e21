"""Finding in a sentence the connective that a person names: "während", "um … zu"."""

import re
from collections.abc import Iterable
from itertools import pairwise

from crfrank.discourse.text.document import GAP, Document, Tokens, runs
from crfrank.runtime.strings import folded

_GAP = re.compile(r"…|\.\s?\.\s?\.+")
_BETWEEN_FORMS = re.compile(r"\||(?<!\s),(?=\w)")  # "abgesehen davon, dass" is one form
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ´`", "'"))


class NotLocated(ValueError):
    """The words are not in the sentence, or are there more than once."""


def forms_in(names: str | Iterable[str]) -> list[str]:
    """The connectives that a person lists, such as "weil,um...zu", as `Document.form` has them."""
    listed = [names] if isinstance(names, str) else names
    forms = (form for name in listed for form in _BETWEEN_FORMS.split(name))
    return [GAP.join(_parts_of(folded(form))) for form in forms]


def _parts_of(name: str) -> list[str]:
    return [part.strip() for part in _GAP.split(name) if part.strip()]


def mention_at(document: Document, name: str, position: str, start: int) -> Tokens:
    """The tokens at the parts' offsets from `start`, or none if the words are not there.

    Unlike the number of an occurrence, an offset means the same however the text is tokenised.
    """
    parts, offsets = _parts_of(name), re.findall(r"\d{1,9}", position.removesuffix(".0"))
    if len(offsets) != len(parts):
        return ()
    starts = [start + int(offset) for offset in offsets]
    spans = [(first, first + len(part)) for first, part in zip(starts, parts, strict=True)]
    found = [folded(document.text[first:end]) for first, end in spans]
    return document.tokens_in(spans) if found == list(map(folded, parts)) else ()


def locate_mention(document: Document, name: str, occurrence: str, context: range) -> Tokens:
    """`occurrence` says which match of each part is meant, counting from 1. It may be empty."""
    parts = _parts_of(name)
    if not parts or not context:
        raise NotLocated(f"the {'sentence' if parts else 'connective'} is empty")
    matches = [_matches(document, part, context) for part in parts]
    if len(parts) == 1 and not matches[0]:  # typed as "um zu" or "entweder - oder"
        parts = re.findall(r"[^\s,/–-]+", name) or parts
        matches = [_matches(document, part, context) for part in parts]
    if occurrence:
        numbers = re.findall(r"\d{1,9}", occurrence.removesuffix(".0"))
        if len(numbers) != len(parts):
            example = GAP.join("1" * len(parts))
            raise NotLocated(
                f"the occurrence is {occurrence!r}, where one like {example!r} is expected"
            )
        matches = [found[int(n) - 1 : int(n)] for found, n in zip(matches, numbers, strict=True)]
    earliest = _in_order(matches, 1)
    if earliest is None:
        which = f" as occurrence {occurrence}" if occurrence else ""
        raise NotLocated(f"{name!r} is not in the sentence{which}")
    if earliest != _in_order(matches, -1):
        raise NotLocated(
            f"{name!r} is in the sentence more than once: say which is meant in a column named "
            f"occurrence ({GAP.join('1' * len(parts))} is the first)"
        )
    return tuple(token for part in earliest for token in part)


def occurrence_of(document: Document, tokens: Tokens, context: range) -> str:
    """What `locate_mention` needs to find these tokens again: nothing, if they are unique."""
    parts = runs(tokens)
    matches = [_matches(document, document.quote(tuple(part)), context) for part in parts]
    if all(len(found) < 2 for found in matches):
        return ""
    pairs = zip(parts, matches, strict=True)
    return GAP.join(str(1 + sum(m.start < part.start for m in found)) for part, found in pairs)


def _matches(document: Document, part: str, context: range) -> list[range]:
    """The runs of tokens that spell the part, whatever its case and spacing.

    Failing those, its elided form counts: "parce qu'" for "parce que".
    """
    wanted = _letters(part)
    words = [_letters(document.words[token]) for token in context]
    elided = re.sub(r"[aeio]$|(?<=qu)$", "'", wanted)
    return _spelling(wanted, words, context) or _spelling(elided, words, context)


def _spelling(wanted: str, words: list[str], context: range) -> list[range]:
    found = []
    for start in range(len(words)):
        spelled, stop = "", start
        while stop < len(words) and spelled != wanted and wanted.startswith(spelled):
            spelled, stop = spelled + words[stop], stop + 1
        if spelled == wanted:
            found.append(context[start:stop])
    return found


def _letters(text: str) -> str:
    return re.sub(r"[ \u00ad\u200b\u2060\ufeff]", "", folded(text)).translate(_APOSTROPHES)


def _in_order(matches: list[list[range]], direction: int) -> list[range] | None:
    """One match of each part, in order: the earliest such choice, or for -1 the latest."""
    chosen: list[range] = []
    for found in matches[::direction]:
        for match in found[::direction]:
            if all(a.stop <= b.start for a, b in pairwise([*chosen[-1:], match][::direction])):
                chosen.append(match)
                break
        else:
            return None
    return chosen[::direction]
