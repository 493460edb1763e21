"""The options that set up a model of senses."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from crfrank.discourse.senses.features.catalogue import SenseFeatures
    from crfrank.discourse.senses.model import SenseModel


@dataclass(frozen=True)
class SenseResources:
    wordnet: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_PATH",
            help="For lexical relations: GermaNet's folder, WN-LMF, or a table of hypernyms.",
        ),
    ] = None
    noun_levels: Annotated[
        int, Option(min=0, metavar="N", help="Ignore the word net's top N levels of nouns.")
    ] = 3
    associations: Annotated[
        Path | None, Option(metavar="FILE", help="Counts from `connectives associations`.")
    ] = None
    gold_arguments: Annotated[
        bool, Option("--gold-arguments", help="Use annotated arguments where there are any.")
    ] = False

    @property
    def inputs(self) -> list[str | Path | None]:
        return [self.wordnet, self.associations]

    def features(self) -> "SenseFeatures":
        from crfrank.discourse.senses.associations import Associations
        from crfrank.discourse.senses.features.catalogue import SenseFeatures
        from crfrank.discourse.senses.wordnet_files import read_wordnet

        return SenseFeatures(
            wordnet=read_wordnet(self.wordnet, self.noun_levels) if self.wordnet else None,
            associations=Associations.read(self.associations) if self.associations else None,
            gold_arguments=self.gold_arguments,
        )


@dataclass(frozen=True)
class SenseOptions(SenseResources):
    connective: Annotated[
        list[str] | None,
        Option(metavar="WORD", help="Model the senses of this connective alone, as Versley did."),
    ] = None
    sense_features: Annotated[
        str | None,
        Option(
            metavar="GROUPS",
            help="Groups joined by commas, or all, paper, base. [default: all; paper with "
            "--connective]",
        ),
    ] = None

    def model(self) -> "SenseModel":
        from crfrank.discourse.senses.features.catalogue import groups_named
        from crfrank.discourse.senses.model import SenseModel

        connectives = self.connective or []
        alone = len(connectives) == 1
        names = self.sense_features or ("paper" if alone else "all")
        groups = groups_named(names.lower().replace(",", " ").split())
        features = replace(self.features(), groups=groups, plain=alone)
        return SenseModel(features, connectives=connectives)
