"""The feature groups by name, and a choice of them with the resources that they need."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from crfrank.discourse.senses.arguments import can_analyse
from crfrank.discourse.senses.associations import Associations
from crfrank.discourse.senses.features import clause_type, context, lexical
from crfrank.discourse.senses.grammar import has_grammar
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.senses.wordnet import WordNet
from crfrank.discourse.text.document import Document
from crfrank.errors import InputError
from crfrank.runtime.state import State, expect


class Group(NamedTuple):
    extract: Callable[..., Iterator[str]]
    needs: str  # of the document: "tokens", "parse", or "grammar", which is a parse and word lists
    # In the model for all connectives, the values of a feature and of its copy for one connective.
    # A smaller value is a stronger penalty on the weight. Chosen on folds of GUM's training set.
    shared: float = 0.2
    specific: float = 0.2
    resource: str = ""  # the field of `SenseFeatures` that `extract` takes


GROUPS = {
    "order": Group(clause_type.clause_order, "tokens", specific=0.5),
    "tense": Group(clause_type.tense, "grammar", specific=0.4),
    "negation": Group(clause_type.negation, "grammar"),
    "punctuation": Group(clause_type.punctuation, "tokens", specific=0.4),
    "adverbials": Group(clause_type.modifying_adverbials, "grammar"),
    "subject": Group(clause_type.compatible_subject, "grammar"),
    "head": Group(lexical.semantic_head, "parse", specific=0.4),
    "association": Group(lexical.association, "parse", 0.1, 0.1, "associations"),
    "lexical": Group(lexical.lexical_relation, "parse", 0.1, 0, "wordnet"),
    "pairs": Group(lexical.lemma_pairs, "tokens", 0.05, 0),
    "productions": Group(lexical.productions, "parse", 0.03, 0),
    "connective": Group(context.connective, "tokens", 2.5, 0),
    "parts": Group(context.connective_words, "tokens", 0.8, 0),
    "lexicon": Group(context.lexicon_senses, "tokens", 1, 0, "lexicon"),
    "attachment": Group(context.attachment, "parse"),
    "neighbours": Group(context.neighbours, "tokens", 0.3, 0.3),
    "companions": Group(context.companions, "parse", shared=0.3),
    "words": Group(context.words, "tokens", 0.06, 0.1),
    "tags": Group(context.tags, "parse", 0.03, 0.15),
    "parallelism": Group(context.parallelism, "parse", 0.1, 0.1),
    "shape": Group(context.shape, "parse", shared=0.05),
}
BASE = ("order", "tense", "negation")
_CLAUSE_TYPE = ("punctuation", "adverbials", "subject")
PAPER = (*BASE, *_CLAUSE_TYPE, "head", "association", "lexical", "pairs", "productions")
NAMED_CHOICES = {"all": tuple(GROUPS), "paper": PAPER, "base": BASE}
# Of these groups, a ranker keeps so many features of highest entropy in its training rows.
SELECTION = {"pairs": 500, "productions": 500}
# What it kept of each. The rest are most of all features, and need not be named when predicting.
Selected = Mapping[str, frozenset[str]]

_MISSING = {
    "associations": "no --associations",
    "wordnet": "no --wordnet",
    "lexicon": "no lexicon with senses",
}


def groups_named(names: Iterable[str]) -> tuple[str, ...]:
    """The groups that are named, singly or as `all`, `paper` or `base`."""
    chosen = {group for name in names for group in NAMED_CHOICES.get(name, [name])}
    if unknown := sorted(chosen - GROUPS.keys()):
        known = ", ".join([*NAMED_CHOICES, *GROUPS])
        raise InputError(f"there is no group of sense features named {unknown[0]!r}; use {known}")
    return tuple(group for group in GROUPS if group in chosen)


def selected_among(names: Iterable[str]) -> Selected:
    prefixes = tuple(f"{group}:" for group in SELECTION)
    kept = [name.partition(":") for name in names if name.startswith(prefixes)]
    return {group: frozenset(rest for own, _, rest in kept if own == group) for group in SELECTION}


@dataclass(frozen=True, eq=False)
class SenseFeatures:
    groups: Sequence[str] = tuple(GROUPS)
    lexicon: Mapping[str, Sequence[str]] = field(default_factory=dict)  # form -> senses
    wordnet: WordNet | None = None
    associations: Associations | None = None
    gold_arguments: bool = False
    plain: bool = False  # as in the paper: every value is 1, and nothing is copied per connective

    def of(self, occurrence: Occurrence, selected: Selected | None = None) -> dict[str, float]:
        """The features of one occurrence, each named `group:feature`."""
        row: dict[str, float] = {}
        offered, form = _offered_by(occurrence.document), occurrence.form
        for name, group, resources in self._available:
            if group.needs not in offered:
                continue
            extracted = group.extract(occurrence, *resources)
            if selected and name in selected:
                extracted = filter(selected[name].__contains__, extracted)
            found = list(extracted)
            value = 1.0 if self.plain else group.shared
            row.update({f"{name}:{feature}": value for feature in found})
            if form and group.specific and not self.plain:
                row.update({f"{name}:{form}&{feature}": group.specific for feature in found})
        return row

    def groups_off(self, documents: Iterable[Document]) -> dict[str, str]:
        """The chosen groups that can give nothing for these documents, each with the reason."""
        offered = {need for document in documents for need in _offered_by(document)}
        lacking = "no word lists for this language" if "parse" in offered else "no parse"
        off = {}
        for name in groups_named(self.groups):
            group = GROUPS[name]
            if group.resource and not getattr(self, group.resource):
                off[name] = _MISSING[group.resource]
            elif group.needs not in offered:
                off[name] = lacking
        return off

    @cached_property
    def _available(self) -> list[tuple[str, Group, list[Any]]]:
        available = []
        for name in groups_named(self.groups):
            group = GROUPS[name]
            resources = [getattr(self, group.resource)] if group.resource else []
            if all(resources):
                available.append((name, group, resources))
        return available

    def to_state(self) -> State:
        return {
            "groups": list(self.groups),
            "lexicon": {form: list(senses) for form, senses in self.lexicon.items()},
            "wordnet": self.wordnet and self.wordnet.to_state(),
            "associations": self.associations and self.associations.to_state(),
            "plain": self.plain,
        }

    @classmethod
    def from_state(cls, state: State) -> "SenseFeatures":
        """A loaded model finds its arguments: new text has no others."""
        lexicon = {form: tuple(senses) for form, senses in state["lexicon"].items()}
        expect(all(isinstance(s, str) for senses in lexicon.values() for s in senses), "lexicon")
        wordnet, associations = state["wordnet"], state["associations"]
        return cls(
            groups_named(state["groups"]),
            lexicon,
            WordNet.from_state(wordnet) if wordnet else None,
            Associations.from_state(associations) if associations else None,
            plain=bool(state["plain"]),
        )


def _offered_by(document: Document) -> tuple[str, ...]:
    if not can_analyse(document):
        return ("tokens",)
    return ("tokens", "parse", "grammar") if has_grammar(document.language) else ("tokens", "parse")
