"""Taggers that are named in place of a model file, and are trained when first used."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from crfrank.corpora.catalogue import CORPORA
from crfrank.corpora.fetch import fetch
from crfrank.corpora.locate import corpus_of, find
from crfrank.corpora.locate import locate as locate_corpus
from crfrank.discourse.corpus import corpus_files
from crfrank.discourse.encoder_features import Pool, Recipe
from crfrank.discourse.readers.options import NO_PARSER
from crfrank.discourse.tagger import ConnectiveTagger
from crfrank.discourse.text.document import WRITTEN, Document
from crfrank.discourse.text.languages import language_data
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.training import load_corpora, new_tagger
from crfrank.encoder.identity import fingerprint
from crfrank.encoder.source import locate
from crfrank.errors import Notice, import_extra
from crfrank.runtime.cache import cache_file, key_for
from crfrank.runtime.files import PathName

Log = Callable[[str], None]

# Chosen on the written data and on one half of the real uses: see docs/results.md.
_VECTORS = Recipe((8 / 12, 10 / 12), (Pool("connective", 1.5, 256, 64),), reach=30)


class ReadyTagger(NamedTuple):
    """What a ready tagger is trained from. The language supplies its lexicon and parser."""

    language: str
    corpus: str
    encoder: str | None = None
    encoded: tuple[str, ...] = ()  # the connectives whose sentences the encoder reads

    @property
    def lexicon(self) -> str:
        return language_data(self.language, "syntax")["lexicon"]

    @property
    def corpora(self) -> list[str]:
        return [_located(self.corpus), f"{WRITTEN}:{self.language}"]

    @property
    def parser(self) -> str:
        return language_data(self.language, "syntax")["parser"]

    def documents(self, parser: str | None = None) -> list[Document]:
        """All are parsed alike, since the written data has no syntax of its own."""
        loaded = load_corpora(self.corpora, parser=parser or self.parser, language=self.language)
        return [replace(d, source=d.source or corpus_of(self.corpus)) for d in loaded]

    def untrained(self, documents: Sequence[Document]) -> ConnectiveTagger:
        tagger = new_tagger(documents, lexicon=_located(self.lexicon))
        if self.encoder and tagger.senses:
            recipe = _VECTORS._replace(forms=self.encoded)
            tagger.senses = replace(tagger.senses, encoder=self.encoder, recipe=recipe)
        return tagger


READY = {
    "de": ReadyTagger(
        "de",
        "pcc",
        "deepset/gbert-base@d50cb1df9660ff2de1af8a5362d322b3d5a1a28a",
        ("während", "nachdem", "wenn", "da", "indem", "wobei"),
    ),
    "de-light": ReadyTagger("de", "pcc"),
    "en": ReadyTagger(
        "en",
        "gum:train",
        "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b",
        ("while", "since", "as", "when", "after", "once"),
    ),
    "en-light": ReadyTagger("en", "gum:train"),
}


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def model_file(
    model: PathName, parser: str | None = None, encoder: str | None = None, log: Log = _to_stderr
) -> PathName:
    """The file of a ready tagger, which is trained if need be. Any other path stays as it is.

    `parser` and `encoder` replace the tagger's own in training.
    """
    name = str(model)
    if name not in READY or Path(model).is_file():
        return model
    ready = READY[name]
    if ready.encoder and encoder:
        ready = ready._replace(encoder=encoder)
    parser = parser or ready.parser
    _check_installed(ready, parser)
    sources = [corpus_of(ready.corpus), ready.lexicon]
    missing = [source for source in sources if not find(source)]
    for source in missing:
        log(f"fetching {_described(source)}")
        fetch(source)
    folder = cache_file().with_name("taggers") / _short_key(name, Parser(parser).name, encoder)
    file = folder / f"{name}-{_short_key(ready, *_versions(ready, parser))}.model"
    if file.is_file():
        return file

    folder.mkdir(parents=True, exist_ok=True)
    log(f"training the tagger {name}, which can take minutes and is done once, on")
    for source in sources:
        log(f"  {_described(source)}")
    log(f"  {WRITTEN}: crfrank's own sense data, model-written and model-labelled. Licence: MIT.")
    with warnings.catch_warnings():
        # The user chose neither the features nor the corpus, and can do nothing about these.
        warnings.filterwarnings("ignore", "sense features that are off|.*match.* no tokens", Notice)
        documents = ready.documents(parser)
        ready.untrained(documents).fit(documents).save(file)
    for outdated in set(folder.glob("*.model")) - {file}:
        outdated.unlink(missing_ok=True)
    log(f"saved {file}; it falls under those licences")
    return file


def _check_installed(ready: ReadyTagger, parser: str) -> None:
    """Name what is missing before anything is fetched."""
    if parser != NO_PARSER and Parser(parser).version is None:
        _ = Parser(parser).nlp  # raises, with the line that installs it
    if ready.encoder:
        import_extra("huggingface_hub", "encoder")


def _located(source: str) -> str:
    """The corpus's path and split, since a folder of that name in the current one would win."""
    name, colon, split = source.partition(":")
    return f"{locate_corpus(name)}{colon}{split}"


def _described(source: str) -> str:
    return f"{source}: {CORPORA[source].what}. Licence: {CORPORA[source].licence}."


def _versions(ready: ReadyTagger, parser: str) -> Iterable[object]:
    """All that the trained model depends on, beyond its recipe."""
    yield Parser(parser).version
    yield ready.encoder and fingerprint(locate(ready.encoder))
    for source in (*ready.corpora, _located(ready.lexicon)):
        files = sorted(file for file in corpus_files(source) if file.is_file())
        yield [
            (file.name, stat.st_size, stat.st_mtime_ns) for file in files for stat in [file.stat()]
        ]
    # The version number is not enough: it stays the same between two commits.
    package = Path(__file__).parents[1]
    code = sorted([*package.rglob("*.py"), *package.rglob("*.toml")])
    yield sha256(b"".join(file.read_bytes() for file in code)).digest()


def _short_key(*inputs: object) -> str:
    return key_for(*inputs).hex()[:16]
