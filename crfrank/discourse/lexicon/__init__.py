"""Connective lexicons in the format of DiMLex and Connective-Lex."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crfrank.corpora.locate import CORPORA, corpus_of, find, locate, located
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.text.document import GAP, STEM, Document, fold
from crfrank.discourse.text.languages import lexicon_names
from crfrank.discourse.text.tokenising import atoms
from crfrank.errors import InputError, Notice
from crfrank.runtime.files import PathName
from crfrank.runtime.state import State, expect
from crfrank.runtime.xml import Element, stream_elements

NO_LEXICON = "none"
_IN_LANGUAGE = re.compile(r"([a-z]{2,3}):(.+)")
_OPTIONAL = re.compile(r"\(([^()]*)\)")
_WRITTEN_GAP = re.compile(r"\.\.\.+|…")


class Entry(NamedTuple):
    categories: tuple[str, ...] = ()  # in the lexicon's own terms
    senses: tuple[str, ...] = ()
    unambiguous: bool = False  # listed as having no use other than as a connective


@dataclass(frozen=True)
class Lexicon:
    name: str = NO_LEXICON
    # By form, as in `Document.form`. A lexicon of several languages has the keys of `in_language`.
    entries: Mapping[str, Entry] = field(default_factory=dict)
    # How often each form had each sense, or 0 if that is not given. Only training needs these.
    sense_counts: Mapping[str, Mapping[str, float]] = field(default_factory=dict, compare=False)

    @property
    def senses(self) -> dict[str, tuple[str, ...]]:
        return {form: entry.senses for form, entry in self.entries.items() if entry.senses}

    @cached_property
    def languages(self) -> list[str]:
        """Those that its keys name."""
        return sorted({key[1] for key in map(_IN_LANGUAGE.fullmatch, self.entries) if key})

    def forms_in(self, language: str | None) -> list[str]:
        if not self.languages:
            return list(self.entries)
        keys = map(_IN_LANGUAGE.fullmatch, self.entries)
        return [key[2] for key in keys if key and key[1] == language]

    def to_state(self) -> State:
        return {"name": self.name, "entries": dict(self.entries)}

    @classmethod
    def from_state(cls, state: State) -> "Lexicon":
        entries = {
            form: Entry(tuple(categories), tuple(senses), bool(unambiguous))
            for form, (categories, senses, unambiguous) in state["entries"].items()
        }
        names = [state["name"], *(n for e in entries.values() for n in e.categories + e.senses)]
        expect(all(isinstance(name, str) for name in names), "lexicon")
        return cls(state["name"], entries)


# An empty placeholder. A tagger replaces it by the usual lexicon of its corpus's language.
DEFAULT_LEXICON = Lexicon("default")


def choose_lexicon(source: PathName | None, documents: Sequence[Document]) -> Lexicon:
    """The lexicon that is named, or else the usual one of the documents' common language."""
    if source:
        return read_lexicon(source)
    languages = {document.language for document in documents}
    return usual_lexicon(languages.pop() if len(languages) == 1 else None)


def read_lexicon(source: PathName) -> Lexicon:
    """A lexicon by its file, or by a name such as `dimlex` or `connective-lex:lexconn_d`."""
    if str(source) == NO_LEXICON:
        return Lexicon()
    path = lexicon_file(source)
    entries: dict[str, Entry] = {}
    counts: defaultdict[str, dict[str, float]] = defaultdict(dict)
    sense_map = _sense_map(path)
    for element in stream_elements(path, "entry"):
        counted = list(_counted_senses(element, sense_map))
        entry = _entry(element, (sense for sense, _ in counted))
        for form in dict.fromkeys(_forms(element)):
            for sense, count in counted:
                counts[form][sense] = counts[form].get(sense, 0) + count
            known = entries.get(form, entry)
            entries[form] = Entry(
                _distinct(known.categories + entry.categories),
                _distinct(known.senses + entry.senses),
                known.unambiguous and entry.unambiguous,
            )
    if not entries:
        raise InputError("no lexicon in DiMLex's format: it has no entry/orths/orth/part", path)
    return Lexicon(path.name, entries, dict(counts))


def read_examples(source: PathName) -> Iterator[tuple[list[str], list[str]]]:
    """Each entry's forms, and its example sentences in which it is a connective."""
    for element in stream_elements(lexicon_file(source), "entry"):
        examples = element.xpath(".//example[not(ancestor::non_conn_reading)]")
        yield list(_forms(element)), ["".join(example.itertext()) for example in examples]


