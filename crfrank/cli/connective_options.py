"""The options that say how a discourse corpus is read and how connectives are identified."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from crfrank.cli.learner import EncoderName, split_lists
from crfrank.cli.output import tell
from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.discourse.identify.base import Identifier
    from crfrank.discourse.lexicon import Lexicon
    from crfrank.discourse.tagger import ConnectiveTagger
    from crfrank.discourse.text.document import Document

Corpora = Annotated[
    list[str], Argument(metavar="CORPUS...", help="Folders, files, or names such as gum:train.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="Of the input, such as cp1252 or utf-16.")]
LexiconName = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FILE",
        help="In DiMLex's format, or none.  [default: the language's, if it has been fetched]",
    ),
]
Threshold = Annotated[
    float | None,
    Option(metavar="P", min=0, max=0.999999, help="The probability a connective must exceed."),
]


@dataclass(frozen=True)
class Applying:
    """A saved tagger, and how it meets new text."""

    model: Annotated[Path, Argument(metavar="MODEL", help="From `connectives train`.")]
    parser: Annotated[
        str | None,
        Option(metavar="NAME_OR_FOLDER", help="A spaCy pipeline in place of the model's."),
    ] = None
    reparse: Annotated[
        bool, Option("--reparse", help="Ignore the input's own tags and dependencies.")
    ] = False
    threshold: Threshold = None
    encoding: Encoding = "utf-8"

    def tagger(self) -> "ConnectiveTagger":
        from crfrank.discourse.tagger import ConnectiveTagger

        tagger = ConnectiveTagger.load(self.model)
        gc.freeze()  # or each search for cycles would walk the model's million names again
        tagger.parser = self.parser
        if self.threshold is not None:
            for pipeline in tagger.pipelines:
                pipeline.identifier.threshold = self.threshold
        return tagger


@dataclass(frozen=True)
class CorpusReading:
    parser: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_FOLDER",
            help="A spaCy pipeline, or none for tokens alone.  [default: the corpus's own "
            "dependencies, else the language's pipeline]",
        ),
    ] = None
    gold_trees: Annotated[
        bool, Option("--gold-trees", help="Use the corpus's own tags and constituent trees.")
    ] = False
    raw_text: Annotated[
        bool, Option("--raw-text", help="Let the parser find tokens and sentences as well.")
    ] = False
    language: Annotated[
        str | None, Option(metavar="CODE", help="Such as de or en.  [default: recognised]")
    ] = None
    encoding: Encoding = "utf-8"

    def load(self, sources: Sequence[str]) -> list["Document"]:
        from crfrank.discourse.corpus import joined, load_corpus
        from crfrank.discourse.readers.options import CorpusOptions
        from crfrank.discourse.readers.raw_text import from_raw_text

        if self.gold_trees and (self.parser or self.raw_text):
            other = "--parser" if self.parser else "--raw-text"
            raise InputError(f"--gold-trees and {other} exclude each other")
        language = self.language and self.language.strip().lower()
        options = CorpusOptions(self.parser, self.gold_trees, language, self.encoding)
        corpora = (load_corpus(source, options) for source in sources)
        if self.raw_text:
            corpora = (from_raw_text(corpus, options) for corpus in corpora)
        return joined(list(corpora))


@dataclass(frozen=True)
class Identifying:
    lexicon: LexiconName = None
    learner: Annotated[
        Literal["crf", "random-forest", "majority", "bio", "joint", "runs"],
        Option(
            help="What identifies connectives. bio is CRFsuite, and needs no candidates. joint "
            "ranks senses in the same model. runs uses a multilingual encoder alone, to tag "
            "other languages."
        ),
    ] = "crf"
    features: Annotated[
        list[str] | None,
        Option(metavar="GROUPS", help="all, base, extended, or groups joined by commas."),
    ] = None
    l2: Annotated[float | None, Option(metavar="NUMBER", min=0, help="Penalty on weights.")] = None
    threshold: Threshold = None
    encoder: EncoderName = None
    per_group: Annotated[
        bool, Option("--per-group", help="Train one classifier for each syntactic group.")
    ] = False
    prepositions: Annotated[
        bool, Option("--prepositions/--no-prepositions", help="Tag and score prepositions.")
    ] = True

    @property
    def inputs(self) -> list[Path]:
        from crfrank.discourse.lexicon import NO_LEXICON, lexicon_file

        return [] if self.lexicon in (None, NO_LEXICON) else [lexicon_file(str(self.lexicon))]

    def identifier(self, documents: Sequence["Document"], seed: int) -> "Identifier":
        from crfrank.discourse.identify.bio import BioIdentifier
        from crfrank.discourse.identify.identifier import CandidateIdentifier
        from crfrank.discourse.identify.runs import RunIdentifier
        from crfrank.discourse.joint import JointIdentifier

        with_forms = ("crf", "random-forest", "majority", "bio", "joint")
        for option, value, learners in [
            ("--features", self.features, ("crf", "random-forest", "joint")),
            ("--encoder", self.encoder, ("crf", "random-forest", "joint", "runs")),
            ("--l2", self.l2, ("crf", "bio", "joint", "runs")),
            ("--lexicon", self.lexicon, with_forms),
            ("--no-prepositions", not self.prepositions or None, with_forms),
            ("--per-group", self.per_group or None, ("crf", "random-forest", "majority")),
        ]:
            if value is not None and self.learner not in learners:
                raise InputError(f"{option} does not apply to --learner {self.learner}")
        groups = [name.lower() for name in split_lists(self.features)] or None
        optional = {
            "l2": self.l2,
            "threshold": self.threshold,
            "groups": groups,
            "encoder": self.encoder,
        }
        given: dict[str, Any] = {name: v for name, v in optional.items() if v is not None}
        if self.learner == "runs":
            return RunIdentifier(seed=seed, **given)
        given |= {"lexicon": self.chosen_lexicon(documents), "prepositions": self.prepositions}
        if self.learner == "bio":
            return BioIdentifier(**given)
        if self.learner == "joint":
            return JointIdentifier(**given)
        return CandidateIdentifier(
            learner=self.learner, per_group=self.per_group, seed=seed, **given
        )

    def chosen_lexicon(self, documents: Sequence["Document"]) -> "Lexicon":
        from crfrank.discourse.lexicon import read_lexicon, usual_lexicon

        if self.lexicon:
            return read_lexicon(self.lexicon)
        languages = {document.language for document in documents}
        return usual_lexicon(languages.pop() if len(languages) == 1 else None)


def corpus_inputs(sources: Sequence[str]) -> list[Path]:
    from crfrank.discourse.corpus import corpus_files

    return [file for source in sources for file in corpus_files(source)]


def describe_training(documents: Sequence["Document"], lexicon: "Lexicon") -> None:
    connectives = sum(bool(r.connective) for d in documents for r in d.relations)
    connectives += sum(len(document.unaligned) for document in documents)
    syntax = {d.parser or ("the corpus's own" if d.tags or d.upos else "none") for d in documents}
    tell(
        f"{len(documents):,} documents, {connectives:,} connectives; "
        f"syntax: {', '.join(sorted(syntax))}; lexicon: {lexicon.name}"
    )
