"""Taggers that are named in place of a model file, and are trained when first used."""

import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

from crfrank.corpora.catalogue import CORPORA
from crfrank.corpora.fetch import fetch
from crfrank.corpora.locate import corpus_of, find, located
from crfrank.discourse.corpus import corpus_files
from crfrank.discourse.corpus.readers.options import NO_PARSER
from crfrank.discourse.lexicon.additions import ADDITIONS
from crfrank.discourse.ready.recipes import READY, OneLanguage, ReadyTagger
from crfrank.discourse.text.document import WRITTEN
from crfrank.discourse.text.parsing import Parser
from crfrank.encoder.identity import fingerprint
from crfrank.encoder.source import locate
from crfrank.errors import Notice, import_extra
from crfrank.formats.examples import example_file
from crfrank.runtime.cache import cache_file, key_for
from crfrank.runtime.files import PathName
from crfrank.runtime.memory import collector_paused

Log = Callable[[str], None]

_ABOUT_THE_DATA = "sense features that are off|.*(match.* no tokens|no tree|no marked connective)"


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
    parser = ready.choose_parser(parser)
    _check_installed(ready, parser)
    sources = list(dict.fromkeys(map(corpus_of, (*ready.corpora, *ready.lexicons))))
    missing = [source for source in sources if not find(source)]
    for source in missing:
        log(f"fetching {_described(source)}")
        fetch(source)
    folder = cache_file().with_name("taggers") / _short_key(name, Parser(parser).name, encoder)
    file = folder / f"{name}-{_short_key(ready, *_versions(ready, parser))}.model"
    if file.is_file():
        return file

    folder.mkdir(parents=True, exist_ok=True)
    log(f"training the tagger {name}, which takes {ready.duration} and is done once, on")
    for source in sources:
        log(f"  {_described(source)}")
    log(f"  {WRITTEN}: crfrank's own sense data, model-written and model-labelled. Licence: MIT.")
    with warnings.catch_warnings():
        # The user chose neither the features nor the corpus, and can do nothing about these.
        warnings.filterwarnings("ignore", _ABOUT_THE_DATA, Notice)
        # A fine-tuning run is too long to go without the collector.
        with collector_paused() if isinstance(ready, OneLanguage) else nullcontext():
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


def _described(source: str) -> str:
    return f"{source}: {CORPORA[source].what}. Licence: {CORPORA[source].licence}."


def _versions(ready: ReadyTagger, parser: str) -> Iterable[object]:
    """All that the trained model depends on, beyond its recipe."""
    yield Parser(parser).version
    yield ready.encoder and fingerprint(locate(ready.encoder))
    lexicons = dict.fromkeys(map(corpus_of, ready.lexicons))  # most share one folder
    own_data: list[PathName] = [ready.written, example_file(ADDITIONS)]
    for source in (*map(located, (*ready.corpora, *lexicons)), *own_data):
        files = sorted(file for file in corpus_files(source) if file.is_file())
        yield [
            (file.name, stat.st_size, stat.st_mtime_ns) for file in files for stat in [file.stat()]
        ]
    # The version number is not enough: it stays the same between two commits.
    package = Path(__file__).parents[2]
    code = sorted([*package.rglob("*.py"), *package.rglob("*.toml")])
    yield sha256(b"".join(file.read_bytes() for file in code)).digest()


def _short_key(*inputs: object) -> str:
    return key_for(*inputs).hex()[:16]
