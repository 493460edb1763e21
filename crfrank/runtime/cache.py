"""The disk cache for parses, encoder vectors and the finished files of an interrupted job.

It is one SQLite file, opened anew for each call, so threads, processes and forks can share it.
If it cannot be used, work goes on without it.
"""

import os
import sqlite3
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from crfrank.errors import Notice

MOST_BYTES = 8 * 2**30

_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum INTEGER, value BLOB);
"""
_DROP_OLDEST = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries)"


def cache_file() -> Path:
    return Path(os.environ.get("CRFRANK_CACHE") or user_cache_path("crfrank")) / "cache.sqlite"


def key_for(*inputs: Any) -> bytes:
    """The key of a result. The `repr` of the inputs must show all that the result depends on."""
    return sha256(repr(inputs).encode()).digest()


def fetch(keys: Iterable[bytes]) -> dict[bytes, bytes]:
    """The undamaged entries that exist for these keys."""
    found = {}
    with _skipped_on_error(), _database() as database:
        for key in keys:
            rows = database.execute("SELECT checksum, value FROM entries WHERE key = ?", [key])
            for checksum, value in rows:
                if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                    found[key] = value
    return found


def store(entries: Mapping[bytes, bytes]) -> None:
    """Add entries, and drop the oldest while the cache is larger than `MOST_BYTES`."""
    rows = [(key, zlib.crc32(value), value) for key, value in entries.items()]
    with _skipped_on_error(), _database() as database:
        database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
        while _bytes_used(database) > MOST_BYTES:
            if not database.execute(_DROP_OLDEST).rowcount:
                break


def discard(keys: Iterable[bytes]) -> None:
    with _skipped_on_error(), _database() as database:
        database.execute("PRAGMA secure_delete = ON")  # leaves none of the text in the file
        database.executemany("DELETE FROM entries WHERE key = ?", ([key] for key in keys))


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free_pages, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free_pages) * page_size


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_file()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # the entries reveal the user's text
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        # Waiting for the disk would slow every write, and damage after a power cut is noticed.
        database.execute("PRAGMA synchronous = OFF")
        if not database.execute("SELECT name FROM sqlite_master").fetchall():
            database.executescript(_SCHEMA)
        yield database


@contextmanager
def _skipped_on_error() -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError, sqlite3.Error) as error:
        # Only a damaged file raises this very class; a locked or full one raises a subclass.
        if type(error) is sqlite3.DatabaseError:
            with suppress(OSError):
                cache_file().unlink()
        _warn_once(f"{cache_file()}: the cache could not be used ({error})")


@cache
def _warn_once(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=1)
