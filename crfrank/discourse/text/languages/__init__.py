"""All that differs by language: a folder per ISO 639-1 code, with a TOML file per topic."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from crfrank.errors import InputError

_FOLDER = Path(__file__).parent
_SAMPLE = 5000  # words by which a text's language is judged
_FEWEST_WORDS, _FEWEST_DISTINCT = 50, 10


@cache
def known_languages() -> list[str]:
    return sorted({file.parent.name for file in _FOLDER.glob("*/*.toml")})


@cache
def language_data(language: str | None, topic: str) -> dict[str, Any]:
    """The content of `<language>/<topic>.toml`; empty where there is no such file."""
    if language not in known_languages():
        return {}
    file = _FOLDER / str(language) / f"{topic}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


@cache
def lexicon_names() -> dict[str, str]:
    """The usual lexicon of each language that has one."""
    return tomllib.loads((_FOLDER / "lexicons.toml").read_text(encoding="utf-8"))


@cache
def spellings() -> list[list[str]]:
    """The spellings of each connective that has several, in any language."""
    listed = tomllib.loads((_FOLDER / "spellings.toml").read_text(encoding="utf-8"))
    return [forms for own in listed.values() for forms in own]


def language_code(language: str | None) -> str | None:
    """The ISO 639 code in what a user gave, such as "fr", "FR" or "pt-BR"."""
    if not language:
        return None
    if not (match := re.fullmatch(r"([a-z]{2,3})(?:[-_].*)?", language.strip().lower())):
        raise InputError(f"`language=` takes a code such as de, fr or pl, not {language!r}")
    return match[1]


@cache
def universal_tags(language: str | None) -> dict[str, str]:
    """The universal part of speech of each of the language's treebank tags."""
    table = language_data(language, "syntax").get("tags", {})
    return {tag: upos for upos, tags in table.items() for tag in tags.split()}


def language_of_tags(tags: Sequence[str]) -> str | None:
    """The language whose treebank tags these are, for files that do not name theirs."""
    sample = tags[:2000]
    for language in known_languages():
        if sum(map(universal_tags(language).__contains__, sample)) > 0.8 * len(sample):
            return language
    return None


def language_of_words(words: Sequence[str]) -> str | None:
    """The language whose most frequent words make up a good part of these."""
    sample = [word.lower() for word in words[:_SAMPLE]]

    def hits(language: str) -> int:
        return sum(map(_common_words(language).__contains__, sample))

    best = max(known_languages(), key=hits)
    return best if hits(best) > 0.1 * len(sample) else None


def is_foreign(words: Sequence[str], language: str | None) -> bool:
    """Whether these words are too many to have so few of the language's most frequent ones."""
    common = _common_words(language)
    counts = Counter(word.lower() for word in words[:_SAMPLE] if word[:1].isalpha())
    if not common or counts.total() < _FEWEST_WORDS or len(counts) < _FEWEST_DISTINCT:
        return False
    size = min(counts.total(), 3 * len(counts))  # text that repeats itself is less evidence
    # Related languages share a few of these words, such as Dutch "die", so each counts up to 1%.
    hits = sum(min(counts[word], max(size / 100, 1)) for word in common)
    return hits < max(0.05 * size - 3, 1)


@cache
def _common_words(language: str | None) -> frozenset[str]:
    return frozenset(language_data(language, "syntax").get("common_words", "").split())
