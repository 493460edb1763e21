"""Compare an encoder's layers and pools on inner folds of a discourse corpus."""

import argparse
import warnings
from collections.abc import Callable

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.features.vectors import IDENTIFICATION, SENSES, Pool, Recipe
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.validation import cross_validate_tagger
from crfrank.errors import Notice
from crfrank.scoring.folds import make_folds

_NEIGHBOURS = (Pool("before", 1.5, 64), Pool("after", 1.5, 64))
_ARGUMENTS = (Pool("arg1", 0.7, 64), Pool("arg2", 0.7, 64))
# Each varies a recipe that has the neighbours or the arguments as well.
VARIANTS: dict[str, Callable[[Recipe], Recipe]] = {
    "The default: the connective alone": lambda recipe: recipe._replace(pools=recipe.pools[:1]),
    "With neighbours and arguments": lambda recipe: recipe,
    "With them, layers 4 and 6 of 12": lambda recipe: recipe._replace(depths=(4 / 12, 6 / 12)),
    "With them, the last layer": lambda recipe: recipe._replace(depths=(1,)),
    "With them, no weights per connective": lambda recipe: recipe._replace(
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
    identifying = IDENTIFICATION._replace(pools=IDENTIFICATION.pools + _NEIGHBOURS)
    senses = SENSES._replace(pools=SENSES.pools + _ARGUMENTS)
    print("| Vectors | Identification F1 | Senses, equal |\n|---|--:|--:|")
    for name, varied in VARIANTS.items():
        tagger = ConnectiveTagger(
            CandidateIdentifier(encoder=arguments.encoder, recipe=varied(identifying)),
            SenseModel(encoder=arguments.encoder, recipe=varied(senses)),
        )
        found = cross_validate_tagger(tagger, inner, folds=3)
        equal = f"{found.senses.at('equal'):.3f}" if found.senses else ""
        print(f"| {name} | {found.identification.f1:.3f} | {equal} |", flush=True)


if __name__ == "__main__":
    main()
