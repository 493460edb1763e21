"""Telling one encoder from another by its tensors, however a copy stores them."""

import hashlib
from functools import lru_cache

from crfrank.encoder.network import tensors
from crfrank.encoder.source import Source, weight_files
from crfrank.runtime import cache

_PREFIX = "tensors:"
_SAMPLES, _SAMPLE_BYTES = 256, 4096


@lru_cache
def fingerprint(source: Source) -> str:
    """A hash of the tensors' values. It takes seconds, so it is cached until a file changes."""
    files = [source.folder / "config.json", *weight_files(source.folder)]
    stamps = [(str(f), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f in files for s in [f.stat()]]
    key = cache.key_for(_PREFIX, stamps)
    if not (digest := cache.fetch([key]).get(key)):
        # The tensors' names and order depend on the version of transformers.
        parts = sorted(hashlib.sha256(tensor.data).digest() for tensor in tensors(source))
        digest = hashlib.sha256(b"".join(parts)).digest()
        cache.store({key: digest})
    return _PREFIX + digest.hex()[:32]


def has_fingerprint(source: Source, saved: str) -> bool:
    return saved == (fingerprint if saved.startswith(_PREFIX) else _file_fingerprint)(source)


@lru_cache
def _file_fingerprint(source: Source) -> str:
    """A hash of samples of the files, which is all that a model of format 1 knows."""
    digest = hashlib.sha256()
    for path in weight_files(source.folder):
        size = path.stat().st_size
        with path.open("rb") as stream:
            for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                stream.seek(start)
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]
