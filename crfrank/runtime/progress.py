"""Progress bars on standard error: silent in the library, shown by the command line."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

# Worker threads start with the default, so parallel folds draw no bars of their own.
_shown = ContextVar("progress shown", default=False)

# Each is told, from any thread, of a wait that has no bar.
listeners: list[Callable[[str], None]] = []


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw a bar for each long step inside the block, if standard error is a terminal."""
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


def track(items: Iterable[Item], what: str, total: int | None = None) -> Iterable[Item]:
    if not (_shown.get() and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=what, total=total, leave=False, delay=0.3)
