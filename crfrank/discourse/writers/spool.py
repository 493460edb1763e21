"""Rendered pieces on disk, for an output whose head depends on all of them."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any

from crfrank.discourse.writers.documents import json_values


@contextmanager
def spooled(parts: Iterable[str], look_at: Callable[[Any], None]) -> Iterator[Iterator[Any]]:
    """The JSON values in the parts, after `look_at` has seen every one."""
    with TemporaryFile("w+", encoding="utf-8") as spool:
        for value in json_values(parts):
            look_at(value)
            print(json.dumps(value), file=spool)
        spool.seek(0)
        yield map(json.loads, spool)
