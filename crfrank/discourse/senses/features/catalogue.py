"""The feature groups for senses, and a choice of them with the resources that they need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from crfrank.discourse.features.groups import (
    FeatureCatalogue,
    FeatureGroup,
    GroupedFeatures,
    has_words,
)
from crfrank.discourse.lexicon.wordnet import WordNet
from crfrank.discourse.senses.associations import Associations
from crfrank.discourse.senses.features import clause_type, context, lexical
from crfrank.discourse.senses.grammar import has_grammar
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import GAP, Document, has_parse
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State, expect


def _has_word_lists(document: Document) -> bool:
    return has_parse(document) and has_grammar(document.language)


# The values were chosen on folds of GUM's training set. A resource is a field of `SenseFeatures`.
GROUPS = {
    "order": FeatureGroup(clause_type.clause_order, has_words, 0.2, 0.5),
    "tense": FeatureGroup(clause_type.tense, _has_word_lists, 0.2, 0.4),
    "negation": FeatureGroup(clause_type.negation, _has_word_lists, 0.2, 0.2),
    "punctuation": FeatureGroup(clause_type.punctuation, has_words, 0.2, 0.4),
    "adverbials": FeatureGroup(clause_type.modifying_adverbials, _has_word_lists, 0.2, 0.2),
    "subject": FeatureGroup(clause_type.compatible_subject, _has_word_lists, 0.2, 0.2),
    "head": FeatureGroup(lexical.semantic_head, has_parse, 0.2, 0.4),
    "association": FeatureGroup(lexical.association, has_parse, 0.1, 0.1, "associations"),
    "lexical": FeatureGroup(lexical.lexical_relation, has_parse, 0.1, 0, "wordnet"),
    "pairs": FeatureGroup(lexical.lemma_pairs, has_words, 0.05, 0),
    "productions": FeatureGroup(lexical.productions, has_parse, 0.03, 0),
    "connective": FeatureGroup(context.connective, has_words, 2.5, 0),
    "parts": FeatureGroup(context.connective_words, has_words, 0.8, 0),
    "lexicon": FeatureGroup(context.lexicon_senses, has_words, 1, 0, "lexicon"),
    "attachment": FeatureGroup(context.attachment, has_parse, 0.2, 0.2),
    "neighbours": FeatureGroup(context.neighbours, has_words, 0.3, 0.3),
    "companions": FeatureGroup(context.companions, has_parse, 0.3, 0.2),
    "words": FeatureGroup(context.words, has_words, 0.06, 0.1),
    "tags": FeatureGroup(context.tags, has_parse, 0.03, 0.15),
    "parallelism": FeatureGroup(context.parallelism, has_parse, 0.1, 0.1),
    "shape": FeatureGroup(context.shape, has_parse, 0.05, 0.2),
}
BASE = ("order", "tense", "negation")
_CLAUSE_TYPE = ("punctuation", "adverbials", "subject")
PAPER = (*BASE, *_CLAUSE_TYPE, "head", "association", "lexical", "pairs", "productions")
# These two gain nothing on folds of PCC or of GUM's training set: see docs/results.md.
DEFAULT = tuple(group for group in GROUPS if group not in ("parallelism", "shape"))
CATALOGUE = FeatureCatalogue(
    "sense features",
    GROUPS,
    {"all": tuple(GROUPS), "default": DEFAULT, "paper": PAPER, "base": BASE},
)
# Of each of these groups, a ranker keeps this many features: those of highest entropy in training.
SELECTION = {"pairs": 500, "productions": 500}
# The features that it kept, by group. Prediction saves much time by skipping the others.
Selected = Mapping[str, frozenset[str]]

_MISSING = {
    "associations": "no `associations=`",
    "wordnet": "no `wordnet=`",
    "lexicon": "no lexicon with senses",
}


def selected_among(names: Iterable[str]) -> Selected:
    prefixes = tuple(f"{group}:" for group in SELECTION)
    kept = [name.partition(":") for name in names if name.startswith(prefixes)]
    return {group: frozenset(rest for own, _, rest in kept if own == group) for group in SELECTION}


@dataclass(frozen=True, eq=False)
class SenseFeatures:
    groups: Sequence[str] = DEFAULT
    lexicon: Mapping[str, Sequence[str]] = field(default_factory=dict)  # form -> senses
    wordnet: WordNet | None = None
    associations: Associations | None = None
    gold_arguments: bool = False
    plain: bool = False  # as in the paper: every value is 1, and nothing is copied per connective

    def instances(
        self, occurrences: Sequence[Occurrence], selected: Selected | None = None
    ) -> Instances:
        rows = (self._extract(occurrence, selected or {}) for occurrence in occurrences)
        return CATALOGUE.instances(rows, [o.form for o in occurrences], self.plain)

    def of(self, occurrence: Occurrence) -> dict[str, float]:
        """The features of one occurrence, with their values."""
        row = self.instances([occurrence])
        return dict(zip(row.names or (), row.values.sum(axis=0).tolist(), strict=True))

    def of_forms(self, forms: Sequence[str]) -> Instances:
        """A row for each form, with the features that need no text around it."""

        def features(form: str) -> GroupedFeatures:
            found = {
                "connective": [form],
                "parts": form.replace(GAP, " ").split(),
                "lexicon": list(context.listed_senses(self.lexicon.get(form, ()))),
            }
            return [group for group in found.items() if group[0] in self._resources]

        return CATALOGUE.instances(map(features, forms), plain=self.plain)

    @property
    def uses_lexicon(self) -> bool:
        return "lexicon" in self._resources

    @property
    def knows_words(self) -> bool:
        return bool(self._resources.keys() - {"lexicon"})

    def groups_off(self, documents: Sequence[Document]) -> dict[str, str]:
        """The chosen groups that can give nothing for these documents, each with the reason."""
        is_parsed = any(map(has_parse, documents))
        off = {}
        for name in CATALOGUE.named(self.groups):
            if name not in self._resources:
                off[name] = _MISSING[GROUPS[name].resource]
            elif not any(map(GROUPS[name].needs, documents)):
                off[name] = "no word lists for this language" if is_parsed else "no parse"
        return off

    def _extract(self, occurrence: Occurrence, selected: Selected) -> GroupedFeatures:
        for name, resources in self._resources.items():
            if GROUPS[name].needs(occurrence.document):
                found = GROUPS[name].extract(occurrence, *resources)
                if name in selected:
                    found = filter(selected[name].__contains__, found)
                yield name, found

    @cached_property
    def _resources(self) -> dict[str, list[Any]]:
        """For each chosen group that lacks no resource, the further arguments of `extract`."""
        fields = {name: GROUPS[name].resource for name in CATALOGUE.named(self.groups)}
        given = {name: [getattr(self, own)] if own else [] for name, own in fields.items()}
        return {name: resources for name, resources in given.items() if all(resources)}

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
        """`gold_arguments` is not saved, since new text has no annotated arguments."""
        lexicon = {form: tuple(senses) for form, senses in state["lexicon"].items()}
        expect(all(isinstance(s, str) for senses in lexicon.values() for s in senses), "lexicon")
        wordnet, associations = state["wordnet"], state["associations"]
        return cls(
            CATALOGUE.named(state["groups"]),
            lexicon,
            WordNet.from_state(wordnet) if wordnet else None,
            Associations.from_state(associations) if associations else None,
            plain=bool(state["plain"]),
        )
