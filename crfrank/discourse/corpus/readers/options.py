"""How a corpus is read, and where its syntax comes from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crfrank.discourse.text.document import Document, bare
from crfrank.discourse.text.heads import completed
from crfrank.discourse.text.languages import language_data, language_of_tags, language_of_words
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.text.tokenising import tokenise
from crfrank.errors import InputError

NO_PARSER = "none"


@dataclass(frozen=True)
class CorpusOptions:
    """By default a corpus keeps its own dependencies, or else gets its language's parser."""

    parser: str | None = None  # a spaCy pipeline for all documents, or "none" for bare tokens
    gold_trees: bool = False  # use the corpus's own tags and constituents
    language: str | None = None  # recognised, if not given
    encoding: str = "utf-8"
    fallback_parser: str | None = None  # replaces the language's parser for unparsed documents
    undecided: bool = False  # read a spreadsheet's rows marked "?" too

    def from_texts(self, names: Sequence[str], texts: Sequence[str]) -> list[Document]:
        """Documents for raw texts: parsed, or only tokenised where there is no parser."""
        words = [word for text in texts[:2000] for word in text[:5000].split()]
        language = self.language or language_of_words(words)
        if parser := self._parser_for(language):
            return Parser(parser).parse_texts(names, texts)
        return [tokenise(name, text, language) for name, text in zip(names, texts, strict=True)]

    def annotate(self, documents: Sequence[Document]) -> list[Document]:
        """A corpus's documents with the syntax that these options ask for."""
        language = self.language or _language_of(documents)
        ready = [
            self._own_syntax(
                replace(document, language=self.language or document.language or language)
            )
            for document in documents
        ]
        by_parser = defaultdict(list)
        for index, document in enumerate(ready):
            if document.parser or (document.parsed and not self.parser) or self.gold_trees:
                continue
            if parser := self._parser_for(document.language):
                by_parser[parser].append(index)
        for parser, indexes in by_parser.items():
            parsed = Parser(parser).parse([ready[index] for index in indexes])
            for index, document in zip(indexes, parsed, strict=True):
                ready[index] = document
        return ready

    def _own_syntax(self, document: Document) -> Document:
        """The document with as much of the corpus's syntax as these options keep."""
        if self.gold_trees:
            if document.words and not document.trees:
                raise InputError(f"{document.name} has no annotated constituent trees")
            return completed(document)
        if self.parser == NO_PARSER:
            return bare(document)
        return completed(replace(document, trees=()))

    def _parser_for(self, language: str | None) -> str | None:
        parser = self.parser or self.fallback_parser
        parser = parser or language_data(language, "syntax").get("parser")
        return None if parser == NO_PARSER else parser


def _language_of(documents: Sequence[Document]) -> str | None:
    tags = [tag for document in documents[:200] for tag in document.tags[:500]]
    words = [word for document in documents[:200] for word in document.words[:500]]
    return language_of_tags(tags) or language_of_words(words)
