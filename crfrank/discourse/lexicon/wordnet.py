"""A hierarchy of word meanings, and the classes that two words have in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from crfrank.discourse.text.document import fold
from crfrank.runtime.state import State, expect

NOUN, VERB, ADJECTIVE = "NOUN", "VERB", "ADJ"
_SUPERORDINATES = 2  # named besides the least common subsumer


class Synset(NamedTuple):
    upos: str  # empty where the source does not say
    lemmas: Sequence[str]
    hypernyms: Sequence[str]


@dataclass(frozen=True, eq=False)
class WordNet:
    synsets: Mapping[str, Synset]
    noun_levels: int = 3  # the top levels that are ignored, as too general to relate two nouns
    _subsumers: dict[tuple[str, str], dict[str, int]] = field(default_factory=dict, init=False)

    def shared_classes(self, first: str, second: str, upos: str) -> list[str]:
        """The least common subsumer of two lemmas and its hypernyms two levels up."""
        above_first, above_second = self.subsumers(first, upos), self.subsumers(second, upos)
        common = above_first.keys() & above_second.keys()
        if not common:
            return []
        least = min(common, key=lambda synset: (above_first[synset] + above_second[synset], synset))
        return [
            self._name(synset)
            for synset, steps in self._ancestors([least])
            if steps <= _SUPERORDINATES and synset in common
        ]

    def subsumers(self, lemma: str, upos: str) -> dict[str, int]:
        """The word's synsets and those above them, each with its distance."""
        own = self._synsets_by_lemma.get(lemma)
        if not own:
            return {}
        if (lemma, upos) not in self._subsumers:
            fitting = (synset for synset in own if self.synsets[synset].upos in (upos, ""))
            self._subsumers[lemma, upos] = {
                synset: steps
                for synset, steps in self._ancestors(fitting)
                if upos != NOUN or synset not in self._top_levels
            }
        return self._subsumers[lemma, upos]

    def to_state(self) -> State:
        return {"synsets": self.synsets, "noun_levels": self.noun_levels}

    @classmethod
    def from_state(cls, state: State) -> "WordNet":
        synsets = {name: Synset(*fields) for name, fields in state["synsets"].items()}
        texts = (text for s in synsets.values() for text in (s.upos, *s.lemmas, *s.hypernyms))
        expect(all(isinstance(text, str) for text in texts), "word net")
        return cls(synsets, int(state["noun_levels"]))

    def _ancestors(self, start: Iterable[str]) -> Iterator[tuple[str, int]]:
        """These synsets and all above them, with distances. Each comes once, despite cycles."""
        queue = [(synset, 0) for synset in start]
        seen = {synset for synset, _ in queue}
        for synset, steps in queue:
            yield synset, steps
            for hypernym in self._hypernyms(synset):
                if hypernym not in seen:
                    seen.add(hypernym)
                    queue.append((hypernym, steps + 1))

    def _hypernyms(self, synset: str) -> list[str]:
        return [name for name in self.synsets[synset].hypernyms if name in self.synsets]

    def _name(self, synset: str) -> str:
        return "#".join([*self.synsets[synset].lemmas[:1], synset])

    @cached_property
    def _top_levels(self) -> set[str]:
        top: set[str] = set()
        for _ in range(self.noun_levels):
            below = {
                synset
                for synset in self.synsets.keys() - top
                if not (above := self._hypernyms(synset)) or not top.isdisjoint(above)
            }
            if not below:
                break
            top |= below
        return top

    @cached_property
    def _synsets_by_lemma(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, synset in self.synsets.items():
            for lemma in dict.fromkeys(map(fold, synset.lemmas)):
                found.setdefault(lemma, []).append(name)
        return found
