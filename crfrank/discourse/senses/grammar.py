"""A language's word lists, from its `senses.toml`, in the form in which features look them up."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from crfrank.discourse.text.languages import language_data

ANY = "-"  # a value that agrees with every other


class Inflection(NamedTuple):
    person: str
    number: str
    gender: str

    def fits(self, other: "Inflection") -> bool:
        return all(a == b or ANY in (a, b) for a, b in zip(self, other, strict=True))


@dataclass(frozen=True)
class Grammar:
    """Every list is empty for a language without that file."""

    governs_leftwards: bool
    particle_verb: str  # a template that joins {verb} and {particle}
    negators: frozenset[str]
    modals: frozenset[str]
    conjunctions: tuple[str, ...]
    constructions: dict[str, str]  # "haben participle" -> "perfect"
    auxiliaries: dict[str, tuple[str, str]]  # form -> lemma, and tense where the form has one
    pronouns: dict[str, list[Inflection]]
    adverbials: dict[str, str]  # adverb, preposition or conjunction -> class
    nouns: dict[str, str]  # lemma -> class of the adverbials that it heads


@cache
def grammar_of(language: str | None) -> Grammar:
    data = language_data(language, "senses")
    auxiliaries = _inverted(data.get("auxiliaries", {}))
    return Grammar(
        governs_leftwards=data.get("verbs_govern") == "leftwards",
        particle_verb=data.get("particle_verb", "{verb} {particle}"),
        negators=frozenset(data.get("negators", "").split()),
        modals=frozenset(data.get("modals", "").split()),
        conjunctions=tuple(data.get("conjunctions", "").split()),
        constructions=data.get("constructions", {}),
        auxiliaries={form: key.partition(" ")[::2] for form, key in auxiliaries.items()},
        pronouns={
            pronoun: [Inflection(*reading.split()) for reading in readings]
            for pronoun, readings in data.get("pronouns", {}).items()
        },
        adverbials=_inverted(data.get("adverbials", {})),
        nouns=_inverted(data.get("nouns", {})),
    )


def has_grammar(language: str | None) -> bool:
    return bool(language_data(language, "senses"))


def _inverted(words_by_key: dict[str, str]) -> dict[str, str]:
    return {word: key for key, words in words_by_key.items() for word in words.split()}
