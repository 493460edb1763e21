"""The model that takes text to its connectives and their senses."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

from crfrank.discourse.arguments.fronted import with_fronted_clauses
from crfrank.discourse.arguments.ranker import ArgumentRanker
from crfrank.discourse.corpus.readers.options import NO_PARSER, CorpusOptions
from crfrank.discourse.features.fine_tuning import Tunable, fine_tune_together
from crfrank.discourse.identify.base import Identifier, check_threshold
from crfrank.discourse.identify.bio import BioIdentifier
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.identify.runs import RunIdentifier
from crfrank.discourse.identify.runs_format_1 import ShortRunIdentifier
from crfrank.discourse.joint import JointIdentifier
from crfrank.discourse.lexicon import DEFAULT_LEXICON, Lexicon, choose_lexicon
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.tagger.migration import MIGRATIONS
from crfrank.discourse.tagger.provenance import (
    Provenance,
    Training,
    describe_parser,
    fingerprint,
    own_version,
)
from crfrank.discourse.text.document import Document, Relation, bare
from crfrank.discourse.text.heads import completed
from crfrank.discourse.text.languages import (
    is_foreign,
    language_code,
    language_data,
    language_of_words,
)
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.text.syntax import Syntax
from crfrank.discourse.text.tokenising import first_words, tokenise
from crfrank.encoder.saved import with_repeated_changes, without_repeated_changes
from crfrank.errors import InputError, Notice
from crfrank.models.base import Ranker
from crfrank.models.parameters import check_count
from crfrank.models.saving.archive import reading_model, write_model
from crfrank.models.saving.migration import TAGGER_KIND
from crfrank.runtime.files import PathName
from crfrank.runtime.state import State, expect

_MIN_WORDS_FOR_LANGUAGE = 50
_IDENTIFIERS: dict[str, type[Identifier]] = {
    identifier.kind: identifier
    for identifier in (
        CandidateIdentifier,
        BioIdentifier,
        RunIdentifier,
        ShortRunIdentifier,
        JointIdentifier,
    )
}


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Identification, then senses and arguments, trained on one kind of syntax."""

    syntax: Syntax
    identifier: Identifier
    sense_model: SenseModel | None  # None without senses, or if the identifier ranks them
    arguments: ArgumentRanker | None = None  # without it, those of the sense model's rules stand

    @property
    def senses(self) -> SenseModel | None:
        return self.sense_model or self.identifier.joint_senses

    def with_senses(self, documents: Sequence[Document], top: int = 0) -> list[Document]:
        return self.senses.predict(documents, top) if self.senses else list(documents)

    def with_arguments(self, documents: Sequence[Document]) -> list[Document]:
        if isinstance(self.identifier, RunIdentifier):
            return list(map(with_fronted_clauses, documents))
        return list(map(self.arguments.predict, documents) if self.arguments else documents)

    def to_state(self) -> State:
        return {
            "syntax": self.syntax.to_state(),
            "identifier": [self.identifier.kind, self.identifier.to_state()],
            "senses": self.sense_model and self.sense_model.to_state(),
            "arguments": self.arguments and self.arguments.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        kind, identifier = state["identifier"]
        return cls(
            Syntax.from_state(state["syntax"]),
            _IDENTIFIERS[kind].from_state(identifier),
            None if state["senses"] is None else SenseModel.from_state(state["senses"]),
            None if state["arguments"] is None else ArgumentRanker.from_state(state["arguments"]),
        )


@dataclass(eq=False)
class ConnectiveTagger:
    """`identifier` and `senses` are settings: `fit` trains copies, which `pipelines` holds.

    The lexicon is the one that `lexicon` names, else the identifier's own, else the usual one of
    the corpus's language. The sense model uses it too, unless that has its own.

    No parser gives raw text the syntax of a treebank. After training on one, there is therefore a
    second pipeline, trained on a parser's analysis of the same words.
    """

    identifier: Identifier = field(default_factory=CandidateIdentifier)
    senses: SenseModel | None = field(default_factory=SenseModel)
    parser: str | None = None  # a spaCy pipeline in place of the one that the model records
    cache: bool = True  # keep parses on disk
    lexicon: PathName | None = None  # a name, a file or "none"
    language: str | None = None  # of the text to tag, for a model that serves many
    pipelines: list[Pipeline] = field(default_factory=list, init=False, repr=False)
    training: Training = field(default=Training(), init=False, repr=False)
    _fingerprint: str | None = field(default=None, init=False, repr=False)

    def fit(
        self,
        documents: Sequence[Document],
        weights: Sequence[float] | None = None,
        *,
        for_text: bool = True,
    ) -> Self:
        """`weights` has one for each document. `for_text=False` trains no second pipeline."""
        _check_documents(documents, "load_corpus reads a corpus")
        _check_explicit(documents)
        lexicon = self._lexicon_for(documents)
        trained = [self._trained(documents, weights, lexicon)]
        if for_text and not trained[0][0].syntax.is_reproducible:
            trained.append(self._trained(self._with_raw_text_syntax(documents), weights, lexicon))
        fine_tune_together([tunable for _, tunables in trained for tunable in tunables])
        self.pipelines = [pipeline for pipeline, _ in trained]
        self.training, self._fingerprint = Training.of(documents), None
        return self

    def tag(
        self,
        documents: Sequence[Document],
        *,
        reparse: bool = False,
        top: int = 0,
        keep_connectives: bool = False,
        only: Callable[[str], bool] | None = None,
    ) -> list[Document]:
        """The documents with the connectives that the model finds as their relations.

        `reparse` ignores the documents' own tags and dependencies. `top` gives each relation that
        many `ranked` sets of senses, and its `marginals`. `keep_connectives` seeks none, but gives
        senses and arguments to those that the documents have. `only` says which forms to keep,
        and spares the work on the others' senses.
        """
        _check_documents(documents, "tag_text takes a string")
        self.check_options(top, keep_connectives)
        for document in documents:
            if document.language != self._fitted[-1].syntax.language:
                self.check_language(document.words, document.name)
        tagged = list(map(bare, documents) if reparse else documents)
        for pipeline, places, prepared in self.route(tagged):
            if keep_connectives:
                found = list(map(_with_connectives_only, prepared))
            else:
                found = pipeline.identifier.predict(prepared)
            if only:
                found = [_with_only(only, document) for document in found]
            found = pipeline.with_arguments(pipeline.with_senses(found, top))
            for place, document in zip(places, found, strict=True):
                tagged[place] = document
        return tagged

    def tag_text(self, text: str, name: str = "text", *, top: int = 0) -> Document:
        return self.tag(self.read_texts([name], [text]), top=top)[0]

    @property
    def sense_names(self) -> list[str]:
        """The senses that the model can give."""
        return sorted({name for p in self._fitted if p.senses for name in p.senses.sense_names})

    @property
    def provenance(self) -> Provenance:
        """What a paper should say of this model."""
        self._fingerprint = self._fingerprint or fingerprint(self._state())
        parser, threshold = self._text_parser(), self._fitted[-1].identifier.threshold
        corpora = self.training.corpora
        return Provenance(
            own_version(), self._fingerprint, corpora, describe_parser(parser), threshold
        )

    def for_any_language(self) -> Self:
        """A copy that lets a foreign quotation pass, for excerpts of a text that was checked."""
        tagger = copy(self)
        tagger.parser = self.parser or self._fitted[-1].syntax.parser or NO_PARSER
        return tagger

    def without_learned_arguments(self) -> Self:
        """A copy that gives the rules' arguments, which is quicker."""
        tagger = copy(self)
        tagger._fingerprint = self.provenance.fingerprint
        tagger.pipelines = [replace(pipeline, arguments=None) for pipeline in self._fitted]
        return tagger

    def choose_language(self, language: str | None) -> None:
        """Take all text to be in this language. A model for one language accepts only that."""
        code, trained = language_code(language), self._fitted[-1].syntax.language
        if code and trained not in (None, code) and not self._is_multilingual:
            raise InputError(
                f"this model is for {trained!r}, not {code!r}; the ready tagger any is for all"
            )
        self.language = code

    def check_options(self, top: int, keep_connectives: bool = False) -> None:
        check_count("top", top)
        if (top or keep_connectives) and not all(pipeline.senses for pipeline in self._fitted):
            keyword = "`top=`" if top else "`keep_connectives=True`"
            raise InputError(f"this model was trained without senses, so it takes no {keyword}")

    def read_texts(self, names: Sequence[str], texts: Sequence[str]) -> list[Document]:
        """Documents for raw texts, with the syntax that the model needs."""
        languages = []
        for name, words in zip(names, map(first_words, texts), strict=True):
            self.check_language(words, name)
            languages.append(self._language_of(words))
        if texts and (parser := self._text_parser()):
            return parser.parse_texts(names, texts)
        return list(map(tokenise, names, texts, languages))

    def check_language(self, words: Sequence[str], source: PathName) -> None:
        """Refuse text in another language, which the parser would analyse without complaint."""
        trained = self._fitted[-1].syntax
        expected = language_data(trained.language, "syntax").get("name")
        is_chosen = self.parser or self._is_multilingual
        if is_chosen or not expected or len(words) < _MIN_WORDS_FOR_LANGUAGE:
            return
        found = language_data(language_of_words(words), "syntax").get("name")
        if found not in (None, expected) or is_foreign(words, trained.language):
            other = "in another language" if found in (None, expected) else found
            raise InputError(
                f"this text seems to be {other}, but the model is for {expected}; "
                f'`parser="{trained.parser or NO_PARSER}"` tags it all the same',
                source,
            )

    def corpus_options(self, encoding: str = "utf-8") -> CorpusOptions:
        """How to load a corpus so that its syntax is of the kind that training had."""
        trained, for_text = self._fitted[0].syntax, self._fitted[-1].syntax
        parser = self.parser or (NO_PARSER if trained.is_bare else trained.parser)
        return CorpusOptions(
            parser,
            trained.trees and not parser,
            language_code(self.language),
            encoding,
            fallback_parser=for_text.parser,
        )

    def route(
        self, documents: Sequence[Document]
    ) -> Iterator[tuple[Pipeline, list[int], list[Document]]]:
        """Each pipeline with the positions of its documents, and those with the syntax it needs."""
        prepared = list(map(self._completed, documents))
        lacking = [
            place
            for place, document in enumerate(prepared)
            if document.words and not any(p.syntax.is_present_in(document) for p in self._fitted)
        ]
        if lacking and (parser := self._text_parser()):
            parsed = parser.parse([prepared[place] for place in lacking])
            for place, document in zip(lacking, parsed, strict=True):
                prepared[place] = document
        by_pipeline = defaultdict(list)
        for place, document in enumerate(prepared):
            by_pipeline[self._pipeline_for(document)].append(place)
        for pipeline, places in by_pipeline.items():
            yield pipeline, places, [pipeline.syntax.restricted(prepared[p]) for p in places]

    def save(self, path: PathName) -> None:
        """Write the model to one file, which `crfrank.load` reads."""
        state = self._state()
        self._fingerprint = fingerprint(state)
        about = {"training": self.training.to_state(), "fingerprint": self._fingerprint}
        write_model(path, TAGGER_KIND, {**state, **about})

    def _state(self) -> State:
        return without_repeated_changes({"pipelines": [p.to_state() for p in self._fitted]})

    @classmethod
    def load(
        cls,
        path: PathName,
        *,
        parser: str | None = None,
        threshold: float | None = None,
        cache: bool = True,
        encoder: str | None = None,
        language: str | None = None,
    ) -> Self:
        """A saved tagger. `parser` and `threshold` replace those that it was trained with.

        `encoder` names another copy of its encoder, and `language` that of the text to tag.
        """
        check_threshold(threshold)
        with reading_model(path, MIGRATIONS, encoder=encoder) as (kind, state):
            tagger = cls.from_state(state) if kind == TAGGER_KIND else None
        if tagger is None:
            cause = "this model is no connective tagger; `crfrank predict` applies it"
            raise InputError(cause, path)
        tagger.parser, tagger.cache = parser, cache
        tagger.choose_language(language)
        if threshold is not None:
            for pipeline in tagger.pipelines:
                pipeline.identifier.threshold = threshold
        return tagger

    @classmethod
    def from_state(cls, state: State) -> Self:
        pipelines = list(map(Pipeline.from_state, with_repeated_changes(state)["pipelines"]))
        expect(pipelines, "pipelines")
        tagger = cls(pipelines[0].identifier, pipelines[0].senses)
        tagger.pipelines, tagger.training = pipelines, Training.from_state(state["training"])
        tagger._fingerprint = state["fingerprint"] and str(state["fingerprint"])
        return tagger

    @property
    def has_sense_ranker(self) -> bool:
        return bool((senses := self._fitted[0].senses) and senses.ranker)

    @property
    def sense_ranker(self) -> Ranker:
        """The estimator that ranks senses, which `inspect_model` shows."""
        senses = self._fitted[0].senses
        if not (senses and senses.ranker):
            raise InputError("this tagger has no model of senses alone")
        return senses.ranker

    @property
    def _fitted(self) -> list[Pipeline]:
        if not self.pipelines:
            raise InputError("this tagger has not been trained: call fit first")
        return self.pipelines

    @property
    def _is_multilingual(self) -> bool:
        return not self._fitted[-1].identifier.uses_syntax

    def _language_of(self, words: Sequence[str], stated: str | None = None) -> str | None:
        if self._is_multilingual:
            return language_code(self.language) or stated or language_of_words(words)
        return stated or self._fitted[0].syntax.language

    def _lexicon_for(self, documents: Sequence[Document]) -> Lexicon:
        if self.lexicon or self.identifier.lexicon == DEFAULT_LEXICON:
            return choose_lexicon(self.lexicon, documents)
        return self.identifier.lexicon

    def _trained(
        self, documents: Sequence[Document], weights: Sequence[float] | None, lexicon: Lexicon
    ) -> tuple[Pipeline, list[Tunable]]:
        """A pipeline on frozen vectors, and what of it is to be fine-tuned."""
        identifier = replace(self.identifier, lexicon=lexicon)
        if not identifier.uses_syntax:
            documents = list(map(bare, documents))
        untrained = self.senses and self.senses.with_default_lexicon(lexicon)
        senses, tunables = identifier.fit_with_senses(untrained, documents, weights)
        pipeline = Pipeline(Syntax.of(documents), identifier, senses)
        if pipeline.senses:
            pipeline = replace(pipeline, arguments=ArgumentRanker.fit(documents, weights))
        return pipeline, tunables

    def _with_raw_text_syntax(self, documents: Sequence[Document]) -> list[Document]:
        usual = (d.parser or language_data(d.language, "syntax").get("parser") for d in documents)
        name = self.parser or Counter(usual).most_common(1)[0][0]
        if name == NO_PARSER:
            return list(map(bare, documents))
        if name and (parser := Parser(name, cache=self.cache)).version:
            return parser.parse(documents)
        cause = f"{name} is not installed" if name else "no parser is known for this language"
        message = f"{cause}, so the model will tag raw text by its tokens alone"
        warnings.warn(message, Notice, stacklevel=3)
        return list(map(bare, documents))

    def _text_parser(self) -> Parser | None:
        syntax = self._fitted[-1].syntax
        name = None if syntax.is_bare else self.parser or syntax.parser
        return Parser(name, cache=self.cache) if name else None

    def _completed(self, document: Document) -> Document:
        language = self._language_of(document.words, document.language)
        return completed(replace(document, language=language))

    def _pipeline_for(self, document: Document) -> Pipeline:
        if not document.words:
            return self._fitted[0]
        present = [p for p in self._fitted if p.syntax.is_present_in(document)]
        present = [p for p in present if not p.syntax.is_bare] or present
        present.sort(key=lambda pipeline: pipeline.syntax.parser != document.parser)
        reasons = []
        for pipeline in present:
            if not (reason := pipeline.syntax.mismatch(document)):
                return pipeline
            reasons.append(reason)
        if not reasons:
            raise InputError("the model needs tags and dependencies that this lacks", document.name)
        advice = "name another `parser=`" if document.parser else "`reparse=True` ignores them"
        raise InputError(f"{reasons[0]}; {advice}", document.name)


def _with_connectives_only(document: Document) -> Document:
    marked = [Relation(r.connective) for r in document.relations if r.connective]
    return replace(document, relations=marked)


def _with_only(is_wanted: Callable[[str], bool], document: Document) -> Document:
    kept = [r for r in document.relations if is_wanted(document.form(r.connective))]
    return replace(document, relations=kept)


def _check_documents(documents: Sequence[Document], advice: str) -> None:
    if isinstance(documents, Document) or not all(isinstance(d, Document) for d in documents):
        raise TypeError(f"a list of documents is expected; {advice}")


def _check_explicit(documents: Sequence[Document]) -> None:
    relations = [relation for document in documents for relation in document.relations]
    if relations and not any(relation.connective for relation in relations):
        raise InputError(
            "this corpus has senses but no connectives, so it cannot train a tagger; for its "
            "senses, run `crfrank connectives extract CORPUS -o senses.jsonl`, and then "
            "`crfrank cv senses.jsonl` or `crfrank benchmark senses.jsonl`"
        )
