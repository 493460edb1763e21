"""What each ready tagger is trained from, and how."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from crfrank.corpora.locate import corpus_of, located
from crfrank.discourse.corpus import load_corpora
from crfrank.discourse.corpus.readers.options import NO_PARSER, CorpusOptions
from crfrank.discourse.features.vectors import Pool, Recipe
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.identify.lexicon_examples import examples_document
from crfrank.discourse.lexicon import choose_lexicon
from crfrank.discourse.lexicon.additions import with_additions
from crfrank.discourse.lexicon.taxonomies import PDTB3
from crfrank.discourse.ready.careless import careless_copies
from crfrank.discourse.senses.features.catalogue import DEFAULT, SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import WRITTEN, Document
from crfrank.discourse.text.languages import language_data, lexicon_names
from crfrank.discourse.training import new_tagger

# Chosen on the written data and on one half of the real uses: see docs/results.md.
_VECTORS = Recipe((8 / 12,), (Pool("connective", 1.5, 256, 64),), reach=24, from_arg1=True)
# Pairs of words and productions take the most time, and gain nothing here.
_SENSE_GROUPS = tuple(group for group in DEFAULT if group not in ("pairs", "productions"))
_WRITTEN_LANGUAGES = ("de", "en")
_MOST_WORDS = 50_000  # of one source of `any`, so that none outweighs the rest or takes too long


class OneLanguage(NamedTuple):
    """The language supplies the lexicon and the parser."""

    language: str
    corpus: str
    careless: bool = False  # whether identification also learns from `careless_copies`
    encoder: str | None = None
    encoded: tuple[str, ...] = ()  # the connectives whose sentences the encoder reads

    @property
    def corpora(self) -> list[str]:
        return [self.corpus]

    @property
    def written(self) -> str:
        return f"{WRITTEN}:{self.language}"

    @property
    def lexicons(self) -> list[str]:
        return [lexicon_names()[self.language]]

    @property
    def duration(self) -> str:
        return "up to a few minutes"

    def choose_parser(self, given: str | None = None) -> str:
        return given or language_data(self.language, "syntax")["parser"]

    def documents(self, parser: str | None = None) -> list[Document]:
        """All are parsed alike, since the written data has no syntax of its own."""
        parser = self.choose_parser(parser)
        sources = [located(self.corpus), self.written]
        loaded = load_corpora(sources, parser=parser, language=self.language)
        documents = [replace(d, source=d.source or corpus_of(self.corpus)) for d in loaded]
        if self.careless:
            corpus = [document for document in documents if document.source != WRITTEN]
            documents += careless_copies(corpus, CorpusOptions(parser, language=self.language))
        return documents

    def untrained(self, documents: Sequence[Document]) -> ConnectiveTagger:
        lexicon = with_additions(choose_lexicon(None, documents), self.language)
        senses = SenseModel(SenseFeatures(_SENSE_GROUPS))
        if self.encoder:
            recipe = _VECTORS._replace(forms=self.encoded)
            senses = replace(senses, encoder=self.encoder, recipe=recipe)
        return ConnectiveTagger(CandidateIdentifier(lexicon=lexicon), senses)


class AnyLanguage(NamedTuple):
    """A multilingual encoder, fine-tuned on corpora and on the examples of the lexicons."""

    encoder: str
    languages: dict[str, str]  # of each corpus
    other_senses: tuple[str, ...] = ()  # the corpora whose senses are not those of PDTB-3

    @property
    def corpora(self) -> list[str]:
        return list(self.languages)

    @property
    def written(self) -> str:
        return WRITTEN

    @property
    def lexicons(self) -> list[str]:
        return list(lexicon_names().values())

    @property
    def duration(self) -> str:
        return "about a quarter of an hour on two cores"

    def choose_parser(self, given: str | None = None) -> str:
        return NO_PARSER

    def documents(self, parser: str | None = None) -> list[Document]:
        documents: list[Document] = []
        for corpus, language in self.languages.items():
            own = _thinned(load_corpora(located(corpus), parser=NO_PARSER, language=language))
            known = () if corpus in self.other_senses else PDTB3
            documents += (_with_senses_among(known, document) for document in own)
        for language, lexicon in lexicon_names().items():
            if language not in _WRITTEN_LANGUAGES:  # those have data enough
                documents.append(examples_document(located(lexicon), language))
        written = [
            load_corpora(f"{WRITTEN}:{code}", parser=NO_PARSER) for code in _WRITTEN_LANGUAGES
        ]
        # Rare words of German and English say little about other languages.
        files = tuple(f"{code}.csv" for code in _WRITTEN_LANGUAGES)
        first = [document for own in written for document in own if document.name.startswith(files)]
        return documents + _thinned(first)

    def untrained(self, documents: Sequence[Document]) -> ConnectiveTagger:
        # Unlike a frozen encoder, a fine-tuned one is as sure of itself in a new language.
        return new_tagger(
            documents, learner="runs", encoder=self.encoder, fine_tune=True, threshold=0.5
        )


def _with_senses_among(known: Sequence[str], document: Document) -> Document:
    """A connective with any other sense serves for identification alone."""
    relations = [
        relation if set(relation.senses).issubset(known) else replace(relation, senses=())
        for relation in document.relations
    ]
    return replace(document, relations=relations)


def _thinned(documents: list[Document]) -> list[Document]:
    return documents[:: ceil(sum(map(len, documents)) / _MOST_WORDS)]


ReadyTagger = OneLanguage | AnyLanguage

# English gains nothing from careless copies: see docs/results.md.
_GERMAN, _ENGLISH = OneLanguage("de", "pcc", careless=True), OneLanguage("en", "gum:train")

READY: dict[str, ReadyTagger] = {
    "de": _GERMAN._replace(
        encoder="deepset/gbert-base@d50cb1df9660ff2de1af8a5362d322b3d5a1a28a",
        encoded=("während", "nachdem", "wenn", "da", "indem", "wobei", "aber", "doch", "jedoch"),
    ),
    "de-light": _GERMAN,
    "en": _ENGLISH._replace(
        encoder="FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b",
        encoded=("while", "since", "as", "when", "after", "once", "but", "however", "yet"),
    ),
    "en-light": _ENGLISH,
    "any": AnyLanguage(
        "FacebookAI/xlm-roberta-base@e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
        {"gum:train": "en", "pcc": "de", "luna:train": "it", "ted-mdb:English": "en"},
        other_senses=("luna:train",),
    ),
}
