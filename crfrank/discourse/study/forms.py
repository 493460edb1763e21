"""The forms that a user asks for, in all of their spellings."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from crfrank.discourse.corpus.readers.mentions import forms_in
from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.text.document import GAP, Document, Tokens
from crfrank.discourse.text.languages import spellings
from crfrank.discourse.text.tokenising import letters, tokenise
from crfrank.errors import InputError


class Forms:
    """Finds the forms in a text, whether or not they are connectives there."""

    def __init__(self, names: str | Sequence[str]) -> None:
        self.names = tuple(dict.fromkeys(forms_in(names)))
        if not self.names or not all(self.names):
            raise InputError("name the word to look for, such as weil, 'so that' or 'um ... zu'")
        self._matchers = {}
        openings = set()
        for name in self.names:
            variants = [name, *_variants().get(letters(name), ())]
            variants += [re.sub(r"(?<=...)e$", "'", form) for form in variants]  # parce qu'il
            self._matchers[name] = Matcher(map(with_joiners_as_punctuation, variants))
            openings |= {letters(form.partition(GAP)[0]) for form in variants}
        self._openings = tuple(openings)
        self._within: dict[str, list[str]] = {}

    def may_start_in(self, text: str) -> bool:
        """A quick test, which never misses."""
        return any(map(letters(text).__contains__, self._openings))

    def find(self, document: Document) -> list[tuple[Tokens, str]]:
        """Each occurrence, with the form that it is. `document` has the tokens of `tokenise`."""
        # A later part, such as the "zu" of "um … zu", is the nearest that fits.
        nearest: dict[tuple[int | str, ...], tuple[Tokens, str]] = {}
        for name, matcher in self._matchers.items():
            for tokens in matcher(document):
                words = (document.lowered[token] for token in tokens)
                nearest.setdefault((tokens[0], *words), (tokens, name))
        return sorted(nearest.values())

    def within(self, connective: str) -> list[str]:
        """The forms that a connective is or contains, as "auch wenn" contains "wenn"."""
        if connective not in self._within:
            # The tokens of "qu'" or "z.B." may have been joined with spaces.
            words = tokenise("", with_joiners_as_punctuation(connective.replace(GAP, " ")))
            found = {name for _, name in self.find(words)}
            key = spelling_key(connective)
            self._within[connective] = [
                n for n in self.names if n in found or spelling_key(n) == key
            ]
        return self._within[connective]


def with_joiners_as_punctuation(text: str) -> str:
    """Text of the same length in which wenn's, so-called and _weil_ have several tokens."""
    return re.sub(r"(?<=\w)['’ʼ]", "′", text).replace("-", "‐").replace("_", "*")


@lru_cache(maxsize=10_000)
def spelling_key(connective: str) -> str:
    """The same for all spellings of a connective, such as "so dass", "sodass" and "so daß"."""
    key = letters(re.sub(r"(?<=qu) ?['’ʼ]$", "e", connective))
    return letters(_variants().get(key, [key])[0]) or connective


@cache
def _variants() -> dict[str, list[str]]:
    return {letters(form): forms for forms in spellings() for form in forms}
