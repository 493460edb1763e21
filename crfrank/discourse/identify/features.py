"""The feature groups for identification, and the rows that they make for candidates."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter

from crfrank.discourse.features.groups import (
    FeatureCatalogue,
    FeatureGroup,
    GroupedFeatures,
    has_words,
)
from crfrank.discourse.identify import dependency_features as syntactic
from crfrank.discourse.identify import further_features as further
from crfrank.discourse.identify import paper_features as paper
from crfrank.discourse.identify.context import Context
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.text.document import Document, Tokens
from crfrank.rows.instances import Instances

Candidate = tuple[Document, Tokens]
CandidatesByDocument = Mapping[Document, Sequence[Tokens]]

_has_tags, _has_heads = attrgetter("upos"), attrgetter("heads")

# The values were chosen on folds of GUM's training set and of three quarters of PCC.
GROUPS = {
    "token": FeatureGroup(paper.token, has_words, 0.7, 1),
    "neighbours": FeatureGroup(paper.neighbours, has_words, 0.4, 0.6),
    "tags": FeatureGroup(paper.tags, _has_tags, 0.5, 0.5),
    "constituents": FeatureGroup(paper.constituents, _has_heads, 0.5, 0.6),
    "group": FeatureGroup(paper.group, _has_tags, 0.7, 1.5),
    "initial": FeatureGroup(paper.clause_initial, _has_heads, 0.7, 1),
    "length": FeatureGroup(paper.sentence_length, has_words, 0.2, 0.1),
    "form": FeatureGroup(further.form, has_words, 2.5, 0),
    "window": FeatureGroup(further.window, has_words, 0.4, 0.6),
    "sequence": FeatureGroup(further.sequence, _has_tags, 0.4, 0.4),
    "position": FeatureGroup(further.position, _has_tags, 0.8, 0.5),
    "dependencies": FeatureGroup(syntactic.dependencies, _has_heads, 0.5, 0.6),
    "clauses": FeatureGroup(syntactic.clauses, _has_heads, 0.5, 0.6),
    "parallels": FeatureGroup(syntactic.parallels, _has_heads, 0.5, 0.6),
    "overlaps": FeatureGroup(further.overlaps, has_words, 2.5, 2.5),
    "gap": FeatureGroup(further.gap, _has_tags, 1, 1.5),
    "lexicon": FeatureGroup(further.lexicon_entry, has_words, 2.5, 1.5),
    "senses": FeatureGroup(further.lexicon_senses, has_words, 0.6, 0),
    "category": FeatureGroup(further.category, _has_tags, 0.8, 0),
}
CROSSES = "crosses"  # a copy of every other feature for this connective alone
BASE = ("token", "neighbours", "tags", "constituents")
EXTENDED = (*BASE, "group", "initial", "length")
ALL = (*GROUPS, CROSSES)
CATALOGUE = FeatureCatalogue(
    "features", GROUPS, {"all": ALL, "base": BASE, "extended": EXTENDED}, CROSSES
)


def candidate_instances(
    candidates: Sequence[Candidate],
    found: CandidatesByDocument,
    groups: Sequence[str],
    lexicon: Lexicon,
) -> Instances:
    """A row for each candidate. `found` lists all of a document's, since overlaps are features."""

    def rows() -> Iterator[GroupedFeatures]:
        for document, own in groupby(candidates, itemgetter(0)):
            context = Context(document, found[document], lexicon)
            usable = [name for name in groups if name != CROSSES and GROUPS[name].needs(document)]
            for _, tokens in own:
                yield [(name, GROUPS[name].extract(context, tokens)) for name in usable]

    forms = [document.form(tokens).casefold() for document, tokens in candidates]
    return CATALOGUE.instances(rows(), forms if CROSSES in groups else ())
