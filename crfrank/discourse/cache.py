"""Results that are slow to compute, kept on disk under the hash of all they depend on."""

from contextlib import suppress
from hashlib import sha256
from typing import Any

import orjson

from crfrank.runtime.cache import cache_path
from crfrank.runtime.files import replacing


class CacheEntry:
    """A JSON value on disk. One that cannot be read or written is simply computed again."""

    def __init__(self, kind: str, key: Any) -> None:
        self._file = cache_path(kind) / sha256(orjson.dumps(key)).hexdigest()

    def read(self) -> Any:
        with suppress(OSError):
            checksum, _, content = self._file.read_bytes().partition(b"\n")
            if checksum == _checksum(content):
                return orjson.loads(content)
        return None

    def write(self, value: Any) -> None:
        content = orjson.dumps(value)
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._file, binary=True) as stream:
                stream.write(_checksum(content) + b"\n" + content)


def _checksum(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
