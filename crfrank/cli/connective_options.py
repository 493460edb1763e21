"""The options of the connective commands. Their names are the library's keywords."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from crfrank.cli.help import Panel
from crfrank.cli.learner import EncoderName
from crfrank.cli.output import tell

if TYPE_CHECKING:
    from crfrank.discourse.tagger.tagger import ConnectiveTagger
    from crfrank.discourse.text.document import Document
    from crfrank.runtime.files import PathName

Corpora = Annotated[
    list[str], Argument(metavar="CORPUS...", help="Folders, files, or names such as gum:train.")
]
Encoding = Annotated[
    str, Option(metavar="NAME", help="The text encoding, such as cp1252 or utf-16."), Panel.TEXTS
]
Texts = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="Text, CoNLL-U, tables, TEI, vertical files, subtitles, folders, or - for a pipe.",
    ),
]
TextLanguage = Annotated[
    str | None,
    Option(
        metavar="CODE", help="The text's language, such as fr. It chooses the lexicon of `any`."
    ),
    Panel.TEXTS,
]
TopSets = Annotated[
    int,
    Option(
        metavar="K",
        min=0,
        max=1000,
        help="Also give the K most probable sets of senses, and each sense's probability.",
    ),
    Panel.OUTPUT,
]
Caching = Annotated[bool, Option("--cache/--no-cache", help="Keep parses on disk."), Panel.RUNNING]
Jobs = Annotated[
    int | None, Option(metavar="N", min=1, help="Cores to use.  [default: all]"), Panel.RUNNING
]
LexiconName = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FILE",
        help="A connective lexicon in DiMLex's format, or none.  "
        "[default: the language's, if it has been fetched]",
    ),
]
WithSenses = Annotated[
    bool, Option("--senses/--no-senses", help="Model senses as well."), Panel.SENSES
]
Threshold = Annotated[
    float | None,
    Option(metavar="P", min=0, max=0.999999, help="The probability a connective must exceed."),
    Panel.IDENTIFICATION,
]


@dataclass(frozen=True)
class TextReading:
    panel = Panel.TEXTS

    text: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of a table that holds the texts.")
    ] = None
    metadata: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table of attributes, with a row for each file or document.  "
            "[default: a folder's metadata.csv]",
        ),
    ] = None
    format: Annotated[
        Literal["text", "conllu", "table", "tei", "vertical", "srt", "vtt", "sbv", "conll2016"]
        | None,
        Option(help="The input's format, if it is not recognised."),
    ] = None

    def inputs(self, files: Sequence[str]) -> list["PathName | None"]:
        from crfrank.discourse.corpus.inputs import list_inputs

        found = list_inputs(files, bool(self.text), self.metadata)
        return [*found.files, found.metadata]


@dataclass(frozen=True)
class Applying:
    """A saved tagger, and how it reads new text."""

    panel = Panel.TEXTS

    model: Annotated[
        Path,
        Argument(
            metavar="MODEL",
            help="A file from `connectives train`, or a ready tagger: de, en, de-light, en-light, "
            "or any for other languages.",
        ),
    ]
    parser: Annotated[
        str | None,
        Option(metavar="NAME_OR_FOLDER", help="A spaCy pipeline in place of the model's."),
    ] = None
    reparse: Annotated[
        bool, Option("--reparse", help="Ignore the input's own tags and dependencies.")
    ] = False
    threshold: Threshold = None
    encoding: Encoding = "utf-8"
    language: TextLanguage = None

    def file(self, encoder: str | None = None) -> Path:
        from crfrank.discourse.ready import model_file
        from crfrank.discourse.text.languages import language_code

        language_code(self.language)  # refuses a bad one before a ready tagger is trained
        return Path(model_file(self.model, self.parser, encoder, log=tell))

    def tagger(self, cache: bool = True, encoder: str | None = None) -> "ConnectiveTagger":
        from crfrank.discourse.tagger.tagger import ConnectiveTagger

        tagger = ConnectiveTagger.load(
            self.file(encoder),
            parser=self.parser,
            threshold=self.threshold,
            cache=cache,
            encoder=encoder,
            language=self.language,
        )
        gc.freeze()  # or every garbage collection would scan the model's million feature names
        return tagger


@dataclass(frozen=True)
class CorpusReading:
    panel = Panel.TEXTS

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
        str | None,
        Option(metavar="CODE", help="The language, such as de or en.  [default: recognised]"),
    ] = None
    encoding: Encoding = "utf-8"

    def load(self, sources: Sequence[str]) -> list["Document"]:
        from crfrank.discourse.corpus import load_corpora

        return load_corpora(sources, **vars(self))


@dataclass(frozen=True)
class Identifying:
    panel = Panel.IDENTIFICATION

    lexicon: LexiconName = None
    learner: Annotated[
        Literal["crf", "random-forest", "majority", "bio", "joint", "runs"],
        Option(
            help="What identifies connectives. bio is CRFsuite, and needs no candidates. joint "
            "ranks senses in the same model. runs uses a multilingual encoder and no parser, to "
            "tag other languages."
        ),
    ] = "crf"
    features: Annotated[
        list[str] | None,
        Option(metavar="GROUPS", help="Features: all, base, extended, or groups joined by commas."),
    ] = None
    l2: Annotated[float | None, Option(metavar="NUMBER", min=0, help="Penalty on weights.")] = None
    threshold: Threshold = None
    encoder: EncoderName = None
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train the encoder's top layers as well.")
    ] = False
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


@dataclass(frozen=True)
class SenseResources:
    panel = Panel.SENSES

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
            help="Features for senses: default, all, paper, base, or groups joined by commas.  "
            "[default: default; paper with --connective]",
        ),
    ] = None


def corpus_inputs(sources: Sequence[str]) -> list[Path]:
    from crfrank.discourse.corpus import corpus_files

    return [file for source in sources for file in corpus_files(source)]
