"""Tags and dependencies from a spaCy pipeline, in batches and cached on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from crfrank.discourse.text.casing import in_usual_case
from crfrank.discourse.text.document import ROOT, Document
from crfrank.discourse.text.tokenising import TidyPassage, passages
from crfrank.errors import InputError, import_extra
from crfrank.runtime import cache, limits
from crfrank.runtime.jobs import batches
from crfrank.runtime.progress import track
from crfrank.runtime.workers import blas_on_one_thread

Doc = Any  # spaCy's
Columns = dict[str, Any]  # fields of a Document

_CACHE_VERSION = 2
_BATCH_TOKENS = 4000
_CHUNK_TOKENS = 1000
_UNUSED_COMPONENTS = ["ner", "entity_ruler", "entity_linker", "textcat", "textcat_multilabel"]
_ATTRIBUTES = {"lemmas": "LEMMA", "upos": "POS", "tags": "TAG", "morphs": "MORPH", "deprels": "DEP"}
_CLOSERS, _OPENERS = frozenset(".,;:!?)]"), frozenset("([")


class Parser:
    """A spaCy pipeline, by name or folder. It is loaded only once a text is not in the cache."""

    def __init__(self, name: str, *, cache: bool = True) -> None:
        self.name = str(Path(name).resolve()) if _is_folder(name) else name
        self.cache = cache

    @cached_property
    def version(self) -> str | None:
        """None if the pipeline is not on this machine."""
        if _is_folder(self.name):
            files = (file for file in Path(self.name).rglob("*") if file.is_file())
            return str(max(file.stat().st_mtime_ns for file in files))
        try:
            package = metadata.distribution(self.name)
        except (metadata.PackageNotFoundError, ValueError):
            return None
        # A model file can name any package, and spaCy would import it: accept pipelines only.
        return package.version if package.entry_points.select(group="spacy_models") else None

    @property
    def nlp(self) -> Any:
        import_extra("spacy", "text")
        if self.version is None:
            raise InputError(
                f"the spaCy pipeline {self.name} is not installed: run `python -m spacy download "
                f"{Path(self.name).name}`, or name its folder with `parser=`"
            )
        return _load(self.name, self.version)

    def parse(self, documents: Sequence[Document]) -> list[Document]:
        """The documents with this parser's annotation. Tokens and sentences stay as they are."""
        for document in documents:
            limits.SENTENCE_LENGTH.check(
                max(map(len, document.sentences), default=0), document.name
            )
        inputs = [[list(d.words), _spaces(d), list(d.sentence_starts)] for d in documents]
        found = self._cached(inputs, self._parse_tokens)
        for document, columns in zip(documents, found, strict=True):
            columns.update(language=document.language or columns["language"], parser=self.name)
        return [replace(d, trees=(), **c) for d, c in zip(documents, found, strict=True)]

    def parse_texts(self, names: Sequence[str], texts: Sequence[str]) -> list[Document]:
        found = self._cached(texts, self._parse_texts)
        for columns in found:
            columns.update(spans=list(map(tuple, columns["spans"])), parser=self.name)
        return [Document(n, text, **c) for n, text, c in zip(names, texts, found, strict=True)]

    def _cached(
        self, inputs: Sequence[Any], compute: Callable[[Sequence[Any]], Iterator[Columns]]
    ) -> list[Columns]:
        if not self.cache:
            return list(compute(inputs))
        keys = [cache.key_for(_CACHE_VERSION, self.name, self.version, item) for item in inputs]
        found = cache.fetch(keys)
        missing = {key: item for key, item in zip(keys, inputs, strict=True) if key not in found}
        computed = compute(list(missing.values()))
        for key in track(missing, "Parsing"):
            found[key] = orjson.dumps(next(computed))
            cache.store({key: found[key]})
        return [orjson.loads(found[key]) for key in keys]

    def _parse_tokens(self, inputs: Sequence[Any]) -> Iterator[Columns]:
        nlp, tokens = self.nlp, import_extra("spacy.tokens", "text")
        chunks = [_chunks(starts, len(words)) for words, _, starts in inputs]

        def unparsed() -> Iterator[Doc]:
            for (words, spaces, starts), parts in zip(inputs, chunks, strict=True):
                opening = set(starts)
                for part in parts:
                    yield tokens.Doc(
                        nlp.vocab,
                        words[part.start : part.stop],
                        spaces[part.start : part.stop],
                        sent_starts=[token in opening for token in part],
                    )

        docs = self._pipe(unparsed())
        for parts in chunks:
            yield syntax_of(islice(docs, len(parts))) | {"language": nlp.lang}

    def _parse_texts(self, texts: Sequence[str]) -> Iterator[Columns]:
        nlp = self.nlp
        tidy = [[TidyPassage(text, span) for span in passages(text)] for text in texts]
        read = (in_usual_case(passage.text) for parts in tidy for passage in parts)
        docs = self._pipe(map(nlp.make_doc, read))
        for parts in tidy:
            parsed = list(islice(docs, len(parts)))
            words: list[str] = []
            spans, starts = [], []
            for passage, doc in zip(parts, parsed, strict=True):
                layout = doc.to_array(["IDX", "LENGTH", "SENT_START"]).view("int64").tolist()
                for number, (start, length, opens) in enumerate(layout):
                    if opens == 1 or not number:
                        starts.append(len(words))
                    words.append(passage.text[start : start + length])
                    spans.append(passage.original(start, start + length))
            tokens = {"words": words, "spans": spans, "sentence_starts": starts}
            yield syntax_of(parsed) | tokens | {"language": nlp.lang}

    def _pipe(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        """spaCy batches by the number of texts; batching by tokens bounds the memory."""
        for batch in batches(docs, len, _BATCH_TOKENS):
            with blas_on_one_thread():  # the products are small, and workers parse side by side
                parsed = list(self.nlp.pipe(batch, batch_size=len(batch)))
            yield from parsed


def syntax_of(docs: Iterable[Doc]) -> Columns:
    """The annotation of consecutive spaCy documents. What their pipeline lacks is left empty."""
    columns: Columns = {field: [] for field in _ATTRIBUTES}
    heads: list[int] = []
    for doc in docs:
        table = doc.to_array([*_ATTRIBUTES.values(), "HEAD"]).T
        for field, codes in zip(_ATTRIBUTES, table.tolist(), strict=False):
            names = {code: doc.vocab.strings[code] for code in set(codes)}
            names = {code: "" if name == "_" else name for code, name in names.items()}
            columns[field] += map(names.__getitem__, codes)
        steps = enumerate(table[-1].astype("int64").tolist(), len(heads))
        heads += [token + step if step else ROOT for token, step in steps]
    columns = {field: values if any(values) else [] for field, values in columns.items()}
    return columns | {"heads": heads if columns["deprels"] else []}


def _is_folder(name: str) -> bool:
    return (Path(name) / "config.cfg").is_file()


@lru_cache(maxsize=2)
def _load(name: str, _version: str) -> Any:
    spacy, thinc = import_extra("spacy", "text"), import_extra("thinc.api", "text")
    try:
        # NumPy's BLAS knows newer processors than spaCy's own, and is up to three times as fast.
        with thinc.use_ops("numpy", use_blis=False):
            return spacy.load(name, exclude=_UNUSED_COMPONENTS)
    except (OSError, ValueError) as error:
        raise InputError(f"spaCy cannot load {name}: {str(error).strip()}") from error


def _spaces(document: Document) -> list[bool]:
    """Whether a space follows each word, as in ordinary prose: spaCy's models look at that."""
    words, spans = document.words, document.spans
    return [
        token + 1 == len(words)
        or (
            spans[token][1] != spans[token + 1][0]
            and words[token + 1] not in _CLOSERS
            and word not in _OPENERS
        )
        for token, word in enumerate(words)
    ]


def _chunks(sentence_starts: Sequence[int], length: int) -> list[range]:
    """Runs of whole sentences that are parsed together."""
    chunk_starts = [0]
    for start in sentence_starts:
        if start - chunk_starts[-1] >= _CHUNK_TOKENS:
            chunk_starts.append(start)
    return list(map(range, chunk_starts, [*chunk_starts[1:], length])) if length else []
