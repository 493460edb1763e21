"""Compare an encoder's layers and pools on inner folds of a discourse corpus."""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import replace

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.encoder_features import IDENTIFICATION, SENSES, Recipe
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.lexicon import usual_lexicon
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.tagger import ConnectiveTagger
from crfrank.discourse.validation import Experiment
from crfrank.errors import Notice
from crfrank.scoring.folds import make_folds

VARIANTS: dict[str, Callable[[Recipe], Recipe]] = {
    "The default": lambda recipe: recipe,
    "Layers 4 and 6 of 12": lambda recipe: recipe._replace(depths=(4 / 12, 6 / 12)),
    "The last layer": lambda recipe: recipe._replace(depths=(1,)),
    "No neighbours or arguments": lambda recipe: recipe._replace(pools=recipe.pools[:1]),
    "No weights per connective": lambda recipe: recipe._replace(
        pools=tuple(pool._replace(crossed=0) for pool in recipe.pools)
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.encoders", description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("encoder")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", Notice)

    documents = load_corpus(arguments.corpus)
    training, _ = make_folds([()] * len(documents), 10, 0)[0]
    inner = [documents[place] for place in training]
    lexicon = usual_lexicon(inner[0].language)
    identifier = CandidateIdentifier(lexicon=lexicon, encoder=arguments.encoder)
    senses = SenseModel(SenseFeatures(lexicon=lexicon.senses), encoder=arguments.encoder)
    print("| Vectors | Identification F1 | Senses, equal |\n|---|--:|--:|")
    for name, varied in VARIANTS.items():
        tagger = ConnectiveTagger(
            replace(identifier, recipe=varied(IDENTIFICATION)),
            replace(senses, recipe=varied(SENSES)),
        )
        found = Experiment(tagger, inner, folds=3).run()
        equal = f"{found.senses.at('equal'):.3f}" if found.senses else ""
        print(f"| {name} | {found.identification.f1:.3f} | {equal} |", flush=True)


if __name__ == "__main__":
    main()
