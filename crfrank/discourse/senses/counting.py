"""Counting associations in files of any size. Only sentences with a conjunction are parsed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from crfrank.discourse.corpus.inputs import list_inputs
from crfrank.discourse.corpus.pieces import Piece, read_pieces
from crfrank.discourse.corpus.readers.options import NO_PARSER, CorpusOptions
from crfrank.discourse.features.groups import split_names
from crfrank.discourse.senses.associations import Associations, Key
from crfrank.discourse.senses.grammar import grammar_of
from crfrank.discourse.text.document import Document, fold, has_parse
from crfrank.discourse.text.heads import completed
from crfrank.discourse.text.languages import language_code, language_data, language_of_words
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.text.tokenising import tokenise
from crfrank.errors import InputError
from crfrank.runtime.files import PathName, path_list
from crfrank.runtime.progress import track


def text_files(sources: Iterable[PathName]) -> list[PathName]:
    """The files in these folders, files and named corpora."""
    return list_inputs(sources).files


def count_associations(
    files: PathName | Iterable[PathName],
    conjunctions: str | Iterable[str] = (),
    *,
    language: str | None = None,
    parser: str | None = None,
    encoding: str = "utf-8",
) -> Associations:
    """The counts of `crfrank connectives associations`, from files, folders or named corpora.

    Without `conjunctions`, those that the language's word lists name are counted.
    """
    options = CorpusOptions(parser, False, language, encoding)
    return associations_from(*count_verbs(text_files(path_list(files)), conjunctions, options))


def associations_from(counts: Counter[Key], conjunctions: Sequence[str]) -> Associations:
    if not counts:
        raise InputError(f"no clause starts with {' or '.join(conjunctions) or 'a conjunction'}")
    return Associations(counts)


def count_verbs(
    files: Sequence[PathName], conjunctions: str | Iterable[str], options: CorpusOptions
) -> tuple[Counter[Key], Sequence[str]]:
    """The counts, and the conjunctions that were sought."""
    language = language_code(options.language)
    wanted = tuple(map(fold, split_names(conjunctions)))
    counts: Counter[Key] = Counter()
    for file in track(files, "files"):
        for piece in read_pieces(file, options.encoding):
            if not (words := piece.document.text.split()):
                continue
            language = language or language_of_words(words)
            wanted = wanted or grammar_of(language).conjunctions
            if not wanted:
                cause = "this text's conjunctions are unknown: give `language=` or `conjunctions=`"
                raise InputError(cause, piece.file)
            documents = _parsed(piece, wanted, language, options.parser)
            counts.update(Associations.count(documents, wanted).counts)
    return counts, wanted


def _parsed(
    piece: Piece, conjunctions: Sequence[str], language: str | None, parser: str | None
) -> list[Document]:
    document = completed(replace(piece.document, language=language))
    if has_parse(document) and not parser:
        return [document]
    parser = parser or language_data(language, "syntax").get("parser")
    if parser in (None, NO_PARSER):
        raise InputError("this text has no dependencies: name a `parser=`", piece.file)
    if not document.words:
        document = tokenise(document.name, document.text, language)
    texts = [
        document.quote(tuple(sentence))
        for sentence in document.sentences
        if any(document.lowered[token] in conjunctions for token in sentence)
    ]
    # Text that is read once would only fill the cache.
    return Parser(parser, cache=False).parse_texts([document.name] * len(texts), texts)