def usual_lexicon(language: str | None) -> Lexicon:
    """The language's lexicon, if there is one and it is on this machine; else an empty one."""
    name = lexicon_names().get(language or "")
    if name and not find(name):
        advice = f"`crfrank corpus get {corpus_of(name)}` fetches one for this language"
        warnings.warn(f"no lexicon is used; {advice}", Notice, stacklevel=2)
    return read_lexicon(located(name)) if name and find(name) else Lexicon()


def all_lexicons() -> Lexicon:
    """One lexicon of all the languages whose usual one is on this machine."""
    present = {language: name for language, name in lexicon_names().items() if find(name)}
    entries = {
        in_language(language, spelling): entry
        for language, name in present.items()
        for form, entry in read_lexicon(located(name)).entries.items()
        for spelling in (form, form.replace(",", " "))  # writers differ on "на то, что"
    }
    return Lexicon(", ".join(present), entries) if present else Lexicon()


def in_language(language: str | None, form: str) -> str:
    return f"{language}:{' '.join(atoms(form))}"


def lexicon_file(source: PathName) -> Path:
    name, colon, member = str(source).rpartition(":")
    if Path(source).exists() or not colon:
        name, member = str(source), ""
    is_named = name.lower() in CORPORA and not Path(source).exists()
    path = locate(name) if is_named else Path(name if Path(name).is_dir() else source)
    if not path.is_dir():
        return path
    # The repositories of both DiMLexes also hold an export for the annotation tool ConAno.
    files = {
        f.stem.lower(): f for f in sorted(path.glob("*.xml")) if "conano" not in f.name.lower()
    }
    if member.lower() in files or (len(files) == 1 and not member):
        return files.get(member.lower()) or next(iter(files.values()))
    raise InputError(f"name one lexicon after a colon: {', '.join(files) or 'it has none'}", path)


def _sense_map(lexicon: Path) -> dict[str, list[str]]:
    """From the lexicon's senses to PDTB-3's, if Connective-Lex's two files lie beside it."""
    files = [lexicon.with_suffix(".meta.json"), lexicon.with_name("sense-maps.json")]
    if not all(file.is_file() for file in files):
        return {}
    try:
        about, maps = (json.loads(file.read_bytes()) for file in files)
        own = maps.get(about.get("parseInfo", {}).get("senseTagset"), {})
        return {s: [to] if isinstance(to, str) else list(map(str, to)) for s, to in own.items()}
    except (ValueError, TypeError, AttributeError) as error:
        cause = f"this or {files[1].name} is not as Connective-Lex writes it: {error}"
        raise InputError(cause, files[0]) from error


def _counted_senses(
    element: Element, sense_map: Mapping[str, list[str]]
) -> Iterator[tuple[str, float]]:
    for relation in element.iter():
        if str(relation.tag).endswith("_relation") and (sense := relation.get("sense", "").strip()):
            written = (relation.get("freq") or relation.get("pdtb_freq") or "").strip()
            count = int(written) if re.fullmatch(r"\d{1,9}", written) else 0
            # Some lexicons gloss a sense in brackets.
            senses = [re.sub(r"\([^()]*\)", "", own) for own in sense_map.get(sense) or [sense]]
            yield from ((normalise_sense(mapped), count / len(senses)) for mapped in senses)


def _entry(element: Element, senses: Iterable[str]) -> Entry:
    return Entry(
        _distinct((category.text or "").strip() for category in element.iter("cat")),
        _distinct(senses),
        element.findtext("ambiguity/non_conn", "").strip() == "0",
    )


def _forms(element: Element) -> Iterator[str]:
    for orth in element.iter("orth"):
        texts = list(map(_spelling, orth.iter("part")))
        # A continuous spelling with several parts lists alternatives.
        continuous = orth.get("type", "").strip().lower() == "cont"
        for text in texts if continuous else [GAP.join(texts)]:
            # What stands in brackets may be left out, as in "после того(,) как".
            for variant in (_OPTIONAL.sub(r"\1", text), _OPTIONAL.sub("", text)):
                parts = (" ".join(fold(part).split()) for part in _WRITTEN_GAP.split(variant))
                if form := GAP.join(filter(None, parts)):
                    yield form


def _spelling(part: Element) -> str:
    text = (part.text or "").strip()
    return STEM + text.lstrip("-") if text and part.get("type") == "suffixal" else text


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))
