"""Vectors kept on disk between runs. The cache is a convenience: work goes on without it."""

import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from crfrank.errors import Notice
from crfrank.runtime.cache import cache_path

MOST_BYTES = 8 * 2**30
_DROP_OLDEST = "DELETE FROM vectors WHERE rowid = (SELECT min(rowid) FROM vectors)"


def cache_file() -> Path:
    return cache_path("vectors.sqlite")


def fetch(keys: Iterable[bytes]) -> dict[bytes, bytes]:
    """The entries that there are for these keys."""
    found: dict[bytes, bytes] = {}
    with _optional(), _database() as database:
        for key in keys:
            found.update(database.execute("SELECT key, value FROM vectors WHERE key = ?", [key]))
    return found


def store(entries: Mapping[bytes, bytes]) -> None:
    """Add entries, and drop the oldest while the file is too full."""
    with _optional(), _database() as database:
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", entries.items())
        while _bytes_used(database) > MOST_BYTES:
            if not database.execute(_DROP_OLDEST).rowcount:
                break


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_file()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # vectors give away the text behind them
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, value BLOB)")
        yield database


@contextmanager
def _optional() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        warnings.warn(f"{cache_file()}: vectors are not cached ({error})", Notice, stacklevel=1)
