"""A job over many files that, run again after an interruption, does only those that are left."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from crfrank.cluster.tasks import Cluster, for_workers
from crfrank.errors import Notice
from crfrank.runtime.cache import cache_path
from crfrank.runtime.files import PathName, replacing
from crfrank.runtime.progress import track

_STARTED_PER_THREAD = 4  # enough to keep workers busy, and few enough to bound their memory


@contextmanager
def results_by_file(
    cluster: Cluster,
    function: Callable[[PathName, PathName], str],
    files: Sequence[PathName],
    settings: Any,
) -> Iterator[Iterator[str]]:
    """The text that `function(path for workers, name as given)` makes of each file, in order.

    Finished results wait in the user's cache until the block ends without an error. They serve
    a later run only if the file is unchanged and `repr(settings)` is the same, so the settings
    hold all else that the result depends on: `stamp` stands for a file there.
    """
    job = _digest(version("crfrank"), settings)
    folder = cache_path("unfinished")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
    parts = [folder / _digest(job, str(file), stamp(file)) for file in files]
    left = {part: file for part, file in zip(parts, files, strict=True) if not part.exists()}
    if done := len(set(parts)) - len(left):
        message = f"resuming: {done:,} of {len(files):,} files were done by an earlier run"
        warnings.warn(message, Notice, stacklevel=3)
    for part, text in track(_as_finished(cluster, function, left), "files", len(left)):
        with replacing(part) as stream:
            stream.write(text)
    yield (part.read_bytes().decode() for part in parts)
    for part in parts:
        part.unlink(missing_ok=True)


def stamp(path: PathName) -> list[tuple[Path, int, int]]:
    """What changes when a file, or any file in a folder, does."""
    place = Path(for_workers(path)).resolve()
    files = sorted(filter(Path.is_file, place.rglob("*"))) if place.is_dir() else [place]
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _as_finished(
    cluster: Cluster, function: Callable[[PathName, PathName], str], files: dict[Path, PathName]
) -> Iterator[tuple[Path, str]]:
    from distributed import as_completed

    waiting, part_of = iter(files.items()), {}
    shared = cluster.share(function)
    running = as_completed(loop=cluster.client.loop)

    def start(count: int) -> None:
        for part, file in islice(waiting, count):
            (future,) = cluster.start(shared, [(for_workers(file), file)])
            part_of[future] = part
            running.add(future)

    start(_STARTED_PER_THREAD * max(sum(cluster.workers.values()), 1))
    for future in running:
        yield part_of.pop(future), cluster.result(future)
        start(1)


def _digest(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]
