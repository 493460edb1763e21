"""From the options of `crfrank connectives` to an untrained sense model."""

from collections.abc import Sequence

from crfrank.discourse.lexicon.wordnet_files import read_wordnet
from crfrank.discourse.senses.associations import Associations
from crfrank.discourse.senses.features.catalogue import CATALOGUE, SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.runtime.files import PathName


def new_sense_model(
    *,
    sense_features: str | Sequence[str] | None = None,
    connective: str | Sequence[str] | None = None,
    wordnet: PathName | None = None,
    noun_levels: int = 3,
    associations: PathName | None = None,
    gold_arguments: bool = False,
) -> SenseModel:
    """An untrained sense model. For a single `connective` it has Versley's features by default."""
    connectives = [connective] if isinstance(connective, str) else list(connective or ())
    is_single = len(connectives) == 1
    features = SenseFeatures(
        CATALOGUE.named(sense_features or ("paper" if is_single else "default")),
        wordnet=read_wordnet(wordnet, noun_levels) if wordnet else None,
        associations=Associations.read(associations) if associations else None,
        gold_arguments=gold_arguments,
        plain=is_single,
    )
    return SenseModel(features, connectives=connectives)
