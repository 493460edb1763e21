"""What one model needs to tell both whether a word is a connective, and in which senses."""

from collections.abc import Sequence

from crfrank.discourse.features.groups import side_by_side
from crfrank.discourse.identify.features import GROUPS, Candidate, candidate_instances
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.senses.options import new_sense_model
from crfrank.discourse.text.document import Relation
from crfrank.rows.instances import Instances

IDENTIFICATION_WEIGHT = 0.5  # chosen on GUM's training set
_GROUPS = [name for name in GROUPS if name != "overlaps"]  # other candidates are not known here


def connective_instances(uses: Sequence[Candidate], lexicon: Lexicon) -> Instances:
    """The features of a tagger's sense model, and those of its identifier."""
    model = new_sense_model().with_default_lexicon(lexicon)
    senses = model.instances([model.occurrence(d, Relation(tokens)) for d, tokens in uses])
    found = candidate_instances(uses, {document: () for document, _ in uses}, _GROUPS, lexicon)
    names = [f"use {name}" for name in found.names or ()]
    return side_by_side(senses, Instances(found.values * IDENTIFICATION_WEIGHT, names))
