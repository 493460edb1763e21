"""The grammar of one argument: verbs, tense, subject, negation and adverbials."""

from functools import cached_property
from itertools import pairwise

from crfrank.discourse.senses.grammar import ANY, Inflection, grammar_of
from crfrank.discourse.text.dependencies import (
    CONJUNCTS,
    OBJECTS,
    PARTICLES,
    PREDICATIVES,
    SUBJECTS,
    SUBORDINATORS,
    VERBS,
    heads_clause,
    is_finite,
    role,
    verb_group,
)
from crfrank.discourse.text.document import Document, Tokens, fold, is_word

_TENSES = {"Pres": "present", "Past": "past", "Fut": "future"}
_MOODS = {"Sub": "subjunctive", "Cnd": "subjunctive", "Imp": "imperative"}
_VERB_FORMS = {"Inf": "infinitive", "Part": "participle", "Ger": "gerund"}
_NOT_ADVERBIAL = SUBJECTS | OBJECTS | PREDICATIVES | CONJUNCTS | PARTICLES


class Clause:
    """One argument. Every property except `words` and `lemmas` needs a parse."""

    def __init__(self, document: Document, tokens: Tokens) -> None:
        self.document, self.tokens = document, tokens
        self.grammar = grammar_of(document.language)

    @cached_property
    def words(self) -> list[int]:
        return [token for token in self.tokens if is_word(self.document, token)]

    @cached_property
    def lemmas(self) -> list[str]:
        return list(map(self.lemma, self.words))

    def lemma(self, token: int) -> str:
        document = self.document
        word = document.lowered[token]
        if word in self.grammar.auxiliaries and document.upos and document.upos[token] in VERBS:
            return self.grammar.auxiliaries[word][0]
        return fold(document.lemmas[token]) if document.lemmas else word

    @cached_property
    def head(self) -> int | None:
        """The highest word, a clause's head where there is one."""
        document, inside = self.document, self._inside
        tops = [token for token in self.words if document.heads[token] not in inside]
        return max(
            tops, key=lambda t: (heads_clause(document, t), len(document.children[t])), default=None
        )

    @cached_property
    def predicate(self) -> list[int]:
        """The head with its auxiliaries and main verb."""
        return [] if self.head is None else verb_group(self.document, self.head)

    @cached_property
    def verbs(self) -> list[int]:
        """The verbs of the predicate, each governing the next."""
        verbs = [token for token in self.predicate if self.document.upos[token] in VERBS]
        if self.grammar.governs_leftwards:
            verbs.reverse()
        return sorted(verbs, key=lambda verb: not is_finite(self.document, verb))

    @cached_property
    def dependents(self) -> dict[int, str]:
        """What depends on the predicate within the argument, with its role."""
        children = (child for word in self.predicate for child in self.document.children[word])
        return {
            child: role(self.document, child)
            for child in children
            if child in self._inside and child not in self.predicate
        }

    @cached_property
    def tense(self) -> str:
        """The finite verb's tense. The subjunctive and the imperative count as tenses."""
        if not self.verbs:
            return "verbless"
        first = self.verbs[0]
        if not is_finite(self.document, first):
            return self._verb_form(first)
        morph = self.document.morph(first)
        listed = self.grammar.auxiliaries.get(self.document.lowered[first], ("", ""))[1]
        mood = _MOODS.get(morph.get("Mood", ""))
        return mood or listed or _TENSES.get(morph.get("Tense", ""), "finite")

    @cached_property
    def constructions(self) -> list[str]:
        """Which of perfect, passive, future and progressive the verbs form."""
        pairs = (f"{self.lemma(a)} {self._verb_form(b)}" for a, b in pairwise(self.verbs))
        known = self.grammar.constructions
        return list(dict.fromkeys(known[pair] for pair in pairs if pair in known))

    @cached_property
    def modals(self) -> list[str]:
        return [lemma for lemma in map(self.lemma, self.verbs) if lemma in self.grammar.modals]

    @cached_property
    def negated(self) -> bool:
        """Whether this clause has a negating word, outside the clauses embedded in it."""
        document = self.document
        phrases = list(self.dependents)
        for token in phrases:
            if not heads_clause(document, token):
                if document.lowered[token] in self.grammar.negators:
                    return True
                phrases.extend(c for c in document.children[token] if c in self._inside)
        return False

    @cached_property
    def main_word(self) -> int | None:
        """The verb that the auxiliaries lead to or, after a copula, the predicate."""
        if not self.verbs or self.head not in self.verbs:
            return self.head
        verb = self.verbs[-1]
        predicative = self._dependent(PREDICATIVES) if self.document.upos[verb] == "AUX" else None
        return verb if predicative is None else predicative

    @cached_property
    def semantic_head(self) -> str | None:
        """The lemma of the main word, joined with its particle."""
        if self.main_word is None:
            return None
        lemma, particle = self.lemma(self.main_word), self._dependent(PARTICLES)
        if particle is None:
            return lemma
        word = self.document.lowered[particle]
        joined = self.grammar.particle_verb.format(verb=lemma, particle=word)
        return lemma if lemma.startswith(word) else joined  # some lemmas hold the particle already

    @cached_property
    def subject(self) -> int | None:
        return self._dependent(SUBJECTS)

    @cached_property
    def subject_is_pronoun(self) -> bool:
        subject = self.subject
        return subject is not None and self.document.lowered[subject] in self.grammar.pronouns

    @cached_property
    def subject_readings(self) -> list[Inflection]:
        """The persons, numbers and genders that the subject can have."""
        if self.subject is None:
            return []
        document, subject = self.document, self.subject
        morph = document.morph(subject)
        if self.subject_is_pronoun:
            readings = self.grammar.pronouns[document.lowered[subject]]
            # The verb tells "sie kommt" from "sie kommen".
            number = document.morph(self.verbs[0]).get("Number") if self.verbs else None
            return [reading for reading in readings if reading.number == number] or readings
        if any(role(document, child) in CONJUNCTS for child in document.children[subject]):
            return [Inflection("3", "Plur", ANY)]
        return [Inflection("3", morph.get("Number", ANY), morph.get("Gender", ANY))]

    @cached_property
    def adverbial_classes(self) -> list[str]:
        """The classes of the adverbs, phrases and clauses that modify the predicate."""
        found = (self._adverbial_class(token, label) for token, label in self.dependents.items())
        return list(dict.fromkeys(filter(None, found)))

    def _adverbial_class(self, token: int, label: str) -> str | None:
        document, grammar = self.document, self.grammar
        children = [child for child in document.children[token] if child in self._inside]
        if label in _NOT_ADVERBIAL:
            # A focus adverb may attach to the phrase in its scope: "auch die Stadt".
            focused = any(grammar.adverbials.get(document.lowered[c]) == "focus" for c in children)
            return "focus" if focused and label not in CONJUNCTS else None
        markers = [c for c in children if role(document, c) in SUBORDINATORS | {"case"}]
        for word in (token, *markers):
            if found := grammar.adverbials.get(document.lowered[word]):
                return found
        nouns = children if document.upos[token] == "ADP" else [token]
        return next(filter(None, (grammar.nouns.get(self.lemma(noun)) for noun in nouns)), None)

    def _dependent(self, roles: frozenset[str]) -> int | None:
        return next((token for token, label in self.dependents.items() if label in roles), None)

    def _verb_form(self, verb: int) -> str:
        morph = self.document.morph(verb)
        form = _VERB_FORMS.get(morph.get("VerbForm", ""), "unknown")
        return "gerund" if form == "participle" and morph.get("Tense") == "Pres" else form

    @cached_property
    def _inside(self) -> frozenset[int]:
        return frozenset(self.tokens)
