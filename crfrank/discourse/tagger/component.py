"""The tagger as a component of a spaCy pipeline. spaCy finds it through an entry point."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from crfrank.discourse.ready import READY, model_file
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import ROOT, Document, Relation, runs
from crfrank.discourse.text.parsing import syntax_of
from crfrank.discourse.text.tokenising import tidy_words
from crfrank.errors import InputError
from crfrank.runtime.files import PathName

SPANS_KEY = "connectives"
_FILE = "tagger.model"  # in the component's folder of a saved pipeline


@Language.factory(
    "crfrank_connectives", assigns=["doc.spans"], default_config={"model": "", "top": 0}
)
class ConnectiveComponent:
    """Sets `doc._.connectives`, and a span for each part in `doc.spans["connectives"]`."""

    def __init__(self, nlp: Language, name: str, model: str, top: int) -> None:
        self.language, self.model, self.top = nlp.lang, model, top
        self._tagger: ConnectiveTagger | None = None
        # A saved pipeline is built from its config first, and only then given its own tagger. So a
        # missing file is an error only if no tagger has come by the time one is needed.
        with suppress(InputError, OSError):
            if model not in READY:  # a ready tagger is trained only once it is needed
                self._load(model)
        _add_extension()

    @property
    def tagger(self) -> ConnectiveTagger:
        if not (self._tagger or self.model):
            raise InputError('name a tagger\'s file: `config={"model": "german.model"}`')
        return self._tagger or self._load(self.model)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        _add_extension()  # a process that unpickled this component has none yet
        for batch in minibatch(docs, batch_size):
            # The model has never seen a token that is only white space.
            kept = [[token.i for token in doc if not token.is_space] for doc in batch]
            tagged = self.tagger.tag(list(map(self._document, batch, kept)), top=self.top)
            for doc, positions, document in zip(batch, kept, tagged, strict=True):
                found = [_record(relation, positions) for relation in document.relations]
                doc._.set(SPANS_KEY, found)
                doc.spans[SPANS_KEY] = [
                    Span(doc, positions[run[0]], positions[run[-1]] + 1, _label(relation))
                    for relation in document.relations
                    for run in runs(relation.connective)
                ]
                yield doc

    def to_disk(self, path: PathName, *, exclude: Iterable[str] = ()) -> None:
        self.tagger.save(Path(path, _FILE))

    def from_disk(self, path: PathName, *, exclude: Iterable[str] = ()) -> Self:
        """Without a folder of its own, the component keeps the model that its config names."""
        if Path(path).exists():
            self._load(Path(path, _FILE))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, _FILE).read_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(data)
            return self.from_disk(folder)

    def _load(self, path: PathName) -> ConnectiveTagger:
        self._tagger = ConnectiveTagger.load(model_file(path), cache=False)
        return self._tagger

    def _document(self, doc: Doc, kept: list[int]) -> Document:
        tokens, places = [doc[i] for i in kept], {i: place for place, i in enumerate(kept)}
        columns = syntax_of([doc])
        for name, values in columns.items():
            columns[name] = values and [values[i] for i in kept]
        columns["heads"] = [places.get(head, ROOT) for head in columns["heads"]]
        words = tidy_words(token.text for token in tokens)
        spans = [(token.idx, token.idx + len(token)) for token in tokens]
        sentences = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
        starts = sorted({bisect_left(kept, sentence.start) for sentence in sentences} - {len(kept)})
        return Document("text", doc.text, words, spans, starts, language=self.language, **columns)


def _add_extension() -> None:
    if not Doc.has_extension(SPANS_KEY):
        Doc.set_extension(SPANS_KEY, default=None)


def _label(relation: Relation) -> str:
    return "+".join(relation.senses) or "connective"


def _record(relation: Relation, positions: list[int]) -> dict[str, Any]:
    """Plain values, which spaCy can serialise with the document."""
    record: dict[str, Any] = {
        "tokens": [positions[token] for token in relation.connective],
        "probability": relation.probability,
        "senses": list(relation.senses),
        "sense_probability": relation.sense_probability,
        "arg1": [positions[token] for token in relation.arg1],
        "arg2": [positions[token] for token in relation.arg2],
    }
    if relation.marginals is not None:
        record["ranked"] = [{"senses": list(s), "probability": p} for s, p in relation.ranked]
        record["marginals"] = dict(relation.marginals)
    return record
